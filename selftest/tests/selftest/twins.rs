//! An invalid case passes only for its own fault.

use std::collections::BTreeSet;

use conformance::corpus::{CASE_FILE, Case, Corpus, Kind};
use regex::Regex;

use crate::support::{TestDir, assert_has, repository, row, with_status};

/// Here the fault is that a key is there at all, or where it is.
const KEYS_AT_FAULT: [(&str, &str); 4] = [
    ("a-server-with-both-forms", "command"),
    ("argv-for-an-endpoint", "endpoint"),
    ("headers-for-a-command", "command"),
    ("yaml-whose-aliases-multiply", "subscribe"),
];

/// The keys, flags and variables of the RFC's that a case gives, and the extension of its file.
fn names_in(case: &Case, known: &BTreeSet<String>) -> BTreeSet<String> {
    let files = case.files.iter().filter(|(name, _)| *name != CASE_FILE);
    let text: String = files
        .map(|(_, bytes)| String::from_utf8_lossy(bytes))
        .collect();
    let key = Regex::new(r#"([\w-]+)["']?:[ \n]"#).unwrap();
    let keys = key.captures_iter(&text).map(|found| found[1].to_string());
    let usual = ["--instruction", "--intelligence"].map(String::from);
    let usual = usual.iter().filter(|own| !case.expect.omit.contains(own));
    let others = (case.expect.args.iter().chain(usual)).chain(case.expect.env.keys());
    let names = keys.chain(others.cloned());
    let names = names.filter(|name| known.contains(name));
    names.chain(case.file("config").map(String::from)).collect()
}

#[test]
fn every_built_in_invalid_case_has_a_twin_that_gives_all_that_it_gives() {
    let dialect = std::fs::read_to_string(repository().join("dialects/rfc-0017.toml")).unwrap();
    let settings = dialect.split_once("[subscription]").unwrap().0;
    let quoted = Regex::new(r#""([\w.-]+)""#).unwrap();
    let known: BTreeSet<String> = (quoted.captures_iter(settings))
        .flat_map(|found| found[1].split('.').map(String::from).collect::<Vec<_>>())
        .collect();
    let mut lacking = Vec::new();
    for case in Corpus::load(&[]).unwrap().of(Kind::Invalid) {
        let name = case.id.trim_start_matches("validate/rejects-");
        let lost = &names_in(case, &known) - &names_in(case.twin.as_ref().unwrap(), &known);
        let is_lost = |key: &String| !KEYS_AT_FAULT.contains(&(name, key));
        let lost = lost.into_iter().filter(is_lost);
        lacking.extend(lost.map(|key| format!("the twin of {name} lacks {key}")));
    }
    assert_eq!(lacking, [""; 0]);
}

#[test]
fn a_key_or_a_flag_that_is_merely_unknown_passes_nothing() {
    let dir = TestDir::new();
    let target = dir.wrapped(concat!(
        "grep -qs -e tree_token_budget -e '\"mode\"' config/config.json && exit 2\n",
        r#"case "$*" in *--max-tokens*) exit 2;; esac"#
    ));
    let ids = [
        "validate/rejects-a-tree-budget-of-zero",
        "validate/rejects-an-unknown-mode",
        "validate/rejects-max-tokens-of-zero-by-flag",
        "routes/values/max-tokens-of-zero/flag",
    ];
    let known = "validate/rejects-max-tokens-of-zero";
    let report = dir.report(&format!("{target} --exact {known} {}", ids.join(" ")), 0);
    assert_eq!(with_status(&report, "pass"), [known]);
    assert_eq!(with_status(&report, "skip"), ids);
    assert_has(&row(&report, ids[0]).to_string(), "even without its fault");
}

#[test]
fn a_base_that_only_warns_does_not_block_a_must() {
    let dir = TestDir::new();
    let case = "requirement = 'FILE-TYPES'\nabout = 'Ours.'\nbase = 'a-later-minor-version'\n";
    for (name, config) in [("taken", "{}"), ("refused", r#"{"model": []}"#)] {
        dir.write(&format!("ours/invalid/our-{name}/case.toml"), case);
        dir.write(&format!("ours/invalid/our-{name}/config.json"), config);
    }
    let target = dir.wrapped("grep -qs config_version config/config.json && exit 2");
    let report = dir.report(&format!("{target} --fixtures ours rejects-our-"), 1);
    assert_eq!(with_status(&report, "fail"), ["validate/rejects-our-taken"]);
    assert_eq!(
        with_status(&report, "skip"),
        ["validate/rejects-our-refused"]
    );
}

#[test]
fn several_errors_pass_only_if_all_are_told_even_in_plain_text() {
    let id = "validate/rejects-five-errors-of-every-kind";
    for (filter, code, status) in [("cat", 0, "pass"), ("head -n 1", 1, "blocked")] {
        let dir = TestDir::new();
        let target = dir.wrapped(&format!(
            r#"case "$*" in *--validate-config*)
                said=$("$agentd" "$@" 2>&1) && exit
                echo "$said" | {filter} | tr -d '{{}}"' >&2
                exit 2
            esac"#
        ));
        let report = dir.report(&format!("{target} {id}"), code);
        assert_eq!(with_status(&report, status), [id]);
    }
}

#[test]
fn no_check_of_the_fixtures_starts_the_target_more_than_ten_times() {
    let dir = TestDir::new();
    let target = dir.wrapped(r#"echo "$PWD" >> "${0%/*}/starts""#);
    dir.run(
        &format!("{target} agrees-on-every validate/diagnostics- schema/accepts"),
        0,
    );
    let starts = dir.read("starts");
    let starts: Vec<&str> = starts.lines().collect();
    assert!(starts.len() > 400, "{} starts", starts.len());
    for sandbox in &starts {
        let count = starts.iter().filter(|own| *own == sandbox).count();
        assert!(count <= 10, "{count} starts in {sandbox}");
    }
}
