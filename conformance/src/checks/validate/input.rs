//! Config sources that no plain fixture can stand for, and the two preflight extensions.

use crate::check::{Check, Outcome, Stop, ensure, ensure_none};
use crate::dialect::{Field, Mode, Setting};
use crate::helper::warden::Exit;
use crate::target::Capability::{ConfigPreflight, ConfigYaml, Metrics};
use crate::world::{Launch, Port, World, config};

const MEMORY_CAP: u64 = 512 << 20;

pub fn checks() -> Vec<Check> {
    vec![
        Check::new("validate/has-no-side-effect", "VALIDATE-PURE", "Validate a reactive config with a server. Neither model nor server is contacted, and no file changes.", has_no_side_effect),
        Check::new("validate/binds-no-port", "VALIDATE-PURE", "Validate with --metrics-addr on a port that is taken. The exit code is 0.", binds_no_port).needs(Metrics),
        Check::new("validate/refuses-a-missing-file", "FILE-SYNTAX", "Validate a path where there is no file. The exit code is 2.", |world| world.plain().validate()?.expect_exit(2)),
        Check::new("validate/refuses-a-directory", "FILE-SYNTAX", "Validate a path that is a directory. The exit code is 2.", |world| {
            world.plain().set(Setting::Config, world.path("config")).validate()?.expect_exit(2)
        }),
        Check::new("validate/never-fetches-a-url", "FILE-LOCAL", "Give --config the URL of a mock that would answer. The exit code is 2.", |world| {
            world.plain().set(Setting::Config, world.url("/config.json")).validate()?.expect_exit(2)
        }),
        Check::new("validate/reads-a-pipe", "FILE-PIPE", "Pipe a valid and then an invalid config to --config /dev/stdin. The exit codes are 0 and 2.", reads_a_pipe),
        Check::new("validate/size-limit-is-16-mib", "FILE-BOUNDS", "Pad a valid config to 16 MiB, then to one byte more. The exit codes are 0 and 2.", size_limit_is_16_mib),
        Check::new("validate/huge-input-is-refused-under-a-memory-cap", "FILE-BOUNDS", "With 512 MiB of memory, validate a 2 GiB file and then a million open brackets. Both exit 2.", huge_input_is_refused),
        Check::new("validate/deep-yaml-is-refused", "FILE-BOUNDS", "Validate YAML with lists nested 100,000 deep, and then maps. Both exit 2.", deep_yaml_is_refused).needs(ConfigYaml),
        Check::new("validate/yaml-alias-bomb-is-refused-under-a-memory-cap", "FILE-BOUNDS", "With 512 MiB of memory, validate YAML whose aliases expand to a billion empty lists. The exit code is 2.", alias_bomb_is_refused).needs(ConfigYaml),
        Check::new("validate/yaml-is-refused-when-not-offered", "FILE-YAML", "On a target whose manifest says config_yaml is false, validate a .yaml file. The exit code is 2.", yaml_is_refused_when_not_offered),
        Check::new("validate/against-lists-what-would-change", "PREFLIGHT", "Validate a new model --against the old file. The exit code is 0, and changed lists the model alone.", against_lists_what_would_change).needs(ConfigPreflight),
        Check::new("validate/against-refuses-each-restart-only-change", "PREFLIGHT", "Validate a new mode and run_id --against the old file. The exit code is 2, with restart_required for each.", against_refuses_restart_only_changes).needs(ConfigPreflight),
    ]
}

fn has_no_side_effect(world: &World) -> Outcome {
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
    let launch = world.reactive(&world.inbox_config()).prepare()?;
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
}

fn binds_no_port(world: &World) -> Outcome {
    let port = Port::reserve()?;
    let _taken = port.occupy()?;
    world
        .long_lived()
        .set(Setting::Metrics, port.address)
        .validate()?
        .expect_exit(0)
}

fn reads_a_pipe(world: &World) -> Outcome {
    let piped = world
        .once(&config())
        .prepare()?
        .set(Setting::Config, "/dev/stdin");
    piped
        .clone()
        .stdin(world.spell(&config())?)
        .validate()?
        .expect_exit(0)?;
    piped
        .stdin(world.spell(&config().with_typo())?)
        .validate()?
        .expect_exit(2)
}

fn size_limit_is_16_mib(world: &World) -> Outcome {
    let launch = world.once(&config()).prepare()?;
    [(16 << 20, 0), ((16 << 20) + 1, 2)]
        .into_iter()
        .try_for_each(|(size, code)| {
            let mut bytes = world.spell(&config())?.into_bytes();
            bytes.resize(size, b' ');
            world.write_config_bytes(bytes)?;
            launch.clone().validate()?.expect_exit(code)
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

fn huge_input_is_refused(world: &World) -> Outcome {
    let capped = under_a_memory_cap(world)?;
    world.act("extends the file to 2 GiB");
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
}

fn deep_yaml_is_refused(world: &World) -> Outcome {
    ["- ", "? "].into_iter().try_for_each(|opener| {
        let file = world.write(
            "config.yaml",
            format!("{}:\n  {}x\n", list_key(world)?, opener.repeat(100_000)),
        )?;
        world
            .plain()
            .set(Setting::Config, file)
            .validate()?
            .expect_exit(2)
    })
}

/// It holds no text, so a limit on the expanded bytes alone does not stop it.
fn alias_bomb_is_refused(world: &World) -> Outcome {
    let levels = (1..10).map(|level| {
        format!(
            "  - &a{level} [{}]\n",
            vec![format!("*a{}", level - 1); 10].join(", ")
        )
    });
    let file = world.write(
        "config.yaml",
        format!(
            "{}:\n  - &a0 []\n{}",
            list_key(world)?,
            levels.collect::<String>()
        ),
    )?;
    under_a_memory_cap(world)?
        .set(Setting::Config, file)
        .validate()?
        .expect_exit(2)
}

fn yaml_is_refused_when_not_offered(world: &World) -> Outcome {
    if !world.target.offers.denies(ConfigYaml) {
        return Err(Stop::Inapplicable(
            "only for a target whose manifest denies config_yaml".into(),
        ));
    }
    // JSON inside, so that only the extension can be the reason.
    let launch = world.once(&config()).prepare()?;
    let file = world.write("config.yaml", world.spell(&config())?)?;
    launch.set(Setting::Config, file).validate()?.expect_exit(2)
}

fn against_lists_what_would_change(world: &World) -> Outcome {
    let launch = world
        .once(&config().model("new"))
        .set(Setting::Against, world.path("old.json"))
        .prepare()?;
    world.write("old.json", world.spell(&config())?)?;
    let finished = launch.validate()?;
    finished.expect_exit(0)?;
    let (field, model) = (
        &world.dialect().field(Field::Changed)?[0],
        serde_json::json!([world.dialect().group(Setting::Model)?]),
    );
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
}

fn against_refuses_restart_only_changes(world: &World) -> Outcome {
    let dialect = world.dialect();
    [Field::Code, Field::Path]
        .into_iter()
        .try_for_each(|field| dialect.require(field))?;
    let version = |mode: Mode, id: &str| config().set(Setting::Mode, mode).set(Setting::RunId, id);
    let launch = world
        .once(&version(Mode::Schedule, "b"))
        .set(Setting::Interval, "1s");
    let launch = launch
        .set(Setting::Against, world.path("old.json"))
        .prepare()?;
    world.write("old.json", world.spell(&version(Mode::Loop, "a"))?)?;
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
}
