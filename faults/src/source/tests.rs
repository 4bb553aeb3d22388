//! Patches a small crate and the reference, before and after they are reformatted and rearranged.

use std::process::Command;

use super::*;
use crate::catalogue::{Catalogue, example};

const BEFORE: [(&str, &str); 3] = [
    (
        "lib.rs",
        "mod clock; mod greeter; fn main() { print!(\"{}\", greeter::greet(1)) }",
    ),
    (
        "clock.rs",
        "pub fn hour() -> u64 { 9 } pub fn minute() -> u64 { 30 }",
    ),
    (
        "greeter.rs",
        r#"use std::time::Duration;
        use crate::clock;
        const SECRET: u64 = 7;
        fn pause() -> Duration { Duration::ZERO }
        pub fn greet(times: u8) -> String {
            match times { 0 => return String::new(), _ => format!("hello at {}", clock::hour()) }
        }"#,
    ),
];

/// `greet` has left its imports and its private neighbours behind, and what it calls has moved too.
const AFTER: [(&str, &str); 5] = [
    (
        "lib.rs",
        "mod greeter; mod time; fn main() { print!(\"{}\", time::words::greet(1)) }",
    ),
    ("greeter.rs", "const SECRET: u64 = 7;"),
    ("time/mod.rs", "mod dial; pub mod words;"),
    (
        "time/dial.rs",
        "pub fn hour() -> u64 { 9 } pub(super) fn minute() -> u64 { 30 }",
    ),
    (
        "time/words.rs",
        r#"pub fn greet(
            times: u8,
        ) -> String {
            match times {
                0 => {
                    return String::new();
                }
                // The usual case.
                _ => {
                    format!(
                        "hello \
                         at {}",
                        super::dial::hour(),
                    )
                }
            }
        }"#,
    ),
];

const FAULT: &str = r#"
    adds = 'fn late() -> u64 { Duration::from_secs(SECRET).as_secs() }'
    [[edit]]
    in = "greet"
    find = '0 => return String::new(), _ => format!("hello at {}", clock::hour())'
    replace = '_ => format!("hello at {}:{}", late(), minute())'
"#;

fn source(files: &[(&str, &str)]) -> Source {
    let files = files
        .iter()
        .map(|(path, text)| (path.into(), text.to_string()));
    Source::parse(&files.collect()).unwrap()
}

/// What the crate prints from a folder of each name.
fn outputs<const N: usize>(mut files: Files, folders: [&str; N]) -> [String; N] {
    let root = tempfile::tempdir().unwrap();
    // This crate has no dependencies.
    let root_file = files.get_mut(Path::new("lib.rs")).unwrap();
    *root_file = root_file.replace("pub(crate) use serde_json::{Value, json};", "");
    write(root.path(), &files).unwrap();
    let mut rustc = Command::new("rustc");
    let built = rustc
        .current_dir(&root)
        .args(["--edition=2024", "lib.rs"])
        .output()
        .unwrap();
    assert!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    folders.map(|folder| {
        let binary = root.path().join(folder).join("program");
        fs::create_dir(binary.parent().unwrap()).unwrap();
        fs::hard_link(root.path().join("lib"), &binary).unwrap();
        String::from_utf8(Command::new(binary).output().unwrap().stdout).unwrap()
    })
}

fn problem(edit: &str) -> String {
    let patch = example(&format!("[[edit]]\n{edit}"));
    format!(
        "{:#}",
        source(&BEFORE).editor().can_switch(&patch).unwrap_err()
    )
}

#[test]
fn a_patch_survives_reformatting_and_moves() {
    for files in [&BEFORE[..], &AFTER[..]] {
        let patched = source(files).with_one(&example(FAULT)).unwrap();
        assert_eq!(outputs(patched, ["any"]), ["hello at 7:30"]);
    }
}

