//! The types that every floor shares: capabilities, outcomes, and the neutral names in which checks
//! speak of settings and events. Nothing here does I/O or imports another module of the crate.

mod capability;
mod event;
mod outcome;
mod part;
mod setting;
mod wire;

pub use capability::Capability;
pub use event::{EventKind, Field, Name};
pub use outcome::{Gap, Outcome, Stop, ensure, ensure_eq, ensure_none, mismatch};
pub use part::Part;
pub use setting::{Command, Mode, Reference, ServerKey, Setting, SubscriptionForm};
pub use wire::{Era, Form, Wire};
