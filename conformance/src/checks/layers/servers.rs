//! Servers that the runtime folder adds to the config file's.

use serde_json::json;

use super::files::{
    HOOKS, LayerFiles, MCP, expect_field, expect_hooks, lists_component, message_hook, server_file,
};
use crate::check::Check;
use crate::types::{ServerKey, ensure, ensure_none};

pub fn checks() -> Vec<Check> {
    vec![
        runtime_server_comes_and_goes(),
        runtime_server_cannot_complete_the_trifecta(),
        failed_seam_spares_the_others(),
    ]
}

fn runtime_server_comes_and_goes() -> Check {
    Check::with_id("layers/runtime-server-comes-and-goes")
        .requirement("LAYERS-SERVERS")
        .description(
            "Add a server to the runtime folder and remove it, each with SIGHUP. Its tool works \
             and then disappears. The config file's server keeps its connection.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let (layers, added) = (LayerFiles::new(world)?, world.server("added")?);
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
        })
}

fn runtime_server_cannot_complete_the_trifecta() -> Check {
    Check::with_id("layers/runtime-server-cannot-complete-the-trifecta")
        .requirement("LAYERS-SERVERS")
        .description(
            "With an untagged server in the config, add a runtime server tagged sensitive and \
             egress. The reload is rejected, and that server is never contacted.",
        )
        .after("layers/runtime-server-comes-and-goes")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let (layers, vault) = (LayerFiles::new(world)?, world.server("vault")?);
            let daemon = layers.launch().start()?;
            layers.put(
                MCP,
                server_file([
                    vault.entry_with(ServerKey::Tags, json!({"*": ["sensitive", "egress"]}))
                ]),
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
                vault.contacts(daemon.started),
            )
        })
}

fn failed_seam_spares_the_others() -> Check {
    Check::with_id("layers/failed-seam-spares-the-others")
        .requirement("LAYERS-EVENTS")
        .description(
            "In one reload, add a runtime server that is down and a new hook. The event's failed \
             field lists only mcp, and the hook reaches the model.",
        )
        .after("layers/runtime-server-comes-and-goes")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let (layers, broken) = (LayerFiles::new(world)?, world.server("broken")?);
            broken.refuse_connections();
            let daemon = layers.launch().start()?;
            layers.put(MCP, server_file([broken.entry()]))?;
            layers.hooks(HOOKS, [message_hook("spared")])?;
            expect_field(&daemon.reload_in_place()?, "failed", json!(["mcp"]))?;
            expect_hooks(&*daemon.next_call()?, &["spared"])
        })
}
