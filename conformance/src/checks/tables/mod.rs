//! Makes checks from tables, so that each value meets each other without anybody writing that down.

mod choice;
mod covering;
mod table;

pub use choice::Choice;
pub use covering::{Grid, Meeting, Pick, meetings, unmet_with_the_last};
pub use table::{AnyTable, Table};
