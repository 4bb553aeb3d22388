//! What the tables cover, and how a defect that only the laws see is reported.

use serde_json::{Value, json};

use crate::support::{CACHES_THE_TOKEN, REFERENCE, TestDir, assert_has, row, with_status};

const LAW: &str = "laws/token-is-current";
const STRICTER: &str = "laws/token-is-read-at-each-call";

/// Two cases that rotate a token in the Anthropic dialect, and one that does so in the other.
const CASES: [&str; 3] = [
    "histories/idle/secrets-rotated+http-2026+anthropic+token-file-by-flag+all-served",
    "histories/model-call-held/secrets-rotated+anthropic+token-file-by-flag",
    "histories/idle/secrets-rotated+token-file-by-flag",
];

fn caching_on_one_route(dir: &TestDir) -> String {
    let prelude = format!(r#"case "$*" in *"dialect anthropic"*) {CACHES_THE_TOKEN};; esac"#);
    format!("{} --exact {}", dir.wrapped(&prelude), CASES.join(" "))
}

fn coverage(options: &str) -> Vec<Value> {
    let report = TestDir::new().report(&format!("--bin '{}' {options}", *REFERENCE), 0);
    report["coverage"].as_array().unwrap().clone()
}

#[test]
fn one_defect_is_one_finding_with_its_plainest_case() {
    let dir = TestDir::new();
    let report = dir.report(&caching_on_one_route(&dir), 1);
    assert_eq!(with_status(&report, "fail"), [LAW]);
    assert_eq!(
        with_status(&report, "blocked"),
        [STRICTER, CASES[0], CASES[1]]
    );
    assert_eq!(row(&report, STRICTER)["blocked_by"], LAW);
    assert_eq!(with_status(&report, "pass"), CASES[2..]);
    let finding = row(&report, LAW);
    assert_eq!(finding["seen_in"], CASES[0]);
    assert_eq!(finding["also_seen_in"], json!([CASES[1]]));
    assert_has(
        finding["detail"].as_str().unwrap(),
        "With: anthropic, token-file-by-flag.",
    );
}

#[test]
fn a_law_that_few_cases_break_is_excused_in_those_alone() {
    let dir = TestDir::new();
    let broken = caching_on_one_route(&dir);
    dir.run(&format!("{broken} --write-known-failures known.txt"), 1);
    let excused = dir.report(&format!("{broken} --known-failures known.txt"), 0);
    assert_eq!(with_status(&excused, "known").len(), 2);

    let another = "histories/tool-call-held/secrets-rotated+anthropic+token-file-by-flag";
    let report = dir.report(&format!("{broken} {another} --known-failures known.txt"), 1);
    assert_eq!(row(&report, STRICTER)["seen_in"], another);

    let mended = format!("--bin '{}' --exact {}", *REFERENCE, CASES[0]);
    assert_has(
        &dir.run(&format!("{mended} --known-failures known.txt"), 1),
        &format!("{} now passes", CASES[0]),
    );
}

#[test]
fn a_plain_defect_sets_its_law_aside_and_the_cases_still_run() {
    let dir = TestDir::new();
    let target = dir.wrapped(CACHES_THE_TOKEN);
    let report = dir.report(&format!("{target} --exact {}", CASES.join(" ")), 1);
    let plain = "secrets/token-rotates-between-runs";
    let within = "secrets/token-rotates-within-a-run";
    assert_eq!(with_status(&report, "fail"), [plain, within]);
    assert_eq!(row(&report, LAW)["blocked_by"], plain);
    assert_eq!(with_status(&report, "pass").len(), CASES.len());
}

#[test]
fn a_whole_table_covers_every_pair_and_a_part_says_that_it_does_not() {
    let tables = coverage("refusals/ routes/rules/");
    assert_eq!(tables.len(), 2);
    for table in &tables {
        assert_eq!(table["strength"], 2);
        assert_eq!(table["covered"], table["possible"], "{table}");
    }
    let part = &coverage("refusals/run-id-deleted/")[0];
    assert_eq!(part["possible"], tables[0]["possible"]);
    assert!(part["covered"].as_u64() < part["possible"].as_u64());
}

#[test]
fn thorough_keeps_every_id_and_covers_every_triple() {
    let dir = TestDir::new();
    let usual = dir.run("--list refusals/", 0);
    let thorough = dir.run("--list refusals/ --thorough", 0);
    let added = thorough.strip_prefix(&usual).unwrap();
    assert!(!added.is_empty() && added.lines().all(|id| id.starts_with("thorough/refusals/")));
    let table = &coverage("refusals/ --thorough")[0];
    assert_eq!(table["strength"], 3);
    assert_eq!(table["covered"], table["possible"]);
}

#[test]
fn an_id_that_spells_out_no_case_is_refused() {
    for id in [
        "histories/idle/drain+teleported",
        "histories/idle/resources-updated+loop",
        "histories/idle+loop",
    ] {
        let printed = TestDir::new().run(&format!("--list --exact {id}"), 2);
        assert_has(&printed, "no check matches");
    }
}
