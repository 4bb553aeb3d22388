//! `fixtures/README.md` and the JSON Schema say what the suite really takes.

use std::collections::BTreeSet;
use std::fs;

use conformance::corpus::Corpus;
use conformance::scenario::format::Step;
use regex::Regex;
use serde_json::{Value, json};

use super::HEADER;
use crate::support::{REFERENCE, TestDir, repository, with_status};

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

fn schema() -> Value {
    serde_json::from_str(&read("fixtures/scenario.schema.json")).unwrap()
}

/// The scenarios that the manual shows, with a header for those that leave it out.
fn examples() -> Vec<String> {
    let pages = read("fixtures/README.md") + &read("README.md");
    let blocks = Regex::new("(?s)```toml\n(.*?)```").unwrap();
    let blocks = blocks
        .captures_iter(&pages)
        .map(|found| found[1].to_string());
    let whole = |block: String| match block.starts_with("requirement") {
        true => block,
        false => format!("{HEADER}{block}"),
    };
    let scenarios = blocks.filter(|block| block.contains("steps = ["));
    scenarios.map(whole).collect()
}

/// Every key and every fixed word below this part of the schema.
fn words(part: &Value, found: &mut BTreeSet<String>) {
    let keys = part["properties"].as_object().into_iter().flatten();
    found.extend(keys.map(|(key, _)| key.clone()));
    let fixed = part["enum"].as_array().into_iter().flatten();
    found.extend((fixed.chain([&part["const"]])).filter_map(|word| Some(word.as_str()?.into())));
    match part {
        Value::Object(members) => members.values().for_each(|below| words(below, found)),
        Value::Array(items) => items.iter().for_each(|below| words(below, found)),
        _ => {}
    }
}

#[test]
fn every_example_passes_on_the_reference() {
    let (dir, examples) = (TestDir::new(), examples());
    for (number, example) in examples.iter().enumerate() {
        dir.write(&format!("ours/acme/{number}/case.toml"), example);
    }
    let line = format!("--bin '{}' --fixtures ours --strict acme/", *REFERENCE);
    let report = dir.report(&line, 0);
    assert_eq!(with_status(&report, "pass").len(), examples.len());
}

#[test]
fn every_step_has_a_row_and_an_example() {
    let (page, examples, schema) = (read("fixtures/README.md"), examples().concat(), schema());
    let steps = schema["definitions"]["Step"]["oneOf"].as_array().unwrap();
    assert!(steps.len() > 20);
    for name in steps
        .iter()
        .map(|step| step["required"][0].as_str().unwrap())
    {
        assert!(page.contains(&format!("\n| `{name}` | ")), "no row: {name}");
        assert!(examples.contains(&format!("\n  {{ {name} = ")), "{name}");
    }
}

#[test]
fn every_key_and_word_is_in_the_manual() {
    let pages = ["fixtures/README.md", "docs/dialects.md", "docs/suite.md"].map(read);
    let code = Regex::new("`[^`\n]+`").unwrap();
    let word = Regex::new(r"[\w.-]+").unwrap();
    let spans = pages.iter().flat_map(|page| code.find_iter(page));
    let named: BTreeSet<String> = spans
        .flat_map(|span| word.find_iter(span.as_str()))
        .map(|found| found.as_str().into())
        .collect();
    let (mut schema, mut all) = (schema(), BTreeSet::new());
    // These are made of a table's name and an entry's, which the page on dialects lists.
    schema["definitions"]["DialectEntry"].take();
    words(&schema, &mut all);
    assert!(all.contains("overwrite-keeping-time") && all.contains("never-got"));
    assert_eq!(&all - &named, BTreeSet::new());
}

#[test]
fn the_stored_schema_is_the_suites() {
    assert_eq!(
        TestDir::new().run("scenario-schema", 0),
        read("fixtures/scenario.schema.json"),
        "see \"Update a golden\" in docs/testing.md"
    );
}

#[test]
fn the_schema_takes_every_scenario_and_refuses_a_slip() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let corpus = Corpus::load(&[]).unwrap();
    let built_in = corpus.scenarios().map(|(_, own)| read(&own.source.path));
    for text in built_in.chain(examples()) {
        let file: Value = toml::from_str(&text).unwrap();
        assert!(validator.is_valid(&file), "{text}");
    }
    for step in [
        json!({"strat": {}}),
        json!({"start": {"modle": "x"}}),
        json!({"start": {"flags": {"modle": "x"}}}),
        json!({"write": {"timeouts": "long"}}),
        json!({"signal": "HOP"}),
        json!({"signal": "HUP", "expect-exit": 0}),
        json!({"expect-event": {"kind": "drained"}}),
    ] {
        let file = json!({"requirement": "", "about": "", "steps": [step]});
        assert!(!validator.is_valid(&file), "{step}");
    }
}

/// `explain`, the timeline and the explorer's files all show steps in this form.
#[test]
fn a_printed_step_reads_back_as_itself() {
    let corpus = Corpus::load(&[]).unwrap();
    for step in corpus.scenarios().flat_map(|(_, own)| own.steps()) {
        let mut file: toml::Table = toml::from_str(&format!("step = {step}")).unwrap();
        let again: Step = file.remove("step").unwrap().try_into().unwrap();
        assert_eq!(&again, step);
    }
}
