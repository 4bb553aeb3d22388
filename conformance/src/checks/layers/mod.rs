//! Runtime layers: a policy that is read once, and a folder that is read at each reload.

mod cron;
mod files;
mod hooks;
mod hooks_add;
mod loading;
mod profiles;
mod servers;

use super::after;
use super::drain::DRAINS;
use super::reload::RELOADS;
use crate::check::{Check, Outcome};
use crate::target::Capability::RuntimeLayers;
use crate::world::World;
use files::{HOOKS, Layers, expect_pushes, note};

const PUSHES: &str = "layers/hook-reaches-the-model";
const SWAPS: &str = "layers/reload-replaces-the-hooks";

pub fn checks() -> Vec<Check> {
    let pushes = Check::new(
        PUSHES,
        "HOOK-PUSHES",
        "Start with a turn_start hook in the runtime folder. The next run has its text after [hook:NAME].",
        hook_reaches_the_model,
    );
    let swaps = Check::new(
        SWAPS,
        "LAYERS-RELOAD",
        "Replace the runtime hooks, then delete their file, each time with SIGHUP. The next run has exactly the hooks on disk.",
        reload_replaces_the_hooks,
    );
    let roots = vec![
        pushes.needs(RuntimeLayers).after(RELOADS).after(DRAINS),
        swaps.after(PUSHES),
    ];
    let rest = [
        loading::checks(),
        hooks::checks(),
        servers::checks(),
        profiles::checks(),
        cron::checks(),
    ];
    [roots, after(SWAPS, rest.concat()), hooks_add::checks()].concat()
}

fn hook_reaches_the_model(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    layers.hooks(HOOKS, [note("first")])?;
    expect_pushes(&*layers.launch().start()?.next_call()?, &["first"])
}

fn reload_replaces_the_hooks(world: &World) -> Outcome {
    let layers = Layers::new(world)?;
    layers.hooks(HOOKS, [note("old"), note("kept")])?;
    let daemon = layers.launch().start()?;
    layers.hooks(HOOKS, [note("kept"), note("new")])?;
    daemon.reload_in_place()?;
    expect_pushes(&*daemon.next_call()?, &["kept", "new"])?;
    world.remove(&world.path(HOOKS))?;
    daemon.reload_in_place()?;
    expect_pushes(&*daemon.next_call()?, &[])
}
