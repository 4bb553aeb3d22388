//! One build that is measured.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::benchmark::Benchmark;
use super::conditions::Conditions;
use super::live::{self, TurnSamples};
use super::validation::Validation;
use crate::dialect::Dialect;
use crate::probe;
use crate::process::page_cache;
use crate::target::{Binary, Target};
use crate::types::{Capability, EventKind, Outcome, Stop, ensure};
use crate::world::{World, behaviour_of};

pub struct Contender {
    pub target: Target,
}

impl Contender {
    /// Its sandboxes are made in `scratch`. Its dialect is recognised unless one is given.
    pub fn identify(
        binary: Binary,
        dialect: Option<&'static Dialect>,
        scratch: &Path,
    ) -> anyhow::Result<Self> {
        std::fs::create_dir_all(scratch)?;
        let target = probe::identify(binary, dialect, &[], scratch)?;
        // Each config gets a new modification time, which spares a probe that can take 20 s.
        target.tolerances.lookalike_files.get_or_init(|| false);
        if target.offers.recognised {
            // Learning this also times its reaction, which the conditions follow.
            behaviour_of(&target);
        }
        if let Some(trouble) = target.probe_trouble.get() {
            bail!("{trouble}");
        }
        Ok(Contender { target })
    }

    /// `count` samples with no baseline, in the benchmark's unit.
    pub fn samples(
        &self,
        benchmark: Benchmark,
        conditions: &Conditions,
        count: usize,
    ) -> Outcome<Vec<f64>> {
        self.require(benchmark, conditions)?;
        let mut samples = Vec::new();
        if benchmark.needs_a_daemon() {
            while samples.len() < count {
                let turn = self.take_turn(conditions, &[benchmark]);
                samples.extend(turn.samples_of(benchmark));
                turn.stop.map_or(Ok(()), |(_, why)| Err(why))?;
            }
        } else {
            let validation = Validation::prepare(&self.target, conditions)?;
            while samples.len() < count {
                let mut times =
                    validation.race(&[&validation.request], &[0], validation.timeout())?;
                samples.extend(times.remove(0)?);
            }
        }
        samples.truncate(count);
        Ok(samples)
    }

    /// Fails if it does not offer what the benchmark measures.
    pub(super) fn require(&self, benchmark: Benchmark, conditions: &Conditions) -> Outcome {
        let offer = |capability| match self.target.offers.has(capability) {
            true => Ok(()),
            false => Err(Stop::NotOffered(capability)),
        };
        ensure(
            self.target.offers.recognised,
            "an agentd",
            "a program with no manifest, and none of the flags in its help",
        )?;
        (conditions.form).map_or(Ok(()), |form| offer(form.capability()))?;
        match benchmark {
            Benchmark::Validate => offer(Capability::ConfigValidate),
            Benchmark::Reload => {
                offer(Capability::HotReload)?;
                Ok(self.target.dialect.require(EventKind::ReloadApplied)?)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn take_turn(&self, conditions: &Conditions, wanted: &[Benchmark]) -> TurnSamples {
        let mut turn = TurnSamples::default();
        let outcome = self.in_a_sandbox(conditions, |world| {
            live::take_turn(world, conditions, wanted, &mut turn)
        });
        if let Err(why) = outcome {
            turn.stop = Some((wanted.into(), why));
        }
        turn
    }

    /// The files that the user named.
    pub(super) fn named_files(&self) -> BTreeSet<PathBuf> {
        let binary = &self.target.binary;
        let files = binary.files().chain([binary.path.as_path()]);
        files.map(PathBuf::from).collect()
    }

    /// Those that its daemon runs, which shows what is behind a wrapper.
    pub(super) fn running_files(&self, conditions: &Conditions) -> Outcome<Vec<PathBuf>> {
        self.in_a_sandbox(conditions, |world| {
            let daemon = world.inbox_launch().start()?;
            let processes = daemon.processes().into_iter();
            Ok(processes.flat_map(page_cache::code_files).collect())
        })
    }

    fn in_a_sandbox<T>(
        &self,
        conditions: &Conditions,
        work: impl FnOnce(&World) -> Outcome<T>,
    ) -> Outcome<T> {
        let dir = tempfile::tempdir_in(&self.target.scratch)?;
        let wire = conditions.wire_for(&self.target);
        let world = World::new(&self.target, dir.path(), Some(wire))?;
        let outcome = work(&world);
        (world.trouble()).map_or(outcome, |trouble| Err(Stop::Broken(trouble)))
    }
}
