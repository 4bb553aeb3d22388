//! Performs actions on a daemon, and tracks what the contract then allows it to do.

use std::sync::Arc;

use super::action::Action;
use super::version::{ConfigVersion, SECOND_SERVER};
use crate::process::Exit;
use crate::types::{Outcome, Setting};
use crate::world::{Daemon, Invariant, Mark, ModelCall, Volume, World};

pub fn perform(world: &World, actions: &[Action]) -> Outcome {
    let mut operator = Operator::start(world)?;
    let outcome = actions
        .iter()
        .try_for_each(|&action| operator.apply(action))
        .and_then(|()| operator.drain());
    // A daemon may give up when a server dies.
    let gave_up = operator.second_may_be_down && operator.daemon.exit() == Some(Exit::Code(6));
    drop(operator);
    if !gave_up {
        outcome?;
    }
    world.expect_invariant(Invariant::NoSecretInOutput)?;
    world.expect_invariant(Invariant::NoProcessLeft)
}

struct Operator<'w> {
    world: &'w World<'w>,
    daemon: Daemon<'w>,
    volume: Volume<'w>,
    on_disk: ConfigVersion,
    /// The versions that the daemon may be running, oldest first.
    possible: Vec<ConfigVersion>,
    /// Signals may be coalesced, so after a burst nobody can tell which one an event answers.
    verdicts_match_signals: bool,
    second_may_be_down: bool,
    rotations: usize,
    held: Option<HeldCall>,
}

/// A model call in flight, and what the daemon must do once it is answered.
struct HeldCall {
    call: Arc<ModelCall>,
    update: Option<Mark>,
    /// The file on disk has been signalled, and not edited since.
    reload: bool,
}

impl<'w> Operator<'w> {
    fn start(world: &'w World) -> Outcome<Self> {
        let first = ConfigVersion::default();
        let launch = world.reactive(&first.config(world)?).long_timeouts();
        let launch = launch
            .set(Setting::TokenFile, world.write("token", world.secret("0"))?)
            .prepare()?;
        let volume = Volume::mount(world, &world.render_config(&first.config(world)?)?)?;
        let daemon = launch.set(Setting::Config, volume.path()).start()?;
        Ok(Operator {
            world,
            daemon,
            volume,
            on_disk: first,
            possible: vec![first],
            verdicts_match_signals: true,
            second_may_be_down: false,
            rotations: 0,
            held: None,
        })
    }

    fn apply(&mut self, action: Action) -> Outcome {
        match (action, &mut self.held) {
            (Action::Edit { version, by_swap }, _) => self.edit(version, by_swap)?,
            (Action::Sighup { times }, _) => self.sighup(times)?,
            (Action::Rotate, _) => {
                self.rotations += 1;
                self.world.write("token", self.token())?;
            }
            (Action::Update, None) => self.judge(&*self.daemon.next_call()?)?,
            // One at most, or a target that does not coalesce them would have runs left over.
            (Action::Update, Some(held)) => drop(
                held.update
                    .get_or_insert_with(|| self.world.inbox().update()),
            ),
            (Action::Hold, None) => {
                let call = self.daemon.hold_next_call()?;
                self.judge(&call)?;
                self.held = Some(HeldCall {
                    call,
                    update: None,
                    reload: false,
                });
            }
            (Action::Hold, Some(_)) => {}
            (Action::Release, _) => self.release()?,
            (Action::KillServer, _) => {
                self.second_may_be_down = true;
                self.world.server(SECOND_SERVER)?.crash();
            }
        }
        Ok(())
    }

    fn edit(&mut self, version: ConfigVersion, by_swap: bool) -> Outcome {
        let text = self.world.render_config(&version.config(self.world)?)?;
        if by_swap {
            self.volume.swap(&text)
        } else {
            self.volume.replace_file(&text)
        }?;
        self.on_disk = version;
        self.possible
            .extend(version.flaw.is_none().then_some(version));
        self.held.iter_mut().for_each(|held| held.reload = false);
        Ok(())
    }

    fn sighup(&mut self, times: u8) -> Outcome {
        let since = self.world.mark();
        (0..times).try_for_each(|_| self.daemon.request_reload().map(drop))?;
        self.verdicts_match_signals &= times == 1 && self.held.is_none();
        match (&mut self.held, self.on_disk.flaw) {
            (Some(held), _) => held.reload = true,
            (None, Some(_)) if self.verdicts_match_signals => {
                drop(self.daemon.expect_rejected(since)?)
            }
            (None, Some(_)) => drop(self.daemon.await_rejection(since)?),
            (None, None) if self.verdicts_match_signals => {
                self.daemon.expect_applied(since)?;
                self.possible = vec![self.on_disk];
            }
            (None, None) => self.await_the_last_file()?,
        }
        Ok(())
    }

    fn await_the_last_file(&mut self) -> Outcome {
        self.daemon.await_model(&self.on_disk.model())?;
        self.possible = vec![self.on_disk];
        Ok(())
    }

    fn release(&mut self) -> Outcome {
        let Some(held) = self.held.take() else {
            return Ok(());
        };
        held.call.expect_still_awaited()?;
        let next = self.daemon.next_step(&held.call, &self.world.inbox())?;
        next.expect_result_from(&self.world.inbox())?;
        self.judge(&next)?;
        self.world.model.release();
        if let Some(since) = held.update {
            self.daemon
                .expect_update_noticed(since, &self.world.inbox())?;
        }
        if held.reload && self.on_disk.flaw.is_none() {
            self.await_the_last_file()?;
        }
        Ok(())
    }

    fn drain(&mut self) -> Outcome {
        self.release()?;
        let call = self.daemon.hold_next_call()?;
        self.judge(&call)?;
        self.daemon.begin_drain()?;
        let since = self.daemon.request_reload()?;
        self.daemon.expect_alive()?;
        self.world.model.release();
        self.daemon.expect_exit(0)?;
        self.daemon.expect_no_reload(since)
    }

    /// Judges a call that is known to have begun after every action so far.
    fn judge(&self, call: &ModelCall) -> Outcome {
        ConfigVersion::expect_one_of(&self.possible, self.world, call, self.second_may_be_down)?;
        call.expect_bearer(&self.token())
    }

    fn token(&self) -> String {
        self.world.secret(&self.rotations.to_string())
    }
}
