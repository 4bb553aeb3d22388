//! What reached each mock server, and when a server was in no state to be relied on.

use std::time::Duration;

use hyper::HeaderMap;
use serde_json::Value;

use super::life::{History, Place};
use super::settings::last_part;
use crate::process::relay::ServerStart;
use crate::world::{
    HANDSHAKE_TIME, Resource, SERVER_STOP_TIME, SessionId, Steering, ToolUse, Traffic,
};

/// A request at a server.
pub struct Contact<'h> {
    pub at: Place,
    pub server: &'h str,
    pub session: SessionId,
    pub method: &'h str,
    pub params: &'h Value,
    pub headers: &'h HeaderMap,
    /// The last part of the command or the URL.
    pub address: &'h str,
    /// Over stdio.
    pub process: Option<&'h ServerStart>,
}

pub struct ServerProcess<'h> {
    pub at: Place,
    pub server: &'h str,
    pub session: SessionId,
    pub start: &'h ServerStart,
    /// When it was first asked to stop, or ended.
    pub stopped: Option<Place>,
    pub got_sigterm: bool,
    pub ended: Option<Place>,
}

pub struct SubscriptionSpan {
    pub at: Place,
    pub resource: Resource,
    pub session: SessionId,
    pub until: Option<Place>,
    /// When its stream was closed. The target may open another without a word.
    pub muted: Option<Place>,
}

/// A stretch in which a server is down, slow or not yet known to be back.
pub struct Trouble<'h> {
    pub server: &'h str,
    pub from: Place,
    /// When the server itself is well again.
    pub healed: Option<Place>,
    pub is_lost: bool,
    until: Option<Place>,
}

#[derive(Default)]
pub struct ServerHistory<'h> {
    pub contacts: Vec<Contact<'h>>,
    pub processes: Vec<ServerProcess<'h>>,
    pub subscribers: Vec<SubscriptionSpan>,
    pub troubles: Vec<Trouble<'h>>,
    traffic: Vec<(Place, &'h str, &'h Traffic)>,
    pub(super) steerings: Vec<(Place, &'h str, Steering)>,
}

impl<'h> ServerHistory<'h> {
    pub(super) fn note(
        &mut self,
        at: Place,
        server: &'h str,
        session: SessionId,
        what: &'h Traffic,
    ) {
        self.traffic.push((at, server, what));
        let process =
            (self.processes.iter_mut()).find(|own| (own.server, own.session) == (server, session));
        let subscribers = self.subscribers.iter_mut().filter(|own| {
            own.session == session && own.resource.server == server && own.until.is_none()
        });
        match what {
            Traffic::Started(start) => self.processes.push(ServerProcess {
                at,
                server,
                session,
                start,
                stopped: None,
                got_sigterm: false,
                ended: None,
            }),
            Traffic::Request {
                method,
                params,
                headers,
                path,
            } => {
                let process = process.map(|own| own.start);
                self.contacts.push(Contact {
                    at,
                    server,
                    session,
                    method,
                    params,
                    headers,
                    address: last_part(process.map_or(path, |start| &start.server)),
                    process,
                });
            }
            Traffic::Subscribed(uri) => {
                let subscriber = |resource| SubscriptionSpan {
                    at,
                    resource,
                    session,
                    until: None,
                    muted: None,
                };
                self.subscribers
                    .extend(Resource::at(server, uri).map(subscriber));
            }
            Traffic::Unsubscribed(uri) => {
                let is_it = |own: &&mut SubscriptionSpan| own.resource.uri() == *uri;
                // Subscribing twice on one session makes one subscription, but each stream is its
                // own.
                let mut all = subscribers.filter(is_it);
                let has_streams = self.contacts.iter().any(|own| {
                    (own.server, own.session, own.method)
                        == (server, session, "subscriptions/listen")
                });
                let count = if has_streams { 1 } else { usize::MAX };
                all.by_ref()
                    .take(count)
                    .for_each(|own| own.until = Some(at));
            }
            Traffic::StreamClosed => subscribers.for_each(|own| own.muted = Some(at)),
            Traffic::InputEnded | Traffic::Terminated | Traffic::Ended => {
                if let Some(process) = process {
                    process.stopped.get_or_insert(at);
                    process.got_sigterm |= matches!(what, Traffic::Terminated);
                    process.ended = process
                        .ended
                        .or(matches!(what, Traffic::Ended).then_some(at));
                }
            }
            Traffic::Response(_) | Traffic::StreamReopened => {}
        }
    }
}

impl SubscriptionSpan {
    pub fn is_live(&self) -> bool {
        self.until.is_none() && self.muted.is_none()
    }
}

impl<'h> History<'h> {
    /// Whether the server worked, and the daemon had it back from any trouble, in all this stretch.
    pub fn is_sound(&self, server: &str, from: Place, to: Place) -> bool {
        !self
            .troubles(from, to)
            .any(|trouble| trouble.server == server)
    }

    /// The same, but a reply that was only a little late does not count.
    pub fn is_reliable(&self, server: &str, from: Place, to: Place) -> bool {
        let is_slight = |own: &Trouble| {
            let brief = self.world.short_timeout().min(HANDSHAKE_TIME / 2);
            let was_brief = |healed| self.between(own.from, healed) < brief;
            !own.is_lost && own.healed.is_some_and(was_brief)
        };
        self.troubles(from, to)
            .all(|own| own.server != server || is_slight(own))
    }

    /// Whether the process has ignored each request to stop up to this place.
    pub fn is_stubborn(&self, process: &ServerProcess, at: Place) -> bool {
        let mut steered = self.steered(process.server, Steering::IgnoreStop);
        let since = steered
            .find(|own| process.at < *own && process.stopped.is_none_or(|stopped| *own < stopped));
        let mut recoveries = self.steered(process.server, Steering::Recover);
        since.is_some_and(|since| recoveries.all(|own| own < since || at < own))
    }

