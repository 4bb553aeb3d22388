//! Measures how long the target takes to start and to react. A pace only ever gets slower.

use std::time::{Duration, Instant};

use super::config::config;
use super::daemon::{Daemon, Finished};
use super::fact::Fact;
use super::sandbox::World;
use crate::process::cpu_time;
use crate::target::Target;
use crate::types::{Command, Outcome};

/// How long a start may take while nothing is known of the pace.
const LONGEST_START: Duration = Duration::from_secs(30);

/// The quickest of these counts, so that one lost update does not.
const REACTIONS: u32 = 3;

/// Times one run. A target that cannot do one fails the checks that say so.
pub fn measure_the_start(target: &Target) -> Outcome {
    let dir = tempfile::tempdir_in(&target.scratch)?;
    let world = World::new(target, dir.path(), None)?;
    let (launch, began) = (world.once(&config()), Instant::now());
    let process = launch.spawn()?;
    let within = target.binary.scaled(LONGEST_START);
    process.expect_within(within, process.started, "a model call", Fact::call)?;
    process.note_its_start(began);
    Ok(())
}

impl World<'_> {
    /// Like `ask`, for the first questions, whose answers give a first idea of the pace.
    pub fn ask_first(&self, command: Command) -> Outcome<Finished> {
        let began = Instant::now();
        let process = self.start_command(command)?;
        let finished = process.finish_within(self.target.binary.scaled(LONGEST_START))?;
        process.note_its_start(began);
        Ok(finished)
    }
}

impl Daemon<'_> {
    pub(super) fn measure_the_reaction(&self) {
        let time_one = |_| {
            self.world.timeline.await_a_lull(Duration::from_millis(2));
            let began = Instant::now();
            self.next_call().ok().map(|_| began.elapsed())
        };
        let before = cpu_time(self.tree.pid);
        let quickest = (0..REACTIONS).map_while(time_one).min().unwrap_or_default();
        // Work that outlasted the reaction did not delay it.
        let cpu = (cpu_time(self.tree.pid).saturating_sub(before) / REACTIONS).min(quickest);
        let mut pace = self.world.target.pace.lock();
        pace.reaction = pace.reaction.max(quickest);
        pace.reaction_cpu = pace.reaction_cpu.max(cpu);
    }

    fn note_its_start(&self, began: Instant) {
        let (start, cpu) = (began.elapsed(), cpu_time(self.tree.pid));
        let mut pace = self.world.target.pace.lock();
        (pace.start, pace.cpu) = (pace.start.max(start), pace.cpu.max(cpu));
    }
}
