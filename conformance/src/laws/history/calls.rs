//! Links the model calls into runs and trees, and finds when each can first have begun.

use super::life::{History, Place};
use crate::world::{ANSWER, ModelCall, Reply, Resource, ToolUse, result_of, tool_of};

pub struct Call<'h> {
    pub at: Place,
    pub sent: &'h ModelCall,
    /// When it was answered, or with `None` given up.
    pub end: Option<(Place, Option<&'h Reply>)>,
    /// Each tool of a mock that its reply asks for, with its index and its server.
    pub tools: Vec<(usize, &'h ToolUse, &'h str)>,
    pub origin: Origin,
    /// The call that it repeats after a failure.
    pub retries: Option<usize>,
    /// The earliest at which its step can have begun.
    pub begun: Place,
    /// The earliest at which the request itself can have been made.
    pub made: Place,
    /// The first call of its run, and that of its tree.
    pub run: usize,
    pub tree: usize,
    pub depth: u64,
}

/// Each index is that of a call.
#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    /// It opens a run, and may quote a resource at a revision.
    Trigger(Option<(Resource, u32)>),
    Step {
        after: usize,
    },
    Subagent {
        of: usize,
    },
    /// It goes on from a reply that does not show in it.
    Unknown,
}

impl<'h> Call<'h> {
    pub fn new(at: Place, sent: &'h ModelCall) -> Self {
        Call {
            at,
            sent,
            end: None,
            tools: Vec::new(),
            origin: Origin::Unknown,
            retries: None,
            begun: 0,
            made: 0,
            run: 0,
            tree: 0,
            depth: 0,
        }
    }

    pub fn reply(&self) -> Option<(Place, &'h Reply)> {
        let (at, reply) = self.end?;
        Some((at, reply?))
    }

    pub fn opens_a_run(&self) -> bool {
        matches!(self.origin, Origin::Trigger(_)) && self.retries.is_none()
    }

    pub fn quoted(&self) -> Option<(&Resource, u32)> {
        match &self.origin {
            Origin::Trigger(Some((resource, revision))) => Some((resource, *revision)),
            _ => None,
        }
    }

    /// When it got a reply after which a target tries again.
    pub fn failed_for_now(&self) -> Option<Place> {
        match self.reply()? {
            (
                at,
                Reply::Raw {
                    status: 429 | 500..,
                    ..
                }
                | Reply::HangUp,
            ) => Some(at),
            _ => None,
        }
    }
}

impl<'h> History<'h> {
    fn tools_asked(&self, call: &Call<'h>) -> Vec<(usize, &'h ToolUse, &'h str)> {
        let uses = call.reply().map_or(&[][..], |(_, reply)| reply.uses());
        let with_server = |(index, asked): (usize, &'h ToolUse)| {
            let leads_there =
                |server: &&&str| call.sent.tool(&tool_of(server)) == Some(&asked.name);
            Some((index, asked, *self.mocks.iter().find(leads_there)?))
        };
        uses.iter().enumerate().filter_map(with_server).collect()
    }

