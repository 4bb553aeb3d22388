//! The corpus: all the fixtures, both built in and the user's own. Each is a [`Case`] of config
//! files, or a scenario.

mod case;
mod export;
mod folders;
mod load;
mod own_requirements;
mod seal;
mod stage;
mod twin;

pub use case::{CASE_FILE, Case, Expectation, ExpectedError, Kind, Verdict};
pub use export::export;
pub use load::Corpus;
pub use stage::with_secret;

// Deprecated paths; see `compat`.
pub use crate::user_file::{read_bounded, read_text};
pub use crate::world::MISPLACED;
