//! Each fate of a step's tool calls. The second is still made, and answered under its own id.

use serde_json::json;

use super::support::{Change, Name, apis, apply, named, wires, with_api};
use crate::checks::tables::Table;
use crate::types::{Outcome, Stop, ensure};
use crate::world::{Reply, World, config};

pub fn table() -> Table<Change<()>> {
    let fates = [
        "unknown-tool",
        "error-reply",
        "error-result",
        "same-tool",
        "two-blocks",
    ]
    .map(named);
    Table::new(
        "routes/steps",
        "RUN-TOOLS",
        vec![fates.into(), wires(), apis()],
        play,
    )
    .words(
        "Ask for two tools in one step, over {1}, with {0}. The second gets its \
             arguments, and the model its result.",
    )
    .after(&["startup/a-run-calls-a-tool"])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    apply((), world, choices)?;
    let (inbox, guest) = (world.inbox(), world.server("guest")?);
    world.model.hold();
    let daemon = with_api(
        world,
        world.once(&config().server(&inbox).server(&guest)),
        choices,
    )
    .spawn()?;
    let call = daemon.expect_call(daemon.started)?;
    let second = call.expect_tool(&guest.tool())?;
    let error = json!({"content": [{"type": "text", "text": "no luck"}], "isError": true});
    let first = match choices[0].name {
        "unknown-tool" => "no_such_tool",
        "same-tool" => second,
        "two-blocks" => {
            let block = |text: String| json!({"type": "text", "text": text});
            let blocks = json!([
                block("Found:".into()),
                block(guest.result() + " by its filter")
            ]);
            guest.script(
                "tools/call",
                [Ok([("content".into(), blocks)].into_iter().collect())].into_iter(),
            );
            call.expect_tool(&inbox.tool())?
        }
        fate => {
            let result = error
                .as_object()
                .cloned()
                .filter(|_| fate == "error-result");
            inbox.script("tools/call", [result.ok_or("no luck".into())].into_iter());
            call.expect_tool(&inbox.tool())?
        }
    };
    let reply = call.request_for_tools(&[first, second]);
    let index = reply.uses().len() - 1;
    let mut arguments = reply.uses()[index].arguments.clone();
    arguments["filter"] = json!({"sizes": [1, -2.5, null], "note": "größe \"3\"\n", "more": {}});
    let reply = reply.with_arguments(arguments.clone());
    let asked = reply.uses()[index].clone();
    let since = call.reply(reply);
    let next = match daemon.expect_step(since, 2) {
        Err(_) if daemon.exit().is_some() && first != second => {
            return Err(Stop::Inapplicable("the target ends a run for that".into()));
        }
        next => next?,
    };
    next.reply(Reply::Answer);
    let made = guest.requests(since, "tools/call");
    let made: Vec<_> = made.iter().map(|own| &own["arguments"]).collect();
    let count = made.iter().filter(|own| asked.is_carried_by(own)).count();
    ensure(
        count == 1,
        format!("one tool call with {arguments}"),
        json!(made),
    )?;
    let own = next
        .result_for(&call.id_of_tool_use(index))
        .map(ToString::to_string);
    let is_its_own = |text: &str| text.contains(&guest.result()) && text.contains("filter");
    ensure(
        is_its_own(own.as_deref().unwrap_or(next.text())),
        "the second tool's own result",
        next.last_message(),
    )
}
