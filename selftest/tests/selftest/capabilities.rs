//! What the manifest does not mention is tried, and skipped only on evidence.

use serde_json::Value;

use crate::support::{TestDir, assert_has, row, with_status};

/// The reference, with a help that lists nothing and no schema. Its manifest has no surface.
const SILENT: &str = r#"case $1 in
    --capabilities) echo '{"contract_version": "1.0", "surfaces": {}}'; exit;;
    --help|--config-schema) exit 2;;
esac"#;

fn report_on(prelude: &str, ids: &[&str], code: i32) -> Value {
    let dir = TestDir::new();
    let target = dir.wrapped(prelude);
    let run = format!("{target} --dialect rfc-0017 --exact {}", ids.join(" "));
    dir.report(&run, code)
}

#[test]
fn what_a_target_has_is_found_although_nothing_mentions_it() {
    let ids = [
        "validate/accepts-an-exec-binary-that-exists",
        "validate/accepts-an-http-server",
        "validate/accepts-yaml",
        "validate/binds-no-port",
        "startup/anthropic-dialect-calls-a-tool",
        "startup/https-server-is-verified",
        "watch/rename-reloads",
        "reload/sighup-applies-a-new-model",
        "control/missing-or-wrong-bearer-is-refused",
        "control/missing-or-foreign-certificate-is-refused",
    ];
    let report = report_on(SILENT, &ids, 0);
    for id in ids {
        assert_eq!(row(&report, id)["status"], "pass", "{}", row(&report, id));
    }
}

#[test]
fn what_a_target_refuses_is_skipped() {
    let refuses = r#"case "$*" in *--enable-exec*|*https:*|*.yaml*) exit 2;; esac"#;
    let ids = [
        "validate/accepts-an-exec-binary-that-exists",
        "validate/accepts-an-https-endpoint",
        "validate/accepts-yaml",
        "validate/rejects-the-trifecta-through-exec",
        "validate/yaml-is-refused-when-not-offered",
    ];
    let report = report_on(&format!("{SILENT}\n{refuses}"), &ids, 0);
    assert_eq!(with_status(&report, "skip"), ids[..4]);
    assert_eq!(with_status(&report, "pass"), ids[4..]);
}

#[test]
fn a_target_that_takes_only_json_under_the_name_of_yaml_fails() {
    let as_json = "[ -e config/config.yaml ] && exit 2";
    let id = "validate/yaml-is-refused-when-not-offered";
    let report = report_on(&format!("{SILENT}\n{as_json}"), &[id], 1);
    assert_eq!(with_status(&report, "fail"), [id]);
}

#[test]
fn a_spawn_tool_is_known_by_its_words() {
    let dialect = conformance::dialect::Dialect::rfc();
    for tool in ["spawn_subagent", "spawnAgent", "start-sub-agent", "spawn"] {
        let tools = ["subagent_status", "run", tool];
        assert_eq!(dialect.spawn_tool_among(&tools), Some(tool));
    }
}

#[test]
fn a_skip_for_want_of_a_spawn_tool_names_the_tools() {
    let dir = TestDir::new();
    let dialect = include_str!("../../../dialects/rfc-0017.toml");
    dir.write("ours.toml", dialect.replace("subagent.*spawn$", "^fork$"));
    let id = "limits/max-depth-bounds-the-tree";
    let run = format!(
        "{} --dialect ours.toml {id} once-calls-the",
        dir.wrapped("")
    );
    let report = dir.report(&run, 0);
    assert_eq!(with_status(&report, "skip"), [id]);
    assert_has(&row(&report, id).to_string(), "subagent_spawn");
    dir.run(&format!("{run} --require subagents"), 1);
}

#[test]
fn a_check_of_a_flag_and_a_variable_says_which_broke() {
    let id = "limits/max-depth-comes-from-a-flag-and-a-variable";
    let report = report_on("unset AGENT_MAX_DEPTH", &[id], 1);
    assert_has(&row(&report, id).to_string(), "given by AGENT_MAX_DEPTH");
}
