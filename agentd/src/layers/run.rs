//! What the layers mean to one run: the tools that it may use, and the hooks that it fires.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::hook::{Hook, Push};
use super::resolved::{Agent, Layers};
use super::scalars::Point;
use super::{hooks_add, read};
use crate::config::Config;
use crate::extension::ActingAs;
use crate::log::{Field, event};
use crate::util::clock::FOREVER;
use crate::util::wait::{Deadline, lock};

/// The pushes that may wait for a run, which bounds a prompt however long the wait is.
const MAX_WAITING_PUSHES: usize = 256;

#[derive(Clone)]
pub struct RunLayers {
    /// As they were when the run began, so that it keeps its hooks.
    layers: Arc<Layers>,
    acting_as: ActingAs,
    /// The agents that were named on the way to this run, its own last. Each narrows its tools.
    named: Vec<Arc<Agent>>,
    /// Pushes from before the run. A subagent is not a turn, and has `None`.
    inbox: Option<Vec<Push>>,
    /// Shared by a run and its subagents.
    outbox: Arc<Mutex<Outbox>>,
}

/// What a run leaves behind. It takes effect when the run ends.
#[derive(Default)]
pub(super) struct Outbox {
    pub pushes: Vec<Push>,
    pub wants_reload: bool,
}

impl RunLayers {
    /// The daemon's own agent.
    pub(super) fn own(layers: &Arc<Layers>) -> Self {
        let outbox = Arc::default();
        Self {
            layers: Arc::clone(layers),
            acting_as: ActingAs::Own,
            named: Vec::new(),
            inbox: None,
            outbox,
        }
    }

    pub(super) fn load_agent(layers: &Arc<Layers>, acting_as: ActingAs) -> Result<Self, String> {
        let named = match &acting_as {
            ActingAs::Own => Vec::new(),
            ActingAs::Instead(name) | ActingAs::Within(name) => {
                vec![Arc::new(read::named_agent(&layers.policy, name)?)]
            }
        };
        Ok(Self {
            acting_as,
            named,
            ..Self::own(layers)
        })
    }

    /// The same run with the layers that are in force now, after a wait in the queue.
    pub(super) fn with_layers(self, layers: &Arc<Layers>) -> Self {
        Self {
            layers: Arc::clone(layers),
            ..self
        }
    }

    /// Makes this a turn, which begins with `inbox`.
    pub(super) fn with_inbox(self, inbox: Vec<Push>) -> Self {
        Self {
            inbox: Some(inbox),
            ..self
        }
    }

    /// For a subagent, which never has more than its parent. The error is for the model.
    pub fn for_subagent(&self, agent: Option<&str>) -> Result<Self, String> {
        let mut child = Self {
            inbox: None,
            ..self.clone()
        };
        if let Some(name) = agent {
            child
                .named
                .push(Arc::new(read::named_agent(&self.layers.policy, name)?));
        }
        Ok(child)
    }

    /// The daemon's own profile is taken from the step's `config`,
    /// so a reload narrows a run under way.
    pub fn allows(&self, config: &Config, server: Option<&str>, names: &[&str]) -> bool {
        let own = (!matches!(self.acting_as, ActingAs::Instead(_)))
            .then_some(&Layers::of(config).own_agent);
        own.into_iter()
            .chain(self.named.iter().map(Arc::as_ref))
            .all(|agent| agent.profile.allows(server, names))
    }

    /// Whether the policy permits `hooks_add`, and it has a folder to write in.
    pub fn may_add_hooks(&self) -> bool {
        let policy = &self.layers.policy;
        policy.may_add_hooks && policy.folder.is_some()
    }

    /// Both the result and the error are messages for the model.
    pub fn add_hook(&self, arguments: &Value, deadline: &Deadline) -> Result<String, String> {
        let hook = hooks_add::hook_from(arguments)?;
        let is_new = hooks_add::store(&hook, &self.layers.policy, deadline)?;
        // A duplicate may be in the file and yet not in force, if its reload was rejected.
        lock(&self.outbox).wants_reload |= is_new || !self.layers.hooks.contains(&hook);
        if !is_new {
            return Ok("The same hook is already there, so nothing was added.".into());
        }
        event!(Info, "hook.added", hook = hook.name, point = hook.on);
        Ok("The hook is added. It takes effect when this run ends.".into())
    }

    /// Fires `turn_start`, and adds to the task each push that joins this run.
    pub fn begin_turn(&self, task: String, is_once: bool, deadline: &Deadline) -> String {
        let Some(inbox) = &self.inbox else {
            return task;
        };
        let pushes = self.pushes_at(Point::TurnStart, &[], deadline);
        let (waking, joining): (Vec<_>, Vec<_>) =
            pushes.into_iter().partition(|push| push.wake && !is_once);
        self.post(waking);
        let parts = [&task]
            .into_iter()
            .chain(inbox.iter().chain(&joining).map(|push| &push.text));
        parts
            .filter(|part| !part.is_empty())
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// Fires `turn_end`. The run's deadline may have passed, so these hooks have only their own.
    pub fn end_turn(&self, status: &str) {
        if self.inbox.is_some() {
            self.fire(
                Point::TurnEnd,
                &[("status", json!(status))],
                &Deadline::after(FOREVER),
            );
        }
    }

    pub fn fire(&self, point: Point, facts: &[Field], deadline: &Deadline) {
        self.post(self.pushes_at(point, facts, deadline));
    }

    pub fn agent_name(&self) -> &str {
        &self.agent().name
    }

    pub(super) fn hooks_at(&self, point: Point) -> impl Iterator<Item = &Hook> {
        let in_order = [
            &self.layers.policy.hooks,
            &self.layers.hooks,
            &self.agent().hooks,
        ];
        in_order
            .into_iter()
            .flatten()
            .filter(move |hook| hook.on == point)
    }

    pub(super) fn finish(&self) -> (ActingAs, Outbox) {
        (
            self.acting_as.clone(),
            std::mem::take(&mut lock(&self.outbox)),
        )
    }

    fn agent(&self) -> &Agent {
        self.named
            .last()
            .map_or(&self.layers.own_agent, Arc::as_ref)
    }

    fn pushes_at(&self, point: Point, facts: &[Field], deadline: &Deadline) -> Vec<Push> {
        let facts = [
            facts,
            &[
                ("point", json!(point)),
                ("agent_name", json!(self.agent_name())),
            ],
        ]
        .concat();
        self.hooks_at(point)
            .filter_map(|hook| hook.fire(&facts, deadline))
            .collect()
    }

    fn post(&self, pushes: Vec<Push>) {
        enqueue(&mut lock(&self.outbox).pushes, pushes);
    }
}

/// Adds to the pushes that wait for a run. Past the limit, the oldest give way.
pub(super) fn enqueue<T>(waiting: &mut Vec<T>, new: impl IntoIterator<Item = T>) {
    waiting.extend(new);
    let excess = waiting.len().saturating_sub(MAX_WAITING_PUSHES);
    if excess > 0 {
        waiting.drain(..excess);
        event!(Warn, "limit.exceeded", limit = "waiting_pushes");
    }
}
