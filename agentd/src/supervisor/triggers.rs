//! Why a run starts, and what it is to do.

use std::sync::Arc;

use super::servers::{ServerId, ServerSet};
use crate::agent::{Task, UpdatedResource};
use crate::config::{Config, Subscription};
use crate::control::Responder;
use crate::extension::{Role, RunRequest};

/// Why a run starts. Triggers with equal causes fold.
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
    let instruction = config.pod.instruction.clone();
    Some(match (cause, work) {
        (Cause::Resource(Subscription { uri, .. }), Work::Resource { server, content }) => {
            let resource = UpdatedResource {
                server: Arc::clone(servers.get(*server)?),
                uri: uri.clone(),
                content: content.take(),
            };
            Task {
                instruction,
                resource: Some(resource),
            }
        }
        (_, Work::Spawn { instruction, .. }) => Task {
            instruction: Some(std::mem::take(instruction)),
            resource: None,
        },
        _ => Task {
            instruction,
            resource: None,
        },
    })
}
