//! Reads a timeline into the histories of its processes.

use std::sync::Arc;
use std::time::Duration;

use super::calls::Call;
use super::files::{Files, Writing};
use super::operator::ControlRequest;
use super::reloads::Reloads;
use super::servers::ServerHistory;
use super::setup::Setup;
use super::versions::KnownFiles;
use crate::process::{Exit, Signal};
use crate::types::{EventKind, Setting};
use crate::world::{Answer, Deed, Entry, Event, Fact, Output, Reply, Resource, Steering, World};

/// The position of an entry on the timeline.
pub type Place = usize;

pub struct History<'h> {
    pub world: &'h World<'h>,
    pub setup: Setup<'h>,
    pub launched: Place,
    /// Just past its last entry.
    pub end: Place,
    pub exit: Option<(Place, Exit)>,
    /// It has stopped for a reason that the contract allows. The history ends at that reason.
    pub has_given_up: bool,
    pub reloads: Reloads<'h>,
    pub calls: Vec<Call<'h>>,
    pub servers: ServerHistory<'h>,
    /// Each mock that has been reached.
    pub mocks: Vec<&'h str>,
    pub updates: Vec<ResourceUpdate<'h>>,
    pub events: Vec<(Place, &'h Event)>,
    pub answers: Vec<(Place, &'h Answer)>,
    pub subscribed_to_the_config: Vec<Place>,
    pub hangups: Vec<Place>,
    pub terminations: Vec<Place>,
    pub drain_asked: Option<Place>,
    /// Where the scenario's last step began.
    pub last_step: Place,
    /// From each of these on, the daemon was probed and taken to have done all that it was asked.
    pub settles: Vec<Place>,
    pub(super) control: Vec<ControlRequest<'h>>,
    pub(super) files: Files<'h>,
    pub(super) first_sign_of_life: Place,
    entries: &'h [Arc<Entry>],
    now: Duration,
}

pub struct ResourceUpdate<'h> {
    pub at: Place,
    pub resource: &'h Resource,
    pub revision: u32,
    pub is_told: bool,
}

impl<'h> History<'h> {
    /// A call of a process that was killed may still be on its way, so no later one is read.
    /// `assumed` is a place from which the last one is taken to be settled.
    pub fn all(
        world: &'h World<'h>,
        entries: &'h [Arc<Entry>],
        assumed: Option<Place>,
        known: &mut KnownFiles,
    ) -> Vec<Self> {
        let is_launch = |at: &Place| matches!(entries[*at].fact, Fact::Deed(Deed::Launch(_), _));
        let launches: Vec<Place> = (0..entries.len()).filter(is_launch).collect();
        let mut histories = Vec::new();
        for (index, (&launched, pid)) in launches.iter().zip(world.agents()).enumerate() {
            let next = launches.get(index + 1).copied().unwrap_or(entries.len());
            let ending = (launched..next).find_map(|at| match entries[at].fact.output_of(pid)? {
                Output::Exit(_) => Some((at + 1, true)),
                Output::KilledBySuite => Some((at, false)),
                _ => None,
            });
            let (end, has_exited) = ending.unwrap_or((next, false));
            let mut read =
                |end| History::read(world, &entries[..end], launched, pid, assumed, known);
            let whole = read(end);
            histories.extend(match whole.as_ref().and_then(History::reason_to_give_up) {
                Some(reason) => read(reason).map(|own| History {
                    has_given_up: true,
                    ..own
                }),
                None => whole,
            });
            if !has_exited {
                break;
            }
        }
        histories
    }

    pub fn time(&self, at: Place) -> Duration {
        self.entries.get(at).map_or(self.now, |entry| entry.at)
    }

    pub fn between(&self, from: Place, to: Place) -> Duration {
        self.time(to).saturating_sub(self.time(from))
    }

    pub fn events_of(&self, kind: EventKind) -> impl Iterator<Item = Place> {
        (self.events.iter()).filter_map(move |(at, event)| event.is(kind).then_some(*at))
    }

    /// The last place, up to this one, at which nothing was under way.
    pub fn settled_before(&self, at: Place) -> Place {
        let last = self.settles.iter().rfind(|since| **since <= at);
        last.copied().unwrap_or(self.launched)
    }

    /// Whether the suite is keeping the daemon from getting on.
    pub fn is_held_up(&self) -> bool {
        let is_paused = self.pause_around(self.end).is_some() && self.drain_asked.is_none();
        self.calls.iter().any(|call| call.end.is_none()) || self.holds_a_reply() || is_paused
    }

    /// Whether a daemon that stops by itself from here on may have a reason to.
    pub fn may_give_up(&self) -> bool {
        [4, 6, 7]
            .into_iter()
            .any(|code| self.excuse(code).is_some())
    }

    fn reason_to_give_up(&self) -> Option<Place> {
        let began_unasked = self
            .events_of(EventKind::Drain)
            .any(|at| !self.may_be_draining(at));
        match self.exit {
            Some((_, Exit::Code(code))) => self.excuse(code),
            // Without a handler yet, or at all.
            Some((_, exit)) if exit.is_death_by(Signal::SIGHUP) => {
                let is_ready = |at: &Place| self.events_of(EventKind::Ready).any(|own| own < *at);
                let first = self.hangups.first().copied();
                first.filter(|at| !self.setup.reloads || !is_ready(at))
            }
            None if began_unasked => [4, 6, 7]
                .into_iter()
                .filter_map(|own| self.excuse(own))
                .min(),
            _ => None,
        }
    }

