//! The two checks that the rest of the family builds on.

use super::files::{HOOKS, LayerFiles, expect_hooks, message_hook};
use crate::check::Check;
use crate::types::Capability;

pub fn checks() -> Vec<Check> {
    vec![hook_reaches_the_model(), reload_replaces_the_hooks()]
}

fn hook_reaches_the_model() -> Check {
    Check::with_id("layers/hook-reaches-the-model")
        .requirement("HOOK-PUSHES")
        .description(
            "Start with a turn_start hook in the runtime folder. The next run has its text after \
             [hook:NAME].",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("drain/sigterm-exits-0-when-idle")
        .needs(Capability::RuntimeLayers)
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(HOOKS, [message_hook("first")])?;
            expect_hooks(&*layers.launch().start()?.next_call()?, &["first"])
        })
}

fn reload_replaces_the_hooks() -> Check {
    Check::with_id("layers/reload-replaces-the-hooks")
        .requirement("LAYERS-RELOAD")
        .description(
            "Replace the runtime hooks, then delete their file, each time with SIGHUP. The next \
             run has exactly the hooks on disk.",
        )
        .after("layers/hook-reaches-the-model")
        .body(|world| {
            let layers = LayerFiles::new(world)?;
            layers.hooks(HOOKS, [message_hook("old"), message_hook("kept")])?;
            let daemon = layers.launch().start()?;
            layers.hooks(HOOKS, [message_hook("kept"), message_hook("new")])?;
            daemon.reload_in_place()?;
            expect_hooks(&*daemon.next_call()?, &["kept", "new"])?;
            world.remove(HOOKS)?;
            daemon.reload_in_place()?;
            expect_hooks(&*daemon.next_call()?, &[])
        })
}
