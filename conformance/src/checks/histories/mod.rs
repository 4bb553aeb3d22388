//! The tables whose cases are scenarios that the laws judge.
//!
//! Each value of an axis is an `Episode` of a `Story`. A new state, action or setting is one more
//! row in `states`, `actions` or `settings`.

mod actions;
mod file;
mod riders;
mod settings;
mod states;
mod story;

pub use settings::table as setting_by_edit;
pub use story::{Episode, FURNISHINGS, PREREQUISITES, REQUIREMENT, Story};

use super::tables::Table;

pub fn state_by_action() -> Table<Episode> {
    let mut axes = vec![states::all(), actions::all()];
    axes.extend(riders::all());
    Table::new("histories", REQUIREMENT, axes, |world, choices| {
        let mut story = Story::begin(world, choices, &choices[2..]);
        story.round(&choices[0].data, &[&choices[1].data]);
        story.play(world)
    })
    .words("Bring the daemon into the state {0}, do {1}, let it go on, and drain it.")
    .after(&PREREQUISITES)
    .judged_by_laws(&FURNISHINGS)
}

pub fn edit_by_wire() -> Table<Episode> {
    let mut moments = states::all();
    moments.retain(|own| ["idle", "between-tool-calls"].contains(&own.name));
    let axes = vec![
        actions::slight_edits(),
        riders::wires(),
        moments,
        riders::signal_or_watch(),
    ];
    Table::new("edits", REQUIREMENT, axes, |world, choices| {
        let mut story = Story::begin(world, choices, &[]);
        story.goes_back = true;
        story.round(&choices[2].data, &[&choices[0].data]);
        story.play(world)
    })
    .words("Make the edit {0} with the servers over {1}, and undo it.")
    .after(&PREREQUISITES)
    .judged_by_laws(&FURNISHINGS)
}
