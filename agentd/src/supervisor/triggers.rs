//! Why a run starts, and what it is to do.

use std::sync::Arc;

use super::servers::{ServerId, ServerSet};
use crate::agent::{Task, UpdatedResource};
use crate::config::{Config, Subscription};
use crate::control::Responder;
use crate::extension::{Role, RunRequest};

/// Why a run starts. Triggers with equal causes are coalesced.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Once,
    Loop,
    Schedule,
    Resource(Subscription),
    /// With the handle that the run will have.
    Operator(String),
    /// A cron job, or a hook that wakes.
    Extension(RunRequest),
}

pub enum Work {
    /// The configured instruction.
    Instruction,
    Resource {
        server: ServerId,
        content: Option<String>,
    },
    Spawn {
        instruction: String,
        responder: Option<Responder>,
        role: Option<Role>,
    },
}

/// What was read on subscribing is used once: a retry reads the resource afresh.
pub fn task_for(
    cause: &Cause,
    work: &mut Work,
    config: &Config,
    servers: &ServerSet,
) -> Option<Task> {
    let mut task = Task {
        instruction: config.pod.instruction.clone(),
        resource: None,
    };
    match (cause, work) {
        (Cause::Resource(Subscription { uri, .. }), Work::Resource { server, content }) => {
            task.resource = Some(UpdatedResource {
                server: Arc::clone(servers.get(*server)?),
                uri: uri.clone(),
                content: content.take(),
            });
        }
        (_, Work::Spawn { instruction, .. }) => {
            task.instruction = Some(std::mem::take(instruction))
        }
        _ => {}
    }
    Some(task)
}
