//! What a step needs of the steps before it.

use std::collections::BTreeSet;

use super::{Finding, require};
use crate::mistake::did_you_mean;
use crate::scenario::format::{
    Edit, Exchange, Leak, OperatorMethod, ReplyKind, Script, ServerDeed, ServerState, SignalName,
    Start, Step,
};
use crate::types::{Mode, Setting};
use crate::world::{INBOX, Resource};

const NOT_HELD: &str = "no model call is held; put { hold = \"model-call\" } before this step";

/// What the steps so far have set going.
#[derive(Default)]
pub struct Situation {
    /// Of the last start, if there was one.
    mode: Option<Mode>,
    has_ended: bool,
    watches: bool,
    reload_is_asked: bool,
    reload_is_seen: bool,
    servers: Vec<String>,
    subscriptions: Vec<String>,
    holds_the_model: bool,
    /// A held run has not had its final answer.
    holds_a_run: bool,
    held_servers: BTreeSet<String>,
    noted_connections: BTreeSet<String>,
    updated: BTreeSet<String>,
}

impl Situation {
    pub fn check(&mut self, step: &Step, next: Option<&Step>) -> Finding {
        self.check_process(step)?;
        let is_deleted = matches!(step, Step::Delete(name) if name == Step::CONFIG);
        if is_deleted || matches!(step.file_written(), Some((Step::CONFIG, _))) {
            // An outcome that has been seen was that of an earlier file.
            self.reload_is_asked = self.watches || (self.reload_is_asked && !self.reload_is_seen);
            self.reload_is_seen = false;
        }
        match step {
            Step::Start(start) => return self.start(start, next),
            Step::Write(edit) => self.edit(edit),
            Step::Reload(edit) => {
                self.edit(edit);
                (self.reload_is_asked, self.reload_is_seen) = (true, true);
                return self.check_subscriptions();
            }
            Step::Signal(signal) if signal.name == SignalName::Hup => {
                (self.reload_is_asked, self.reload_is_seen) = (true, false);
            }
            Step::Operator(call) if call.method == OperatorMethod::Reload => {
                (self.reload_is_asked, self.reload_is_seen) = (true, true);
            }
            Step::Update(update) => drop(self.updated.insert(update.server.clone())),
            Step::Hold(exchange) => return self.hold(exchange, next),
            Step::Release(exchange) => return self.release(exchange),
            Step::Reply(reply) => {
                require(self.holds_the_model, NOT_HELD)?;
                self.holds_a_run = reply.kind != Some(ReplyKind::Answer);
            }
            Step::Script(Script::ModelCall(_)) => self.holds_the_model = false,
            Step::Server(action) if action.does.keeps_replies_back() => {
                self.held_servers.insert(action.name.clone());
            }
            Step::Server(action) if action.does == ServerDeed::Recover => {
                self.held_servers.remove(&action.name);
            }
            _ if step.is_an_expectation() => return self.expect(step),
            _ => {}
        }
        Ok(())
    }

    fn is_running(&self) -> bool {
        self.mode.is_some() && !self.has_ended
    }

    fn check_process(&self, step: &Step) -> Finding {
        let name = step.name();
        let needs_it_running = match step {
            Step::Reload(_) | Step::Signal(_) | Step::Operator(_) | Step::Reply(_) => true,
            Step::ExpectMetrics(_) | Step::ExpectLastStep(_) => true,
            Step::ExpectRun(_) => self.mode != Some(Mode::Once),
            Step::ExpectExit(exit) => exit.is_not_yet(),
            Step::ExpectServer(server) => matches!(
                server.is,
                Some(ServerState::Working | ServerState::Holding | ServerState::Subscribed)
            ),
            _ => false,
        };
        let needs_a_start =
            needs_it_running || step.is_an_expectation() || matches!(step, Step::Write(_));
        require(
            self.mode.is_some() || !needs_a_start,
            format!("`{name}` needs a start before it"),
        )?;
        require(
            self.is_running() || !needs_it_running,
            format!("`{name}` comes after the exit; start the target again first"),
        )
    }

    fn start(&mut self, start: &Start, next: Option<&Step>) -> Finding {
        let is_reactive = start.mode() == Mode::Reactive;
        let inbox = Vec::from_iter(is_reactive.then(|| INBOX.to_string()));
        let is_held = self.holds_the_model && !self.holds_a_run;
        *self = Situation {
            mode: Some(start.mode()),
            watches: start.watches(),
            servers: inbox.clone(),
            subscriptions: inbox,
            holds_the_model: is_held,
            holds_a_run: is_held,
            held_servers: std::mem::take(&mut self.held_servers),
            updated: std::mem::take(&mut self.updated),
            ..Situation::default()
        };
        self.edit(&start.edit);
        let routes = [&start.flags, &start.variables].into_iter().flatten();
        let mut routed = routes.flat_map(|settings| settings.0.keys());
        let has_others = routed.any(|own| matches!(own, Setting::Servers | Setting::Subscriptions));
        if has_others || matches!(next, Some(Step::ExpectExit(_))) {
            return Ok(());
        }
        require(
            !is_reactive || self.subscriptions.iter().any(|name| name == INBOX),
            "the suite starts runs through the inbox, so keep it among the `subscriptions`",
        )?;
        self.check_subscriptions()
    }

