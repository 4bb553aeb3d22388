//! One result that is odd, broken or too large costs its own call, and nothing else.

use serde_json::json;

use crate::shell_server::start;

/// Prints a reply of 9 MB whose id comes last, as the TypeScript SDK writes it.
const HUGE: &str = r#"printf '{"result":{"contents":[{"text":"'
    head -c 9000000 /dev/zero | tr '\0' x; echo '"}]},"id":'$id'}'"#;

/// What the model is told of a call that the server answers by running `script`.
fn told_after(script: &str) -> String {
    let (_daemon, model, _folder) = start(&format!("*tools/call*) {script} ;;"), &[]);
    model.next_call().ask_for("s__t", json!({}));
    model.next_call().last_message().into()
}

#[test]
fn text_that_is_not_unicode_is_mended() {
    let cut = r#"reply '{"content":[{"text":"cut \ud83d"}]}'"#;
    assert_eq!(told_after(cut), "cut \u{fffd}");
    let latin = r#"reply "$(printf '{"content":[{"text":"caf\351"}]}')""#;
    assert_eq!(told_after(latin), "caf\u{fffd}");
}

#[test]
fn a_reply_that_cannot_be_read_fails_its_call_at_once() {
    for (script, words) in [
        (
            r#"reply '{"structuredContent":{"mean":NaN}}'"#,
            "not valid JSON",
        ),
        ("reply null", "no result"),
        (
            r#"printf '{"result":{"a":"b\nc"},"id":%s}\n' $id"#,
            "not valid JSON",
        ),
        (
            r#"echo '{"id":null,"error":{"code":-32600,"message":"what"}}'"#,
            "what",
        ),
        (HUGE, "over"),
    ] {
        let told = told_after(script);
        assert!(
            told.starts_with("error: ") && told.contains(words),
            "{told}"
        );
    }
}

#[test]
fn the_model_sees_both_a_summary_and_its_data() {
    let both = r#"reply '{"content":[{"text":"1 row"}],"structuredContent":{"rows":[7]}}'"#;
    assert_eq!(told_after(both), "1 row\n{\"rows\":[7]}");
}

#[test]
fn a_resource_that_is_too_large_leaves_the_others_to_run_once() {
    let cases = format!("*resources/read*x://big*) {HUGE} ;;");
    let args = ["a", "big", "z"].map(|name| format!("--subscribe=x://{name}"));
    let (mut daemon, model, _folder) =
        start(&cases, &["--mode=reactive", &args[0], &args[1], &args[2]]);
    let mut tasks = [(); 3].map(|()| {
        let call = model.next_call();
        let task = call.last_message().to_owned();
        call.answer("done");
        task
    });
    tasks.sort();
    for (task, words) in tasks.iter().zip(["x://a ", "could not be read", "x://z "]) {
        assert!(task.contains(words), "{task}");
    }
    daemon.signal("TERM");
    assert_eq!(daemon.exit_code(), 0);
    let events = daemon.other_events();
    let count = |name: &str| events.iter().filter(|event| **event == name).count();
    assert_eq!((count("mcp.connect"), count("trigger.fired")), (1, 3));
}
