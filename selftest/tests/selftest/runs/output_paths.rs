//! Reports that cannot be written.

use crate::support::{TestDir, assert_has};

#[test]
fn a_path_that_cannot_be_written_is_refused_before_the_target_starts() {
    let dir = TestDir::new();
    let target = dir.script(&format!("touch '{}'", dir.path("started").display()));
    dir.write("folder/file", "kept");
    dir.write("known.txt", "# kept");
    let flags = ["json", "junit", "markdown", "html", "write-known-failures"];
    // Not even root can make a file in /proc.
    let paths = ["folder", "folder/file/below", "/proc/report", "new/"];
    for (flag, path) in flags.iter().flat_map(|flag| paths.map(|path| (flag, path))) {
        let printed = dir.run(&format!("{target} --{flag} {path}"), 2);
        assert_has(&printed, &format!("cannot write {path}"));
    }
    for (arguments, cause) in [
        ("--json target.sh", "it is also an input"),
        ("--golden missing.json", "cannot read missing.json"),
        ("--keep /proc", "cannot write in /proc"),
        (
            "--json folder/file --html ./folder/../folder/file",
            "two outputs name it",
        ),
        (
            "--known-failures known.txt --json known.txt",
            "it is also an input",
        ),
        ("--json first.json --html folder", "cannot write folder"),
    ] {
        assert_has(&dir.run(&format!("{target} {arguments}"), 2), cause);
    }
    assert!(!dir.path("started").exists() && !dir.path("first.json").exists());
    assert_eq!(
        (dir.read("folder/file"), dir.read("known.txt")),
        ("kept".into(), "# kept".into())
    );
}

#[test]
fn a_report_that_fails_at_the_end_costs_no_other() {
    let dir = TestDir::new();
    let line = "--bin /bin/false --json /dev/full --html r.html --write-known-failures k";
    let printed = dir.run(line, 2);
    assert_has(&printed, "cannot write /dev/full");
    assert_has(&printed, "does not conform");
    assert_has(&dir.read("r.html"), "does not conform");
    assert_has(&dir.read("k"), "startup/prints-a-manifest");
}
