//! A Streamable HTTP server behind a proxy, which closes connections and redirects.

use std::io::Write;
use std::net::TcpStream;
use std::thread;

use serde_json::{Value, json};

use crate::harness::{Call, Daemon, Model};

const STREAM: &str = "200 OK\r\ncontent-type: text/event-stream";
const URI: &str = "x://acme/inbox";

/// A daemon that has ended its first run, and the server, for which the test answers.
struct Subscribed {
    daemon: Daemon,
    model: Model,
    server: Model,
}

impl Subscribed {
    /// Also gives the daemon's stream of notifications.
    fn start() -> (Self, TcpStream) {
        let (model, server) = (Model::start(), Model::start());
        let folder = tempfile::tempdir().unwrap();
        // The header's secret is part of the resource's URI.
        let entry =
            json!({"name": "s", "endpoint": server.url, "headers": {"x-team": "{{secret:TEAM}}"}});
        let config = json!({"mcp_servers": [entry], "subscribe": [URI]});
        std::fs::write(folder.path().join("a.json"), config.to_string()).unwrap();
        let mut command = model.agentd(&["--mode=reactive", "--config=a.json"]);
        let daemon = Daemon::start(command.env("TEAM", "acme").current_dir(&folder));
        let stream = serve_a_new_session(&server);
        model.next_call().answer("done");
        daemon.event("run.end");
        (
            Self {
                daemon,
                model,
                server,
            },
            stream,
        )
    }

    /// Answers the next request, which must be a read in the same session.
    fn serve_read(&self, text: &str) {
        let read = self.server.next_call();
        assert_eq!(read.body["params"]["uri"], URI);
        assert_eq!(read.body["method"], "resources/read");
        assert_eq!(read.head.fields.get("mcp-session-id"), Some("1"));
        give(read, contents(text));
    }

    /// Answers in the same session, with `text` for each read, up to a request that `is_last`.
    fn serve_until(&self, text: &str, is_last: impl Fn(&Call) -> bool) -> Call {
        loop {
            let call = self.server.next_call();
            assert_eq!(call.head.fields.get("mcp-session-id"), Some("1"));
            if is_last(&call) {
                return call;
            }
            give(call, contents(text));
        }
    }

    fn serve_to_a_read(&self, text: &str) {
        let read = self.serve_until(text, |call| call.body["method"] == "resources/read");
        give(read, contents(text));
    }

    /// Answers until the model is called, and gives that run's task.
    fn next_task(self, text: &'static str) -> String {
        let server = self.server;
        thread::spawn(move || server.calls().for_each(|call| give(call, contents(text))));
        self.model.next_call().last_message().into()
    }

    /// Takes the GET that reopens the stream, which must be in the same session.
    fn reopened(&self) -> Call {
        let mut call = self.serve_until("first", |call| call.head.method == "GET");
        write!(call.stream, "HTTP/1.1 {STREAM}\r\n\r\n").unwrap();
        call
    }

    /// Has the model call the server's tool, and gives that request.
    fn tool_call(&self, stream: &mut TcpStream) -> Call {
        announce(stream);
        self.serve_read("second");
        self.model.next_call().ask_for("s__t", json!({}));
        self.server.next_call()
    }
}

/// Answers up to the first read, and gives the stream of notifications.
fn serve_a_new_session(server: &Model) -> TcpStream {
    let (mut stream, mut is_subscribed, mut is_read) = (None, false, false);
    while stream.is_none() || !is_read {
        let mut call = server.next_call();
        match call.body["method"].as_str() {
            None if call.head.method == "DELETE" => call.respond("200 OK", ""),
            None => {
                write!(call.stream, "HTTP/1.1 {STREAM}\r\n\r\n").unwrap();
                stream = Some(call.stream);
            }
            Some("server/discover") => call.respond("400 No", ""),
            Some("notifications/initialized") => call.respond("202 OK", ""),
            Some("initialize") => give(call, handshake()),
            Some("tools/list") => give(call, json!({"tools": [{"name": "t"}]})),
            Some(method) => {
                is_subscribed |= method == "resources/subscribe";
                is_read |= is_subscribed && method == "resources/read";
                give(call, contents("first"));
            }
        }
    }
    stream.unwrap()
}

fn handshake() -> Value {
    let capabilities = json!({"tools": {}, "resources": {"subscribe": true}});
    json!({"protocolVersion": "2025-11-25", "capabilities": capabilities})
}

fn contents(text: &str) -> Value {
    json!({"contents": [{"text": text}]})
}

