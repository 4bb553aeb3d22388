//! What real model endpoints send, and what they refuse.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::harness::{Daemon, Model};
use crate::shell_server::start;

const ANTHROPIC: &str = "--intelligence-dialect=anthropic";

fn openai(reason: &str, message: Value) -> (&'static str, Value) {
    let reply = json!({"choices": [{"finish_reason": reason, "message": message}]});
    ("--intelligence-dialect=openai", reply)
}

fn anthropic(reason: &str, content: Value) -> (&'static str, Value) {
    (
        ANTHROPIC,
        json!({"stop_reason": reason, "content": content}),
    )
}

#[test]
fn a_reply_that_was_cut_off_or_refused_is_no_answer_and_calls_no_tool() {
    let text = json!({"type": "text", "text": "half"});
    let call = json!({"id": "1", "function": {"name": "s__t", "arguments": "{}"}});
    let tool_use = json!({"type": "tool_use", "id": "1", "name": "s__t", "input": {}});
    for ((dialect, reply), exit_code, printed) in [
        (openai("length", json!({"content": "half"})), 3, "half\n"),
        (openai("length", json!({"content": null})), 7, ""),
        (
            openai("length", json!({"content": "half", "tool_calls": [call]})),
            3,
            "half\n",
        ),
        (
            openai("content_filter", json!({"tool_calls": [call]})),
            5,
            "",
        ),
        (openai("stop", json!({"refusal": "no"})), 5, "no\n"),
        (
            anthropic("max_tokens", json!([text, tool_use])),
            3,
            "half\n",
        ),
        (
            anthropic("model_context_window_exceeded", json!([text])),
            3,
            "half\n",
        ),
        (anthropic("refusal", json!([tool_use])), 5, ""),
    ] {
        let (mut daemon, model, _folder) = start("", &[dialect]);
        model.next_call().respond("200 OK", &reply);
        assert_eq!(daemon.event("intel.incomplete")["level"], "warn");
        assert_eq!(daemon.exit_code(), exit_code, "{reply}");
        assert_eq!(daemon.stdout(), printed, "{reply}");
        assert!(
            !daemon.other_events().contains(&json!("tool.call")),
            "{reply}"
        );
    }
}

#[test]
fn a_prompt_that_a_filter_stops_is_a_refusal() {
    let model = Model::start();
    let mut daemon = Daemon::start(&mut model.agentd(&[]));
    let error = json!({"error": {"code": "content_filter", "message": "filtered"}});
    model.next_call().respond("400 No", error);
    assert_eq!(daemon.event("intel.incomplete")["reason"], "filtered");
    assert_eq!(daemon.exit_code(), 5);
}

#[test]
fn a_reply_that_the_provider_broke_off_is_asked_for_again() {
    let model = Model::start();
    let mut daemon = Daemon::start(&mut model.agentd(&[]));
    for (reason, text) in [("error", "half"), ("new_word", "whole")] {
        let (_, reply) = openai(reason, json!({"content": text}));
        model.next_call().respond("200 OK", reply);
    }
    assert_eq!(daemon.event("intel.incomplete")["reason"], "new_word");
    assert_eq!((daemon.exit_code(), daemon.stdout()), (0, "whole\n".into()));
}

