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
                "Bring the daemon into the state {}, do {}, and let it go on. Undo that or reload \
                 once more, and drain. The laws judge all that it does.",
                choices[0].name, choices[1].name
            );
            (REQUIREMENT, words)
        },
        after: &PREREQUISITES,
        following: &FURNISHINGS,
        is_judged_by_laws: true,
        play: |world, choices| {
            let mut story = Story::begin(world, choices, &choices[2..]);
            story.round(&choices[0].data, &[&choices[1].data], true);
            story.play(world)
        },
    }
}
