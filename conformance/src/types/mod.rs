//! The types that all modules share: capabilities, outcomes, and dialect-neutral names for settings
//! and events. Nothing here does I/O or imports another module of the crate.

mod capability;
mod event;
mod outcome;
mod part;
mod setting;
mod wire;

pub use capability::Capability;
pub use event::{EventKind, Field, Name};
pub use outcome::{
    Gap, NOTHING, Outcome, Stop, ensure, ensure_eq, ensure_none, mismatch, timed_out,
};
pub use part::Part;
pub use setting::{Command, Mode, Reference, ServerKey, Setting, SubscriptionForm};
pub use wire::{Era, Form, Wire};
