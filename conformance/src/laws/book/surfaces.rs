//! What the effective config, its notifications, the metrics and the probes may say.
//!
//! Each may be brought up to date just after the event, so a wrong reading is a debt.

use serde_json::Value;

use crate::laws::history::{History, InForce, Place, Validity};
use crate::laws::law::{Findings, Law};
use crate::types::{Name, Setting};
use crate::world::{Answer, EFFECTIVE, metric_in};

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/effective-config-is-in-force",
            requirement: "CONTROL-EFFECTIVE",
            says: "The effective config shows the settings in force with their sources, and \
                   nothing that only another file has.",
            after: &[
                "control/effective-config-matches-the-wire",
                "control/effective-config-lists-servers-and-subscriptions",
                "control/effective-config-says-where-keys-come-from",
            ],
            judge: effective_config_is_in_force,
        },
        Law {
            id: "laws/waiting-reload-does-not-show",
            requirement: "CONTROL-EFFECTIVE",
            says: "While a reload waits for a step, the effective config is the old one, and its \
                   subscribers hear nothing.",
            after: &[
                "control/effective-config-matches-the-wire",
                "reload/waits-for-the-step-in-flight",
            ],
            judge: waiting_reload_does_not_show,
        },
        Law {
            id: "laws/applied-reload-is-announced",
            requirement: "CONTROL-NOTIFIES",
            says: "A subscriber to the effective config hears of each applied reload, and of no \
                 other.",
            after: &[
                "control/applied-reload-is-announced",
                "control/rejected-reload-is-not-announced",
            ],
            judge: applied_reload_is_announced,
        },
        Law {
            id: "laws/metrics-count-the-verdicts",
            requirement: "RELOAD-METRICS",
            says: "The counters and the generation agree with the reloads' events.",
            after: &[
                "control/metrics-count-reloads",
                "control/generation-counts-applied-reloads",
            ],
            judge: metrics_count_the_verdicts,
        },
        Law {
            id: "laws/reload-leaves-health-alone",
            requirement: "RELOAD-STAYS-HEALTHY",
            says: "/healthz keeps its status while nothing but reloads happens.",
            after: &["control/reload-never-flips-healthz"],
            judge: reload_leaves_health_alone,
        },
        Law {
            id: "laws/lame-duck-stays-unready",
            requirement: "OPERATOR-METHODS",
            says: "After a2a.LameDuck, /readyz fails until that is undone.",
            after: &["control/lame-duck-flips-readiness"],
            judge: lame_duck_stays_unready,
        },
    ]
}

fn effective_config_is_in_force(history: &History, found: &mut Findings) {
    let reads = history
        .requests("resources/read")
        .filter(|own| own.params["uri"] == EFFECTIVE);
    let Some((at, message)) = reads
        .last()
        .and_then(|own| own.reply)
        .filter(|own| own.0 > history.last_step)
    else {
        return;
    };
    let text = message["result"]["contents"][0]["text"]
        .as_str()
        .unwrap_or_default();
    let shown: Value = serde_json::from_str(text).unwrap_or_default();
    let possible = history
        .possible(history.settled_before(at), at)
        .unwrap_or_default();
    let misfits = possible
        .iter()
        .map(|settings| misfit(history, settings, &shown));
    if let Some(what) = misfits
        .collect::<Option<Vec<_>>>()
        .and_then(|mut all| all.pop())
    {
        found.owes(
            history.last_step,
            format!("{what} in the effective config, not {text}"),
        );
    }
}

fn waiting_reload_does_not_show(history: &History, found: &mut Findings) {
    let reads = history
        .requests("resources/read")
        .filter(|own| own.params["uri"] == EFFECTIVE);
    for (at, message) in reads.filter_map(|own| own.reply) {
        let Some(trigger) = history.reload_kept_waiting(at) else {
            continue;
        };
        let old = history
            .possible(history.settled_before(at), trigger.at - 1)
            .unwrap_or_default();
        let models = old.iter().map(|own| own.text(Setting::Model));
        let text = message["result"]["contents"][0]["text"].as_str();
        if let Some((models, text)) = models.collect::<Option<Vec<_>>>().zip(text)
            && let Some(model) = models.last()
            && !models.iter().any(|own| text.contains(own))
        {
            found.breach(
                at,
                format!("{model:?} in the effective config while the reload waits"),
                text,
            );
        }
    }
    for at in notifications(history) {
        // One for an earlier reload may be late.
        let earlier = history.reloads.verdicts.iter().any(|own| own.at < at);
        if !earlier && history.reload_kept_waiting(at).is_some() {
            found.breach(at, "no notification while the reload waits", "one");
        }
    }
}

