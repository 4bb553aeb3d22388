//! What several files of this family share.

use crate::types::Outcome;
use crate::world::{Daemon, Mark, World};

pub fn waits_for_the_model_call(
    world: &World,
    ask_to_stop: fn(&Daemon) -> Outcome<Mark>,
) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).unhurried().start()?;
    let call = daemon.hold_next_call()?;
    ask_to_stop(&daemon)?;
    daemon.expect_to_linger()?;
    call.expect_still_awaited()?;
    world.model.release();
    daemon.expect_exit(0)
}
