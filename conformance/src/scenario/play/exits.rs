//! The steps that judge the exit, and what is left after it.

use super::player::Player;
use crate::process::Exit;
use crate::scenario::format::{ExitRule, ExitWord, ExpectedExit, Leak};
use crate::types::{Outcome, ensure};
use crate::world::{DEFAULT_DRAIN, HANDSHAKE_TIME, Invariant};

impl Player<'_> {
    pub(super) fn expect_exit(&mut self, expected: &ExpectedExit) -> Outcome {
        self.is_settled = true;
        let (timeout, is_busy) = (self.world.timeout(), self.is_busy());
        let holds_a_handshake = self.handshake_may_hang && expected.slowly != Some(true);
        let process = self.process_mut()?;
        let daemon = &process.daemon;
        if expected.is_not_yet() {
            return daemon.expect_alive();
        }
        let finished = daemon.finish_within(match expected.slowly {
            Some(true) => daemon.stop_timeout(),
            _ => timeout,
        })?;
        // A wait that has grown for a slow target may outlast the timers that are not under test.
        match (is_busy, holds_a_handshake) {
            (true, true) => {
                daemon.require_an_exit_before(HANDSHAKE_TIME, "a handshake's timeout")?
            }
            (true, false) => {
                daemon.require_an_exit_before(DEFAULT_DRAIN, "the default drain timeout")?;
            }
            _ => {}
        }
        process.has_ended = true;
        match &expected.code {
            ExitRule::Code(code) => finished.expect_exit((*code).into()),
            ExitRule::AnyOf(codes) => {
                let is_it = |code: &u8| finished.exit == Exit::Code((*code).into());
                let names: Vec<String> = codes.iter().map(u8::to_string).collect();
                let expected = format!("exit {}", names.join(" or "));
                ensure(codes.iter().any(is_it), expected, &finished)
            }
            ExitRule::Word(ExitWord::ByItself) => ensure(
                !matches!(finished.exit, Exit::Signal(_)),
                "the daemon to exit by itself",
                finished.exit,
            ),
            ExitRule::Word(_) => Ok(()),
        }
    }

    pub(super) fn expect_no_leak(&mut self, leak: Leak) -> Outcome {
        match leak {
            Leak::Secret => {
                self.settle()?;
                self.world.expect_invariant(Invariant::NoSecretInOutput)
            }
            Leak::Process => {
                // Only letting go of the target has its leftovers counted.
                self.process_mut()?.daemon.let_go();
                self.world.expect_invariant(Invariant::NoProcessLeft)
            }
        }
    }
}
