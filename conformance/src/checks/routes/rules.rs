//! Each rule for a config, at each door through which one comes in. What breaks the rule stands
//! behind something that keeps it.

use serde_json::{Value, json};

use super::doors::play;
use super::support::{Change, named};
use crate::checks::tables::{Choice, Table};
use crate::types::{Outcome, ServerKey, Setting};
use crate::world::{Config, World, secret_in_file, secret_in_variable};

/// The same flags and variables, with a file that is valid and one that is not.
pub struct RuleTrial {
    pub valid: Config,
    pub invalid: Config,
    pub flags: Vec<(Setting, String)>,
    pub variables: Vec<(Setting, String)>,
}

pub type Row = Choice<Change<RuleTrial>>;

pub fn table() -> Table<Change<RuleTrial>> {
    let doors = vec![
        named("validate").after(&["validate/accepts-the-smallest-config"]),
        named("start"),
        named("reload").after(&["reload/invalid-file-changes-nothing"]),
        named("dry-run")
            .citing("PREFLIGHT")
            .after(&["validate/against-lists-what-would-change"])
            .not_with(&["with-a-server-list"]),
        named("file-only")
            .citing("PREFLIGHT")
            .after(&["validate/accepts-a-file-alone"])
            .not_with(&[
                "of-the-deployment",
                "needs-subscriptions",
                "with-a-server-list",
            ]),
    ];
    let modes = vec![
        named("reactive"),
        named("loop")
            .after(&["reload/works-in-loop-mode"])
            .not_with(&["needs-subscriptions"]),
    ];
    let company = vec![
        named("alone").weight(2),
        named("with-a-server-list").after(&["startup/server-list-comes-from-a-variable"]),
        // JSON is YAML too.
        named("named-yaml").after(&["reload/yaml-is-read-again"]),
        rule("with-the-trifecta-allowed", |trial, _| {
            flag(trial, Setting::AllowTrifecta, true)
        })
        .after(&["validate/accepts-the-trifecta-when-allowed"])
        .not_with(&["trifecta"]),
        rule("under-flags", |trial, _| {
            flag(trial, Setting::Model, "flagged")?;
            flag(trial, Setting::MaxSteps, 9)?;
            flag(trial, Setting::LogLevel, "info")
        })
        .after(&[
            "limits/flag-outranks-the-files-limit",
            "startup/log-level-comes-from-a-flag-and-a-variable",
        ])
        .not_with(&["judged-when-merged"]),
    ];
    Table::new(
        "routes/rules",
        "ONE-PIPELINE",
        vec![rules(), doors, modes, company],
        play,
    )
    .words(
        "Give a file with {0} to the door {1}. It is refused, and the same file \
             without that is not.",
    )
    .after(&["startup/reactive-runs-on-an-update"])
}

