use std::fs;
use std::io::Write;

use serde_json::json;
use tempfile::TempDir;

use crate::harness::{Daemon, Model};

/// A session-era server in shell. `cases` come first, and `$id` is the request's.
fn start(cases: &str, args: &[&str]) -> (Daemon, Model, TempDir) {
    let script = format!(
        r#"reply() {{ printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\n' "$id" "$1"; }}
        while read -r line; do
            id=${{line#*'"id":'}}; id=${{id%%[!0-9]*}}
            case $line in
                {cases}
                *server/discover*)
                    error='{{"code":-32601,"message":"no"}}'
                    echo '{{"jsonrpc":"2.0","id":'$id',"error":'$error'}}' ;;
                *'"initialize"'*)
                    reply '{{"protocolVersion":"2025-06-18","capabilities":{{"tools":{{}}}}}}' ;;
                *tools/list*) reply '{{"tools":[{{"name":"t"}}]}}' ;;
                *resources/*) reply '{{}}' ;;
            esac
        done"#
    );
    let (folder, model) = (TempDir::new().unwrap(), Model::start());
    fs::write(folder.path().join("server.sh"), script).unwrap();
    (
        Daemon::start(
            model
                .agentd(args)
                .arg("--mcp=s=/bin/sh server.sh")
                .current_dir(&folder),
        ),
        model,
        folder,
    )
}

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