/// The layout is free, so a name may be anywhere, and a key at any depth.
fn misfit(history: &History, settings: &InForce, shown: &Value) -> Option<String> {
    let text = shown.to_string();
    let words = |own: &InForce| -> Vec<String> {
        let names = own
            .servers
            .values()
            .map(|spec| spec.name.as_str())
            .chain(own.text(Setting::Model));
        let uris = own.subscriptions.iter().map(|resource| resource.uri());
        names
            .map(|name| Value::from(name).to_string())
            .chain(uris)
            .collect()
    };
    let own = words(settings);
    if let Some(missing) = own.iter().find(|word| !text.contains(*word)) {
        return Some(missing.clone());
    }
    let headers =
        |own: &InForce| Vec::from_iter(own.headers.keys().map(|name| format!("{name:?}")));
    let mut others = history
        .all_settings()
        .flat_map(|other| [words(other), headers(other)].concat());
    let own = [own, headers(settings)].concat();
    if let Some(stale) = others.find(|word| !own.contains(word) && text.contains(word)) {
        return Some(format!("no {stale}"));
    }
    let dialect = history.world.dialect();
    let settings_ever = history.all_settings().flat_map(|own| &own.values);
    settings_ever
        .filter(|(setting, _)| setting.reloads())
        .find_map(|(setting, ever)| {
            let key = dialect.key(*setting).ok()?;
            let now = settings.values.get(setting);
            let source = now.map_or("default", |own| own.source);
            values_under(shown, key)
                .into_iter()
                .find_map(|value| match value.as_str() {
                    Some(word @ ("file" | "env" | "flag" | "default")) => {
                        (word != source).then(|| format!("the source {source} for {key}"))
                    }
                    _ if !value.is_u64() && *setting != Setting::LogLevel => None,
                    _ => match now {
                        Some(now) => (*value != now.value).then(|| format!("{key} {}", now.value)),
                        None => (*value == ever.value
                            && setting.usual_default().as_ref() != Some(value))
                        .then(|| format!("the default {key}")),
                    },
                })
        })
}

/// Each value whose name is this dotted key, or its last part.
fn values_under<'v>(document: &'v Value, key: &str) -> Vec<&'v Value> {
    let members = document.as_object().into_iter().flatten();
    let found = members.flat_map(|(name, value)| {
        let is_it = name == key || Some(name.as_str()) == key.rsplit('.').next();
        let own = (is_it && !value.is_object()).then_some(value);
        own.into_iter().chain(values_under(value, key))
    });
    found.collect()
}

fn applied_reload_is_announced(history: &History, found: &mut Findings) {
    let Some(&subscribed) = history.subscribed_to_the_config.first() else {
        return;
    };
    let notes: Vec<Place> = notifications(history).collect();
    let verdicts = || history.reloads.verdicts.iter();
    if let Some(last) = verdicts().rfind(|own| own.is_applied && history.drain_asked.is_none()) {
        let reloads = &history.reloads;
        let is_valid = |version: usize| reloads.versions[version].validity == Validity::Valid;
        let mut triggers = reloads.triggers.iter().copied();
        let trigger = last
            .trigger
            .or_else(|| triggers.rfind(|own| own.at < last.at && is_valid(own.version)));
        let since = trigger.map_or(subscribed, |own| own.at);
        if since > subscribed && !notes.iter().any(|at| *at > since) {
            found.owes(last.at, "a notification of the applied reload");
        }
    }
    let hidden = history.settled_verdicts(history.end, true).pop();
    if let Some(own) = hidden
        .filter(|own| own.at > subscribed && !history.surely_logs("info", own.at, history.end))
        && notes.iter().all(|at| *at < own.at)
    {
        found.owes(own.at, "a notification of the applied reload");
    }
    let rejected = verdicts()
        .filter(|own| !own.is_applied && own.trigger.is_some())
        .count();
    let most = (history.reloads.triggers.len() - rejected) * history.subscribed_to_the_config.len();
    if let Some(&at) = notes
        .get(most)
        .filter(|_| !history.setup.watches && history.drain_asked.is_none())
    {
        found.breach(
            at,
            "a notification only for an applied reload",
            format!("{} for {most}", notes.len()),
        );
    }
}

