//! The steps that judge model calls.

use std::sync::Arc;

use super::player::{NextCall, Player};
use crate::scenario::format::{CallTraits, ExpectedCalls};
use crate::types::{Mode, Outcome, Stop, ensure, ensure_eq, ensure_none, mismatch};
use crate::world::{Fact, INBOX, ModelCall, opens_a_subagent};

impl Player<'_> {
    pub(super) fn expect_run(&mut self, traits: &CallTraits) -> Outcome {
        if self.process()?.mode != Mode::Once {
            self.note_action();
        }
        let attempt = || {
            let call = self.next_run(traits.from.as_deref().unwrap_or(INBOX))?;
            self.judge_call(&call, traits).map(|()| call)
        };
        let call = match traits.eventually {
            Some(true) => self.daemon()?.eventually(attempt)?,
            _ => attempt()?,
        };
        self.note_call(&call);
        Ok(())
    }

    pub(super) fn expect_call(&mut self, traits: &CallTraits) -> Outcome {
        let call = match &traits.sees {
            Some(name) => {
                let since = self.updates.get(name).copied().unwrap_or(self.mark);
                let server = self.world.server(name)?;
                let call = self.daemon()?.await_run_for_update(since, &server)?;
                self.note_call(&call);
                call
            }
            None => self.take_call()?,
        };
        match traits.awaited {
            Some(true) => call.expect_still_awaited()?,
            Some(false) => {
                self.daemon()?.expect_given_up(self.cause, &call)?;
                self.next_call = NextCall::NoRun;
            }
            None => {}
        }
        self.judge_call(&call, traits)
    }

    pub(super) fn expect_calls(&mut self, expected: &ExpectedCalls) -> Outcome {
        let count = expected.count.map(usize::from);
        let calls = self.gather(count.unwrap_or(1), Fact::call)?;
        match count {
            Some(0) => ensure_none("no model call", &calls)?,
            Some(count) => ensure_eq("the number of model calls", count, calls.len())?,
            None => ensure(!calls.is_empty(), "a model call", "none")?,
        }
        let each = expected.each.clone().unwrap_or_default();
        calls
            .iter()
            .try_for_each(|call| self.judge_call(call, &each))
    }

    pub(super) fn expect_last_step(&mut self, last: usize) -> Outcome {
        self.note_action();
        let process = self.process()?;
        let call = if process.mode == Mode::Reactive && !self.is_busy() {
            // A later step here would be that of a run which should have ended.
            let call = process.daemon.hold_next_call()?;
            ensure_eq("the step that follows an update", 1, call.step())?;
            call
        } else {
            self.hold_the_model()?;
            self.take_call()?
        };
        self.daemon()?.expect_last_step(call, last)?;
        self.release_the_model();
        self.next_call = NextCall::NoRun;
        Ok(())
    }

    fn next_run(&self, from: &str) -> Outcome<Arc<ModelCall>> {
        let process = self.process()?;
        let daemon = &process.daemon;
        let mut since = self.world.mark();
        match process.mode {
            Mode::Reactive => {
                let server = self.world.server(from)?;
                daemon.await_subscriber(&server)?;
                since = self.world.mark();
                daemon.update_until_called(&server, since)?;
            }
            Mode::Once => since = daemon.started,
            Mode::Loop | Mode::Schedule => {}
        }
        daemon.expect(since, "a model call", |fact| {
            fact.call().filter(|call| call.step() == 1)
        })
    }

    fn judge_call(&self, call: &ModelCall, traits: &CallTraits) -> Outcome {
        let world = self.world;
        let of_call = |what: &str| format!("{what} of call {}", call.number);
        if let Some(is_wanted) = traits.subagent {
            let expected = if is_wanted { "a" } else { "no" };
            ensure(
                opens_a_subagent(call) == is_wanted,
                format!("{expected} subagent to start"),
                call.last_message(),
            )?;
        }
        if let Some(step) = traits.step {
            ensure_eq(&of_call("the step"), usize::from(step), call.step())?;
        }
        if let Some(name) = &traits.result {
            call.expect_result_from(&world.server(name)?)?;
        }
        if let Some(model) = &traits.model {
            call.expect_model(model)?;
        }
        if let Some(alternatives) = &traits.one_of {
            self.judge_alternatives(call, alternatives)?;
        }
        if let Some(secret) = &traits.token {
            call.expect_bearer(&world.secret(secret))?;
        }
        for (name, value) in traits.headers.iter().flatten() {
            call.expect_header(name, value)?;
        }
        for name in traits.no_headers.iter().flatten() {
            call.expect_no_header(name)?;
        }
        for name in traits.tools.iter().flatten() {
            call.expect_tool(&world.server(name)?.tool())?;
        }
        for name in traits.no_tools.iter().flatten() {
            call.expect_no_tool(&world.server(name)?.tool())?;
        }
        if let Some(path) = &traits.path {
            ensure_eq(&of_call("the path"), path.as_str(), call.path.as_str())?;
        }
        if let Some(text) = &traits.contains {
            let expected = format!("{text:?} in the {}", of_call("body"));
            ensure(call.holds(text), expected, call.last_message())?;
        }
        if let Some(text) = &traits.lacks {
            let expected = format!("no {text:?} in the {}", of_call("body"));
            ensure(!call.holds(text), expected, call.text())?;
        }
        Ok(())
    }

    /// A call that fits none is compared with the alternative that has its model.
    fn judge_alternatives(&self, call: &ModelCall, alternatives: &[CallTraits]) -> Outcome {
        let mut nearest = None;
        for traits in alternatives {
            let has_its_model = traits.model.as_ref().is_none_or(|own| own == call.model());
            match self.judge_call(call, traits) {
                Err(stop @ Stop::Mismatch { .. }) if has_its_model => nearest = Some(stop),
                Err(Stop::Mismatch { .. }) => {}
                outcome => return outcome,
            }
        }
        let models: Vec<_> = alternatives.iter().flat_map(|own| &own.model).collect();
        Err(nearest.unwrap_or_else(|| mismatch(format!("a model among {models:?}"), call)))
    }
}
