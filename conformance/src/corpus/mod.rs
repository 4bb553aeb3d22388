//! The corpus: all the fixtures, both built in and the user's own. A [`Case`] is one fixture.

mod case;
mod export;
mod load;
mod placeholders;
mod stage;

pub use case::{Case, Expectation, ExpectedError, Kind, Verdict};
pub use export::export;
pub use load::Corpus;
pub use placeholders::MISPLACED;
pub use stage::with_secret;

// Deprecated paths; see `compat`.
pub use crate::user_file::{read_bounded, read_text};
