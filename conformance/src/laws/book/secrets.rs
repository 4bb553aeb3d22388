//! Which secrets a request may carry, given those on disk.

use std::collections::BTreeSet;

use crate::laws::history::{History, InForce, Secret};
use crate::laws::law::{Findings, Law};
use crate::world::SECRET_MARKER;

pub fn laws() -> Vec<Law> {
    vec![
        Law {
            id: "laws/token-is-current",
            requirement: "SECRET-ROTATES",
            says: "Each call carries a token that was on disk at some time since its run began.",
            after: &["secrets/token-rotates-between-runs"],
            judge: |history, found| token_is_current(history, found, false),
        },
        Law {
            id: "laws/token-is-read-at-each-call",
            requirement: "SECRET-ROTATES",
            says: "A later step, a retry and a subagent each read the token again.",
            after: &[
                "secrets/token-rotates-within-a-run",
                "laws/token-is-current",
            ],
            judge: |history, found| token_is_current(history, found, true),
        },
        Law {
            id: "laws/header-secret-is-read-at-each-call",
            requirement: "SECRET-ROTATES",
            says: "A header's secret is one that was on disk when the call was made.",
            after: &[
                "secrets/header-reference-rotates-within-a-run",
                "secrets/header-reference-rotates-between-runs",
            ],
            judge: header_secret_is_read_at_each_call,
        },
        Law {
            id: "laws/missing-secret-stops-the-call",
            requirement: "SECRET-UNREADABLE",
            says: "No call is made while its token or a header's secret is missing.",
            after: &[
                "secrets/unreadable-token-fails-one-run-only",
                "secrets/unreadable-reference-fails-one-run-only",
                "secrets/token-lost-within-a-run-exits-4",
            ],
            judge: missing_secret_stops_the_call,
        },
        Law {
            id: "laws/secret-goes-to-its-own-peer",
            requirement: "SECRET-NEVER-SHOWN",
            says: "A secret is in no header and no argument but those of the peer that it is \
                   declared for.",
            after: &["secrets/model-token-is-not-sent-to-a-server"],
            judge: secret_goes_to_its_own_peer,
        },
        Law {
            id: "laws/server-header-is-current",
            requirement: "SECRET-SERVER-HEADERS",
            says: "A tool call carries its server's headers, with the secrets that are on disk.",
            after: &[
                "secrets/server-header-reference-rotates",
                "servers/changed-header-reaches-the-server",
            ],
            judge: server_header_is_current,
        },
    ]
}

/// A call is judged from the start of its tree by one law, and from its own start by the other.
fn token_is_current(history: &History, found: &mut Findings, at_each_call: bool) {
    for call in &history.calls {
        let since = if at_each_call {
            call.made
        } else {
            history.calls[call.tree].begun
        };
        let token = history
            .token(since, call.at)
            .filter(|own| !own.is_surely_missing());
        let names = ["authorization", "x-api-key"];
        let is_declared = |own: &InForce| names.iter().any(|name| own.headers.contains_key(*name));
        let Some(token) =
            token.filter(|_| history.surely(history.launched, call.at, |own| !is_declared(own)))
        else {
            continue;
        };
        let sent: Vec<String> = names
            .iter()
            .flat_map(|name| call.sent.header(name))
            .collect();
        let allows = |value: &String| token.allows(value.strip_prefix("Bearer ").unwrap_or(value));
        if !token.may_be_odd && (sent.is_empty() || !sent.iter().all(allows)) {
            let expected = format!(
                "the token of call {} to be {}",
                call.sent.number,
                one_of(&token)
            );
            found.breach(call.at, expected, format!("{sent:?}"));
        }
    }
}

fn header_secret_is_read_at_each_call(history: &History, found: &mut Findings) {
    for call in &history.calls {
        let possible = history
            .possible(history.calls[call.tree].begun, call.at)
            .unwrap_or_default();
        for name in possible.iter().take(1).flat_map(|own| own.headers.keys()) {
            let templates = || possible.iter().filter_map(|own| own.headers.get(name));
            let [sent] = &call.sent.header(name)[..] else {
                continue;
            };
            let since = |from| templates().map(move |own| history.resolve(own, from, call.at));
            let is_stale = since(history.launched).any(|ever| ever.allows(sent))
                && !since(call.made).any(|now| now.allows(sent) || now.is_surely_missing());
            if let Some(now) = since(call.made).next_back().filter(|_| is_stale) {
                let expected = format!(
                    "header {name} of call {} to be {}",
                    call.sent.number,
                    one_of(&now)
                );
                found.breach(call.at, expected, format!("{sent:?}"));
            }
        }
    }
}