    /// The calls of the tree so far, before this index.
    pub fn tree_before(&self, tree: usize, index: usize) -> impl Iterator<Item = &Call<'h>> {
        self.calls[..index]
            .iter()
            .filter(move |own| own.tree == tree)
    }

    /// Whether the step of this call may have been only waiting for its subagent. A target can take
    /// that for a boundary, so that the step's later tool calls race with a reload.
    pub fn may_await_its_subagent(&self, index: usize, at: Place) -> bool {
        let has_gone_on = (self.calls[index].tools.iter())
            .any(|(_, asked, server)| self.tool_calls(server, asked).any(|made| made.at < at));
        !has_gone_on && (self.calls.iter()).any(|own| own.origin == Origin::Subagent { of: index })
    }

    pub(super) fn link_calls(&mut self) {
        for index in 0..self.calls.len() {
            self.calls[index].tools = self.tools_asked(&self.calls[index]);
            let origin = self.origin_of(self.calls[index].sent);
            let is_repeated = |other: usize| {
                self.calls[..index]
                    .iter()
                    .any(|own| own.retries == Some(other))
            };
            let retries = (0..index).find(|&other| {
                let other_call = &self.calls[other];
                let has_failed = other_call
                    .failed_for_now()
                    .is_some_and(|at| at < self.calls[index].at);
                has_failed && other_call.origin == origin && !is_repeated(other)
            });
            let (run, tree, depth) = match (&origin, retries) {
                (_, Some(earlier)) | (&Origin::Step { after: earlier }, _) => {
                    let earlier = &self.calls[earlier];
                    (earlier.run, earlier.tree, earlier.depth)
                }
                (&Origin::Subagent { of }, _) => {
                    (index, self.calls[of].tree, self.calls[of].depth + 1)
                }
                _ => (index, index, 0),
            };
            let (begun, made) = match retries.map(|earlier| &self.calls[earlier]) {
                Some(failed) => (failed.begun, failed.failed_for_now().unwrap_or(failed.at)),
                None => {
                    let begun = self.earliest_beginning(index, &origin);
                    (begun, begun)
                }
            };
            let call = &mut self.calls[index];
            (call.origin, call.retries, call.begun, call.made) = (origin, retries, begun, made);
            (call.run, call.tree, call.depth) = (run, tree, depth);
        }
    }

    fn origin_of(&self, sent: &ModelCall) -> Origin {
        let earlier = sent.follows.and_then(|number| {
            let has_a_reply =
                |own: &Call| own.reply().is_some_and(|(_, reply)| !reply.is_failure());
            (self.calls.iter()).position(|own| own.sent.number == number && has_a_reply(own))
        });
        match (earlier, sent.step()) {
            (None, 1) if sent.follows.is_none() => Origin::Trigger(sent.quotes.clone()),
            (Some(of), 1) => Origin::Subagent { of },
            (Some(after), step) if step == self.calls[after].sent.step() + 1 => {
                Origin::Step { after }
            }
            _ => Origin::Unknown,
        }
    }

    fn earliest_beginning(&self, index: usize, origin: &Origin) -> Place {
        let call = &self.calls[index];
        let replied = |own: &Call| own.reply().map_or(own.at, |(at, _)| at);
        let cause = match origin {
            Origin::Trigger(Some((resource, revision))) => {
                let update = (self.updates.iter())
                    .find(|own| own.resource == resource && own.revision == *revision);
                update.map_or(self.launched, |update| update.at)
            }
            // Runs begin in order, and a settled daemon has none left to begin.
            Origin::Trigger(None) => {
                let last = self.calls[..index].iter().rfind(|own| own.opens_a_run());
                let last = last.map_or(self.launched, |last| last.begun);
                last.max(self.settled_before(call.at))
            }
            Origin::Subagent { of } => replied(&self.calls[*of]),
            Origin::Step { after } => {
                let earlier = &self.calls[*after];
                let has_an_answer = call.sent.last_message().contains(ANSWER);
                let subagents = self.tree_before(earlier.tree, index).filter(|own| {
                    has_an_answer && self.calls[own.run].origin == Origin::Subagent { of: *after }
                });
                let answers = subagents.map(replied).filter(|at| *at < call.at);
                let results = self.tool_results(earlier, call);
                answers.chain(results).fold(replied(earlier), Place::max)
            }
            Origin::Unknown => self.launched,
        };
        let pause = self
            .pause_around(cause)
            .filter(|_| call.sent.step() == 1 && call.depth == 0);
        let resumed = pause
            .and_then(|(_, until)| until)
            .filter(|until| *until < call.at);
        resumed
            .filter(|_| matches!(origin, Origin::Trigger(Some(_))))
            .unwrap_or(cause)
    }

    /// When each held result that the next call shows was released.
    fn tool_results(&self, earlier: &Call<'h>, next: &Call) -> Vec<Place> {
        let released = |(_, asked, server): (usize, &ToolUse, &str)| {
            let made = self.tool_calls(server, asked).next()?;
            let (_, until) = self.held(made)?;
            (until < next.at && next.sent.text().contains(&result_of(server))).then_some(until)
        };
        earlier.tools.iter().copied().filter_map(released).collect()
    }
}
