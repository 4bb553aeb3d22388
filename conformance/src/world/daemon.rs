//! What an operator does to a running daemon, and what must come of it.

use std::sync::Arc;
use std::time::Duration;

use super::config::Config;
use super::event::Event;
use super::fact::{Fact, Session, Traffic};
use super::mcp::Server;
use super::model::ModelCall;
use super::process::Process;
use super::timeline::Mark;
use crate::check::{Outcome, ensure, ensure_none, mismatch};
use crate::dialect::{EventKind, Setting};
use crate::target::Form;

/// The longest lawful stop ladder, which a reload or a drain may have to wait out.
const STOP_LADDER: Duration = Duration::from_secs(7);

/// How long a reload waits for a step where that cannot be set (RFC 0017 §5.3).
pub const DEFAULT_QUIESCE: Duration = Duration::from_secs(10);

pub struct Daemon<'w>(pub(super) Process<'w>);

impl<'w> std::ops::Deref for Daemon<'w> {
    type Target = Process<'w>;

    fn deref(&self) -> &Process<'w> {
        &self.0
    }
}

impl Daemon<'_> {
    /// Lets the runs that start-up causes pass, so that none is mistaken for a later one.
    pub fn settle(&self, subscriptions: usize) -> Outcome {
        if !self.world.target.habits().runs_at_start {
            return self.next_call().map(drop);
        }
        self.expect_call(self.born)?;
        self.let_calls_pass(self.born, subscriptions)
    }

    /// Waits for up to `count` model calls that are likely, but that no check here depends on.
    pub fn let_calls_pass(&self, since: Mark, count: usize) -> Outcome {
        let mut seen = 0;
        self.look_for(self.world.lull(), since, "a daemon that stays up", |fact| {
            seen += usize::from(fact.call().is_some());
            (seen >= count).then_some(())
        })?;
        Ok(())
    }

    pub fn expect_call(&self, since: Mark) -> Outcome<Arc<ModelCall>> {
        self.expect(since, "a model call", Fact::call)
    }

    /// Starts a run by updating the inbox, and returns its first model call.
    pub fn next_call(&self) -> Outcome<Arc<ModelCall>> {
        self.wake(&self.world.inbox())
    }

    pub fn wake(&self, server: &Server) -> Outcome<Arc<ModelCall>> {
        self.await_subscriber(server)?;
        self.update_until_called(server, self.world.mark())
    }

    /// Repeats the update if need be: whether one can get lost is for other checks to say.
    pub fn update_until_called(&self, server: &Server, since: Mark) -> Outcome<Arc<ModelCall>> {
        let expected = "a model call after a resource update";
        let patience = self.world.patience();
        // The first wait is whole, or a daemon that is merely slow would be left with a run too many.
        for wait in [patience, patience / 4] {
            server.update();
            if let Some(call) = self.look_for(wait, since, expected, Fact::call)? {
                return Ok(call);
            }
        }
        Err(mismatch(expected, format!("none within {patience:.1?}")))
    }

    /// Starts a run and keeps its first model call, and every later one, unanswered.
    pub fn hold_next_call(&self) -> Outcome<Arc<ModelCall>> {
        let inbox = self.world.inbox();
        self.await_subscriber(&inbox)?;
        // A queued run's call that was held but not seen would keep every later run waiting.
        self.update_until_called(&inbox, self.world.model.hold())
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
        let call = self.hold_next_call()?;
        let next = self.next_step(&call, server)?;
        self.world.model.release();
        next.expect_result_from(server)
    }

    /// Starts a run whose call of this server's tool stays unanswered.
    pub fn hold_tool_call(&self, server: &Server) -> Outcome<Session> {
        server.hold("tools/call");
        let since = self.hold_next_call()?.ask_for(server)?;
        self.world.model.release();
        self.expect(
            since,
            format!("a tool call at server {}", server.name()),
            |fact| server.request(fact, "tools/call").and(fact.session()),
        )
    }

    /// Waits for a run that has the server's latest contents, if the target passes contents on.
    pub fn expect_update_noticed(&self, since: Mark, server: &Server) -> Outcome {
        let latest = server.contents();
        let expected = format!("a run for the last update ({latest})");
        self.expect(since, expected, |fact| {
            let call = fact.call().filter(|call| call.step() == 1)?;
            let passes_contents = self.world.target.habits().passes_contents;
            (call.text().contains(&latest) || !passes_contents).then_some(())
        })
    }

    /// Waits for the run that a fresh subscription owes, unless the target never has one.
    pub fn expect_to_catch_up(&self, since: Mark, server: &Server) -> Outcome {
        self.expect_subscribe_then_read(since, server)?;
        if self.world.target.habits().runs_at_start {
            self.expect_update_noticed(since, server)
        } else {
            self.let_calls_pass(since, 1)
        }
    }

    /// Returns the session that is subscribed.
    pub fn await_subscriber(&self, server: &Server) -> Outcome<Session> {
        let since = self.world.mark();
        server.subscriber().map_or_else(
            || {
                self.expect(since, format!("a subscription to {}", server.uri()), |_| {
                    server.subscriber()
                })
            },
            Ok,
        )
    }

    /// A read before the subscription would miss a change between the two, so it does not count.
    pub fn expect_subscribe_then_read(&self, since: Mark, server: &Server) -> Outcome {
        let mut subscribed = false;
        self.expect(
            since,
            format!("a subscription to {}, then a read of it", server.uri()),
            |fact| {
                subscribed |= matches!(server.traffic(fact), Some(Traffic::Subscribed(_)));
                server
                    .request(fact, "resources/read")
                    .filter(|_| subscribed)
                    .map(drop)
            },
        )
    }

    /// Waits until a stdio server's process has ended, or an HTTP server's subscription has.
    pub fn expect_let_go(&self, server: &Server, session: Session) -> Outcome {
        let is_http = self.world.form() == Form::Http;
        let expected = format!("the daemon to let go of {}#{session}", server.name());
        self.expect_within(self.ladder_patience(), self.born, expected, |fact| {
            let is_end = match server.traffic(fact)? {
                Traffic::Ended => true,
                Traffic::Unsubscribed(_) | Traffic::StreamClosed => is_http,
                _ => false,
            };
            (is_end && fact.session() == Some(session)).then_some(())
        })
    }

    /// Waits until the server has kept back a reply.
    pub fn await_held(&self, server: &Server) -> Outcome {
        let since = self.world.mark();
        let expected = format!("a connection to server {}", server.name());
        if !server.is_holding() {
            self.expect(since, expected, |_| server.is_holding().then_some(()))?;
        }
        Ok(())
    }

    pub fn request_reload_with(&self, config: &Config) -> Outcome<Mark> {
        self.world.write_config(config)?;
        self.request_reload()
    }

    pub fn reload(&self, config: &Config) -> Outcome<Event> {
        self.expect_applied(self.request_reload_with(config)?)
    }

    /// SIGHUP with the config file as it is.
    pub fn reload_in_place(&self) -> Outcome<Event> {
        self.expect_applied(self.request_reload()?)
    }

    pub fn reload_rejected(&self, config: &Config) -> Outcome<Event> {
        self.expect_rejected(self.request_reload_with(config)?)
    }

    pub fn expect_applied(&self, since: Mark) -> Outcome<Event> {
        let verdict = self.verdict(since)?;
        ensure(
            verdict.is(EventKind::ReloadApplied),
            "the reload to be applied",
            &verdict,
        )?;
        Ok(verdict)
    }

    pub fn expect_rejected(&self, since: Mark) -> Outcome<Event> {
        let verdict = self.verdict(since)?;
        ensure(
            verdict.is_rejection(),
            "the reload to be rejected",
            &verdict,
        )?;
        Ok(verdict)
    }

    pub fn verdict(&self, since: Mark) -> Outcome<Event> {
        let quiesce = if self.world.dialect().has(Setting::Quiesce) {
            Duration::ZERO
        } else {
            DEFAULT_QUIESCE
        };
        let expected = "an event that says whether the reload was applied or rejected";
        self.expect_within(self.world.patience() + quiesce, since, expected, |fact| {
            self.event_in(fact)
                .filter(|event| event.is_verdict())
                .cloned()
        })
    }

    /// Passes over any reload that is applied meanwhile.
    pub fn await_rejection(&self, since: Mark) -> Outcome<Event> {
        self.expect(since, "a rejected reload", |fact| {
            self.event_in(fact)
                .filter(|event| event.is_rejection())
                .cloned()
        })
    }

    /// Judges the events so far: wait for a later thing first.
    pub fn expect_no_reload(&self, since: Mark) -> Outcome {
        ensure_none(
            "no event of a reload",
            self.events(since, Event::is_about_a_reload),
        )
    }

    /// How long a target may take to kill a server that will not stop: a run's copy, and then its own.
    pub fn ladder_patience(&self) -> Duration {
        self.world.patience() + STOP_LADDER * 2
    }

    /// Wakes the daemon until a run has this model, for when no event marks the reload's end.
    pub fn await_model(&self, model: &str) -> Outcome {
        self.eventually(|| self.next_call()?.expect_model(model))
    }

    /// SIGHUP while a step is in flight. A target may stay silent until the step ends.
    pub fn begin_reload(&self, config: &Config) -> Outcome<Mark> {
        let since = self.request_reload_with(config)?;
        self.allow_a_reload_to_begin(since)?;
        Ok(since)
    }

    pub fn allow_a_reload_to_begin(&self, since: Mark) -> Outcome {
        // A target that logs only the outcome shows nothing meanwhile, so it gets longer.
        let is_logged = self.world.dialect().has(EventKind::ReloadRequested);
        self.await_sign(
            if is_logged {
                self.world.moment()
            } else {
                self.world.lull()
            },
            since,
            |event| {
                if is_logged {
                    event.is(EventKind::ReloadRequested)
                } else {
                    event.is_verdict()
                }
            },
        )
    }

    pub fn begin_drain(&self) -> Outcome<Mark> {
        let since = self.request_drain()?;
        // Longer than a moment: what follows would blame a silent target that was merely slow.
        self.await_sign(self.world.lull(), since, |event| event.is(EventKind::Drain))?;
        Ok(since)
    }

    /// A target may take a signal or a write in silence, so this waits for `sign` or else a moment.
    pub fn allow_reaction(&self, since: Mark, sign: EventKind) -> Outcome {
        self.await_sign(self.world.moment(), since, |event| event.is(sign))
    }

    fn await_sign(
        &self,
        within: Duration,
        since: Mark,
        is_sign: impl Fn(&Event) -> bool,
    ) -> Outcome {
        self.look_for(within, since, "the daemon to be still running", |fact| {
            self.event_in(fact).filter(|event| is_sign(event)).map(drop)
        })?;
        Ok(())
    }

    /// Gives the daemon a moment in which to do the wrong thing, when it owes no sign of doing the
    /// right one. A slow machine can make this miss a defect, but never invent one.
    pub fn expect_to_linger(&self) -> Outcome {
        self.expect_to_linger_for(self.world.moment())
    }

    pub fn expect_to_linger_for(&self, time: Duration) -> Outcome {
        self.look_for(
            time,
            self.world.mark(),
            "the daemon to be still running",
            |_| None::<()>,
        )
        .map(drop)
    }

    /// Drains the daemon. After this, all that it was ever going to do is on the timeline.
    pub fn stop(&self) -> Outcome {
        self.request_drain()?;
        self.finish().map(drop)
    }
}
