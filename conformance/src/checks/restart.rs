//! Reloads that touch a restart-only setting. Most are fixtures.

use serde_json::{Value, json};

use super::reload::cases;
use crate::check::Check;
use crate::corpus::{Corpus, Kind};
use crate::dialect::Dialect;
use crate::types::{EventKind, Field, Mode, Setting, Stop, ensure_eq};
use crate::world::Port;

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    [
        vec![keys_in_the_file_take_effect()],
        cases::checks(corpus, Kind::Restart),
        vec![
            fixed_settings_never_apply(),
            new_endpoint_is_all_or_nothing(),
            each_of_the_dialects_own_keys_is_rejected(),
        ],
    ]
    .concat()
}

fn keys_in_the_file_take_effect() -> Check {
    Check::with_id("restart/keys-in-the-file-take-effect")
        .requirement("RESTART-KEY-WARNS")
        .description(
            "Set mode to reactive, and a run_id, only in the file. The daemon starts and reacts to \
             updates.",
        )
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let mut config = world.inbox_config();
            if world
                .if_expressible(world.dialect().key(Setting::RunId))?
                .is_some()
            {
                config = config.set(Setting::RunId, "first");
            }
            let in_the_file = world
                .reactive(&config.set(Setting::Mode, Mode::Reactive))
                .without(Setting::Mode);
            let daemon = world
                .if_expressible(in_the_file.start())?
                .map_or_else(|| world.reactive(&config).start(), Ok)?;
            daemon.next_call().map(drop)
        })
}

fn fixed_settings_never_apply() -> Check {
    Check::with_id("restart/fixed-settings-never-apply")
        .requirement("RESTART-NEVER-APPLIES")
        .description(
            "Add an exec list, a control address and a drain timeout to the file, each in turn \
             and with a new model. Each reload is rejected, for any reason, and the old model \
             stays.",
        )
        .after("reload/invalid-file-changes-nothing")
        .body(|world| {
            let mut launch = world.inbox_launch();
            // Or else the exec list would be refused for the trifecta.
            if world.dialect().has(Setting::AllowTrifecta) {
                launch = launch.switch_on(Setting::AllowTrifecta);
            }
            let (daemon, port) = (launch.start()?, Port::reserve()?);
            let expect_a_rejection = |(setting, value): (Setting, Value)| {
                (world.dialect()).require_restart_only(Dialect::rfc().key(setting)?)?;
                let file = world.inbox_config().model("new").set(setting, value);
                (daemon.reload_rejected(&file))
                    .and_then(|_| daemon.next_call()?.expect_model("old"))
                    .map_err(|stop| stop.within(format!("with {setting} added")))
            };
            let additions = [
                (Setting::Exec, json!([world.fill_text("${exec}")?])),
                (Setting::Control, json!(format!("http://{}", port.address))),
                (Setting::DrainTimeout, json!(21)),
            ];
            world.judge_each_expressible(additions.into_iter().map(expect_a_rejection))
        })
}

fn new_endpoint_is_all_or_nothing() -> Check {
    Check::with_id("restart/new-endpoint-is-all-or-nothing")
        .requirement("RESTART-OTHER-KEYS")
        .description(
            "Change intelligence and model in the file, and reload. The next call has both old \
             values or both new ones.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let path = |name: &str| format!("/{name}/v1/chat/completions");
            let version = |name| {
                world
                    .inbox_config()
                    .model(name)
                    .set(Setting::Endpoint, world.url(&path(name)))
            };
            let daemon = world
                .reactive(&version("old"))
                .without(Setting::Endpoint)
                .start()?;
            let verdict =
                daemon.await_reload_outcome(daemon.request_reload_with(&version("new"))?)?;
            let running = if verdict.is(EventKind::ReloadApplied) {
                "new"
            } else {
                "old"
            };
            let call = daemon.next_call()?;
            call.expect_model(running)?;
            // An SDK may trim or extend the rest of the path.
            ensure_eq(
                &format!("the path called after {}", verdict.name()),
                format!("/{running}"),
                call.path.split("/v1").next().unwrap_or_default(),
            )
        })
}

fn each_of_the_dialects_own_keys_is_rejected() -> Check {
    Check::with_id("restart/each-of-the-dialects-own-keys-is-rejected")
        .requirement("RESTART-OTHER-KEYS")
        .description(
            "For each restart-only key that only the dialect has, change it together with the \
             model. The reload is rejected with the key's name, and the old model stays.",
        )
        .after("reload/sighup-applies-a-new-model")
        .body(|world| {
            let keys: Vec<_> = world.dialect().own_restart_keys().collect();
            if keys.is_empty() {
                return Err(Stop::Inapplicable(
                    "the dialect has no restart-only keys of its own".into(),
                ));
            }
            let running = keys
                .iter()
                .fold(world.inbox_config(), |config, (key, [first, _])| {
                    config.set_own(key, first)
                });
            let daemon = world.reactive(&running).start()?;
            keys.iter().try_for_each(|(key, [_, second])| {
                let rejection =
                    daemon.reload_rejected(&running.set_own(key, second).model("new"))?;
                rejection.expect_kind(EventKind::RestartRequired)?;
                let names_it = |refused: &Value| refused.to_string().contains(key.as_str());
                world.judge_if_expressible(rejection.expect_that(
                    Field::RefusedKeys,
                    format!("naming {key}"),
                    names_it,
                ))?;
                daemon.next_call()?.expect_model("old")
            })
        })
}