#[test]
fn one_build_holds_many_patches_and_a_run_has_only_its_own() {
    let mut other = example("edit = [{ in = 'greet', replace = '{ $body }.to_uppercase()' }]");
    other.name = "other".into();
    let patched = source(&BEFORE)
        .with_switches(&[&example(FAULT), &other])
        .unwrap();
    assert_eq!(
        outputs(patched, ["example", "other", "none"]),
        ["hello at 7:30", "HELLO AT 9", "hello at 9"]
    );
}

#[test]
fn a_patch_with_a_condition_is_on_only_while_that_holds() {
    for (condition, output) in [
        ("hour() == 9", "hello at 7:30"),
        ("SECRET > 7", "hello at 9"),
    ] {
        let patch = example(&format!("only_if = '{condition}'\n{FAULT}"));
        let patched = source(&BEFORE).with_one(&patch).unwrap();
        assert_eq!(outputs(patched, ["any"]), [output]);
    }
}

#[test]
fn a_change_outside_a_function_needs_a_build_of_its_own() {
    let constant = example("edit = [{ in = 'SECRET', replace = '8' }]");
    assert!(!source(&BEFORE).editor().can_switch(&constant).unwrap());
    assert!(
        source(&BEFORE)
            .editor()
            .can_switch(&example(FAULT))
            .unwrap()
    );
}

#[test]
fn an_edit_that_does_not_fit_says_why() {
    for (edit, why) in [
        (
            "in = 'greet'\nfind = '30'\nreplace = ''",
            "`30` is not in greet; try minute",
        ),
        (
            "in = 'greet'\nfind = '=>'\nreplace = ''",
            "`=>` occurs 2 times in greet, not once",
        ),
        ("in = 'wave'\nreplace = ''", "nothing is named wave"),
        (
            "in = 'greet'\nfind = 'times {'\nreplace = ''",
            "not Rust with balanced brackets",
        ),
        (
            "in = 'greet'\nfind = 'match'\nreplace = 'let'",
            "leaves greet with bad syntax",
        ),
    ] {
        assert!(problem(edit).contains(why), "{}", problem(edit));
    }
}

/// What each patch of the real catalogue makes of the definitions that it edits.
fn effects_on(reference: &Files) -> Vec<(String, Vec<String>)> {
    let catalogue = Catalogue::read(Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut source = Source::parse(reference).unwrap();
    let editor = source.editor();
    let effect = |patch: &Patch| {
        let changes = editor.changes(patch).with_context(|| patch.id()).unwrap();
        let spell = |code| TokenStream::from_iter(code).to_string().replace(' ', "");
        (patch.id(), changes.into_values().map(spell).collect())
    };
    catalogue.patches().map(effect).collect()
}

fn reference() -> Files {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../agentd/src")).unwrap()
}

#[test]
fn every_patch_does_the_same_to_a_reformatted_reference() {
    let reference = reference();
    let expected = effects_on(&reference);
    for style in ["max_width=50", "max_width=200,use_small_heuristics=Max"] {
        let copy = tempfile::tempdir().unwrap();
        write(copy.path(), &reference).unwrap();
        let mut rustfmt = Command::new("rustfmt");
        rustfmt
            .args(["--edition", "2024", "--config", style])
            .arg(copy.path().join("lib.rs"));
        assert!(rustfmt.status().unwrap().success());
        let reformatted = read(copy.path()).unwrap();
        assert_ne!(reformatted, reference);
        for (seen, expected) in effects_on(&reformatted).iter().zip(&expected) {
            assert_eq!(seen, expected, "with {style}");
        }
    }
}

#[test]
fn every_patch_applies_with_each_item_in_a_file_of_its_own() {
    let reference = reference();
    let trees = Source::parse(&reference).unwrap().trees;
    let items = trees.into_values().flat_map(|tree| tree.items);
    let file = |(number, item)| (format!("file{number}.rs").into(), quote!(#item).to_string());
    let scattered: Files = items.enumerate().map(file).collect();
    assert_eq!(effects_on(&scattered).len(), effects_on(&reference).len());
}
