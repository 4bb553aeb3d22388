use std::io::Write;

use serde_json::json;

use crate::harness::{Daemon, Model};
use crate::shell_server::start;

fn connect_failure(cases: &str) -> String {
    let (mut daemon, _model, _folder) = start(cases, &[]);
    let failure = daemon.event("mcp.connect.fail");
    assert_eq!(daemon.exit_code(), 6);
    failure["error"].as_str().unwrap().into()
}

#[test]
fn a_server_that_ignores_the_probe_or_dies_of_it_still_connects() {
    for reaction in [":", "exit 1"] {
        let (daemon, _model, _folder) = start(&format!("*server/discover*) {reaction} ;;"), &[]);
        assert_eq!(daemon.event("mcp.connect")["protocol"], "2025-06-18");
    }
}

#[test]
fn a_stateless_server_that_is_slow_to_start_keeps_its_era() {
    // It answers the probe only once the fallback has been sent, and then refuses that.
    let cases = r#"
        *server/discover*)
            [ -n "$awake" ] && reply '{"supportedVersions":["2026-07-28"],"capabilities":{}}' ;;
        *'"initialize"'*) awake=1; echo '{"id":'$id',"error":{"code":-32022}}' ;;"#;
    let (daemon, _model, _folder) = start(cases, &[]);
    assert_eq!(daemon.event("mcp.connect")["protocol"], "2026-07-28");
}

#[test]
fn endless_pages_of_tools_fail_the_handshake() {
    assert!(
        connect_failure(r#"*tools/list*) reply '{"tools":[],"nextCursor":"more"}' ;;"#)
            .contains("without end")
    );
}

#[test]
fn an_endless_line_fails_the_handshake() {
    assert!(connect_failure("*tools/list*) exec cat /dev/zero ;;").contains("a line of over"));
}

#[test]
fn the_deadline_cuts_a_write_to_a_server_that_has_stopped_reading() {
    let cases = r#"*tools/list*) reply '{"tools":[{"name":"t"}]}'; exec sleep 600 ;;"#;
    let (mut daemon, model, _folder) = start(cases, &["--deadline=3s"]);
    model
        .next_call()
        .ask_for("s__t", json!({"text": "x".repeat(1 << 20)}));
    assert_eq!(daemon.exit_code(), 124);
}

#[test]
fn a_flood_of_updates_delays_neither_a_reload_nor_a_drain() {
    let update = r#"{"method":"notifications/resources/updated","params":{"uri":"x://y"}}"#;
    let cases = format!("*resources/read*) reply '{{}}'; yes '{update}' & ;;");
    let (mut daemon, model, _folder) = start(
        &cases,
        &["--mode=reactive", "--subscribe=x://y", "--reload-quiesce=0"],
    );
    let call = model.next_call();
    if cfg!(feature = "hot-reload") {
        daemon.signal("HUP");
        daemon.event("config.reloaded");
    }
    daemon.signal("TERM");
    assert_eq!(daemon.event("proc.shutdown")["in_flight"], 1);
    call.answer("done");
    assert_eq!(daemon.exit_code(), 0);
}

#[test]
fn an_update_whose_run_could_not_reach_the_model_is_tried_again() {
    let (daemon, model, _folder) = start("", &["--mode=reactive", "--subscribe=x://y"]);
    (0..4).for_each(|_| drop(model.next_call()));
    assert_eq!(daemon.event("run.end")["status"], "failed");
    model.next_call().answer("done");
    assert_eq!(daemon.event("run.end")["status"], "done");
}

#[test]
fn a_session_whose_handshake_fails_late_is_deleted_in_its_version() {
    let server = Model::start();
    let flag = format!("--mcp=s={}/mcp", server.url);
    let _daemon = Daemon::start(&mut Model::start().agentd(&[&flag]));
    let refuse = "HTTP/1.1 400 No\r\n\r\n";
    write!(server.next_call().stream, "{refuse}").unwrap();

    let mut initialize = server.next_call();
    let result = json!({"protocolVersion": "2025-06-18", "capabilities": {}});
    let reply = json!({"jsonrpc": "2.0", "id": initialize.body["id"], "result": result});
    let response = format!("HTTP/1.1 200 OK\r\nmcp-session-id: 1\r\n\r\n{reply}");
    initialize.stream.write_all(response.as_bytes()).unwrap();
    drop(initialize);
    write!(server.next_call().stream, "{refuse}").unwrap();

    let last = server.next_call().head;
    assert_eq!(last.method, "DELETE");
    assert_eq!(last.fields.get("mcp-protocol-version"), Some("2025-06-18"));
}

#[test]
fn a_server_that_refuses_the_handshake_is_quoted() {
    let server = Model::start();
    let flag = format!("--mcp=s={}/mcp", server.url);
    let daemon = Daemon::start(&mut Model::start().agentd(&[&flag]));
    (0..2).for_each(|_| server.next_call().respond("421 No", "Invalid Host header"));
    assert_eq!(
        daemon.event("mcp.connect.fail")["error"],
        "the server answered with HTTP status 421: Invalid Host header"
    );
}

#[test]
fn the_limit_on_a_handshake_is_a_setting_that_its_error_names() {
    let (mut daemon, _model, _folder) = start("*) ;;", &["--mcp-connect-timeout=100ms"]);
    let error = daemon.event("mcp.connect.fail")["error"].to_string();
    assert!(error.contains("--mcp-connect-timeout (100ms)"), "{error}");
    assert_eq!(daemon.exit_code(), 6);
}

#[test]
fn a_server_that_is_still_starting_delays_neither_a_reload_nor_a_drain() {
    let args = ["--mode=loop", "--mcp-connect-timeout=1h"];
    let (mut daemon, _model, _folder) = start("*) ;;", &args);
    daemon.event("config.loaded");
    if cfg!(feature = "hot-reload") {
        daemon.signal("HUP");
        daemon.event("config.reloaded");
    }
    daemon.signal("TERM");
    assert_eq!(daemon.exit_code(), 0);
}

#[cfg(feature = "hot-reload")]
#[test]
fn a_server_that_was_not_waited_for_is_offered_once_it_connects() {
    let cases = r#"*tools/list*) until [ -e go ]; do sleep 0.05; done
        reply '{"tools":[{"name":"late"}]}' ;;"#;
    let (daemon, model, folder) = start(cases, &["--mode=loop"]);
    daemon.event("config.loaded");
    daemon.signal("HUP");
    daemon.event("config.reloaded");
    std::fs::write(folder.path().join("go"), "").unwrap();
    daemon.event("mcp.connect");
    assert_eq!(
        model.next_call().body["tools"][0]["function"]["name"],
        "s__late"
    );
}
