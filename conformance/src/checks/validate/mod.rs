//! `--validate-config`: a check for each fixture, and what holds across them all.

mod agreement;
mod bounds;
mod cases;
mod diagnostics;
mod errors;
mod input;
mod preflight;
mod sections;
pub mod support;

use crate::check::Check;
use crate::corpus::Corpus;

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    [
        cases::checks(corpus),
        sections::checks(),
        diagnostics::checks(corpus),
        input::checks(),
        bounds::checks(),
        preflight::checks(),
        agreement::checks(corpus),
    ]
    .concat()
}
