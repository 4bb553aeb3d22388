//! One process of the target, as the timeline shows it, sorted by what the laws ask about.
//!
//! An entry is recorded before the suite acts, but only after the target has. So an effect is
//! judged by all that may have held between its earliest cause and its entry.

mod budgets;
mod calls;
mod files;
mod life;
mod operator;
mod plain;
mod reloads;
mod servers;
mod settings;
mod setup;
mod versions;

pub use calls::{Call, Origin};
pub use files::Secret;
pub use life::{History, Place};
pub use servers::Contact;
pub use settings::{InForce, ServerSpec, verbosity};
pub use versions::{KnownFiles, Validity};
