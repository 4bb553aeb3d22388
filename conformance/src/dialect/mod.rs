//! One family of targets' names for settings, modes, subscriptions and events.
//!
//! A dialect is data. Checks use the dialect-neutral names of `types`, and fixtures use RFC 0017's.
//! Both are translated to the target's names here: `translate` does so for a config file, and
//! `command_line` for arguments and variables. What a dialect cannot express comes back as a `Gap`.

mod changes;
mod command_line;
mod config_file;
mod document;
mod format;
mod keys;
mod load;
mod lookup;
mod rules;
mod subscription;
mod template;
mod translate;

pub use command_line::{CommandLine, GivenSetting, Route};
pub use config_file::{ConfigExtras, RfcFile};
pub use format::EventEntry;
pub use load::FILES;
pub use lookup::Dialect;
pub use template::plain;