fn metrics_count_the_verdicts(history: &History, found: &mut Findings) {
    let Some((at, _, page)) = pages(history, "/metrics")
        .last()
        .filter(|own| own.0 > history.last_step)
    else {
        return;
    };
    let is_all_logged = history.surely_logs("info", history.launched, at);
    let dialect = history.world.dialect();
    let with_result = |word| format!("result=\"{}\"", dialect.word(word));
    for (name, label, is_applied) in [
        (Name::ReloadCounter, with_result("applied"), true),
        (Name::ReloadCounter, with_result("rejected"), false),
        (Name::GenerationGauge, String::new(), true),
    ] {
        let verdicts = || {
            history
                .reloads
                .verdicts
                .iter()
                .filter(|own| own.is_applied == is_applied && own.at < at)
        };
        // One rejection may take several events, and the log level may hide a reload's.
        let logged = verdicts().count();
        let least = match is_applied {
            true => logged,
            false => (verdicts().filter(|own| own.trigger.is_some()).count()).max(logged.min(1)),
        };
        let hidden = history.settled_verdicts(at, is_applied).len();
        let least = if is_all_logged {
            least
        } else {
            least.max(hidden)
        };
        let most = if is_all_logged {
            logged.max(least)
        } else {
            usize::MAX
        };
        let is_the_gauge = name == Name::GenerationGauge;
        let Ok(name) = dialect.name_of(name) else {
            continue;
        };
        let [least, most] = match is_the_gauge {
            true => {
                let [lowest, highest] = first_generation(history, name);
                [least.saturating_add(lowest), most.saturating_add(highest)]
            }
            false => [least, most],
        };
        let sample = metric_in(page, name, &label);
        if !(least as f64..=most as f64).contains(&sample) {
            found.owes(
                history.last_step,
                format!("{name} {label} to be {least}, not {sample}"),
            );
        }
    }
}

/// The bounds of what the gauge began at: 0 or 1, unless it was read before any reload.
fn first_generation(history: &History, gauge: &str) -> [usize; 2] {
    let first_trigger = history
        .reloads
        .triggers
        .first()
        .map_or(history.end, |own| own.at);
    let mut readings = pages(history, "/metrics").filter(|own| own.1 == 200);
    match readings.next().filter(|own| own.0 < first_trigger) {
        Some((_, _, page)) => [metric_in(page, gauge, "") as usize; 2],
        None => [0, 1],
    }
}

fn reload_leaves_health_alone(history: &History, found: &mut Findings) {
    let mut readings = pages(history, "/healthz").skip_while(|(_, status, _)| *status != 200);
    let Some((at, status, _)) = readings.find(|(_, status, _)| *status != 200) else {
        return;
    };
    let has_failed = history
        .calls
        .iter()
        .any(|call| call.reply().is_some_and(|own| own.1.is_failure()));
    let is_excused = has_failed
        || history.servers.troubles.iter().any(|own| own.is_lost)
        || history.may_be_draining(at)
        || !history.secrets_are_sound(history.launched, at);
    if !is_excused {
        found.breach(at, "the status of /healthz to stay 200", status);
    }
}

fn lame_duck_stays_unready(history: &History, found: &mut Findings) {
    let Some(request) = history.requests("a2a.LameDuck").last() else {
        return;
    };
    let reading = pages(history, "/readyz")
        .last()
        .filter(|own| own.0 > history.last_step);
    if request.granted().is_some()
        && request.params["ready"] != true
        && reading.is_some_and(|own| own.1 == 200)
    {
        found.owes(history.last_step, "/readyz to fail after a2a.LameDuck");
    }
}

fn notifications(history: &History) -> impl Iterator<Item = Place> {
    let is_one = |answer: &Answer| match answer {
        Answer::Pushed(note) => note["params"]["uri"] == EFFECTIVE,
        _ => false,
    };
    (history.answers.iter()).filter_map(move |(at, answer)| is_one(answer).then_some(*at))
}

fn pages<'h>(history: &'h History, wanted: &'h str) -> impl Iterator<Item = (Place, u16, &'h str)> {
    history
        .answers
        .iter()
        .filter_map(move |(at, answer)| match answer {
            Answer::Page { path, status, body } if path == wanted => {
                Some((*at, *status, body.as_str()))
            }
            _ => None,
        })
}
