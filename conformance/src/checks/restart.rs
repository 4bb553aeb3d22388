//! Reloads that touch a restart-only setting. Most are fixtures.

use super::reload::cases;
use crate::check::Check;
use crate::corpus::{Corpus, Kind};
use crate::types::{EventKind, Field, Mode, Setting, Stop, ensure_eq};

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    [
        vec![keys_in_the_file_take_effect()],
        cases::checks(corpus, Kind::Restart),
        vec![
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
                let names_it =
                    |refused: &serde_json::Value| refused.to_string().contains(key.as_str());
                world.judge_if_expressible(rejection.expect_that(
                    Field::RefusedKeys,
                    format!("naming {key}"),
                    names_it,
                ))?;
                daemon.next_call()?.expect_model("old")
            })
        })
}
