//! Which settings a model call may show.

use std::collections::BTreeSet;

use crate::laws::history::{Call, History, InForce, Origin};
use crate::laws::law::{Findings, Law};
use crate::types::Setting;
use crate::world::tool_of;

/// What a call shows of one part of its config, if these settings would have it show otherwise.
type Misfit = fn(&History, &Call, &InForce, &[&InForce]) -> Option<(String, String)>;

const PARTS: [Misfit; 3] = [model_misfit, header_misfit, tool_misfit];

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/model-is-in-force",
            requirement: "RELOAD-APPLIES",
            says: "A call has the model of a config that may be in force since its run began.",
            after: &[
                "reload/sighup-applies-a-new-model",
                "reload/invalid-file-changes-nothing",
            ],
            judge: |history, found| is_in_force(history, found, model_misfit),
        },
        Law {
            id: "laws/headers-are-in-force",
            requirement: "HEADERS-SENT",
            says: "A call has the headers of a config that may be in force since its run began, \
                   and none that only another config declares.",
            after: &[
                "reload/changed-header-is-sent",
                "reload/removed-header-is-gone",
            ],
            judge: |history, found| is_in_force(history, found, header_misfit),
        },
        Law {
            id: "laws/tools-are-in-force",
            requirement: "RUN-TOOLS",
            says: "A call offers the tool of each working server, and of no other, of a config \
                   that may be in force since its run began.",
            after: &[
                "servers/added-server-is-used-*",
                "servers/removed-server-is-not-called-*",
            ],
            judge: |history, found| is_in_force(history, found, tool_misfit),
        },
        Law {
            id: "laws/step-has-one-config",
            requirement: "RELOAD-SNAPSHOT",
            says: "A call's model, headers and tools are all of one config.",
            after: &["reload/no-step-mixes-two-configs"],
            judge: step_has_one_config,
        },
        Law {
            id: "laws/step-after-a-reload-is-new",
            requirement: "RELOAD-SNAPSHOT",
            says: "A step that begins after an applied reload has the new config, whenever its run \
                   began, was queued or was first tried.",
            after: &[
                "reload/next-step-after-a-timeout-is-new",
                "reload/waits-for-the-step-in-flight",
            ],
            judge: step_after_a_reload_is_new,
        },
    ]
}

fn is_in_force(history: &History, found: &mut Findings, misfit: Misfit) {
    for call in &history.calls {
        let since = history.calls[call.tree].begun;
        let Some(possible) = history.possible(since, call.at) else {
            continue;
        };
        let misfits = possible
            .iter()
            .map(|own| misfit(history, call, own, &possible));
        if let Some((expected, seen)) = misfits
            .collect::<Option<Vec<_>>>()
            .and_then(|mut all| all.pop())
        {
            found.breach(call.at, expected, seen);
        }
    }
}

fn step_has_one_config(history: &History, found: &mut Findings) {
    for call in &history.calls {
        let possible = history.possible(history.calls[call.tree].begun, call.at);
        if possible.is_some_and(|all| all.len() > 1 && fitting(history, call, &all).is_empty()) {
            found.breach(
                call.at,
                "a model, headers and tools of one config",
                call.sent,
            );
        }
    }
}

fn step_after_a_reload_is_new(history: &History, found: &mut Findings) {
    for call in &history.calls {
        let ever = history.possible(history.calls[call.tree].begun, call.at);
        let now = history.possible_on_arrival(call.begun, call.at);
        let Some((ever, now)) = ever.zip(now).filter(|(ever, now)| ever.len() > now.len()) else {
            continue;
        };
        let fitting = fitting(history, call, &ever);
        let is_new = |own: &&InForce| now.iter().any(|new| std::ptr::eq(*new, *own));
        if !fitting.is_empty() && !fitting.iter().any(is_new) {
            let new = now[now.len() - 1];
            let misfit = PARTS
                .iter()
                .find_map(|misfit| misfit(history, call, new, &ever));
            let (expected, seen) = misfit.unwrap_or_default();
            found.breach(call.at, format!("after the reload, {expected}"), seen);
        }
    }
}

