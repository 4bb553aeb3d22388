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
    Table {
        name: "histories",
        axes,
        describe: |choices| {
            let words = format!(
                "Bring the daemon into the state {}, do {}, let it go on, and drain it. The laws \
                 judge all that it does.",
                choices[0].name, choices[1].name
            );
            (REQUIREMENT, words)
        },
        after: &PREREQUISITES,
        following: &FURNISHINGS,
        is_judged_by_laws: true,
        play: |world, choices| {
            let mut story = Story::begin(world, choices, &choices[2..]);
            story.round(&choices[0].data, &[&choices[1].data]);
            story.play(world)
        },
    }
}

pub fn edit_by_wire() -> Table<Episode> {
    let mut moments = states::all();
    moments.retain(|own| ["idle", "between-tool-calls"].contains(&own.name));
    let (triggers, ways) = (riders::triggers(), riders::ways());
    Table {
        name: "edits",
        axes: vec![
            actions::slight_edits(),
            riders::wires(),
            moments,
            triggers,
            ways,
        ],
        describe: |choices| {
            let words = format!(
                "Make the edit {} with the servers over {}, and undo it. The laws judge all that \
                 the daemon does.",
                choices[0].name, choices[1].name
            );
            (REQUIREMENT, words)
        },
        after: &PREREQUISITES,
        following: &FURNISHINGS,
        is_judged_by_laws: true,
        play: |world, choices| {
            let mut story = Story::begin(world, choices, &[]);
            story.goes_back = true;
            story.round(&choices[2].data, &[&choices[0].data]);
            story.play(world)
        },
    }
}
