//! A mistake in a scenario gets its line, a hint and exit 2, before anything starts.

use super::{HEADER, write_scenario};
use crate::support::{TestDir, assert_has};

const START: &str = "start = {}";
const EXIT: &str = "expect-exit = 0";

/// The target does not exist, so a suite that got as far as looking for it would say that instead.
fn refusal(dir: &TestDir) -> String {
    dir.run("--bin ./nowhere --fixtures ours", 2)
}

#[test]
fn a_mistake_in_a_step_is_told_with_its_line() {
    for (step, message) in [
        (r#"singal = "HUP""#, "`singal`; did you mean `signal`?"),
        (r#"expect_exit = 0"#, "did you mean `expect-exit`?"),
        (r#"signal = "SIGHUP""#, "did you mean `HUP`?"),
        (r#"signal = "term""#, "did you mean `TERM`?"),
        (r#"signal = "KILL""#, "expected one of `HUP`, `TERM`, `INT`"),
        (r#"signal = "HUP", expect-exit = 0"#, "exactly one key"),
        (r#"write.modle = "x""#, "did you mean `model`?"),
        (r#"write.max_steps = 1"#, "did you mean `max-steps`?"),
        (r#"start.flag.model = "x""#, "did you mean `flags`?"),
        (r#"start.mode = "reactiv""#, "did you mean `reactive`?"),
        (
            r#"start.servers = [{ nmae = "a" }]"#,
            "did you mean `name`?",
        ),
        (r#"start.deadline = "2s""#, "a whole number of seconds"),
        (r#"reload.servers = ["other"]"#, "`inbox` is subscribed to"),
        (
            r#"start.servers = ["inbox", "a/b"]"#,
            "no name for a server",
        ),
        (r#"write.token = "x""#, "has no key in the config file"),
        (r#"write.model = "${secrte:a}""#, "did you mean `secret`?"),
        (r#"reload.flaw = "typo""#, "is not applied"),
        (r#"expect-event = "drian""#, "did you mean `drain`?"),
        (r#"expect-exit = "ayn""#, "did you mean `any`?"),
        (r#"expect-exit = 256"#, "integer `256`"),
        (r#"expect-run.no-tools = ["inbx"]"#, "did you mean `inbox`?"),
        (r#"expect-run.awaited = true"#, "`awaited` has no effect"),
        (
            r#"script.model-call = [{ status = 500, ends = "cut-off" }]"#,
            "`ends` has no effect",
        ),
        (
            r#"script.model-call = [{ status = 401, may-exit = 4 }]"#,
            "`may-exit` has no effect",
        ),
        (r#"expect-run.one-of = [{}]"#, "every call matches"),
        (r#"expect-run.lacks = "${secret:a}""#, "the secret `a`"),
        (r#"expect-no-leak = "secret""#, "that it could leak"),
        (
            r#"expect-server = { name = "inbox", is = "gone" }"#,
            "needs over = \"stdio\"",
        ),
        (r#"expect-calls = {}"#, "give `count`"),
        (r#"expect-reload = "applied""#, "no step has asked"),
        (r#"expect-no-leak = "process""#, "only after the exit"),
        (r#"expect-server.name = "inbox""#, "say what to expect"),
        (
            r#"expect-server = { name = "inbox", got = "tool/call", count = 0 }"#,
            "did you mean `tools/call`?",
        ),
        (
            r#"expect-server = { name = "inbox", is = "undisturbed" }"#,
            "no connection is noted",
        ),
        (
            r#"server = { name = "inbox", does = "ignore-stop" }"#,
            "needs over = \"stdio\"",
        ),
        (r#"reply = "answer""#, "no model call is held"),
        (
            r#"release.handshake = "inbox""#,
            "nothing of `inbox` is held",
        ),
        (r#"delete = "conifg""#, "did you mean `config`?"),
        (
            r#"rotate = { to = "a", file = "../a" }"#,
            "not a path below",
        ),
        (r#"rotate = { to = "a", file = "/a" }"#, "not a path below"),
        (
            r#"rotate = { to = "a", file = "servers/a" }"#,
            "sandbox uses",
        ),
        (r#"mark = "unclosed"#, ""),
    ] {
        let dir = TestDir::new();
        write_scenario(&dir, "a", "", &[START, step, EXIT]);
        let printed = refusal(&dir);
        assert_has(&printed, "ours/acme/a/case.toml:6: ");
        assert_has(&printed, message);
    }
}

#[test]
fn a_mistake_in_the_whole_is_told_with_its_line() {
    let once = r#"start.mode = "once""#;
    let spread = "start = { servers = [\n\"inbox\",\n{ name = \"a\", mokc = \"b\" },\n] }";
    for (top, steps, message) in [
        (
            "aftr = []",
            &[START, EXIT][..],
            ":3: unknown field `aftr`; did you mean `after`?",
        ),
        (
            r#"over = "htp""#,
            &[START, EXIT],
            ":3: unknown transport `htp`; did you mean `http`?",
        ),
        (
            r#"needs = ["hot_relod"]"#,
            &[START, EXIT],
            "did you mean `hot_reload`?",
        ),
        (
            r#"optional = ["quiesce"]"#,
            &[START, EXIT],
            "did you mean `settings.quiesce`?",
        ),
        (
            r#"after = ["drain/sighup-is-ignord"]"#,
            &[START, EXIT],
            ":3: the prerequisite `drain/sighup-is-ignord` does not exist; did you mean \
             `drain/sighup-is-ignored`?",
        ),
        (
            r#"after = ["drain/cut-short-exits-143"]"#,
            &[START, EXIT],
            ":3: `drain/cut-short",
        ),
        (
            r#"after = ["acme/a"]"#,
            &[START, EXIT],
            ":3: `acme/a` closes a circle",
        ),
        ("", &[START], ":4: no step expects anything"),
        (
            "",
            &[
                START,
                "reload = {}",
                "write = {}",
                r#"expect-reload = "applied""#,
            ],
            ":8: no step has asked",
        ),
        ("", &[], ":4: no step expects anything"),
        ("", &[EXIT], ":5: `expect-exit` needs a start"),
        (
            "",
            &[START, EXIT, r#"signal = "HUP""#],
            ":7: `signal` comes after the exit",
        ),
        (
            "",
            &[once, r#"hold = "model-call""#, EXIT],
            ":6: in once mode",
        ),
        (
            "",
            &[spread, EXIT],
            ":7: unknown field `mokc`; did you mean `mock`?",
        ),
    ] {
        let dir = TestDir::new();
        write_scenario(&dir, "a", top, steps);
        assert_has(&refusal(&dir), message);
    }
}

#[test]
fn a_circle_of_prerequisites_is_spelt_out() {
    let dir = TestDir::new();
    for (name, after) in [("a", "b"), ("b", "c"), ("c", "d"), ("d", "b")] {
        write_scenario(
            &dir,
            name,
            &format!("after = [\"acme/{after}\"]"),
            &[START, EXIT],
        );
    }
    assert_has(
        &refusal(&dir),
        "ours/acme/b/case.toml:3: `acme/c` closes a circle of prerequisites: \
         acme/b -> acme/c -> acme/d -> acme/b",
    );
}

#[test]
fn a_scenario_in_the_wrong_place_is_never_overlooked() {
    let scenario = format!("{HEADER}steps = [{{ {START} }}, {{ {EXIT} }}]");
    for (path, message) in [
        ("case.toml", "whose place is ours/FAMILY/NAME/case.toml"),
        ("lone/case.toml", "whose place is"),
        ("acme/b.toml", "whose place is"),
        ("acme/b/Case.toml", "whose place is"),
        ("acme/b/case.toml.txt", "whose place is"),
        ("acme/b/c/case.toml", "whose place is"),
        ("acme/b c/case.toml", "take only letters"),
        ("drain/sighup-is-ignored/case.toml", "another case for"),
        (
            "drain/no-process-is-left/case.toml",
            "two checks have the id",
        ),
    ] {
        let dir = TestDir::new();
        dir.write("ours/acme/a/case.toml", &scenario);
        dir.write(&format!("ours/{path}"), &scenario);
        assert_has(&refusal(&dir), message);
    }
}

/// The last release looked only in the four folders of config cases.
#[test]
fn other_folders_of_the_users_are_left_alone() {
    let dir = TestDir::new();
    write_scenario(&dir, "a", "", &[START, EXIT]);
    for path in [
        "retired/old/case.toml",
        "retired/old/config.json",
        "notes/a.toml",
    ] {
        dir.write(&format!("ours/{path}"), HEADER);
    }
    dir.write("ours/acme/README.md", "Ours.");
    dir.write("ours/acme/a/case.toml~", "steps = []");
    assert_eq!(dir.run("--list --fixtures ours acme/", 0), "acme/a\n");
}

#[test]
fn a_file_as_editors_save_it_reads_the_same() {
    let dir = TestDir::new();
    write_scenario(&dir, "a", "", &[START, EXIT]);
    let (path, explain) = ("ours/acme/a/case.toml", "explain acme/a --fixtures ours");
    let (clean, explained) = (dir.read(path), dir.run(explain, 0));
    assert_has(&explained, "   6  { expect-exit = 0 }");

    dir.write(path, format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert_eq!(dir.run(explain, 0), explained);
    let tables = format!("{HEADER}\n\n[[steps]]\n{START}\n[[steps]]\n{EXIT}");
    dir.write(path, tables);
    assert_has(&dir.run(explain, 0), "   7  { expect-exit = 0 }");

    let utf16 = format!("\u{feff}{clean}");
    dir.write(
        path,
        Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    assert_has(&refusal(&dir), "case.toml is not UTF-8");
    dir.write(path, clean + &"#".repeat(4 << 20));
    assert_has(&refusal(&dir), "case.toml is over 4 MiB");
}