/// The configs that the call fits. A part in which it fits none is for that part's own law.
fn fitting<'s>(history: &History, call: &Call, possible: &[&'s InForce]) -> Vec<&'s InForce> {
    let mut fitting = possible.to_vec();
    for misfit in PARTS {
        let fits = |settings: &&InForce| misfit(history, call, settings, possible).is_none();
        if possible.iter().any(fits) {
            fitting.retain(fits);
        }
    }
    fitting
}

fn model_misfit(
    history: &History,
    call: &Call,
    settings: &InForce,
    _: &[&InForce],
) -> Option<(String, String)> {
    let (sent, number) = (call.sent.model(), call.sent.number);
    let expected = match settings.text(Setting::Model) {
        Some(model) if model == sent => return None,
        Some(model) => format!("the model of call {number} to be {model:?}"),
        None => {
            history
                .all_settings()
                .find(|own| own.text(Setting::Model) == Some(sent))?;
            format!("call {number} to have the default model")
        }
    };
    Some((expected, format!("{sent:?}")))
}

/// Which value a secret has is for the laws of secrets.
fn header_misfit(
    history: &History,
    call: &Call,
    settings: &InForce,
    _: &[&InForce],
) -> Option<(String, String)> {
    let names: BTreeSet<&String> = history
        .all_settings()
        .flat_map(|own| own.headers.keys())
        .collect();
    names.into_iter().find_map(|name| {
        let (sent, number) = (call.sent.header(name), call.sent.number);
        let allows = |template: &String, value: &str| {
            (history.resolve(template, history.launched, call.at)).allows(value)
        };
        // The target may have a value of its own, which is sent on the same line or the next.
        let mut values = (sent.iter()).flat_map(|line| line.split(", ").chain([line.as_str()]));
        let own = settings.headers.get(name);
        let is_own = |value: &str| own.is_some_and(|template| allows(template, value));
        let is_anothers = |value: &str| {
            let mut templates = history.all_settings().filter_map(|it| it.headers.get(name));
            !is_own(value) && templates.any(|template| allows(template, value))
        };
        let is_missing = own.is_some() && !values.clone().any(is_own);
        if !is_missing && !values.any(is_anothers) {
            return None;
        }
        let expected = match own {
            Some(template) => format!("header {name} of call {number} to be {template:?}"),
            None => format!("no header {name} on call {number}"),
        };
        Some((expected, format!("{sent:?}")))
    })
}

fn tool_misfit(
    history: &History,
    call: &Call,
    settings: &InForce,
    possible: &[&InForce],
) -> Option<(String, String)> {
    let since = history.calls[call.tree].begun;
    let servers: BTreeSet<&String> = history
        .all_settings()
        .flat_map(|own| own.servers.keys())
        .collect();
    let expected = servers.into_iter().find_map(|server| {
        let tool = tool_of(server);
        let is_offered = call.sent.tool(&tool).is_some();
        let Some(spec) = settings.servers.get(server) else {
            return is_offered.then(|| format!("no {tool}"));
        };
        // A run may begin while a server is being replaced, or has yet to connect for the first
        // time.
        let is_steady =
            (possible.iter()).all(|own| own.servers.get(server).is_none_or(|own| own == spec));
        let is_at_start = history
            .all_settings()
            .take(1)
            .any(|own| own.servers.contains_key(server));
        let has_connected = !is_at_start
            || history.settled_before(call.at) > history.launched
            || history
                .calls
                .iter()
                .any(|own| own.at < since && own.sent.tool(&tool).is_some());
        // A subagent may be given fewer tools.
        let is_root = call.depth == 0 && call.origin != Origin::Unknown;
        let is_due =
            is_root && is_steady && has_connected && history.is_sound(server, since, call.at);
        (is_due && !is_offered && !history.may_be_draining(call.at)).then_some(tool)
    })?;
    let expected = format!("{expected} among the tools of call {}", call.sent.number);
    Some((expected, format!("{:?}", call.sent.tools())))
}