fn give(call: Call, result: Value) {
    let reply = json!({"jsonrpc": "2.0", "id": call.body["id"], "result": result});
    call.respond("200 OK\r\nmcp-session-id: 1", reply);
}

fn announce(stream: &mut TcpStream) {
    let update = json!({"method": "notifications/resources/updated", "params": {"uri": URI}});
    write!(stream, "data: {update}\n\n").unwrap();
}

#[test]
fn a_closed_stream_is_resumed_and_starts_no_run_if_nothing_changed() {
    let (peers, mut stream) = Subscribed::start();
    write!(stream, "id: 7\nretry: 1\ndata:\n\n").unwrap();
    drop(stream);
    let reopened = peers.reopened();
    assert_eq!(reopened.head.fields.get("last-event-id"), Some("7"));
    peers.serve_to_a_read("first");
    // A run for the first gap would have read its resource before the second is caught up with.
    drop(reopened);
    let mut reopened = peers.reopened();
    peers.serve_to_a_read("first");
    announce(&mut reopened.stream);
    assert!(peers.next_task("second").ends_with("second"));
}

#[test]
fn a_change_while_the_stream_was_closed_starts_a_run() {
    let (peers, stream) = Subscribed::start();
    drop(stream);
    let _reopened = peers.reopened();
    assert!(peers.next_task("second").ends_with("second"));
}

#[test]
fn a_call_whose_stream_is_closed_is_resumed_and_not_sent_again() {
    let (peers, mut stream) = Subscribed::start();
    let call = peers.tool_call(&mut stream);
    let reply = json!({"id": call.body["id"], "result": {"content": [{"text": "paid"}]}});
    call.respond(STREAM, "id: 8\nretry: 1\ndata:\n\n");
    (0..3).for_each(|_| peers.server.next_call().respond("502 No", ""));
    let mut resumed = peers.reopened();
    assert_eq!(resumed.head.fields.get("last-event-id"), Some("8"));
    write!(resumed.stream, "data: {reply}\n\n").unwrap();
    assert_eq!(peers.model.next_call().last_message(), "paid");
}

#[test]
fn a_redirect_is_followed_within_its_origin_and_named_otherwise() {
    let (peers, mut stream) = Subscribed::start();
    let call = peers.tool_call(&mut stream);
    let body = call.body.clone();
    call.respond("307 Moved\r\nlocation: /mcp/", "");
    let followed = peers.server.next_call();
    assert_eq!((&*followed.head.target, &followed.body), ("/mcp/", &body));

    // A daemon that went there would wait for an answer, and not get back to the model.
    let elsewhere = Model::start();
    followed.respond(&format!("307 Moved\r\nlocation: {}/mcp", elsewhere.url), "");
    assert!(
        peers
            .model
            .next_call()
            .last_message()
            .contains(&elsewhere.url)
    );
}

#[test]
fn a_proxys_outage_starts_no_run_if_nothing_changed() {
    let (peers, stream) = Subscribed::start();
    drop(stream);
    let mut refused_streams = 0;
    while refused_streams < 3 {
        let call = peers.server.next_call();
        refused_streams += usize::from(call.head.method == "GET");
        call.respond("502 No", "");
    }
    let mut stream = serve_a_new_session(&peers.server);
    peers.daemon.event("subscribe");
    announce(&mut stream);
    peers.serve_read("second");
    assert!(peers.model.next_call().last_message().ends_with("second"));
}

#[test]
fn a_read_that_meets_an_outage_is_sent_again() {
    let (peers, mut stream) = Subscribed::start();
    announce(&mut stream);
    peers.server.next_call().respond("503 No", "");
    peers.serve_read("second");
    assert!(peers.model.next_call().last_message().ends_with("second"));
}

#[test]
fn a_subscription_with_no_stream_to_carry_it_draws_a_warning() {
    let (model, server) = (Model::start(), Model::start());
    let (entry, uri) = (
        format!("--mcp=s={}", server.url),
        format!("--subscribe={URI}"),
    );
    let daemon = Daemon::start(&mut model.agentd(&["--mode=reactive", &entry, &uri]));
    thread::spawn(move || {
        for call in server.calls() {
            match call.body["method"].as_str() {
                None | Some("server/discover") => call.respond("405 No", ""),
                Some("initialize") => give(call, handshake()),
                Some("tools/list") => give(call, json!({"tools": []})),
                Some(_) => give(call, contents("first")),
            }
        }
    });
    assert_eq!(daemon.event("mcp.stream.refused")["server"], "s");
}
