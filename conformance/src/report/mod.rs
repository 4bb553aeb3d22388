//! The result of a suite run. Users store its JSON form, and the other formats are made from it.

pub mod brief;
pub mod compare;
mod coverage;
mod dialect;
mod findings;
pub mod html;
mod json;
pub mod junit;
mod listing;
pub mod markdown;
pub(crate) mod markdown_text;
pub mod matrix;
mod own_requirements;
mod pages;
mod plural;
mod profiles;
mod progress;
mod row;
mod shard;
mod shares;
mod target;
pub mod terminal;

pub use coverage::Coverage;
pub use dialect::{DialectUsed, Unjudged};
pub use findings::Cause;
pub use json::{FORMAT_VERSION, Group, Partial, Report};
pub use own_requirements::OwnRequirements;
pub use profiles::{Conformity, ProfileVerdict};
pub use row::{Row, Status, Tally, TimelineRow};
pub use shard::ShardSummary;
pub use target::{HashedFile, PaceSummary, TargetSummary};

// Deprecated paths; see `compat`.
pub use crate::escape::printable;
#[deprecated = "use `TargetSummary`"]
pub type Subject = TargetSummary;
#[deprecated = "use `TimelineRow`"]
pub type Moment = TimelineRow;