fn missing_secret_stops_the_call(history: &History, found: &mut Findings) {
    for call in &history.calls {
        let is_missing = |template: &String| {
            history
                .resolve(template, call.made, call.at)
                .is_surely_missing()
        };
        let lacks_one = |own: &InForce| own.headers.values().any(is_missing);
        let lacks_token = history
            .token(call.made, call.at)
            .is_some_and(|own| own.is_surely_missing());
        if lacks_token || history.surely(history.calls[call.tree].begun, call.at, lacks_one) {
            found.breach(
                call.at,
                "no call while one of its secrets is missing",
                call.sent,
            );
        }
    }
}

fn secret_goes_to_its_own_peer(history: &History, found: &mut Findings) {
    let (from, to) = (history.launched, history.end);
    let mut templates = BTreeSet::new();
    for settings in history.all_settings() {
        templates.extend(settings.headers.values().map(|own| (None, own)));
        for (server, spec) in &settings.servers {
            templates.extend(
                spec.headers
                    .values()
                    .map(|own| (Some(server.as_str()), own)),
            );
        }
    }
    let secrets = templates
        .into_iter()
        .map(|(peer, own)| (peer, history.resolve(own, from, to)));
    let secrets: Vec<_> = secrets
        .chain(history.token(from, to).map(|own| (None, own)))
        .collect();
    // A header's value may have a scheme before the secret.
    let holds = |text: &str, secret: &Secret| {
        let words = secret.values.iter().flat_map(|own| own.split(' '));
        words
            .filter(|word| word.contains(SECRET_MARKER))
            .any(|word| text.contains(word))
    };
    let mut judge = |at, peer: Option<&str>, part: &str, text: &str| {
        let owners = || secrets.iter().filter(|(_, secret)| holds(text, secret));
        if text.contains(SECRET_MARKER)
            && owners().next().is_some()
            && owners().all(|own| own.0 != peer)
        {
            let expected = format!("no other peer's secret at {}", peer.unwrap_or("the model"));
            found.breach(at, expected, format!("one in {part}"));
        }
    };
    let calls = history
        .calls
        .iter()
        .map(|own| (own.at, None, own.sent.headers()));
    let contacts = history
        .servers
        .contacts
        .iter()
        .map(|own| (own.at, Some(own.server), own.headers));
    for (at, peer, headers) in calls.chain(contacts) {
        for (name, value) in headers {
            judge(at, peer, name.as_str(), value.to_str().unwrap_or_default());
        }
    }
    // Which variables a process inherits is the target's choice.
    for process in &history.servers.processes {
        judge(
            process.at,
            Some(process.server),
            "an argument",
            &process.start.argv.join(" "),
        );
    }
}

fn server_header_is_current(history: &History, found: &mut Findings) {
    for call in &history.calls {
        let (Some(possible), Some((asked_at, _))) = (
            history.possible(history.calls[call.tree].begun, call.at),
            call.reply(),
        ) else {
            continue;
        };
        for (_, asked, server) in call.tools.iter().copied() {
            let mut specs = possible.iter().filter_map(|own| own.servers.get(server));
            let (Some(spec), Some(made)) = (specs.next(), history.tool_calls(server, asked).next())
            else {
                continue;
            };
            let is_certain = specs.all(|other| other.headers == spec.headers);
            for (name, template) in spec.headers.iter().filter(|_| is_certain) {
                let now = history.resolve(template, asked_at, made.at);
                let sent = made.headers.get(name).and_then(|value| value.to_str().ok());
                if !now.allows(sent.unwrap_or_default()) {
                    let expected =
                        format!("header {name} at server {server} to be {}", one_of(&now));
                    found.breach(made.at, expected, format!("{sent:?}"));
                }
            }
        }
    }
}

fn one_of(secret: &Secret) -> String {
    let quoted: Vec<String> = secret.values.iter().map(|own| format!("{own:?}")).collect();
    quoted.join(" or ")
}
