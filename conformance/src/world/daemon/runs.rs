//! Makes a daemon start runs, and follows them at the mock model.

use std::sync::Arc;

use super::running::Daemon;
use crate::types::{Outcome, timed_out};
use crate::world::event::Event;
use crate::world::fact::Fact;
use crate::world::model::{ModelCall, Reply};
use crate::world::server::Server;
use crate::world::timeline::Mark;

impl Daemon<'_> {
    /// Lets the runs that start-up causes pass, so that none is mistaken for a later one.
    pub fn await_idle(&self, subscriptions: usize) -> Outcome {
        if !self.world.mcp_behaviour().runs_at_start {
            return self.next_call().map(drop);
        }
        self.expect_call(self.started)?;
        self.allow_calls(self.started, subscriptions)
    }

    /// Waits for up to `count` model calls that are likely, and for as long as they keep coming: a
    /// check that limits their number would otherwise pass a daemon for being slow.
    pub fn allow_calls(&self, since: Mark, count: usize) -> Outcome {
        for wanted in 1..=count {
            let mut seen = 0;
            let is_the_next = |fact: &Fact| {
                seen += usize::from(fact.call().is_some());
                (seen >= wanted).then_some(())
            };
            let (within, what) = (self.world.short_timeout(), "a daemon that stays up");
            if self.look_for(within, since, what, is_the_next)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    pub fn expect_call(&self, since: Mark) -> Outcome<Arc<ModelCall>> {
        self.expect(since, "a model call", Fact::call)
    }

    /// Starts a run by updating the inbox, and returns its first model call.
    pub fn next_call(&self) -> Outcome<Arc<ModelCall>> {
        self.trigger_run(&self.world.inbox())
    }

    pub fn trigger_run(&self, server: &Server) -> Outcome<Arc<ModelCall>> {
        self.await_subscriber(server)?;
        self.update_until_called(server, self.world.mark())
    }

    /// Repeats the update if need be: whether one can get lost is for other checks to say.
    pub fn update_until_called(&self, server: &Server, since: Mark) -> Outcome<Arc<ModelCall>> {
        let expected = "a model call after a resource update";
        let timeout = self.world.timeout();
        // The first wait is the full timeout, or a daemon that is merely slow would get an extra
        // run.
        for wait in [timeout, timeout / 4] {
            server.update();
            if let Some(call) = self.look_for(wait, since, expected, Fact::call)? {
                return Ok(call);
            }
        }
        Err(timed_out(expected, timeout))
    }

    /// Starts a run and keeps its first model call, and every later one, unanswered.
    pub fn hold_next_call(&self) -> Outcome<Arc<ModelCall>> {
        let inbox = self.world.inbox();
        self.await_subscriber(&inbox)?;
        // A queued run's call that was held but not seen would keep every later run waiting.
        self.update_until_called(&inbox, self.world.model.hold())
    }

    /// The same, but an earlier run that is still going gets its final answer.
    pub fn hold_a_new_run(&self) -> Outcome<Arc<ModelCall>> {
        let since = self.world.mark();
        let first = self.hold_next_call()?;
        self.expect(since, "the first call of a new run", |fact| {
            let call = fact.call().filter(|call| call.number >= first.number)?;
            if call.step() > 1 {
                call.reply(Reply::Answer);
            }
            (call.step() == 1).then_some(call)
        })
    }

    /// Answers a held call with a tool call, and returns the run's next step.
    pub fn next_step(&self, call: &ModelCall, server: &Server) -> Outcome<Arc<ModelCall>> {
        let since = call.ask_for(server)?;
        self.expect_step(since, call.step() + 1)
    }

    pub fn expect_step(&self, since: Mark, step: usize) -> Outcome<Arc<ModelCall>> {
        self.expect(since, format!("step {step} of the run"), |fact| {
            fact.call().filter(|call| call.step() == step)
        })
    }

    /// Shows that a new run can call this server's tool and get its result.
    pub fn expect_tool_works(&self, server: &Server) -> Outcome {
        let call = self.hold_a_new_run()?;
        let next = self.next_step(&call, server)?;
        self.world.model.release();
        next.expect_result_from(server)
    }

    /// Waits until an update has led to a model call or to a warning, though it need not.
    pub fn allow_a_run_to_be_tried(&self, since: Mark) -> Outcome {
        let is_a_reaction = |fact: &Fact| {
            let has_warned = fact.event().is_some_and(Event::is_warning_or_error);
            (fact.call().is_some() || has_warned).then_some(())
        };
        let within = self.world.short_timeout();
        self.look_for(within, since, "the daemon to stay up", is_a_reaction)
            .map(drop)
    }

    /// Waits for a run that has the server's latest contents, if the target passes contents on.
    pub fn expect_update_noticed(&self, since: Mark, server: &Server) -> Outcome {
        self.await_run_for_update(since, server).map(drop)
    }

    pub fn await_run_for_update(&self, since: Mark, server: &Server) -> Outcome<Arc<ModelCall>> {
        let latest = server.contents();
        let expected = format!("a run for the last update ({latest})");
        self.expect(since, expected, |fact| {
            let call = fact.call().filter(|call| call.step() == 1)?;
            let passes_contents = self.world.mcp_behaviour().passes_contents;
            (call.text().contains(&latest) || !passes_contents).then_some(call)
        })
    }

    /// Triggers runs until one has this model, for when no event marks the reload's end.
    pub fn await_model(&self, model: &str) -> Outcome {
        self.eventually(|| self.next_call()?.expect_model(model))
    }
}
