//! `--against`: what a reload from one file to another would do.

use crate::check::Check;
use crate::types::{Capability, Field, Mode, Setting, ensure, ensure_none};
use crate::world::config;

pub fn checks() -> Vec<Check> {
    vec![
        against_lists_what_would_change(),
        against_refuses_each_restart_only_change(),
    ]
}

fn against_lists_what_would_change() -> Check {
    Check::with_id("validate/against-lists-what-would-change")
        .requirement("PREFLIGHT")
        .description(
            "Validate a file with a new model --against the old file. The exit code is 0, and \
             changed lists only the model.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigPreflight)
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let launch = world
                .once(&config().model("new"))
                .set(Setting::Against, world.path("old.json"))
                .prepare()?;
            world.write("old.json", world.render_config(&config())?)?;
            let finished = launch.validate()?;
            finished.expect_exit(0)?;
            let field = &world.dialect().field(Field::Changed)?[0];
            let model = serde_json::json!([world.dialect().group(Setting::Model)?]);
            let on_stdout = finished.json().map(|printed| printed[field].clone());
            let mut lists = finished
                .events
                .iter()
                .map(|event| event.get(Field::Changed).clone())
                .chain(on_stdout);
            ensure(
                lists.any(|changed| changed == model),
                format!("{field}: {model}"),
                &finished,
            )
        })
}

fn against_refuses_each_restart_only_change() -> Check {
    Check::with_id("validate/against-refuses-each-restart-only-change")
        .requirement("PREFLIGHT")
        .description(
            "Validate a file with a new mode and run_id --against the old file. The exit code is \
             2, with restart_required for each.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigPreflight)
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let dialect = world.dialect();
            [Field::Code, Field::Path]
                .into_iter()
                .try_for_each(|field| dialect.require(field))?;
            let version =
                |mode: Mode, id: &str| config().set(Setting::Mode, mode).set(Setting::RunId, id);
            let launch = world
                .once(&version(Mode::Schedule, "b"))
                .set(Setting::Interval, "1s");
            let launch = launch
                .set(Setting::Against, world.path("old.json"))
                .prepare()?;
            world.write("old.json", world.render_config(&version(Mode::Loop, "a"))?)?;
            let finished = launch.validate()?;
            finished.expect_exit(2)?;
            let is_refused = |key: &&str| {
                finished
                    .events
                    .iter()
                    .any(|e| e.says(Field::Code, "restart_required") && e.text(Field::Path) == *key)
            };
            let missed = [dialect.key(Setting::Mode)?, dialect.key(Setting::RunId)?]
                .into_iter()
                .filter(|key| !is_refused(key));
            ensure_none(
                "restart_required for each key",
                missed.map(|key| format!("none for {key}")),
            )
        })
}
