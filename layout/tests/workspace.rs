//! Holds this workspace to the rules.

use std::fs;
use std::path::{Path, PathBuf};

use layout::floors::Floors;
use layout::{SourceFile, formatting, names};

fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn files_below(folder: &str) -> Vec<SourceFile> {
    let files = SourceFile::read_all(&in_workspace(folder)).unwrap();
    assert!(!files.is_empty(), "{folder} has no Rust files");
    files
}

#[track_caller]
fn assert_none(violations: Vec<String>) {
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[track_caller]
fn assert_floors(folder: &str, page: &str) {
    let floors = Floors::from_page(&fs::read_to_string(in_workspace(page)).unwrap()).unwrap();
    assert_none(floors.violations(&files_below(folder)).unwrap());
}

#[test]
fn the_references_imports_point_downward() {
    assert_floors("agentd/src", "docs/daemon.md");
}

#[test]
fn the_suites_imports_point_downward() {
    assert_floors("conformance/src", "docs/architecture.md");
}

#[test]
fn no_two_types_of_a_crate_share_a_name() {
    for folder in ["agentd/src", "conformance/src"] {
        assert_none(names::violations(&files_below(folder)).unwrap());
    }
}

#[test]
fn rustfmt_formats_all_of_the_code() {
    let files = files_below(".");
    assert_none(
        files
            .iter()
            .flat_map(|file| formatting::violations(file).unwrap())
            .collect(),
    );
}
