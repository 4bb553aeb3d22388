//! Each bound on a tree, with each thing that can become of its subagents. The laws keep the count.

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::types::{Outcome, Setting};
use crate::world::{INBOX, Lineage, Reply, STEP_COST, World, config, spawn, tool_of};

/// The root asks for a subagent in each of so many steps.
const SPAWNS: usize = 4;

pub fn table() -> Table<Change<()>> {
    let bounds = vec![
        named("tree-budget").after(&["limits/subagent-spends-the-trees-tokens"]),
        named("max-subagents").after(&["limits/max-total-subagents-bounds-the-tree"]),
    ];
    let fates = [
        "answers",
        "fails",
        "runs-out-of-steps",
        "has-a-subagent",
        "has-a-twin",
    ]
    .map(named);
    Table::new(
        "routes/trees",
        "LIMIT-TREE",
        vec![bounds, fates.into()],
        play,
    )
    .words("Under a low {0}, ask for one subagent after another, each of which {1}.")
    .after(&[
        "limits/subagent-gets-its-instruction",
        "limits/max-steps-ends-the-run",
    ])
    .judged_by_laws()
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let file = config()
        .server(&world.inbox())
        .set(Setting::Deadline, 590)
        .set(Setting::MaxSteps, SPAWNS);
    let (file, cost) = match has(choices, "tree-budget") {
        true => (
            file.set(Setting::TreeBudget, STEP_COST * 3 - 10_000),
            STEP_COST,
        ),
        false => (file.set(Setting::MaxSubagents, 2), 1),
    };
    let (fate, dialect, mut lineage) = (choices[1].name, world.dialect(), Lineage::default());
    world.model.reply_with(move |call| {
        if lineage.is_empty() {
            lineage = Lineage::from(call);
        }
        let tool = |cost| Some(call.tool_request(call.tool(&tool_of(INBOX))?).costing(cost));
        let reply = match (fate, lineage.depth_of(call), call.step()) {
            ("has-a-twin", Some(0), _) if call.allows_several_tools() => {
                spawn(dialect, call).map(Reply::twice)
            }
            (_, Some(0), _) | ("has-a-subagent", Some(1), 1) => spawn(dialect, call),
            (_, Some(1..), 1) => tool(cost),
            ("fails", Some(1), _) => Some(Reply::error(400, "not like that")),
            ("runs-out-of-steps", Some(1), _) => tool(1),
            _ => None,
        };
        reply.or(Some(Reply::Answer))
    });
    world.once(&file).finish().map(drop)
}
