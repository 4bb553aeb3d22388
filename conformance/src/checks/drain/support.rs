//! The scenario that the checks of SIGTERM and of SIGINT share.

use crate::types::Outcome;
use crate::world::{Daemon, Mark, World};

pub fn waits_for_the_model_call(
    world: &World,
    ask_to_stop: fn(&Daemon) -> Outcome<Mark>,
) -> Outcome {
    let daemon = world.inbox_launch().long_timeouts().start()?;
    let call = daemon.hold_next_call()?;
    ask_to_stop(&daemon)?;
    daemon.expect_alive()?;
    call.expect_still_awaited()?;
    world.model.release();
    daemon.expect_exit(0)
}
