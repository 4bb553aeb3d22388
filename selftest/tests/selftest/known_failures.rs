//! Known-failure lists.

use crate::support::{CACHES_THE_TOKEN, REFUSES_ALL, TestDir, assert_has, with_status};

const BASE: &str = "validate/accepts-the-smallest-config";

#[test]
fn a_written_list_excuses_the_failure_and_what_it_blocks_until_it_passes() {
    let dir = TestDir::new();
    let broken = format!("{} accepts-one-server {BASE}", dir.wrapped(REFUSES_ALL));
    dir.run(&format!("{broken} --write-known-failures known.txt"), 1);
    assert_has(
        &dir.read("known.txt"),
        &format!("{BASE} # Breaks FILE-SHAPE (must): expected exit 0, saw exit 2"),
    );

    let excused = dir.report(&format!("{broken} --known-failures known.txt"), 0);
    assert_eq!(with_status(&excused, "known"), [BASE]);
    assert_eq!(
        with_status(&excused, "blocked"),
        ["validate/accepts-one-server"]
    );

    let mended = format!("{} {BASE} --known-failures known.txt", dir.wrapped(""));
    assert_has(&dir.run(&mended, 1), &format!("{BASE} now passes"));
}

#[test]
fn a_written_reason_quotes_no_log_line_path_or_token_and_is_the_same_each_time() {
    let dir = TestDir::new();
    let noisy =
        r#"case "$*" in *--validate-config*) echo "$$ $PWD $(date +%N)" >&2; exit 2;; esac"#;
    let target = dir.wrapped(&format!("{noisy}\n{CACHES_THE_TOKEN}"));
    let lists = ["one", "two"].map(|file| {
        let checks = format!("{BASE} token-rotates-between-runs");
        dir.run(
            &format!("{target} {checks} --write-known-failures {file}"),
            1,
        );
        dir.read(file)
    });
    assert_eq!(lists[0], lists[1]);
    assert_has(&lists[0], "expected exit 0, saw exit 2.\n");
    assert_has(
        &lists[0],
        "# Breaks SECRET-ROTATES (must): A secret file is read at each call",
    );
}

#[test]
fn an_id_that_does_not_exist_is_stale() {
    let dir = TestDir::new();
    dir.write("known.txt", "reload/never-was\n");
    let printed = dir.run(
        &format!("{} {BASE} --known-failures known.txt", dir.wrapped("")),
        1,
    );
    assert_has(&printed, "reload/never-was no longer exists");
    assert_has(&printed, "1 passed, 0 failed; 1 stale known failure");
}

#[test]
fn rewriting_keeps_the_users_words_and_what_did_not_run() {
    let dir = TestDir::new();
    let kept = format!("# ours\n{BASE}  # see ticket 12\n\ndrain/sighup-is-ignored # later\n");
    dir.write(
        "known.txt",
        format!("{kept}startup/prints-a-manifest # mended since\n"),
    );
    dir.run(
        &format!(
            "{} {BASE} prints-a-manifest --write-known-failures known.txt",
            dir.wrapped(REFUSES_ALL)
        ),
        1,
    );
    assert_eq!(dir.read("known.txt"), kept);
}

#[test]
fn a_list_opens_as_it_was_stored_and_as_windows_saves_it() {
    let stored = include_str!("../../stored/known-failures.txt");
    for text in [
        stored.to_string(),
        format!("\u{feff}{}", stored.replace('\n', " \r\n")),
    ] {
        let dir = TestDir::new();
        dir.write("known.txt", text);
        let report = dir.report("--bin /bin/false --known-failures known.txt", 2);
        assert_eq!(with_status(&report, "known"), ["startup/prints-a-manifest"]);
    }
}

#[test]
fn a_list_that_cannot_be_read_names_the_cause() {
    let dir = TestDir::new();
    for (bytes, cause) in [
        (
            &b"# fine\nreload/x because\n"[..],
            "line 2: expected `family/check-id # reason`",
        ),
        (b"\xff\xfer\0", "is not UTF-8"),
        (b"# old Mac\rreload/x\r", "not CR alone"),
    ] {
        dir.write("known.txt", bytes);
        assert_has(
            &dir.run("--bin /bin/false --known-failures known.txt", 2),
            cause,
        );
    }
}
