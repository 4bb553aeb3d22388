//! The tables whose cases are scenarios that the laws judge.
//!
//! Each value of an axis is an `Episode` of a `Story`. A new state, action or setting is one more
//! row in `states`, `phases`, `actions`, `edits` or `settings`.

mod actions;
mod edits;
mod file;
mod phases;
mod riders;
mod settings;
mod states;
mod story;

pub use story::{Episode, FURNISHINGS, PREREQUISITES, REQUIREMENT, Story};

use super::tables::{Choice, Table};
use crate::types::Outcome;
use crate::world::World;

type Axis = Vec<Choice<Episode>>;

pub fn tables() -> [Table<Episode>; 8] {
    [
        state_by_action(),
        phase_by_action(),
        reload_by_reload(),
        edit_by_wire(),
        tweak_by_trigger(),
        refusal_by_trigger(),
        setting_by_edit(),
        limit_by_moment(),
    ]
}

pub fn state_by_action() -> Table<Episode> {
    let mut axes = vec![states::all(), actions::all()];
    axes.extend(riders::all());
    table("histories", axes, |world, choices| {
        let mut story = Story::begin(world, choices, &choices[2..]);
        story.round(&choices[0].data, &[&choices[1].data]);
        story.play(world)
    })
    .words("Bring the daemon into the state {0}, do {1}, let it go on, and drain it.")
}

fn phase_by_action() -> Table<Episode> {
    let actions = only(actions::all(), &phases::ACTIONS);
    let axes = vec![phases::all(), actions, riders::wires()];
    table("phases", axes, one_round)
        .words("Bring the daemon into the phase {0}, do {1}, let it go on, and drain it.")
}

fn reload_by_reload() -> Table<Episode> {
    let phases = only(states::all(), &["reload-waiting", "server-connecting"]);
    let mut second = only(
        actions::all(),
        &["model-changed", "last-edit-undone", "invalid-file"],
    );
    second.extend(only(edits::refused(), &["invalid-and-then-mended"]));
    let axes = vec![phases, second, riders::triggers()];
    table("overlaps", axes, one_round)
        .words("While one reload is in the state {0}, ask for another with {1}.")
        .in_triples()
}

fn edit_by_wire() -> Table<Episode> {
    let moments = only(states::all(), &["idle", "between-tool-calls"]);
    let triggers = only(riders::triggers(), &["by-sighup", "by-watch"]);
    let axes = vec![edits::slight(), riders::wires(), moments, triggers];
    table("edits", axes, |world, choices| {
        let mut story = Story::begin(world, choices, &[]);
        (story.goes_back, story.goes_again) = (true, true);
        story.round(&choices[2].data, &[&choices[0].data]);
        story.play(world)
    })
    .words("Make the edit {0} with the servers over {1}, undo it, and make it again.")
}

fn tweak_by_trigger() -> Table<Episode> {
    let triggers = only(riders::triggers(), &["by-sighup", "by-watch"]);
    let axes = vec![edits::tweaks(), triggers, only(states::all(), &["idle"])];
    table("tweaks", axes, |world, choices| {
        there_and_back(world, choices, 2, 0)
    })
    .words("Make the edit {0}, reload {1}, and undo it.")
}

fn refusal_by_trigger() -> Table<Episode> {
    let moments = only(states::all(), &["idle", "model-call-held"]);
    let axes = vec![
        edits::refused(),
        riders::triggers(),
        moments,
        riders::surfaces_or_silence(),
    ];
    table("refusals", axes, |world, choices| {
        there_and_back(world, choices, 2, 0)
    })
    .words("Ask {1} for a reload with {0}, and then for one of a sound file.")
}

fn setting_by_edit() -> Table<Episode> {
    let moments = only(settings::moments(), &["between-runs", "within-a-run"]);
    // No event ties a watch's reload to its write, and a budget shows only by what does not happen.
    let triggers = only(riders::triggers(), &["by-sighup", "by-method"]);
    let axes = vec![
        settings::all(),
        settings::edits(),
        moments,
        triggers,
        riders::surfaces(),
    ];
    table("settings", axes, |world, choices| {
        there_and_back(world, choices, 2, 1)
    })
    .words("Reload a file in which {0} is {1}, and then the first file again.")
}

fn limit_by_moment() -> Table<Episode> {
    let mut limits = settings::all();
    limits.retain(|own| !own.has("no-limit"));
    let mut moments = settings::moments();
    moments.retain(|own| !own.has("between-runs"));
    let axes = vec![
        limits,
        only(settings::edits(), &["tightened", "loosened"]),
        moments,
    ];
    table("budgets", axes, |world, choices| {
        let mut story = Story::begin(world, choices, &[]);
        let has_subagents = world
            .target
            .has_passed("limits/subagent-gets-its-instruction");
        story.probe = match story.probe {
            "long-run" => "long-tree",
            "slow-run" if has_subagents => "slow-tree",
            other => other,
        };
        story.round(&choices[2].data, &[&choices[1].data]);
        story.play(world)
    })
    .words(
        "While a tree is at work, reload a file in which {0} is {1}. Lead the tree on \
         to its limits.",
    )
    .in_triples()
}

fn table(
    name: &'static str,
    axes: Vec<Axis>,
    play: fn(&World, &[&Choice<Episode>]) -> Outcome,
) -> Table<Episode> {
    Table::new(name, REQUIREMENT, axes, play)
        .after(&PREREQUISITES)
        .following(&FURNISHINGS)
        .judged_by_laws()
}

fn one_round(world: &World, choices: &[&Choice<Episode>]) -> Outcome {
    let mut story = Story::begin(world, choices, &[]);
    story.round(&choices[0].data, &[&choices[1].data]);
    story.play(world)
}

/// `state` and `action` say which axis each is on.
fn there_and_back(
    world: &World,
    choices: &[&Choice<Episode>],
    state: usize,
    action: usize,
) -> Outcome {
    let mut story = Story::begin(world, choices, &[]);
    story.goes_back = true;
    story.round(&choices[state].data, &[&choices[action].data]);
    story.play(world)
}

fn only(mut axis: Axis, names: &[&str]) -> Axis {
    axis.retain(|own| names.contains(&own.name));
    assert_eq!(axis.len(), names.len(), "an unknown value among {names:?}");
    axis
}
