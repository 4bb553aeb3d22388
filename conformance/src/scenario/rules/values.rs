//! What makes sense within one step.

use serde_json::Value;
use strum::IntoEnumIterator;

use super::{Finding, require};
use crate::dialect::{Dialect, plain};
use crate::mistake::did_you_mean;
use crate::scenario::format::{
    CallTraits, Edit, ExitRule, ExpectedEvent, ExpectedMetrics, ExpectedServer, ModelReply,
    ReplyKind, SHORTEST, ServerDeed, ServerState, Start, Step, Via, Wires,
};
use crate::types::{Era, Form, Mode, Setting, Wire};

/// What a client can send to an MCP server, in either era.
const METHODS: [&str; 19] = [
    "initialize",
    "server/discover",
    "ping",
    "tools/list",
    "tools/call",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
    "notifications/initialized",
    "notifications/cancelled",
    "notifications/progress",
    "notifications/roots/list_changed",
];

pub fn check(step: &Step) -> Finding {
    step.replies()
        .try_for_each(|reply| check_reply(step, reply))?;
    let traits = step.call_traits();
    (traits.iter().enumerate()).try_for_each(|(index, own)| check_traits(step, own, index > 0))?;
    match step {
        Step::Start(start) => check_start(start),
        Step::Write(edit) => check_edit(edit),
        Step::Reload(edit) => {
            let advice = "a file with a `flaw` is not applied; use write, signal and expect-reload";
            require(edit.flaw.is_none(), advice).and(check_edit(edit))
        }
        Step::Signal(signal) => require(signal.times != Some(0), "`times` is at least 1"),
        Step::Operator(call) => require(
            call.fails != Some(true) || call.returns.is_none(),
            "a call that `fails` returns nothing",
        ),
        Step::ExpectCalls(calls) => match (calls.count, &calls.each) {
            (None, None) => Err("give `count`, `each` or both".into()),
            (Some(0), Some(_)) => Err("with a count of 0, `each` has no call to judge".into()),
            _ => Ok(()),
        },
        Step::ExpectLastStep(last) => require(*last > 0, "the steps of a run count from 1"),
        Step::ExpectEvent(event) => check_event(event, event.count == Some(0)),
        Step::ExpectNoEvent(event) => {
            require(event.count.is_none(), "`count` belongs in expect-event")?;
            check_event(event, true)
        }
        Step::ExpectServer(server) => check_server(server),
        Step::ExpectMetrics(metrics) => require(
            *metrics != ExpectedMetrics::default(),
            "name at least one metric or probe",
        ),
        Step::ExpectExit(exit) => require(
            exit.code != ExitRule::AnyOf(Vec::new()),
            "no exit code is in an empty list",
        ),
        _ => Ok(()),
    }
}

/// Over the other transport, these would do nothing or judge nothing.
pub fn check_transport(step: &Step, over: Option<&Wires>) -> Finding {
    let old_http = Wire::HTTP.in_era(Era::Old);
    let mut needs = Vec::new();
    let mut need = |is_used: bool, key, wire| needs.extend(is_used.then_some((key, wire)));
    let servers = step.edit().and_then(|edit| edit.servers.as_ref());
    for entry in servers.into_iter().flatten() {
        need(entry.argv.is_some(), "argv", Wire::STDIO);
        need(entry.passthrough.is_some(), "passthrough", Wire::STDIO);
        need(entry.via == Some(Via::Launcher), "launcher", Wire::STDIO);
        need(entry.headers.is_some(), "headers", Wire::HTTP);
    }
    if let Step::ExpectServer(server) = step {
        need(server.argv.is_some(), "argv", Wire::STDIO);
        need(server.is == Some(ServerState::Gone), "gone", Wire::STDIO);
        need(
            server.is == Some(ServerState::Lingering),
            "lingering",
            Wire::STDIO,
        );
        need(server.env.is_some(), "env", Wire::STDIO);
        need(server.headers.is_some(), "headers", Wire::HTTP);
    }
    if let Step::Server(action) = step {
        let does = |deed| action.does == deed;
        need(does(ServerDeed::IgnoreStop), "ignore-stop", Wire::STDIO);
        need(
            does(ServerDeed::ForgetSessions),
            "forget-sessions",
            old_http,
        );
    }
    needs.into_iter().try_for_each(|(key, needed)| {
        let suits = |wire: &Wire| {
            wire.form == needed.form && needed.era.is_none_or(|era| wire.era == Some(era))
        };
        let name = match needed.form {
            Form::Http if needed.era.is_some() => "http-2025".into(),
            form => form.to_string(),
        };
        require(
            over.is_some_and(|wires| wires.all().iter().all(suits)),
            format!("`{key}` needs over = \"{name}\" at the top of the file"),
        )
    })
}

fn check_start(start: &Start) -> Finding {
    require(start.edit.by.is_none(), "`by` belongs in a later write")?;
    start.settings().try_for_each(check_setting)?;
    let mut in_the_file = start.file.iter().flat_map(|settings| settings.0.keys());
    in_the_file.try_for_each(|setting| {
        let is_a_list = matches!(setting, Setting::Servers | Setting::Subscriptions);
        let advice = format!("`{setting}` goes into the file anyway; give it beside `file`");
        require(!is_a_list, advice).and(check_key(setting))
    })
}