    /// A daemon may exit 4 on a lost endpoint, 6 on a lost server and 7 on a spent tree budget.
    fn excuse(&self, code: i32) -> Option<Place> {
        let mut replies = self.calls.iter().filter_map(Call::reply);
        let has_a_budget = self
            .all_settings()
            .any(|own| own.number(Setting::TreeBudget).is_some());
        let reason = match code {
            4 => {
                let broken = replies.find(|(_, reply)| {
                    matches!(
                        reply,
                        Reply::HangUp
                            | Reply::Endless
                            | Reply::Raw {
                                status: 401 | 403,
                                ..
                            }
                    )
                });
                let retries = self.calls.iter().filter(|own| own.retries.is_some());
                let failed_again = retries.filter_map(Call::failed_for_now);
                failed_again.chain(broken.map(|own| own.0)).min()?
            }
            6 => self.servers.troubles.first()?.from,
            7 if has_a_budget => replies.rfind(|(_, reply)| !reply.uses().is_empty())?.0,
            _ => return None,
        };
        Some(reason.max(self.launched + 1))
    }

    fn read(
        world: &'h World<'h>,
        entries: &'h [Arc<Entry>],
        launched: Place,
        pid: i32,
        assumed: Option<Place>,
        known: &mut KnownFiles,
    ) -> Option<Self> {
        let Fact::Deed(Deed::Launch(invocation), _) = &entries[launched].fact else {
            return None;
        };
        let mut history = History {
            world,
            setup: Setup::of(invocation.as_ref()?, world)?,
            launched,
            end: entries.len(),
            exit: None,
            has_given_up: false,
            reloads: Reloads::default(),
            calls: Vec::new(),
            servers: ServerHistory::default(),
            mocks: Vec::new(),
            updates: Vec::new(),
            events: Vec::new(),
            answers: Vec::new(),
            subscribed_to_the_config: Vec::new(),
            hangups: Vec::new(),
            terminations: Vec::new(),
            drain_asked: None,
            last_step: launched,
            settles: Vec::new(),
            control: Vec::new(),
            files: Files::new(),
            first_sign_of_life: entries.len(),
            entries,
            now: world.timeline.now(),
        };
        for (at, entry) in entries.iter().enumerate() {
            match &entry.fact {
                Fact::Deed(deed, _) => history.note_deed(at, deed),
                fact if at > launched => history.note_effect(at, fact, pid),
                _ => {}
            }
        }
        history.settles.extend(assumed);
        // Each needs a first reading of the other.
        history.find_troubles();
        history.follow_reloads(known);
        history.find_troubles();
        history.link_calls();
        Some(history)
    }

    /// What was done to a file or a server before the launch still holds.
    fn note_deed(&mut self, at: Place, deed: &'h Deed) {
        match deed {
            Deed::Write {
                path,
                contents,
                in_place,
            } => {
                let writing = Writing {
                    at,
                    contents,
                    in_place: *in_place,
                };
                self.files.entry(path.as_str()).or_default().push(writing);
            }
            Deed::Steer { server, how } if at > self.launched || *how != Steering::Crash => {
                self.servers.steerings.push((at, server, *how));
            }
            _ if at <= self.launched => {}
            Deed::Signal(Signal::SIGHUP) => self.hangups.push(at),
            Deed::Signal(_) => {
                self.terminations.push(at);
                self.drain_asked.get_or_insert(at);
            }
            Deed::Request { id, method, params } => {
                self.control.push(ControlRequest {
                    at,
                    id: *id,
                    method,
                    params,
                    reply: None,
                });
                if method == "a2a.Drain" {
                    self.drain_asked.get_or_insert(at);
                }
            }
            Deed::Update {
                resource,
                revision,
                is_told,
            } => {
                let (revision, is_told) = (*revision, *is_told);
                self.updates.push(ResourceUpdate {
                    at,
                    resource,
                    revision,
                    is_told,
                });
            }
            Deed::SubscribeToTheConfig => self.subscribed_to_the_config.push(at),
            Deed::Settle { since } => {
                self.settles.push(since.position());
                self.last_step = at;
            }
            Deed::Launch(_) | Deed::Steer { .. } => {}
        }
    }

    fn note_effect(&mut self, at: Place, fact: &'h Fact, pid: i32) {
        match fact {
            Fact::Step(_) => self.last_step = at,
            Fact::Call(sent) => self.calls.push(Call::new(at, sent)),
            Fact::CallEnded { number, reply } => {
                let call = self
                    .calls
                    .iter_mut()
                    .rfind(|own| own.sent.number == *number);
                call.into_iter()
                    .for_each(|call| call.end = Some((at, reply.as_ref())));
            }
            Fact::Server {
                name,
                session,
                what,
            } => {
                self.servers.note(at, name, *session, what);
                if !self.mocks.contains(&name.as_str()) {
                    self.mocks.push(name);
                }
            }
            Fact::Control(Answer::Reply { id, message }, _) => {
                let request = self.control.iter_mut().rfind(|own| own.id == *id);
                request
                    .into_iter()
                    .for_each(|own| own.reply = Some((at, message)));
            }
            Fact::Control(answer, _) => self.answers.push((at, answer)),
            _ => match fact.output_of(pid) {
                Some(Output::Event(event)) => self.events.push((at, event)),
                Some(Output::Exit(exit)) => self.exit = Some((at, *exit)),
                _ => {}
            },
        }
        // By then it has read its config.
        if matches!(fact, Fact::Call(_) | Fact::Server { .. }) {
            self.first_sign_of_life = self.first_sign_of_life.min(at);
        }
    }
}
