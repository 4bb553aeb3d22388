//! What an agent's profile takes away, from the daemon's own runs and from subagents.

use std::sync::Arc;

use serde_json::{Value, json};

use super::files::{LayerFiles, PROFILE};
use crate::check::Check;
use crate::types::{Capability, Outcome, Stop, ensure, ensure_none};
use crate::world::{Daemon, ModelCall, World, opens_a_subagent, spawn};

pub fn checks() -> Vec<Check> {
    vec![
        allowed_mcp_hides_and_refuses_a_server(),
        tool_deny_hides_and_refuses_a_tool(),
        new_agent_is_found_without_a_reload(),
        subagent_gains_nothing_that_its_parent_lacks(),
        spawn_names_only_an_agents_folder(),
    ]
}

fn allowed_mcp_hides_and_refuses_a_server() -> Check {
    Check::with_id("layers/allowed-mcp-hides-and-refuses-a-server")
        .requirement("PROFILE-NARROWS")
        .description(
            "Reload a profile whose allowed_mcp leaves a server out, and have the model ask for \
             its tool anyway. The tool is neither offered nor called until the profile is deleted.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            expect_profile_to_hide_a_tool(world, |_, _| json!({"allowed_mcp": ["inbox"]}))
        })
}

fn tool_deny_hides_and_refuses_a_tool() -> Check {
    Check::with_id("layers/tool-deny-hides-and-refuses-a-tool")
        .requirement("PROFILE-NARROWS")
        .description(
            "Reload a profile whose tool_deny lists a tool, under its own name and the one that \
             the model sees, and have the model ask for it anyway. The tool is neither offered nor \
             called until the profile is deleted.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            expect_profile_to_hide_a_tool(
                world,
                |own, offered| json!({"tool_deny": [own, offered]}),
            )
        })
}

fn new_agent_is_found_without_a_reload() -> Check {
    Check::with_id("layers/new-agent-is-found-without-a-reload")
        .requirement("PROFILE-SUBAGENTS")
        .description(
            "Create an agent's folder while the daemon runs, and spawn that agent. The subagent \
             has only the server that its profile allows.",
        )
        .after("layers/allowed-mcp-hides-and-refuses-a-server")
        .after("limits/subagent-gets-its-instruction")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let (layers, archive) = (LayerFiles::new(world)?, world.server("archive")?);
            let daemon = layers
                .launch_with(&world.inbox_config().server(&archive))
                .start()?;
            layers.put(
                "runtime/agents/clerk/profile.json",
                json!({"allowed_mcp": ["archive"]}),
            )?;
            let clerk = spawn_clerk(world, &daemon)?;
            clerk.expect_tool(&archive.tool())?;
            clerk.expect_no_tool(&world.inbox().tool())
        })
}

fn subagent_gains_nothing_that_its_parent_lacks() -> Check {
    Check::with_id("layers/subagent-gains-nothing-that-its-parent-lacks")
        .requirement("PROFILE-SUBAGENTS")
        .description(
            "Spawn an agent whose profile allows a server and a tool that its parent's does not. \
             The subagent has neither.",
        )
        .after("layers/new-agent-is-found-without-a-reload")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            let archive = world.server("archive")?;
            let vault = world.server("vault")?;
            let daemon = layers
                .launch_with(&world.inbox_config().server(&archive).server(&vault))
                .start()?;
            let denied = [
                world.inbox().tool(),
                daemon
                    .next_call()?
                    .expect_tool(&world.inbox().tool())?
                    .into(),
            ];
            layers.put(
                PROFILE,
                json!({"allowed_mcp": ["inbox", "archive"], "tool_deny": denied}),
            )?;
            layers.put(
                "runtime/agents/clerk/profile.json",
                json!({"allowed_mcp": ["inbox", "archive", "vault"]}),
            )?;
            daemon.reload_in_place()?;
            let clerk = spawn_clerk(world, &daemon)?;
            clerk.expect_tool(&archive.tool())?;
            clerk.expect_no_tool(&vault.tool())?;
            clerk.expect_no_tool(&world.inbox().tool())
        })
}

fn spawn_names_only_an_agents_folder() -> Check {
    Check::with_id("layers/spawn-names-only-an-agents-folder")
        .requirement("PROFILE-SUBAGENTS")
        .description(
            "Spawn an agent that does not exist, and others by paths that lead out of agents/. No \
             subagent runs.",
        )
        .after("layers/new-agent-is-found-without-a-reload")
        .after("layers/reload-replaces-the-hooks")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.put(PROFILE, json!({}))?;
            layers.put("elsewhere/profile.json", json!({}))?;
            let daemon = layers.launch().start()?;
            let mut call = daemon.hold_next_call()?;
            for agent in ["nobody", "../../elsewhere", &world.path("elsewhere"), ".."] {
                call = spawn_as(world, &daemon, &call, agent)?;
                ensure(
                    !opens_a_subagent(&call),
                    format!("no subagent for the agent {agent:?}"),
                    "one started",
                )?;
            }
            Ok(())
        })
}

/// `profile` gets the tool's own name and the one that it was offered under.
fn expect_profile_to_hide_a_tool(world: &World, profile: fn(&str, &str) -> Value) -> Outcome {
    let (layers, archive) = (LayerFiles::new(world)?, world.server("archive")?);
    let daemon = layers
        .launch_with(&world.inbox_config().server(&archive))
        .start()?;
    let offered = daemon
        .next_call()?
        .expect_tool(&archive.tool())?
        .to_string();
    layers.put(PROFILE, profile(&archive.tool(), &offered))?;
    daemon.reload_in_place()?;
    let call = daemon.hold_next_call()?;
    call.expect_tool(&world.inbox().tool())?;
    call.expect_no_tool(&archive.tool())?;
    let since = call.reply(call.tool_request(&offered));
    world.model.release();
    // The next run begins only once this one is over.
    daemon.expect(world.inbox().update(), "another run", |fact| {
        fact.call().filter(|call| call.step() == 1)
    })?;
    ensure_none(
        "no call of the forbidden tool",
        archive.requests(since, "tools/call"),
    )?;
    world.remove(PROFILE)?;
    daemon.reload_in_place()?;
    daemon.expect_tool_works(&archive)
}

/// Asks for a subagent of this name, and returns the next call: its first, or its parent's second.
fn spawn_as(
    world: &World,
    daemon: &Daemon,
    parent: &ModelCall,
    agent: &str,
) -> Outcome<Arc<ModelCall>> {
    let reply = spawn(world.dialect(), parent).ok_or(Stop::NotOffered(Capability::Subagents))?;
    let mut arguments = reply.uses()[0].arguments.clone();
    arguments["agent"] = agent.into();
    daemon.expect_call(parent.reply(reply.with_arguments(arguments)))
}

fn spawn_clerk(world: &World, daemon: &Daemon) -> Outcome<Arc<ModelCall>> {
    let call = spawn_as(world, daemon, &*daemon.hold_next_call()?, "clerk")?;
    ensure(
        opens_a_subagent(&call),
        "a subagent to start",
        call.last_message(),
    )?;
    Ok(call)
}
