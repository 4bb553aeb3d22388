use std::io::{BufReader, Write};
use std::net::TcpStream;

use agentd::http::{Body, ResponseHead};
use serde_json::{Value, json};

use crate::harness::{Daemon, Model, PATIENCE};

struct Surface {
    address: String,
    daemon: Daemon,
    model: Model,
}

impl Surface {
    fn start() -> Self {
        Self::start_with(&[])
    }

    fn start_with(args: &[&str]) -> Self {
        let model = Model::start();
        let daemon = Daemon::start(
            model
                .agentd(&["--mode=reactive", "--serve-mcp=http://127.0.0.1:0"])
                .args(args),
        );
        let address = daemon.event("control.listen")["address"]
            .as_str()
            .unwrap()
            .into();
        daemon.event("proc.ready");
        Self {
            address,
            daemon,
            model,
        }
    }

    fn open(&self, wire: &str) -> (ResponseHead, BufReader<TcpStream>) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(wire.as_bytes()).unwrap();
        let mut reader = BufReader::new(stream);
        (ResponseHead::read(&mut reader).unwrap(), reader)
    }

    fn call(&self, method: &str, params: Value) -> Value {
        let (head, reader) = self.open(&post(
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        ));
        serde_json::from_slice(&Body::new(reader, head.framing).bytes(1 << 20).unwrap()).unwrap()
    }

    fn spawn_detached(&self) -> Value {
        self.call(
            "tools/call",
            json!({"name": "subagent.spawn", "arguments": {"instruction": "go", "detach": true}}),
        )
    }
}

fn post(body: &str) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

#[test]
fn each_bad_request_gets_the_status_that_names_its_error() {
    let surface = Surface::start();
    for (wire, status) in [
        (post(&" ".repeat((1 << 20) + 1)), 413),
        (
            format!("GET /mcp HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(40_000)),
            431,
        ),
        ("hello\r\n\r\n".into(), 400),
        (post("[]"), 400),
        (post(&"[".repeat(100_000)), 400),
        (post(r#"{"method": "a2a.Drain"}"#), 400),
        ("GET / HTTP/1.1\r\n\r\n".into(), 404),
        ("PUT /mcp HTTP/1.1\r\n\r\n".into(), 405),
    ] {
        assert_eq!(surface.open(&wire).0.status, status, "{wire:.40}");
    }
}

#[test]
fn more_idle_clients_and_streams_than_there_is_room_for_keep_no_request_out() {
    let mut surface = Surface::start();
    let streams: Vec<_> = (0..70)
        .map(|_| surface.open("GET /mcp HTTP/1.1\r\n\r\n"))
        .collect();
    assert_eq!(
        streams
            .iter()
            .filter(|(head, _)| head.status == 503)
            .count(),
        6
    );
    let _idle: Vec<_> = (0..200)
        .map(|_| TcpStream::connect(&surface.address).unwrap())
        .collect();
    assert_eq!(
        surface.call("a2a.Drain", json!({}))["result"]["draining"],
        true
    );
    assert_eq!(surface.daemon.exit_code(), 0);
}

#[test]
fn a_detached_run_is_cancelled_by_its_handle_alone() {
    let surface = Surface::start();
    let handles =
        [(); 2].map(|()| surface.spawn_detached()["result"]["structuredContent"]["handle"].take());
    let _held = [(); 2].map(|()| surface.model.next_call());
    assert_eq!(
        surface.call("a2a.Cancel", json!({"handle": "none"}))["result"]["cancelling"],
        false
    );
    assert_eq!(
        surface.call("a2a.Cancel", json!({"handle": handles[1]}))["result"]["affected"],
        1
    );
    assert_eq!(
        surface.daemon.event("subagent.exit")["agent_path"],
        handles[1]
    );
}

#[test]
fn the_supervisors_handle_cancels_the_whole_tree() {
    let surface = Surface::start();
    (0..2).for_each(|_| drop(surface.spawn_detached()));
    let _held = [(); 2].map(|()| surface.model.next_call());
    let cancelled = surface.call("a2a.Cancel", json!({"handle": "0"}));
    assert_eq!(cancelled["result"]["affected"], 2);
    (0..2).for_each(|_| assert_eq!(surface.daemon.event("subagent.exit")["status"], "cancelled"));
}

#[test]
fn a_credential_in_a_servers_arguments_is_not_in_the_effective_config() {
    let server = "--mcp=db=/bin/false postgres://app:hunter2@db/main --api-key hunter3";
    let surface = Surface::start_with(&[server]);
    let read = surface.call("resources/read", json!({"uri": "agent://config/effective"}));
    let text = read["result"]["contents"][0]["text"].as_str().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(text).unwrap()["mcp_servers"][0]["argv"],
        json!(["postgres://app:***@db/main", "--api-key", "***"]),
        "{text}"
    );
}

#[test]
fn only_so_many_runs_may_wait() {
    let surface = Surface::start();
    surface.call("a2a.Pause", json!({}));
    (0..16).for_each(|_| assert_eq!(surface.spawn_detached()["result"]["isError"], false));
    assert_eq!(surface.spawn_detached()["error"]["code"], -32000);
}

#[test]
fn the_sigterm_that_follows_an_operators_drain_does_not_force_the_exit() {
    let mut surface = Surface::start();
    surface.spawn_detached();
    let call = surface.model.next_call();
    assert_eq!(
        surface.call("a2a.Drain", json!({}))["result"]["in_flight"],
        1
    );
    surface.daemon.signal("TERM");
    assert_eq!(surface.spawn_detached()["error"]["code"], -32000);
    call.answer("done");
    assert_eq!(surface.daemon.exit_code(), 0);
}
