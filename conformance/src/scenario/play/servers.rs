//! The steps that steer a mock server, and that judge what it has seen.

use super::player::{Connection, NextCall, Player};
use super::replies::TOOL_CALL;
use crate::scenario::format::{ExpectedServer, ServerAction, ServerDeed, ServerState};
use crate::types::{Form, Outcome, Stop, ensure, ensure_eq, ensure_none};
use crate::world::Server;

impl Player<'_> {
    pub(super) fn steer_server(&mut self, action: &ServerAction) -> Outcome {
        let server = self.world.server(&action.name)?;
        self.cause = self.acted;
        self.may_exit = action.may_exit.or(self.may_exit);
        self.holding.extend(
            action
                .does
                .keeps_replies_back()
                .then(|| action.name.clone()),
        );
        match &action.does {
            ServerDeed::Crash => server.crash_and_wait()?,
            ServerDeed::ForgetSessions => drop(server.forget_sessions()),
            ServerDeed::Send(line) => drop(server.broadcast(line)),
            ServerDeed::IgnoreStop => server.ignore_stops(),
            ServerDeed::GoDown => {
                server.refuse_connections();
                server.crash_and_wait()?;
                // No daemon need say that it has noticed, and the next step must not overtake that.
                // Over HTTP, it first tries a few times to open its stream again.
                let tries = if self.world.form() == Form::Http {
                    3
                } else {
                    1
                };
                if let Ok(daemon) = self.daemon() {
                    daemon.wait_or_end(self.world.reaction_time() * tries)?;
                }
                self.handshake_may_hang = true;
            }
            ServerDeed::Stall => {
                server.stall();
                self.handshake_may_hang = true;
            }
            ServerDeed::StallToolCalls => server.hold(TOOL_CALL),
            ServerDeed::StallReads => server.hold("resources/read"),
            ServerDeed::Recover => {
                server.recover();
                self.holding.remove(&action.name);
            }
        }
        Ok(())
    }

    pub(super) fn expect_server(&mut self, expected: &ExpectedServer) -> Outcome {
        let server = self.world.server(&expected.name)?;
        if let Some(state) = expected.is {
            self.expect_state(&server, state)?;
        }
        if let Some(method) = &expected.got {
            self.expect_requests(&server, method, expected)?;
        }
        if expected.argv.is_some() || expected.env.is_some() {
            self.expect_starts(&server, expected)?;
        }
        if let Some(text) = &expected.never_got {
            self.expect_never_got(&server, text)?;
        }
        Ok(())
    }

    fn expect_state(&mut self, server: &Server, state: ServerState) -> Outcome {
        let (daemon, name) = (self.daemon()?, server.name());
        match state {
            ServerState::Working => {
                daemon.expect_tool_works(server)?;
                (self.holds_the_model, self.next_call) = (false, NextCall::NoRun);
                self.note_action();
                Ok(())
            }
            ServerState::Holding => daemon.await_held(server),
            ServerState::Lingering => {
                let expected = format!("a request that {name} stop");
                daemon.eventually(|| ensure(server.is_lingering(), &expected, "none in time"))?;
                self.holding.insert(name.into());
                Ok(())
            }
            ServerState::Subscribed => {
                let connection = Connection {
                    session: daemon.await_subscriber(server)?,
                    subscribed: Some(self.world.mark()),
                };
                let connections = &mut self.process_mut()?.connections;
                connections.insert(name.into(), connection);
                Ok(())
            }
            ServerState::CaughtUp => daemon.expect_to_catch_up(self.cause, server),
            ServerState::Unsubscribed => daemon.eventually(|| {
                let subscriber = server.subscriber();
                ensure_eq(&format!("the subscriber of {name}"), None, subscriber)
            }),
            ServerState::Undisturbed => {
                self.settle()?;
                let noted = self.connection(name)?;
                match noted.subscribed {
                    Some(since) => server.expect_same_subscription(since, noted.session),
                    None => server.expect_undisturbed(noted.session),
                }
            }
            ServerState::Disconnected => {
                daemon.expect_disconnect(server, self.connection(name)?.session)
            }
            ServerState::Gone => daemon.expect_gone(server),
            ServerState::Untouched => {
                self.settle()?;
                let expected = format!("no contact with server {name}");
                ensure_none(&expected, server.contacts(self.mark))
            }
        }
    }

    fn expect_requests(
        &mut self,
        server: &Server,
        method: &str,
        expected: &ExpectedServer,
    ) -> Outcome {
        let count = expected.count.map(usize::from);
        let requests = self.gather(count.unwrap_or(1), |fact| {
            Some(server.request(fact, method)?.1.clone())
        })?;
        let what = format!("{method} at server {}", server.name());
        match count {
            Some(count) => ensure_eq(&format!("the number of {what}"), count, requests.len())?,
            None => ensure(!requests.is_empty(), &what, "none")?,
        }
        for headers in &requests {
            for (name, value) in expected.headers.iter().flatten() {
                let sent: Vec<_> = headers.get_all(name).iter().collect();
                // A header that is sent twice still has the one value.
                let is_right = !sent.is_empty() && sent.iter().all(|own| *own == value);
                let expected = format!("header {name} of {what} to be {value:?}");
                ensure(is_right, expected, format!("{sent:?}"))?;
            }
        }
        Ok(())
    }

    fn expect_starts(&mut self, server: &Server, expected: &ExpectedServer) -> Outcome {
        let name = server.name();
        let starts = self.gather(1, |fact| server.traffic(fact)?.start_record().cloned())?;
        let started = format!("server {name} to be started");
        ensure(!starts.is_empty(), started, "it never was")?;
        for start in &starts {
            if let Some(argv) = &expected.argv {
                ensure_eq(&format!("the arguments of {name}"), argv, &start.argv)?;
            }
            for (variable, value) in expected.env.iter().flatten() {
                let what = format!("{variable} in the environment of {name}");
                ensure_eq(&what, Some(value), start.env.get(variable))?;
            }
        }
        Ok(())
    }

    fn expect_never_got(&mut self, server: &Server, text: &str) -> Outcome {
        let name = server.name();
        let contacts = self.gather(1, |fact| Some(server.traffic(fact)?.parts_that_hold(text)))?;
        let contacted = format!("server {name} to be contacted");
        ensure(!contacts.is_empty(), contacted, "it never was")?;
        let expected = format!("server {name} never to get {text:?}");
        ensure_none(&expected, contacts.into_iter().flatten())
    }

    fn connection(&self, name: &str) -> Outcome<Connection> {
        let noted = self.process()?.connections.get(name).copied();
        noted.ok_or_else(|| Stop::Broken(format!("no connection to {name} is noted")))
    }
}
