//! Checks say what they mean, and leave the spelling to the dialect.

use std::collections::BTreeSet;

use conformance::dialect::Dialect;
use conformance::types::{Command, EventKind, Part, Setting};
use regex::Regex;
use walkdir::WalkDir;

use crate::support::repository;

/// The spelling is the subject of the checks in these files.
const ABOUT_THE_SPELLING: [&str; 2] = ["startup/spelling.rs", "startup/manifest.rs"];

/// Words of the RFC's that are also another protocol's or another file's.
const HOMONYMS: [(&str, &str); 2] = [
    ("startup/endpoint.rs", "max_tokens"),
    ("layers/files.rs", "mcp_servers"),
];

fn rfc_spellings() -> BTreeSet<&'static str> {
    let rfc = Dialect::rfc();
    let mut spellings = BTreeSet::new();
    for Part { name, .. } in Part::all() {
        if let Ok(setting) = name.parse::<Setting>() {
            spellings.extend(
                [
                    rfc.key(setting).ok(),
                    rfc.flag(setting),
                    rfc.variable(setting),
                ]
                .into_iter()
                .flatten(),
            );
        }
        spellings.extend(
            name.parse::<EventKind>()
                .ok()
                .and_then(|kind| Some(rfc.event(kind).ok()?.name())),
        );
        let words = name
            .parse::<Command>()
            .ok()
            .and_then(|command| rfc.command(command).ok());
        spellings.extend(words.into_iter().flatten().map(String::as_str));
    }
    spellings
}

/// A sentence may name a key, as a check's description does. A string that is one may not.
fn raw_spellings(source: &str) -> Vec<&str> {
    let spellings = rfc_spellings();
    let word = Regex::new(r#""([\w.-]+)["=]"#).unwrap();
    let machine = Regex::new(r"/proc|\b(nix|libc|procfs)::").unwrap();
    let words = word
        .captures_iter(source)
        .map(|found| found.get(1).unwrap().as_str());
    let raw = words.filter(|word| spellings.contains(word) || word.starts_with("AGENT_"));
    raw.chain(machine.find_iter(source).map(|found| found.as_str()))
        .collect()
}

#[test]
fn no_check_holds_a_raw_spelling_a_signal_call_or_a_proc_path() {
    let folder = repository().join("conformance/src/checks");
    let mut found = Vec::new();
    for entry in WalkDir::new(&folder)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        let name = entry
            .path()
            .strip_prefix(&folder)
            .unwrap()
            .to_str()
            .unwrap();
        let source = std::fs::read_to_string(entry.path()).unwrap();
        let is_raw =
            |word: &&str| !ABOUT_THE_SPELLING.contains(&name) && !HOMONYMS.contains(&(name, word));
        found.extend(
            raw_spellings(&source)
                .into_iter()
                .filter(is_raw)
                .map(|word| format!("{name}: {word}")),
        );
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn the_search_finds_each_kind() {
    let source = concat!(
        r#"arg("--model=x").env("AGENT_MODE").wait("config.reloaded")["log_level"]; "#,
        r#"nix::kill("/proc/1")"#
    );
    assert_eq!(
        raw_spellings(source),
        [
            "--model",
            "AGENT_MODE",
            "config.reloaded",
            "log_level",
            "nix::",
            "/proc"
        ]
    );
}
