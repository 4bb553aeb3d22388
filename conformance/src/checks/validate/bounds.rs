//! Input that is too large to take as it comes.

use crate::check::Check;
use crate::process::Exit;
use crate::types::{Capability, Outcome, Setting, Stop, ensure, mismatch};
use crate::world::{Finished, Launch, World, config};

const MEMORY_CAP: u64 = 512 << 20;

pub fn checks() -> Vec<Check> {
    vec![
        size_limit_is_16_mib(),
        huge_input_is_refused_under_a_memory_cap(),
        deep_yaml_is_refused(),
        yaml_alias_bomb_is_refused_under_a_memory_cap(),
        rejects_a_duration_that_overflows(),
    ]
}

fn size_limit_is_16_mib() -> Check {
    Check::with_id("validate/size-limit-is-16-mib")
        .requirement("FILE-BOUNDS")
        .description(
            "Pad a valid config to 1 MiB, and the exit code is 0. Pad it to 16 MiB and a byte, \
             and it is 0 or 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let launch = world.once(&config()).prepare()?;
            let padded_to = |size| {
                let mut bytes = world.render_config(&config())?.into_bytes();
                bytes.resize(size, b' ');
                world.write_config_bytes(bytes)?;
                validate_patiently(world, launch.clone())
            };
            padded_to(1 << 20)?.expect_exit(0)?;
            let said = padded_to((16 << 20) + 1)?;
            ensure(matches!(said.exit, Exit::Code(0 | 2)), "exit 0 or 2", said)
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
            let huge = validate_patiently(world, capped.clone());
            // Replaced before anything can fail, so that `--keep` never copies it.
            world.write_config_bytes(format!(
                "{{{:?}: {}",
                list_key(world)?,
                "[".repeat(1_000_000)
            ))?;
            huge?.expect_exit(2)?;
            validate_patiently(world, capped)?.expect_exit(2)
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
                let launch = world.base_launch().set(Setting::Config, file);
                validate_patiently(world, launch)?.expect_exit(2)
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
            let launch = under_a_memory_cap(world)?.set(Setting::Config, file);
            validate_patiently(world, launch)?.expect_exit(2)
        })
}

/// Its id is that of the fixture that it once was.
fn rejects_a_duration_that_overflows() -> Check {
    Check::with_id("validate/rejects-a-duration-that-overflows")
        .requirement("SETTINGS-SPELLING")
        .description(
            "Run once with a deadline of more seconds than 64 bits hold. It is refused with exit \
             2, or clamped so that the run ends well. It neither wraps around nor crashes.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            let run_for = |hours: u64| {
                let launch = world.once(&config());
                launch.flag(Setting::Deadline, format!("{hours}h")).finish()
            };
            // In seconds and in any smaller unit, this wraps around to zero.
            let said = run_for(1 << 60)?;
            match said.exit {
                Exit::Code(2) if run_for(1)?.exit == Exit::Code(2) => Err(Stop::Inapplicable(
                    "the target refuses even a deadline of 1h".into(),
                )),
                Exit::Code(0 | 2) => Ok(()),
                _ => Err(mismatch("exit 2, or a run that ends with exit 0", said)),
            }
        })
}

/// No requirement says how fast, and an unoptimized build takes seconds of CPU for such a file.
fn validate_patiently(world: &World, launch: Launch) -> Outcome<Finished> {
    launch.validate_within(world.timeout() * 4)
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
