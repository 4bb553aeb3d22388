//! SIGHUP, judged by what reaches the model afterwards.

mod applied;
pub mod cases;
mod events;
mod in_flight;
mod quiesce;
mod rejected;

use crate::check::Check;
use crate::corpus::{Corpus, Kind};

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    [
        applied::checks(),
        rejected::checks(),
        events::checks(),
        in_flight::checks(),
        quiesce::checks(),
        cases::checks(corpus, Kind::Reload),
    ]
    .concat()
}
