//! Tells an exported copy of a built-in fixture from one that the user has edited. Ours change from
//! release to release, and an old copy must not then clash with the new one.

use sha2::{Digest, Sha256};

use super::case::CASE_FILE;
use super::folders::CaseFolder;

/// Each begins the last line of an exported `case.toml`, which ends in a digest.
const SCENARIO: &str =
    "# A copy of a built-in scenario. To change it, give its folder another name. ";
const CONFIG_CASE: &str =
    "# A copy of a built-in case. To change it, give its folder another name. ";

const UNSEALED: &str = include_str!("unsealed.txt");

/// The line to put at the end of a built-in fixture's `case.toml`.
pub(super) fn seal_of(folder: &CaseFolder) -> String {
    let digest = digest_of(folder, &text_of_the_case(folder));
    format!("{}{digest}\n", opening(folder))
}

pub(super) fn is_an_unedited_copy(folder: &CaseFolder) -> bool {
    let text = text_of_the_case(folder);
    match text.rsplit_once(opening(folder)) {
        Some((body, seal)) => seal.trim_end() == digest_of(folder, body),
        None => folder.kind.is_some() && UNSEALED.contains(&digest_of(folder, &text)),
    }
}

fn opening(folder: &CaseFolder) -> &'static str {
    folder.kind.map_or(SCENARIO, |_| CONFIG_CASE)
}

fn text_of_the_case(folder: &CaseFolder) -> String {
    let bytes = folder.files.get(CASE_FILE).map_or(&[][..], Vec::as_slice);
    String::from_utf8_lossy(bytes).replace("\r\n", "\n")
}

/// Of a scenario's steps, or of a config case's name and all its files.
fn digest_of(folder: &CaseFolder, case: &str) -> String {
    let mut digest = Sha256::new();
    if folder.kind.is_none() {
        digest.update(case);
    } else {
        digest.update(format!("{}/{}", folder.family, folder.name));
        for (name, bytes) in &folder.files {
            digest.update(format!("\0{name}\0"));
            digest.update(match name.as_str() {
                CASE_FILE => case.into(),
                _ => with_unix_line_ends(bytes),
            });
        }
    }
    hex::encode(&digest.finalize()[..8])
}

/// A checkout may have changed them.
fn with_unix_line_ends(bytes: &[u8]) -> Vec<u8> {
    let kept = (0..bytes.len()).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    kept.map(|at| bytes[at]).collect()
}
