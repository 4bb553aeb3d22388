//! Plays random lives of a daemon, and shrinks one that fails to a scenario of a few actions.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Instant;

use super::route::{Life, Planner};
use crate::check::{Check, CheckBuilder};
use crate::checks::histories::{self, Episode, PREREQUISITES, REQUIREMENT, Story};
use crate::checks::tables::Table;
use crate::corpus::CASE_FILE;
use crate::types::{Outcome, Stop, mismatch};
use crate::world::World;

/// How many daemons it has at a time. Each mostly waits.
const AT_ONCE: usize = 6;

/// What was expected, and what was seen.
type Failure = (String, String);

/// An exploration that writes nothing outside its sandbox.
pub fn exploration(id: &str, seed: u64, steps: usize) -> Check {
    saving_exploration(id, seed, steps, None)
}

/// `save` is the folder of fixtures that gets a failure's scenario.
pub fn saving_exploration(id: &str, seed: u64, steps: usize, save: Option<PathBuf>) -> Check {
    let check = Check::with_id(id)
        .requirement(REQUIREMENT)
        .description(format!(
            "From seed {seed}, take {steps} of the actions of the histories' table, two at a time \
             in one of its states and several times to a daemon, preferring those that have not \
             yet met. The laws judge all that it does. A failure is shrunk to a few actions."
        ));
    let table = histories::state_by_action();
    let witnesses = table.axes.iter().flatten().flat_map(|own| own.after);
    let check = (witnesses.chain(table.following).copied()).fold(check, CheckBuilder::following);
    let check = PREREQUISITES.into_iter().fold(check, CheckBuilder::after);
    check.asks_the_laws().slow().body(move |world| {
        Explorer {
            world,
            table: &table,
            seed,
            steps,
        }
        .explore(save.as_deref())
    })
}

struct Explorer<'e> {
    world: &'e World<'e>,
    table: &'e Table<Episode>,
    seed: u64,
    steps: usize,
}

impl Explorer<'_> {
    fn explore(&self, save: Option<&Path>) -> Outcome {
        let mut planner = Planner::new(self.table, self.world.target, self.seed);
        let lives = planner.lives(self.steps);
        for some in lives.chunks(AT_ONCE) {
            if let Some((life, failure)) = self.first_to_fail(some)? {
                return self.report(life, failure, save);
            }
        }
        let actions = self.table.axes[1].len();
        self.world.sum_up(format!(
            "{} of {} pairs of values, and {} of {} successions of two actions, in {} daemons",
            planner.met.len(),
            planner.pairs(),
            planner.successions.len(),
            actions * actions,
            lives.len()
        ));
        Ok(())
    }

    fn report(&self, mut life: Life, mut failure: Failure, save: Option<&Path>) -> Outcome {
        let Explorer {
            world, seed, steps, ..
        } = *self;
        let deadline = Instant::now() + world.timeout() * 4;
        'shrinking: while Instant::now() < deadline {
            for some in life.simpler(self.table).chunks(AT_ONCE * 2) {
                if let Some(simpler) = self.first_to_fail(some)? {
                    (life, failure) = simpler;
                    continue 'shrinking;
                }
            }
            break;
        }
        let text = self.text_of(&life, world);
        let (path, advice) = match save {
            Some(folder) => save_scenario(folder, seed, &text)?,
            None => {
                let advice =
                    format!("explore --seed {seed} --steps {steps} saves it as a scenario");
                (CASE_FILE.into(), advice)
            }
        };
        // Once more in this sandbox, whose timeline the report shows.
        let again = play(world, &path, &text)?;
        let caveat = match again {
            Some(_) => "",
            None => "\nit is a race: the timeline is of a replay that passed",
        };
        let ((expected, seen), listing) = (
            again.unwrap_or(failure),
            life.listing(self.table).join("\n"),
        );
        let seen = format!(
            "{seen}{caveat}\n{advice}\nwith seed {seed}, shrunk from {steps} actions to:\n{listing}"
        );
        Err(mismatch(expected, seen))
    }

    /// Plays them side by side, each in a sandbox of its own.
    fn first_to_fail(&self, lives: &[Life]) -> Outcome<Option<(Life, Failure)>> {
        let attempt = |life: &Life| {
            let folder = tempfile::tempdir_in(self.world.dir())?;
            let sandbox = World::new(self.world.target, folder.path(), None)?;
            let failure = play(
                &sandbox,
                Path::new(CASE_FILE),
                &self.text_of(life, &sandbox),
            );
            Ok(self
                .world
                .if_expressible(failure)?
                .flatten()
                .map(|own| (life.clone(), own)))
        };
        thread::scope(|scope| {
            let attempts: Vec<_> = lives
                .iter()
                .map(|life| scope.spawn(|| attempt(life)))
                .collect();
            let panicked = |_| Err(Stop::Broken("the explorer panicked".into()));
            let mut outcomes = attempts
                .into_iter()
                .map(|own| own.join().unwrap_or_else(panicked));
            outcomes.find_map(Result::transpose).transpose()
        })
    }

    /// Also has the sandbox reach its servers in the life's way.
    fn text_of(&self, life: &Life, world: &World) -> String {
        let story = life.story(self.table, world);
        world.choose_wire(story.wire);
        story.render(&format!(
            "Found by explore --seed {} --steps {}, and shrunk to: {}.",
            self.seed,
            self.steps,
            life.listing(self.table).join("; ")
        ))
    }
}

fn play(world: &World, path: &Path, text: &str) -> Outcome<Option<Failure>> {
    match Story::play_text(world, &path.to_string_lossy(), text) {
        Err(Stop::Mismatch { expected, seen }) => Ok(Some((expected, seen))),
        other => other.map(|()| None),
    }
}

/// Returns the file, and how to replay it. A file with other contents is never replaced.
fn save_scenario(folder: &Path, seed: u64, text: &str) -> Outcome<(PathBuf, String)> {
    let file_of = |id: &String| folder.join(id).join(CASE_FILE);
    let is_free = |id: &String| fs::read(file_of(id)).map_or(true, |old| old == text.as_bytes());
    let mut id = format!("explore/seed-{seed}");
    for number in 2.. {
        if is_free(&id) {
            break;
        }
        id = format!("explore/seed-{seed}-{number}");
    }
    let path = file_of(&id);
    fs::create_dir_all(folder.join(&id))
        .and_then(|()| fs::write(&path, text))
        .map_err(|error| Stop::Broken(format!("cannot write {}: {error}", path.display())))?;
    let replay = shlex::try_join(["--fixtures", &folder.to_string_lossy(), "--exact", &id])?;
    let advice = format!("saved as {}; replay it with {replay}", path.display());
    Ok((path, advice))
}
