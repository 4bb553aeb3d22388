//! The benchmark of `--validate-config`, and the empty program that is its baseline.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::benchmark::in_ms;
use super::conditions::Conditions;
use crate::process::SpawnRequest;
use crate::process::stopwatch::{Laps, Race};
use crate::target::Target;
use crate::types::{Era, Outcome, Setting, Stop, ensure_none, mismatch};
use crate::world::{Config, Mark, World, config};

/// `int main(){}`, linked statically by `build.rs`.
const EMPTY_PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/empty"));

/// How long one stopwatch goes on repeating its programs.
const SPAN: Duration = Duration::from_millis(20);

/// A sandbox with a typical config, which the target has been seen to judge.
pub struct Validation<'t> {
    pub request: SpawnRequest,
    world: World<'t>,
    _dir: TempDir,
}

impl<'t> Validation<'t> {
    pub fn prepare(target: &'t Target, conditions: &Conditions) -> Outcome<Self> {
        let dir = tempfile::tempdir_in(&target.scratch)?;
        // No server is reached, so its era need not be learned.
        let wire = conditions.wire_for(target).in_era(Era::Old);
        let world = World::new(target, dir.path(), Some(wire))?;
        let typical = typical_config(&world, conditions)?;
        // A validator that does not look at the file would be the fastest of all.
        let refusal = world.once(&typical.with_typo()).validate()?.expect_exit(2);
        refusal.map_err(|why| why.within("for a config with an unknown key"))?;
        let approval = world.once(&typical).validate()?.expect_exit(0);
        approval.map_err(|why| why.within("for a valid config"))?;
        ensure_none("no model call", world.calls(Mark::default()))?;
        Ok(Validation {
            request: world.once(&typical).validation_request()?,
            world,
            _dir: dir,
        })
    }

    /// The times of each program, in ms. If one fails, the others have none.
    pub fn race(
        &self,
        programs: &[&SpawnRequest],
        order: &[usize],
        timeout: Duration,
    ) -> Outcome<Vec<Outcome<Vec<f64>>>> {
        let race = Race {
            programs: programs.iter().copied().cloned().collect(),
            order: order.into(),
            span: SPAN,
            limit: timeout * order.len().try_into()?,
        };
        self.world.timeline.forget();
        let stopwatch = self.world.start_program(&race.request()?)?;
        let printed = (stopwatch.finish_within(race.limit + timeout)).and_then(|own| own.json());
        let printed = printed.map_err(|why| Stop::Broken(format!("the stopwatch: {why}")))?;
        let laps: Laps = serde_json::from_value(printed)?;
        let of_program = |index: usize| match &laps {
            Ok(times) => Ok(times[index].iter().copied().map(in_ms).collect()),
            Err(dropout) if dropout.program != index => Ok(Vec::new()),
            Err(dropout) => Err(mismatch("exit 0 at every validation", &dropout.seen)),
        };
        Ok((0..programs.len()).map(of_program).collect())
    }

    pub fn timeout(&self) -> Duration {
        self.world.timeout()
    }
}

pub fn write_empty_program(path: &Path) -> anyhow::Result<()> {
    ensure!(
        !EMPTY_PROGRAM.is_empty(),
        "this suite was built without a static C library, so it has no empty program to compare \
         with; give --against"
    );
    let mut options = OpenOptions::new();
    let mut file = options
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(path)?;
    Ok(file.write_all(EMPTY_PROGRAM)?)
}

/// The shape of the file in RFC 0017 §3.3, less what any contender's dialect has no key for.
fn typical_config(world: &World, conditions: &Conditions) -> Outcome<Config> {
    let headers = json!({"x-request-source": "agentd", "x-team": "platform"});
    let settings: [(Setting, Value); 8] = [
        (Setting::MaxTokens, 2_000_000.into()),
        (Setting::MaxSteps, 200.into()),
        (Setting::MaxDepth, 4.into()),
        (Setting::Deadline, 600.into()),
        (Setting::TreeBudget, 8_000_000.into()),
        (Setting::MaxSubagents, 64.into()),
        (Setting::LogLevel, "info".into()),
        (Setting::Headers, headers),
    ];
    let is_shared = |setting| {
        conditions
            .dialects
            .iter()
            .all(|own| own.key(setting).is_ok())
    };
    let shared = settings.into_iter().filter(|own| is_shared(own.0));
    let config = shared.fold(config(), |all, (setting, value)| all.set(setting, value));
    Ok(config
        .watching(&world.server("web")?)
        .watching(&world.server("vault")?))
}
