//! JUnit XML, as Jenkins and GitLab read it.

use conformance::report::junit::render;
use roxmltree::{Document, Node};
use serde_json::{Value, json};

use super::{parsed, report_of};
use crate::support::assert_has;

/// Every status, families that are not adjacent, and both kinds of case that are no check.
fn varied() -> Value {
    let mut report = report_of(&[
        "drain/a HELP pass",
        "reload/b HELP fail",
        "drain/c HELP error",
        "verdict/d HELP warn",
        "drain/e HELP known",
        "reload/f UNKNOWN skip",
        "drain/g HELP blocked reload/b",
    ]);
    report["checks"][0]["first_try"] = json!("timed out");
    report["stale_known_failures"] = json!(["a/b now passes", "a/c no longer exists"]);
    report["no_verdict"] = json!("nothing was shown");
    report
}

fn named<'a>(root: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    root.descendants().filter(move |own| own.has_tag_name(name))
}

fn attributes(node: Node, names: &str) -> String {
    let values = names.split(' ').map(|name| node.attribute(name).unwrap());
    Vec::from_iter(values).join(" ")
}

#[test]
fn each_family_is_one_suite_with_its_counts_and_time() {
    let xml = render(&parsed(varied())).unwrap();
    let junit = Document::parse(&xml).unwrap();
    let root = junit.root_element();
    let suites = named(root, "testsuite");
    assert_eq!(
        Vec::from_iter(
            suites.map(|own| attributes(own, "name tests failures errors skipped time"))
        ),
        [
            "drain 4 0 1 2 1.000",
            "reload 2 1 0 1 0.500",
            "verdict 2 0 1 1 0.250",
            "known-failures 2 2 0 0 0.000",
        ]
    );
    assert_eq!(
        attributes(root, "tests failures errors time"),
        "10 3 2 0.200"
    );
    let cases =
        Vec::from_iter(named(root, "testcase").map(|own| attributes(own, "classname time")));
    assert_eq!(
        cases[5..],
        [
            "UNKNOWN 0.250",
            "HELP 0.250",
            "verdict 0.000",
            "known-failures 0.000",
            "known-failures 0.000"
        ]
    );
}

/// Each element has just these attributes, and stands in this parent. All of it is allowed by
/// `junit-10.xsd` of Jenkins' xUnit plugin.
#[test]
fn it_has_the_elements_and_attributes_that_its_readers_expect() {
    let xml = render(&parsed(varied())).unwrap();
    let junit = Document::parse(&xml).unwrap();
    for node in junit.descendants().filter(Node::is_element) {
        let expected = match node.tag_name().name() {
            "testsuites" => ("", "name tests skipped failures errors time"),
            "testsuite" => (
                "testsuites",
                "name tests skipped errors failures time package",
            ),
            "properties" => ("testsuite", ""),
            "property" => ("properties", "name value"),
            "testcase" => ("testsuite", "name classname time"),
            "failure" | "error" | "skipped" => {
                assert!(node.text().is_some(), "GitLab shows only the text");
                ("testcase", "message type")
            }
            "system-out" => ("testcase", ""),
            other => panic!("{other} is not expected"),
        };
        let names = Vec::from_iter(node.attributes().map(|own| own.name())).join(" ");
        let parent = node.parent().unwrap().tag_name().name();
        assert_eq!((parent, names.as_str()), expected);
    }
    assert_has(&xml, "<system-out>first try: timed out</system-out>");
}

#[test]
fn an_edited_report_still_gives_xml() {
    let mut report = varied();
    report["seconds"] = json!(-1);
    report["checks"][0]["seconds"] = json!(1e300);
    report["checks"][2]["seconds"] = json!(1.8e19);
    report["checks"][4]["seconds"] = json!(1.8e19);
    report["checks"][1]["detail"] = json!("\u{0}\u{1b}[2J\u{ffff}]]>");
    Document::parse(&render(&parsed(report)).unwrap()).unwrap();
}