    /// A run that makes its own connections may fail for that.
    pub fn may_lack_a_server(&self, from: Place) -> bool {
        let mut lost = self.servers.troubles.iter().filter(|own| own.is_lost);
        lost.any(|own| own.healed.is_none_or(|healed| healed > from))
    }

    pub fn has_trouble(&self, from: Place, to: Place) -> bool {
        self.troubles(from, to).next().is_some()
    }

    fn steered(&self, server: &str, how: Steering) -> impl Iterator<Item = Place> {
        let all = self.servers.steerings.iter();
        all.filter(move |own| (own.1, own.2) == (server, how))
            .map(|own| own.0)
    }

    fn released_after(&self, server: &str, held: Place) -> Option<Place> {
        self.steered(server, Steering::Release)
            .find(|at| *at > held)
    }

    /// From when to when the reply to this request was kept back, if it was.
    pub fn held(&self, request: &Contact) -> Option<(Place, Place)> {
        let mut later = self
            .traffic(request.server)
            .skip_while(|(at, _)| *at <= request.at);
        let next = later.next().map_or(self.end, |(at, _)| at);
        let mut holds = self.steered(request.server, Steering::HoldCall);
        let from = holds.find(|at| (request.at..next).contains(at))?;
        Some((
            from,
            self.released_after(request.server, from)
                .unwrap_or(self.end),
        ))
    }

    pub fn traffic(&self, server: &str) -> impl Iterator<Item = (Place, &'h Traffic)> {
        let all = self.servers.traffic.iter();
        all.filter(move |own| own.1 == server)
            .map(|own| (own.0, own.2))
    }

    /// Whether a subscription outlived its stream, which was opened again after this place and
    /// followed by a read.
    pub fn has_resumed(&self, resource: &Resource, since: Place) -> bool {
        let mut later = self.traffic(&resource.server).filter(|own| own.0 > since);
        let is_a_read = |what: &Traffic| {
            matches!(what, Traffic::Request { method, params, .. }
                if method == "resources/read" && params["uri"] == resource.uri())
        };
        self.subscribers(resource).any(|own| own.until.is_none())
            && later.any(|own| matches!(own.1, Traffic::StreamReopened))
            && later.any(|own| is_a_read(own.1))
    }

    /// Whether it is subscribed to by streams, as in the later MCP era.
    pub fn listens(&self, server: &str) -> bool {
        (self.servers.contacts.iter())
            .any(|own| (own.server, own.method) == (server, "subscriptions/listen"))
    }

    /// Whether some server is keeping a reply back.
    pub fn holds_a_reply(&self) -> bool {
        self.servers.steerings.iter().any(|&(at, server, how)| {
            matches!(how, Steering::Stall | Steering::HoldCall)
                && self.released_after(server, at).is_none()
        })
    }

    pub fn has_a_stubborn_server(&self) -> bool {
        self.servers.steerings.iter().any(|&(at, server, how)| {
            how == Steering::IgnoreStop
                && self.steered(server, Steering::Recover).all(|own| own < at)
        })
    }

    /// What a daemon may need on top of its usual time, to stop a run's copy of a server and its
    /// own.
    pub fn time_to_stop_servers(&self) -> Duration {
        SERVER_STOP_TIME * 2 * u32::from(self.has_a_stubborn_server())
    }

    /// Each request that carries out this use of a tool.
    pub fn tool_calls(&self, server: &str, asked: &ToolUse) -> impl Iterator<Item = &Contact<'h>> {
        self.servers.contacts.iter().filter(move |own| {
            (own.server, own.method) == (server, "tools/call")
                && asked.is_carried_by(&own.params["arguments"])
        })
    }

    pub fn subscribers(&self, resource: &Resource) -> impl Iterator<Item = &SubscriptionSpan> {
        (self.servers.subscribers.iter()).filter(move |own| own.resource == *resource)
    }

    fn troubles(&self, from: Place, to: Place) -> impl Iterator<Item = &Trouble<'h>> {
        let troubles = self.servers.troubles.iter();
        troubles.filter(move |own| own.from <= to && own.until.is_none_or(|until| from < until))
    }

    /// Nothing binds a daemon to get a lost server back. So its trouble lasts until it is seen to
    /// be connected again, or a new file has no use for it.
    pub(super) fn find_troubles(&mut self) {
        let mut troubles = Vec::new();
        for &(from, server, how) in &self.servers.steerings {
            let next = |how| self.steered(server, how).find(|at| *at > from);
            let healed = match how {
                Steering::Crash => Some(from),
                Steering::Fail => next(Steering::Recover),
                Steering::Stall => next(Steering::Release),
                _ => continue,
            };
            let is_lost = how != Steering::Stall;
            let is_over = |&since: &Place| {
                let in_time = |at: Place| healed.is_some_and(|healed| healed <= at) && at <= since;
                let is_listed = (self.servers.contacts.iter()).any(|own| {
                    (own.server, own.method) == (server, "tools/list")
                        && from < own.at
                        && own.at <= since
                });
                let is_subscribed = (self.servers.subscribers.iter())
                    .any(|own| own.resource.server == server && in_time(own.at));
                let is_dropped = self.surely(since, since, |own| !own.servers.contains_key(server));
                in_time(since) && (!is_lost || is_listed || is_subscribed || is_dropped)
            };
            let until = self.settles.iter().copied().find(is_over);
            troubles.push(Trouble {
                server,
                from,
                healed,
                is_lost,
                until,
            });
        }
        self.servers.troubles = troubles;
    }
}
