//! Finds a fixture's errors in what the validator has said.

use crate::corpus::ExpectedError;
use crate::dialect::Dialect;
use crate::types::Field;
use crate::world::{Event, Finished};

/// For output of any form. Only an error with a word of its own can be told from the others there,
/// by that word or by its key.
pub fn each_is_mentioned(dialect: &Dialect, errors: &[ExpectedError], said: &Finished) -> bool {
    let lines = said.stderr.iter().chain([&said.stdout]);
    let is_a_gap = |c: char| !c.is_alphanumeric() && !"_-".contains(c);
    let words: Vec<&str> = lines.flat_map(|line| line.split(is_a_gap)).collect();
    errors.iter().all(|error| {
        let path = segments(&error.path);
        let key = dialect.path_for(&path).last().copied().flatten();
        let is_said = |clue: &str| clue.split(is_a_gap).all(|word| words.contains(&word));
        (error.names.as_deref()).is_none_or(|word| is_said(word) || key.is_some_and(is_said))
    })
}

pub fn path_in_dialect(dialect: &Dialect, rfc_path: &str) -> String {
    let own: Vec<&str> = dialect
        .path_for(&segments(rfc_path))
        .iter()
        .map(|segment| segment.unwrap_or("*"))
        .collect();
    if dialect.is_rfc() || own.is_empty() {
        rfc_path.into()
    } else {
        own.join(".")
    }
}

/// Tries every pairing, because a path of `$` could stand for any of the errors.
pub fn each_has_a_diagnostic(
    dialect: &Dialect,
    errors: &[ExpectedError],
    diagnostics: &[&Event],
) -> bool {
    let Some((error, rest)) = errors.split_first() else {
        return true;
    };
    let mut candidates =
        (0..diagnostics.len()).filter(|&index| describes_error(dialect, diagnostics[index], error));
    diagnostics.len() >= errors.len()
        && candidates.any(|index| {
            each_has_a_diagnostic(
                dialect,
                rest,
                &[&diagnostics[..index], &diagnostics[index + 1..]].concat(),
            )
        })
}

fn describes_error(dialect: &Dialect, diagnostic: &Event, error: &ExpectedError) -> bool {
    let path = if diagnostic.says(Field::Path, "$") {
        "$"
    } else {
        diagnostic.text(Field::Path)
    };
    let pointer = path.strip_prefix('/').filter(|_| !dialect.is_rfc());
    let said = pointer.map_or_else(
        || segments(path),
        |pointer| pointer.split_terminator('/').collect(),
    );
    let meant = dialect.path_for(&segments(&error.path));
    let on_the_path = said
        .iter()
        .zip(&meant)
        .all(|(said, meant)| meant.is_none_or(|meant| meant == *said));
    // An exact path needs no quotation, which a target may withhold in case it is a secret.
    let is_exact = said.len() >= meant.len();
    on_the_path
        && (is_exact
            || error.names.as_ref().is_none_or(|word| {
                [word, dialect.key_for(word).unwrap_or(word)]
                    .iter()
                    .any(|word| diagnostic.line().contains(word))
            }))
}

/// `$` has none, so it is everything's ancestor.
fn segments(path: &str) -> Vec<&str> {
    path.split(['$', '.', '[', ']', '"', '\''])
        .filter(|segment| !segment.is_empty())
        .collect()
}