    fn edit(&mut self, edit: &Edit) {
        if let Some(servers) = &edit.servers {
            self.servers = servers.iter().map(|entry| entry.name.clone()).collect();
        }
        if let Some(subscriptions) = &edit.subscriptions {
            self.subscriptions = subscriptions.clone();
        }
        for setting in edit.unset.iter().flatten() {
            match setting {
                Setting::Servers => self.servers.clear(),
                Setting::Subscriptions => self.subscriptions.clear(),
                _ => {}
            }
        }
    }

    /// For a file that the target must accept.
    fn check_subscriptions(&self) -> Finding {
        let stray = (self.subscriptions.iter())
            .find(|name| !self.servers.contains(&Resource::named(name).server));
        stray.map_or(Ok(()), |name| {
            let hint = did_you_mean(name, &self.servers);
            Err(format!(
                "`{name}` is subscribed to, so it must be among the servers{hint}"
            ))
        })
    }

    fn hold(&mut self, exchange: &Exchange, next: Option<&Step>) -> Finding {
        let is_for_a_start = !self.is_running() || matches!(next, Some(Step::Start(_)));
        match exchange {
            Exchange::ModelCall if is_for_a_start => {
                (self.holds_the_model, self.holds_a_run) = (true, false);
            }
            Exchange::ModelCall => {
                self.check_a_run_can_be_held()?;
                (self.holds_the_model, self.holds_a_run) = (true, true);
            }
            Exchange::ToolCall(name) => {
                require(!is_for_a_start, "a `tool-call` is held after the start")?;
                self.check_a_run_can_be_held()?;
                (self.holds_the_model, self.holds_a_run) = (false, true);
                self.held_servers.insert(name.clone());
                self.noted_connections.insert(name.clone());
            }
            Exchange::Handshake(name) => drop(self.held_servers.insert(name.clone())),
        }
        Ok(())
    }

    fn check_a_run_can_be_held(&self) -> Finding {
        require(
            self.mode != Some(Mode::Once) || self.holds_a_run,
            "in once mode the run begins with the start, so hold the model call before that",
        )
    }

    fn release(&mut self, exchange: &Exchange) -> Finding {
        match exchange {
            Exchange::ModelCall => {
                require(self.holds_the_model || self.holds_a_run, NOT_HELD)?;
                (self.holds_the_model, self.holds_a_run) = (false, false);
                Ok(())
            }
            Exchange::ToolCall(name) | Exchange::Handshake(name) => {
                self.holds_a_run &=
                    self.holds_the_model || matches!(exchange, Exchange::Handshake(_));
                require(
                    self.held_servers.remove(name),
                    format!("nothing of `{name}` is held"),
                )
            }
        }
    }

    fn expect(&mut self, step: &Step) -> Finding {
        let is_reactive = self.mode == Some(Mode::Reactive);
        match step {
            Step::ExpectRun(traits) => {
                require(
                    is_reactive || traits.from.is_none(),
                    "`from` is for reactive mode",
                )?;
                require(
                    !self.holds_a_run || traits.from.is_some() || self.mode == Some(Mode::Once),
                    "a run is held, so no other may start; use expect-call, or release it first",
                )?;
                self.holds_a_run |= self.holds_the_model;
            }
            Step::ExpectCall(traits) => {
                let is_held = self.holds_the_model && self.holds_a_run;
                require(traits.awaited.is_none() || is_held, NOT_HELD)?;
                self.holds_a_run = self.holds_the_model && traits.awaited != Some(false);
                if let Some(name) = traits
                    .sees
                    .as_ref()
                    .filter(|own| !self.updated.contains(*own))
                {
                    return Err(format!("no step has updated `{name}`"));
                }
            }
            Step::ExpectLawful(probe) if probe.is_a_run() => {
                require(
                    self.held_servers.is_empty(),
                    "a server is keeping replies back, so release it first, or use \"unprobed\"",
                )?;
                (self.holds_the_model, self.holds_a_run) = (false, false);
            }
            Step::ExpectLastStep(_) => {
                self.check_a_run_can_be_held()?;
                require(
                    self.servers.iter().any(|name| name == INBOX),
                    "this step calls the tool of the inbox, which is not among the servers",
                )?;
                (self.holds_the_model, self.holds_a_run) = (false, false);
            }
            Step::ExpectReload(_) => {
                let advice = "no step has asked for this reload; put { signal = \"HUP\" } first";
                require(self.reload_is_asked, advice)?;
                self.reload_is_seen = true;
            }
            Step::ExpectServer(server) => match server.is {
                Some(ServerState::Working) => require(
                    is_reactive && !self.holds_a_run,
                    "`working` starts a run, so it needs reactive mode and no run held",
                )?,
                Some(ServerState::Subscribed) => {
                    self.noted_connections.insert(server.name.clone());
                }
                Some(ServerState::Undisturbed | ServerState::Disconnected) => require(
                    self.noted_connections.contains(&server.name),
                    "no connection is noted: first expect the server to be subscribed, or hold its \
                     tool call",
                )?,
                _ => {}
            },
            Step::ExpectExit(exit) => self.has_ended |= !exit.is_not_yet(),
            Step::ExpectNoLeak(Leak::Process) => require(
                self.has_ended,
                "a `process` is left behind only after the exit, so expect that first",
            )?,
            _ => {}
        }
        Ok(())
    }
}