fn check_edit(edit: &Edit) -> Finding {
    let unset = edit.unset.iter().flatten();
    edit.settings
        .0
        .keys()
        .chain(unset)
        .try_for_each(check_key)?;
    edit.settings.0.iter().try_for_each(check_setting)
}

fn check_key(setting: &Setting) -> Finding {
    require(
        Dialect::rfc().key(*setting).is_ok(),
        format!("`{setting}` has no key in the config file; only a start can give it"),
    )
}

/// Only what the suite itself must understand. Any other value is for the target to refuse.
fn check_setting((setting, value): (&Setting, &Value)) -> Finding {
    match setting {
        Setting::Mode
            if value
                .as_str()
                .is_none_or(|name| name.parse::<Mode>().is_err()) =>
        {
            let hint = did_you_mean(&plain(value), Mode::iter());
            let modes = "once, loop, schedule or reactive";
            Err(format!("the `mode` {value} is not {modes}{hint}"))
        }
        _ if setting.is_duration() => require(
            value.is_u64() || (*setting == Setting::Interval && value == SHORTEST),
            format!("`{setting}` is a whole number of seconds, without quotes"),
        ),
        _ if setting.is_switch() => require(
            value.is_boolean(),
            format!("`{setting}` is true or false, without quotes"),
        ),
        _ => Ok(()),
    }
}

fn check_reply(step: &Step, reply: &ModelReply) -> Finding {
    let forms = [
        reply.kind.is_some(),
        reply.tool.is_some(),
        reply.tool_name.is_some(),
        reply.status.is_some(),
    ];
    require(
        forms.into_iter().filter(|&is_given| is_given).count() == 1,
        "a reply has exactly one of kind, tool, tool-name and status",
    )?;
    require(reply.times != Some(0), "`times` is at least 1")?;
    require(
        reply.status.is_none_or(|code| (200..600).contains(&code)),
        "`status` is from 200 to 599",
    )?;
    let (is_scripted, asks) = (matches!(step, Step::Script(_)), reply.asks_for_a_tool());
    only_where([
        ("message", reply.message.is_some(), reply.status.is_some()),
        (
            "tokens",
            reply.tokens.is_some(),
            asks && reply.ends.is_none(),
        ),
        (
            "ends",
            reply.ends.is_some(),
            asks || reply.kind == Some(ReplyKind::Answer),
        ),
        ("may-exit", reply.may_exit.is_some(), !is_scripted),
        ("arguments", reply.arguments.is_some(), asks),
        ("anyway", reply.anyway.is_some(), reply.tool.is_some()),
        ("times", reply.times.is_some(), is_scripted),
    ])
}

fn check_traits(step: &Step, traits: &CallTraits, is_an_alternative: bool) -> Finding {
    require(
        traits.one_of.as_ref().is_none_or(|all| !all.is_empty()),
        "no call can match an empty `one-of`",
    )?;
    require(
        !is_an_alternative || *traits != CallTraits::default(),
        "every call matches an empty table in `one-of`",
    )?;
    let is_run = matches!(step, Step::ExpectRun(_)) && !is_an_alternative;
    let is_call = matches!(step, Step::ExpectCall(_)) && !is_an_alternative;
    only_where([
        ("from", traits.from.is_some(), is_run),
        ("eventually", traits.eventually.is_some(), is_run),
        ("sees", traits.sees.is_some(), is_call),
        ("awaited", traits.awaited.is_some(), is_call),
    ])
}

fn check_event(event: &ExpectedEvent, is_absent: bool) -> Finding {
    require(
        event.kind.is_some() != event.name.is_some(),
        "an event has either a kind or a name",
    )?;
    only_where([
        ("level", event.level.is_some(), !is_absent),
        ("trigger", event.trigger.is_some(), !is_absent),
        ("changed", event.changed.is_some(), !is_absent),
        ("unchanged", event.unchanged.is_some(), !is_absent),
        ("refuses", event.refuses.is_some(), !is_absent),
    ])
}

fn check_server(server: &ExpectedServer) -> Finding {
    let name_alone = ExpectedServer {
        name: server.name.clone(),
        ..ExpectedServer::default()
    };
    require(*server != name_alone, "say what to expect of the server")?;
    // A count of 0 would hold for any misspelt method.
    if let Some(method) = server
        .got
        .as_ref()
        .filter(|own| !METHODS.contains(&own.as_str()))
    {
        let hint = did_you_mean(method, METHODS);
        return Err(format!("`{method}` is no method of an MCP server{hint}"));
    }
    let has_requests = server.got.is_some() && server.count != Some(0);
    only_where([
        ("count", server.count.is_some(), server.got.is_some()),
        ("headers", server.headers.is_some(), has_requests),
    ])
}

/// Each row is a key, whether it is given, and whether it would have an effect.
fn only_where<const N: usize>(keys: [(&str, bool, bool); N]) -> Finding {
    keys.into_iter()
        .try_for_each(|(key, is_given, has_effect)| {
            require(
                !is_given || has_effect,
                format!("`{key}` has no effect in this step"),
            )
        })
}
