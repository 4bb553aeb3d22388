//! Text that is meant to break a format.

use crate::support::{TestDir, assert_has};

const NASTY: &str = concat!(
    r#"printf '<script>alert(1)</script> ]]> ```` \033[2J \001 \377\n::error::forged\n' "#,
    r#">&2; exit 3"#
);

#[test]
fn a_targets_output_stays_text_in_every_format() {
    let dir = TestDir::new();
    let formats = "--json r/r.json --junit r/r.xml --markdown r/r.md --html r/r.html";
    let printed = dir.run(&format!("{} --verbose {formats}", dir.script(NASTY)), 1);
    let [xml, markdown, html] = ["r/r.xml", "r/r.md", "r/r.html"].map(|file| dir.read(file));

    for text in [&printed, &xml, &markdown, &html] {
        assert_has(text, "alert(1)");
        assert!(!text.contains(['\u{1b}', '\u{1}']));
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")));
    }
    assert_eq!(html.matches("<script").count(), 1, "only the page's own");
    assert_has(&markdown, "`````text\nexpected: exit 0");
    let junit = roxmltree::Document::parse(&xml).unwrap();
    let failures: Vec<_> = junit
        .descendants()
        .filter(|node| node.has_tag_name("failure"))
        .collect();
    assert_eq!(failures.len(), 1);
    assert_has(failures[0].text().unwrap(), "<script>alert(1)</script> ]]>");
}
