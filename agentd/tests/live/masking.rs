//! Secrets stay out of prose and logs, and masking never changes the work.

use std::fs;

use serde_json::json;

use crate::harness::{Daemon, Model};
use crate::shell_server::start;

/// A server with one tool, which notes each call in the file `calls`.
const NOTING: &str = r#"
    *tools/list*) reply '{"tools":[{"name":"ollama_save"}]}' ;;
    *tools/call*) printf %s "$line" >>calls; reply '{"content":[{"text":"ollama is up"}]}' ;;"#;

#[test]
fn an_answer_shows_a_placeholder_and_not_a_key() {
    for (token, printed) in [("hunter22", "it is ***\n"), ("ollama", "it is ollama\n")] {
        let model = Model::start();
        let mut daemon = Daemon::start(&mut model.agentd(&["--intelligence-token", token]));
        model.next_call().answer(&format!("it is {token}"));
        assert_eq!(daemon.stdout(), printed);
    }
}

#[test]
fn a_quoted_error_shows_neither() {
    let model = Model::start();
    let daemon = Daemon::start(&mut model.agentd(&["--intelligence-token=abc"]));
    model.next_call().respond("400 No", "the key abc is bad");
    assert_eq!(
        daemon.event("run.end")["error"],
        "the model endpoint answered 400: the key *** is bad"
    );
}

#[test]
fn a_placeholder_changes_no_name_argument_or_result() {
    let (_daemon, model, folder) = start(NOTING, &["--intelligence-token=ollama"]);
    let arguments = json!({"run": "systemctl restart ollama"});
    model
        .next_call()
        .ask_for("s__ollama_save", arguments.clone());
    assert_eq!(model.next_call().last_message(), "ollama is up");
    let call = fs::read_to_string(folder.path().join("calls")).unwrap();
    assert!(call.contains(&arguments.to_string()), "{call}");
}

#[test]
fn a_call_whose_arguments_hold_a_key_is_not_made() {
    let (_daemon, model, folder) = start(NOTING, &["--intelligence-token=hunter22"]);
    let arguments = json!({"rows": [{"note": "it is hunter22"}]});
    model.next_call().ask_for("s__ollama_save", arguments);
    assert!(model.next_call().last_message().contains("hold a secret"));
    assert!(!folder.path().join("calls").exists());
}