fn rules() -> Vec<Row> {
    vec![
        rule("unknown-key-in-a-second-server", |trial, world| {
            let mut entry = world.server("second")?.entry();
            entry["arguments"] = json!([]);
            trial.add_server(world, entry)
        })
        .after(&["validate/rejects-a-misspelled-server-key"]),
        // Each is a name that some language gives to every object.
        rule("key-named-proto", |trial, _| {
            trial.add_key("__proto__", json!({"other": 1}))
        })
        .after(&["validate/rejects-a-misspelled-key"]),
        rule("key-named-constructor", |trial, _| {
            trial.add_key("constructor", json!("other"))
        })
        .after(&["validate/rejects-a-misspelled-key"]),
        rule("key-named-class", |trial, _| {
            trial.add_key("__class__", json!("other"))
        })
        .after(&["validate/rejects-a-misspelled-key"]),
        rule("limit-of-the-wrong-type", |trial, _| {
            trial.set(Setting::MaxSteps, json!(true))
        })
        .after(&["validate/rejects-a-limit-that-is-a-boolean"]),
        rule("unknown-log-level", |trial, _| {
            trial.set(Setting::LogLevel, json!("verbose"))
        })
        .after(&["validate/rejects-an-unknown-log-level"])
        .is(&["judged-when-merged"]),
        rule("server-name-repeated-further-on", |trial, world| {
            let second = world.server("second")?;
            trial.add_server(
                world,
                second.entry_with(ServerKey::Name, world.inbox().name().into()),
            )
        })
        .after(&["validate/rejects-two-servers-of-one-name"]),
        rule("unknown-second-tag", |trial, world| {
            let tags = json!({"a*": ["sensitive"], "b*": ["sensitive", "egres"]});
            trial.add_server(
                world,
                world.server("second")?.entry_with(ServerKey::Tags, tags),
            )
        })
        .after(&["validate/rejects-an-unknown-second-tag"]),
        rule("subscription-without-its-server", |trial, world| {
            let second = world.server("second")?;
            trial.invalid = trial.valid.subscribe(second.prefixed_uri());
            trial.valid = trial.invalid.server(&second);
            Ok(())
        })
        .after(&[
            "validate/rejects-a-subscription-through-an-undeclared-server",
            "validate/accepts-a-prefixed-subscription",
        ]),
        rule("flags-subscription-without-its-server", |trial, world| {
            let second = world.server("second")?;
            trial.valid = trial.valid.server(&second);
            flag(trial, Setting::Subscriptions, second.prefixed_uri())
        })
        .after(&[
            "validate/rejects-a-subscription-through-an-undeclared-server",
            "startup/subscribe-flag-adds-to-the-file",
        ])
        .is(&["needs-subscriptions"]),
        rule("no-event-source", |trial, world| {
            trial.invalid = crate::world::config().server(&world.inbox());
            Ok(())
        })
        .after(&["validate/rejects-reactive-without-an-event-source"])
        .is(&["needs-subscriptions"]),
        rule("inline-bearer-in-capitals", |trial, world| {
            trial.add_header(
                "AUTHORIZATION",
                &format!("Bearer {}", world.secret("inline")),
            )
        })
        .after(&["validate/rejects-an-inline-bearer"]),
        rule("inline-api-key-in-mixed-case", |trial, world| {
            trial.add_header("X-Api-Key", &world.secret("inline"))
        })
        .after(&["validate/rejects-an-inline-api-key"]),
        // A reload may leave a reference that does not resolve to the requests.
        rule("unset-second-reference", |trial, _| {
            let references = ["TMPDIR", "NOT_SET_ANYWHERE"].map(secret_in_variable);
            trial.add_header("x-trace", &references.join(" "))
        })
        .after(&["validate/rejects-a-reference-to-an-unset-variable"])
        .is(&["of-the-deployment"])
        .not_with(&["reload"]),
        rule("reference-named-constructor", |trial, _| {
            trial.add_header("x-trace", &secret_in_variable("constructor"))
        })
        .after(&["validate/rejects-a-reference-to-an-unset-variable"])
        .is(&["of-the-deployment"])
        .not_with(&["reload"]),
        rule("reference-within-the-model", |trial, world| {
            let reference = secret_in_file(&world.write("key", world.secret("file"))?);
            trial.set(Setting::Model, format!("large-{reference}").into())
        })
        .after(&["validate/rejects-a-file-reference-in-the-model"])
        .is(&["judged-when-merged"]),
        rule("trifecta-across-two-patterns", |trial, world| {
            let tags = json!({"*": ["sensitive"], "b*": ["egress"]});
            trial.add_server(
                world,
                world.server("second")?.entry_with(ServerKey::Tags, tags),
            )
        })
        .after(&["validate/rejects-the-trifecta-through-an-untagged-server"])
        .is(&["trifecta"]),
        // Both files have the same servers.
        rule("trifecta-by-one-more-tag", |trial, world| {
            let second = world.server("second")?;
            let tagged = |tags| {
                trial
                    .valid
                    .server_with(&second, ServerKey::Tags, json!({"*": tags}))
            };
            (trial.valid, trial.invalid) =
                (tagged(&["sensitive"][..]), tagged(&["sensitive", "egress"]));
            Ok(())
        })
        .after(&["validate/rejects-the-trifecta-through-an-untagged-server"])
        .is(&["trifecta"]),
        rule("trifecta-with-a-flags-server", |trial, world| {
            let tagged = |tags| {
                crate::world::config().server_with(
                    &world.inbox(),
                    ServerKey::Tags,
                    json!({"*": tags}),
                )
            };
            let subscription = world.inbox().subscription();
            trial.valid = tagged(json!(["sensitive"])).subscribe(subscription.clone());
            trial.invalid = tagged(json!(["sensitive", "egress"])).subscribe(subscription);
            flag(trial, Setting::Servers, world.server("second")?.flag())
        })
        .after(&["validate/rejects-the-trifecta-across-file-and-flags"])
        .is(&["trifecta", "of-the-deployment"]),
        rule("trifecta-with-a-flags-tags", |trial, world| {
            let tags = json!({"*": ["untrusted_input"]});
            let tagged = |tags| {
                crate::world::config()
                    .server_with(&world.inbox(), ServerKey::Tags, tags)
                    .subscribe(world.inbox().subscription())
            };
            let second = world.server("second")?;
            trial.valid = tagged(json!({"*": ["egress"]})).server(&second);
            trial.invalid = tagged(tags).server(&second);
            flag(trial, Setting::ServerTags, "second=sensitive,egress")
        })
        .citing("SETTINGS-SPELLING")
        .after(&[
            "validate/accepts-tags-by-flag",
            "validate/rejects-the-trifecta-across-servers",
        ])
        .is(&["trifecta", "of-the-deployment"]),
        rule("trifecta-with-exec", |trial, world| {
            let tags = json!({"*": ["sensitive"]});
            let tagged = crate::world::config().server_with(&world.inbox(), ServerKey::Tags, tags);
            trial.valid = tagged.subscribe(world.inbox().subscription());
            trial.invalid = trial.valid.server(&world.server("second")?);
            flag(trial, Setting::Exec, world.fill_text("${exec}")?)
        })
        .after(&["validate/rejects-the-trifecta-through-exec"])
        .is(&["trifecta", "of-the-deployment"]),
        rule("drain-timeout-within-the-quiesce", |trial, _| {
            trial.variables.push((Setting::Quiesce, "8s".into()));
            trial.set(Setting::DrainTimeout, json!(8))
        })
        .citing("SETTINGS-QUIESCE")
        .after(&["validate/rejects-a-quiesce-as-long-as-the-drain"])
        .is(&["of-the-deployment"])
        .not_with(&["reload"]),
        rule("drain-timeout-beyond-the-grace", |trial, _| {
            trial.variables.push((Setting::PodGrace, "40".into()));
            trial.set(Setting::DrainTimeout, json!(41))
        })
        .after(&["validate/rejects-a-drain-as-long-as-the-grace"])
        .is(&["of-the-deployment"])
        .not_with(&["reload"]),
    ]
}

fn flag(trial: &mut RuleTrial, setting: Setting, value: impl ToString) -> Outcome {
    trial.flags.push((setting, value.to_string()));
    Ok(())
}

impl RuleTrial {
    fn set(&mut self, setting: Setting, value: Value) -> Outcome {
        self.invalid = self.valid.set(setting, value);
        Ok(())
    }

    fn add_key(&mut self, key: &str, value: Value) -> Outcome {
        self.invalid = self.valid.with_unknown_key(key, value);
        Ok(())
    }

    fn add_header(&mut self, name: &str, value: &str) -> Outcome {
        self.valid = self.valid.header("Accept-Language", "en");
        self.invalid = self.valid.header(name, value);
        Ok(())
    }

    /// Behind the inbox and one more.
    fn add_server(&mut self, world: &World, entry: Value) -> Outcome {
        self.invalid = self
            .valid
            .server(&world.server("between")?)
            .server_entry(entry);
        Ok(())
    }
}

fn rule(name: &'static str, change: Change<RuleTrial>) -> Row {
    Choice::new(name, change)
}
