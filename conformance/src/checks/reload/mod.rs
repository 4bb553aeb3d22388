//! SIGHUP, judged by what reaches the model afterwards.

pub mod cases;
mod events;
mod histories;
mod lost_files;
mod quiesce;

use crate::check::Check;
use crate::corpus::{Corpus, Kind};

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    [
        events::checks(),
        histories::checks(),
        lost_files::checks(),
        quiesce::checks(),
        cases::checks(corpus, Kind::Reload),
    ]
    .concat()
}
