//! A stateless HTTP server with enough subscriptions for them to share a stream.

use std::io::{self, Write};
use std::net::TcpStream;
use std::thread;

use serde_json::{Value, json};

use crate::harness::{Call, Daemon, Model, PATIENCE};

const COUNT: usize = 100;

#[test]
fn a_shared_stream_replaces_the_others_and_loses_no_update() {
    let (model, server) = (Model::start(), Model::start());
    let folder = tempfile::tempdir().unwrap();
    let uris: Vec<_> = (0..COUNT).map(|index| format!("x://{index:02}")).collect();
    let config = json!({"mcp_servers": [{"name": "s", "endpoint": server.url}], "subscribe": uris});
    std::fs::write(folder.path().join("a.json"), config.to_string()).unwrap();
    let mut command = model.agentd(&["--mode=reactive", "--config=a.json"]);
    let _daemon = Daemon::start(command.current_dir(&folder));

    let mut singles = Vec::new();
    let bundle = loop {
        let call = server.next_call();
        let listed = call.body["params"]["notifications"]["resourceSubscriptions"].as_array();
        match listed.map(Vec::len) {
            None => answer(call, None),
            Some(1) => singles.push(acknowledge(call)),
            Some(_) => break call,
        }
    };
    assert_eq!(singles.len(), COUNT);
    (0..COUNT).for_each(|_| model.next_call().answer("done"));
    let mut shared = acknowledge(bundle);
    for mut single in singles {
        single.set_read_timeout(Some(PATIENCE)).unwrap();
        assert_eq!(io::copy(&mut single, &mut io::sink()).unwrap(), 0);
    }

    // This one changed while the streams were swapped.
    thread::spawn(move || (server.calls()).for_each(|call| answer(call, Some("x://07"))));
    let is_next_run_for = |uri| {
        let call = model.next_call();
        let is_for_it = call.last_message().contains(uri);
        call.answer("done");
        is_for_it
    };
    assert!(is_next_run_for("x://07"));
    notify(&mut shared, "resources/updated", json!({"uri": "x://42"}));
    assert!(is_next_run_for("x://42"));
}

fn answer(call: Call, changed: Option<&str>) {
    let result = match call.body["params"]["uri"].as_str() {
        None => json!({"supportedVersions": ["2026-07-28"]}),
        uri => json!({"contents": [{"text": if uri == changed { "new" } else { "old" }}]}),
    };
    let reply = json!({"jsonrpc": "2.0", "id": call.body["id"], "result": result});
    call.respond("200 OK", reply);
}

fn acknowledge(mut listen: Call) -> TcpStream {
    let head = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
    listen.stream.write_all(head.as_bytes()).unwrap();
    let params = json!({
        "_meta": {"io.modelcontextprotocol/subscriptionId": listen.body["id"]},
        "notifications": listen.body["params"]["notifications"],
    });
    notify(&mut listen.stream, "subscriptions/acknowledged", params);
    listen.stream
}

fn notify(stream: &mut TcpStream, name: &str, params: Value) {
    let method = format!("notifications/{name}");
    let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
    let event = format!("data: {message}\n\n");
    stream.write_all(event.as_bytes()).unwrap();
}
