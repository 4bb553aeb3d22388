//! Config sources that no plain fixture can stand for.

use crate::check::Check;
use crate::types::{Capability, Setting, Stop, ensure_none};
use crate::world::{Launch, Port, World, config};

pub fn checks() -> Vec<Check> {
    vec![
        has_no_side_effect(),
        binds_no_port(),
        refuses_a_missing_file(),
        refuses_a_directory(),
        never_fetches_a_url(),
        reads_a_pipe(),
        yaml_is_refused_when_not_offered(),
    ]
}

fn has_no_side_effect() -> Check {
    Check::with_id("validate/has-no-side-effect")
        .requirement("VALIDATE-PURE")
        .description(
            "Validate a reactive config with a server. Neither model nor server is contacted, and \
             no file changes.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let files = || {
                let entries = walkdir::WalkDir::new(world.dir())
                    .sort_by_file_name()
                    .into_iter()
                    .flatten();
                entries
                    .map(|entry| {
                        (
                            entry.path().to_owned(),
                            entry.metadata().ok().and_then(|m| m.modified().ok()),
                        )
                    })
                    .collect::<Vec<_>>()
            };
            let launch = world.inbox_launch().prepare()?;
            let (before, since) = (files(), world.mark());
            launch.validate()?.expect_exit(0)?;
            ensure_none(
                "no contact with the model or a server",
                world.contacts(since),
            )?;
            // A runtime may keep scratch files of its own in TMPDIR.
            let touched = files()
                .into_iter()
                .filter(|file| !before.contains(file) && !file.0.starts_with(world.path("tmp")));
            ensure_none(
                "no file to be written",
                touched.map(|(path, _)| path.display().to_string()),
            )
        })
}

fn binds_no_port() -> Check {
    Check::with_id("validate/binds-no-port")
        .requirement("VALIDATE-PURE")
        .description("Validate with --metrics-addr on a port that is taken. The exit code is 0.")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::Metrics)
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let port = Port::reserve()?;
            let _taken = port.occupy()?;
            world
                .long_lived()
                .set(Setting::Metrics, port.address)
                .validate()?
                .expect_exit(0)
        })
}

fn refuses_a_missing_file() -> Check {
    Check::with_id("validate/refuses-a-missing-file")
        .requirement("FILE-SYNTAX")
        .description("Validate a path where there is no file. The exit code is 2.")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| needing_no_file(world).validate()?.expect_exit(2))
}

fn refuses_a_directory() -> Check {
    Check::with_id("validate/refuses-a-directory")
        .requirement("FILE-SYNTAX")
        .description("Validate a path that is a directory. The exit code is 2.")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            needing_no_file(world)
                .set(Setting::Config, world.path("config"))
                .validate()?
                .expect_exit(2)
        })
}

fn never_fetches_a_url() -> Check {
    Check::with_id("validate/never-fetches-a-url")
        .requirement("FILE-LOCAL")
        .description("Give --config the URL of a mock that would answer. The exit code is 2.")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            needing_no_file(world)
                .set(Setting::Config, world.url("/config.json"))
                .validate()?
                .expect_exit(2)
        })
}

fn reads_a_pipe() -> Check {
    Check::with_id("validate/reads-a-pipe")
        .requirement("FILE-PIPE")
        .description(
            "Pipe a valid and then an invalid config to --config /dev/stdin. The exit codes are 0 \
             and 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let piped = world
                .once(&config())
                .prepare()?
                .set(Setting::Config, "/dev/stdin");
            piped
                .clone()
                .stdin(world.render_config(&config())?)
                .validate()?
                .expect_exit(0)?;
            piped
                .stdin(world.render_config(&config().with_typo())?)
                .validate()?
                .expect_exit(2)
        })
}

fn yaml_is_refused_when_not_offered() -> Check {
    Check::with_id("validate/yaml-is-refused-when-not-offered")
        .requirement("FILE-YAML")
        .description(
            "On a target that does not offer config_yaml, validate a .yaml file. The exit code is \
             2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            if world.offers(Capability::ConfigYaml) {
                return Err(Stop::Inapplicable(
                    "only for a target without config_yaml".into(),
                ));
            }
            // Another dialect may have its own idea of a file's name, unless it denies YAML.
            if !world.target.offers.denies(Capability::ConfigYaml) {
                world.dialect().require_rfc()?;
            }
            // JSON inside, so that only the extension can be the reason.
            let launch = world.once(&config()).prepare()?;
            let file = world.write("config.yaml", world.render_config(&config())?)?;
            launch.set(Setting::Config, file).validate()?.expect_exit(2)
        })
}

/// A start that needs nothing of the file, so that only the file's absence can be refused.
fn needing_no_file<'w>(world: &'w World) -> Launch<'w> {
    match world.dialect().flag(Setting::Model) {
        Some(_) => world.base_launch().flag(Setting::Model, "any"),
        None => world.base_launch(),
    }
}
