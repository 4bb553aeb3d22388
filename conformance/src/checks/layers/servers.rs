//! Servers that the runtime folder adds to the config file's.

use serde_json::json;

use super::files::{
    HOOKS, Layers, MCP, expect_field, expect_pushes, lists_component, note, server_file,
};
use crate::check::{Check, Outcome, ensure, ensure_none};
use crate::checks::startup::CALLS_TOOLS;
use crate::dialect::ServerKey;
use crate::world::World;

const COMES_AND_GOES: &str = "layers/runtime-server-comes-and-goes";

pub fn checks() -> Vec<Check> {
    vec![
        Check::new(
            COMES_AND_GOES,
            "LAYERS-SERVERS",
            "Add a server to the runtime folder and remove it, each with SIGHUP. Its tool works and then goes; the config file's server keeps its connection.",
            runtime_server_comes_and_goes,
        )
        .after(CALLS_TOOLS),
        Check::new(
            "layers/runtime-server-cannot-complete-the-trifecta",
            "LAYERS-SERVERS",
            "Beside an untagged server, add a runtime server tagged sensitive and egress. The reload is rejected, and that server is never contacted.",
            runtime_server_cannot_complete_the_trifecta,
        )
        .after(COMES_AND_GOES),
        Check::new(
            "layers/failed-seam-spares-the-others",
            "LAYERS-EVENTS",
            "Reload a runtime server that is down together with a new hook. failed lists mcp alone, and the hook reaches the model.",
            failed_seam_spares_the_others,
        )
        .after(COMES_AND_GOES),
    ]
}

fn runtime_server_comes_and_goes(world: &World) -> Outcome {
    let (layers, added) = (Layers::new(world)?, world.server("added")?);
    let daemon = layers.launch().start()?;
    let inbox = daemon.await_subscriber(&world.inbox())?;
    layers.put(MCP, server_file([added.entry()]))?;
    let event = daemon.reload_in_place()?;
    daemon.expect_tool_works(&added)?;
    ensure(
        lists_component(&event, "mcp"),
        "mcp among the components",
        &event,
    )?;
    layers.put(MCP, server_file([]))?;
    daemon.reload_in_place()?;
    daemon.next_call()?.expect_no_tool(&added.tool())?;
    world.inbox().expect_undisturbed(inbox)
}

fn runtime_server_cannot_complete_the_trifecta(world: &World) -> Outcome {
    let (layers, vault) = (Layers::new(world)?, world.server("vault")?);
    let daemon = layers.launch().start()?;
    layers.put(
        MCP,
        server_file([vault.entry_with(ServerKey::Tags, json!({"*": ["sensitive", "egress"]}))]),
    )?;
    daemon.expect_rejected(daemon.request_reload()?)?;
    daemon.next_call()?.expect_no_tool(&vault.tool())?;
    daemon.stop()?;
    // At boot the same file is dropped.
    layers
        .launch()
        .start()?
        .next_call()?
        .expect_no_tool(&vault.tool())?;
    ensure_none(
        "no contact with the refused server",
        vault.contacts(daemon.born),
    )
}

fn failed_seam_spares_the_others(world: &World) -> Outcome {
    let (layers, broken) = (Layers::new(world)?, world.server("broken")?);
    broken.behave(|server| server.down = true);
    let daemon = layers.launch().start()?;
    layers.put(MCP, server_file([broken.entry()]))?;
    layers.hooks(HOOKS, [note("spared")])?;
    expect_field(&daemon.reload_in_place()?, "failed", json!(["mcp"]))?;
    expect_pushes(&*daemon.next_call()?, &["spared"])
}
