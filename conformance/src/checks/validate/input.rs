//! Config sources that no plain fixture can stand for.

use crate::check::Check;
use crate::process::Exit;
use crate::types::{Capability, Outcome, Setting, Stop, ensure_none};
use crate::world::{Launch, Port, World, config};

const MEMORY_CAP: u64 = 512 << 20;

pub fn checks() -> Vec<Check> {
    vec![
        has_no_side_effect(),
        binds_no_port(),
        refuses_a_missing_file(),
        refuses_a_directory(),
        never_fetches_a_url(),
        reads_a_pipe(),
        size_limit_is_16_mib(),
        huge_input_is_refused_under_a_memory_cap(),
        deep_yaml_is_refused(),
        yaml_alias_bomb_is_refused_under_a_memory_cap(),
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
        .body(|world| world.base_launch().validate()?.expect_exit(2))
}

fn refuses_a_directory() -> Check {
    Check::with_id("validate/refuses-a-directory")
        .requirement("FILE-SYNTAX")
        .description("Validate a path that is a directory. The exit code is 2.")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            world
                .base_launch()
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
            world
                .base_launch()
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

fn size_limit_is_16_mib() -> Check {
    Check::with_id("validate/size-limit-is-16-mib")
        .requirement("FILE-BOUNDS")
        .description(
            "Pad a valid config to 16 MiB, then to one byte more. The exit codes are 0 and 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let launch = world.once(&config()).prepare()?;
            [(16 << 20, 0), ((16 << 20) + 1, 2)]
                .into_iter()
                .try_for_each(|(size, code)| {
                    let mut bytes = world.render_config(&config())?.into_bytes();
                    bytes.resize(size, b' ');
                    world.write_config_bytes(bytes)?;
                    // Parsing this much takes an unoptimized build seconds of CPU.
                    let within = world.timeout() * 4;
                    launch.clone().validate_within(within)?.expect_exit(code)
                })
        })
}

fn huge_input_is_refused_under_a_memory_cap() -> Check {
    Check::with_id("validate/huge-input-is-refused-under-a-memory-cap")
        .requirement("FILE-BOUNDS")
        .description(
            "With 512 MiB of memory, validate a 2 GiB file and then a million open brackets. Both \
             exit 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let capped = under_a_memory_cap(world)?;
            world.log_action("extends the file to 2 GiB");
            std::fs::File::options()
                .write(true)
                .open(world.config_path())?
                .set_len(2 << 30)?;
            let huge = capped.clone().validate();
            // Replaced before anything can fail, so that `--keep` never copies it.
            world.write_config_bytes(format!(
                "{{{:?}: {}",
                list_key(world)?,
                "[".repeat(1_000_000)
            ))?;
            huge?.expect_exit(2)?;
            capped.validate()?.expect_exit(2)
        })
}

fn deep_yaml_is_refused() -> Check {
    Check::with_id("validate/deep-yaml-is-refused")
        .requirement("FILE-BOUNDS")
        .description("Validate YAML with lists nested 100,000 deep, and then maps. Both exit 2.")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigYaml)
        .needs(Capability::ConfigValidate)
        .body(|world| {
            ["- ", "? "].into_iter().try_for_each(|opener| {
                let file = world.write(
                    "config.yaml",
                    format!("{}:\n  {}x\n", list_key(world)?, opener.repeat(100_000)),
                )?;
                world
                    .base_launch()
                    .set(Setting::Config, file)
                    .validate()?
                    .expect_exit(2)
            })
        })
}

/// It holds no text, so a limit on the expanded bytes alone does not stop it.
fn yaml_alias_bomb_is_refused_under_a_memory_cap() -> Check {
    Check::with_id("validate/yaml-alias-bomb-is-refused-under-a-memory-cap")
        .requirement("FILE-BOUNDS")
        .description(
            "With 512 MiB of memory, validate YAML whose aliases expand to a billion empty lists. \
             The exit code is 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigYaml)
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let levels = (1..10).map(|level| {
                format!(
                    "  - &a{level} [{}]\n",
                    vec![format!("*a{}", level - 1); 10].join(", ")
                )
            });
            let yaml = format!(
                "{}:\n  - &a0 []\n{}",
                list_key(world)?,
                levels.collect::<String>()
            );
            let file = world.write("config.yaml", yaml)?;
            under_a_memory_cap(world)?
                .set(Setting::Config, file)
                .validate()?
                .expect_exit(2)
        })
}

fn yaml_is_refused_when_not_offered() -> Check {
    Check::with_id("validate/yaml-is-refused-when-not-offered")
        .requirement("FILE-YAML")
        .description(
            "On a target whose manifest says config_yaml is false, validate a .yaml file. The exit \
             code is 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            if !world.target.offers.denies(Capability::ConfigYaml) {
                return Err(Stop::Inapplicable(
                    "only for a target whose manifest has config_yaml: false".into(),
                ));
            }
            // JSON inside, so that only the extension can be the reason.
            let launch = world.once(&config()).prepare()?;
            let file = world.write("config.yaml", world.render_config(&config())?)?;
            launch.set(Setting::Config, file).validate()?.expect_exit(2)
        })
}

fn under_a_memory_cap<'w>(world: &'w World) -> Outcome<Launch<'w>> {
    let capped = world.once(&config()).memory_limit(MEMORY_CAP).prepare()?;
    if capped.clone().validate()?.exit != Exit::Code(0) {
        return Err(Stop::Inapplicable(
            "the target does not run under a memory cap".into(),
        ));
    }
    Ok(capped)
}

/// A key at the top of the file under which a list may stand.
fn list_key(world: &World) -> Outcome<&'static str> {
    Ok(world
        .dialect()
        .key(Setting::Subscriptions)?
        .split('.')
        .next()
        .unwrap_or_default())
}