#[test]
fn a_server_gets_each_digit_of_the_arguments() {
    let arguments = r#"{"wei":25000000000000000001,"at":94.95886283158103,"arguments":null}"#;
    let call = json!({"id": "1", "function": {"name": "s__t", "arguments": arguments}});
    let (dialect, reply) = openai("tool_calls", json!({"tool_calls": [call]}));
    let tool_use = format!(r#"{{"type":"tool_use","id":"1","name":"s__t","input":{arguments}}}"#);
    for (dialect, reply) in [
        (dialect, reply.to_string()),
        (ANTHROPIC, format!(r#"{{"content":[{tool_use}]}}"#)),
    ] {
        let cases = r#"*tools/call*) printf %s "$line" >call; reply '{}' ;;"#;
        let (_daemon, model, folder) = start(cases, &[dialect]);
        model.next_call().respond("200 OK", reply);
        model.next_call();
        let sent = std::fs::read_to_string(folder.path().join("call")).unwrap();
        assert!(
            sent.contains(&format!(r#""arguments":{arguments}"#)),
            "{sent}"
        );
    }
}

#[test]
fn an_update_is_dropped_aloud_and_only_once_a_tool_has_run() {
    let args = ["--mode=reactive", "--subscribe=x://y"];
    let (daemon, model, _folder) = start("*tools/call*) reply '{}' ;;", &args);
    for tool in ["no_such_tool", "s__t"] {
        model.next_call().ask_for(tool, json!({}));
        model.next_call().respond("401 No", "");
    }
    assert_eq!(daemon.event("trigger.dropped")["acted"], true);
}

#[test]
fn the_history_is_what_the_provider_sent() {
    let model = Model::start();
    let _daemon = Daemon::start(&mut model.agentd(&[]));
    let message = json!({
        "role": "assistant",
        "content": null,
        "reasoning_content": "thinking",
        "tool_calls": [{
            "id": "1",
            "function": {"name": "none", "arguments": "{ }"},
            "extra_content": {"google": {"thought_signature": "c2ln"}},
        }],
    });
    model.next_call().reply(message.clone());
    assert_eq!(model.next_call().body["messages"][1], message);
}

#[test]
fn tools_past_the_providers_limit_are_left_out_with_a_warning() {
    let tools: Value = (0..131).map(|n| json!({"name": format!("t{n}")})).collect();
    let cases = format!("*tools/list*) reply '{}' ;;", json!({"tools": tools}));
    let (daemon, model, _folder) = start(&cases, &[]);
    let offered = model.next_call().body["tools"].take();
    assert_eq!(offered.as_array().unwrap().len(), 128);
    assert_eq!(offered[127]["function"]["name"], "subagent_spawn");
    assert_eq!(
        offered[0]["function"]["parameters"],
        json!({"type": "object", "properties": {}})
    );
    assert_eq!(
        daemon.event("tool.omitted")["tools"],
        json!(["s__t127", "s__t128", "s__t129", "s__t130"])
    );
}

#[test]
fn anthropic_gets_no_blank_text() {
    let cases = r#"*tools/call*) reply '{"content":[],"isError":true}' ;;"#;
    let (_daemon, model, _folder) = start(cases, &[ANTHROPIC]);
    let tool_use = json!({"type": "tool_use", "id": "1", "name": "s__t", "input": {}});
    let (_, reply) = anthropic("tool_use", json!([{"type": "text", "text": ""}, tool_use]));
    model.next_call().respond("200 OK", reply);
    let messages = model.next_call().body["messages"].take();
    assert_eq!(messages[1]["content"], json!([tool_use]));
    assert_eq!(messages[2]["content"][0]["content"], "[no output]");
    assert_eq!(messages[2]["content"][0]["is_error"], true);
}

#[test]
fn a_wait_that_was_asked_for_binds_the_next_run_too() {
    let (_daemon, model, _folder) = start("", &["--mode=loop"]);
    let (call, asked) = (model.next_call(), Instant::now());
    call.respond("429 No\r\nretry-after: 1\r\nx-should-retry: false", "");
    model.next_call();
    assert!(asked.elapsed() >= Duration::from_secs(1));
}

#[test]
fn an_update_outlives_a_bad_reply() {
    for (head, body) in [
        ("401 No", r#"{"error":{"message":"bad key"}}"#),
        ("200 OK", "<html>Sign in</html>"),
        ("200 OK", r#"{"choices":[]}"#),
        ("404 No", ""),
    ] {
        let (daemon, model, _folder) = start("", &["--mode=reactive", "--subscribe=x://y"]);
        model.next_call().respond(head, body);
        assert_eq!(daemon.event("run.end")["status"], "failed");
        model.next_call().answer("done");
        assert_eq!(daemon.event("run.end")["status"], "done");
    }
}

#[test]
fn the_providers_words_reach_the_log() {
    for (head, body) in [
        (
            "400 No",
            r#"[{"error":{"code":400,"message":"no such model"}}]"#,
        ),
        ("200 OK", r#"{"error":{"message":"no such model"}}"#),
        ("404 No", "no such model\n"),
    ] {
        let model = Model::start();
        let mut daemon = Daemon::start(&mut model.agentd(&[]));
        model.next_call().respond(head, body);
        let error = daemon.event("run.end")["error"].take();
        assert!(
            error.as_str().unwrap().ends_with(": no such model"),
            "{error}"
        );
        assert_eq!(daemon.exit_code(), 4);
    }
}
