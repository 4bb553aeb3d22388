//! Collects the diagnostics of one pass over the files.

use super::place::Place;
use super::source::{Document, Source};
use super::tree::Malformed;
use crate::config::diagnostic::Diagnostic;
use crate::config::problem::{Code, Problem};

/// Bounds the memory that a hostile file can cost.
const MAX_DIAGNOSTICS: usize = 20_000;

/// Collects diagnostics, so that one pass finds them all.
#[derive(Default)]
pub struct Report {
    diagnostics: Vec<Diagnostic>,
    left_out: usize,
}

impl Report {
    pub fn starting_with(diagnostics: &[Diagnostic]) -> Self {
        Self {
            diagnostics: diagnostics.to_vec(),
            left_out: 0,
        }
    }

    #[cold]
    pub fn add(&mut self, place: &Place<'_>, problem: Problem) {
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(place.diagnose(problem));
        } else {
            self.left_out += 1;
        }
    }

    /// Parses a file, and reports why if it has no tree.
    pub fn parse<'a>(&mut self, source: &'a Source) -> Document<'a> {
        let root = source.tree().map_err(|Malformed { problem, position }| {
            let unparsed = Document { source, root: None };
            self.diagnostics.push(Diagnostic {
                position,
                ..Place::root(&unparsed).diagnose(problem)
            });
        });
        Document {
            source,
            root: root.ok(),
        }
    }

    /// The value of `result`, or `None` with its problem reported.
    pub fn accept<T>(&mut self, place: &Place<'_>, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.add(place, problem)).ok()
    }

    /// Whether a top-level key, or one of its items, already has an error.
    pub fn has_error_at(&self, key: &str) -> bool {
        self.diagnostics
            .iter()
            .any(|found| found.is_error() && found.path.split('[').next() == Some(key))
    }

    #[cfg(feature = "runtime-layers")]
    pub fn so_far(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_cached_key(|found| {
            (
                found.problem.code != Code::Usage,
                found.file.is_none(),
                found.file.clone(),
                found.position,
            )
        });
        if self.left_out > 0 {
            let msg = format!("{} more problems are not shown", self.left_out);
            self.diagnostics
                .push(Place::NOWHERE.diagnose(Problem::new(Code::TooManyErrors, msg)));
        }
        self.diagnostics
    }
}
