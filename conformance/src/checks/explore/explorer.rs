//! Takes random operator actions, and shrinks a failure to a scenario of a few of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::action::{self, Action};
use super::plan;
use crate::check::Check;
use crate::corpus::CASE_FILE;
use crate::scenario::{self, Scenario};
use crate::types::{Outcome, Setting, Stop, mismatch};
use crate::world::World;

const REQUIREMENT: &str = "ANY-ORDER";

const PREREQUISITES: [&str; 5] = [
    "reload/invalid-file-changes-nothing",
    "drain/sigterm-exits-0-when-idle",
    "startup/a-run-calls-a-tool",
    "startup/declared-header-is-sent",
    "secrets/token-file-is-sent",
];

/// An exploration that writes nothing outside its sandbox.
pub fn exploration(id: &str, seed: u64, steps: usize) -> Check {
    saving_exploration(id, seed, steps, None)
}

/// `save` is the folder of fixtures that gets a failure's scenario.
pub fn saving_exploration(id: &str, seed: u64, steps: usize, save: Option<PathBuf>) -> Check {
    let check = Check::with_id(id)
        .requirement(REQUIREMENT)
        .description(format!(
            "From seed {seed}, take {steps} random actions (config edits, signals, secret \
             rotations, resource updates, held model calls and killed servers), and then send \
             SIGTERM. Each model call matches one accepted config, the last valid config wins, no \
             update is lost, no secret leaks and nothing is left running. A failing sequence is \
             shrunk to a few actions."
        ));
    let check = PREREQUISITES
        .into_iter()
        .fold(check, |own, id| own.after(id));
    check
        .slow()
        .body(move |world| explore(world, seed, steps, save.as_deref()))
}

fn explore(world: &World, seed: u64, steps: usize, save: Option<&Path>) -> Outcome {
    // Each attempt has a sandbox of its own, so the gap that they may meet is noted here.
    let run_id = world.if_expressible(world.dialect().key(Setting::RunId))?;
    let text_of = |actions: &[Action]| {
        let about = format!(
            "Found by explore --seed {seed} --steps {steps}, and shrunk to: {}.",
            listing(actions, "; ")
        );
        let steps = plan::steps(actions, run_id.is_some());
        scenario::render(REQUIREMENT, &about, &PREREQUISITES, &steps)
    };
    let mut attempts = 0;
    let mut attempt = |actions: &[Action]| {
        attempts += 1;
        let dir = world.dir().join(format!("attempt-{attempts}"));
        let sandbox = World::new(world.target, &dir, None)?;
        play(&sandbox, Path::new(CASE_FILE), &text_of(actions))
    };
    let actions = action::generate(seed, steps);
    let Some(mut failure) = attempt(&actions)? else {
        return Ok(());
    };

    let deadline = Instant::now() + world.timeout() * 4;
    let actions = shrink(actions, |fewer| {
        let found = if Instant::now() < deadline {
            attempt(fewer)?
        } else {
            None
        };
        Ok(found.map(|found| failure = found).is_some())
    })?;
    let text = text_of(&actions);
    let (path, advice) = match save {
        Some(folder) => save_scenario(folder, seed, &text)?,
        None => {
            world.write(CASE_FILE, &text)?;
            let advice = format!("explore --seed {seed} --steps {steps} saves it as a scenario");
            (CASE_FILE.into(), advice)
        }
    };
    // Once more in this sandbox, whose timeline the report shows.
    let again = play(world, &path, &text)?;
    let caveat = match again {
        Some(_) => "",
        None => "\nit is a race: the timeline is of a replay that passed",
    };
    let (expected, seen) = again.unwrap_or(failure);
    let seen = format!(
        "{seen}{caveat}\n{advice}\nwith seed {seed}, shrunk from {steps} actions to:\n{}",
        listing(&actions, "\n")
    );
    Err(mismatch(expected, seen))
}

/// Plays the very text that may be saved. Returns what was expected and seen, if it fails.
fn play(world: &World, path: &Path, text: &str) -> Outcome<Option<(String, String)>> {
    let scenario = Scenario::read(&path.to_string_lossy(), text.as_bytes(), BTreeMap::new())
        .map_err(|error| Stop::Broken(format!("the explorer wrote a bad scenario: {error}")))?;
    match scenario.play(world) {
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

fn listing(actions: &[Action], separator: &str) -> String {
    let actions = actions.iter().map(Action::to_string);
    let all: Vec<String> = actions.chain(["send SIGTERM".into()]).collect();
    all.join(separator)
}

/// Drops ever smaller stretches for as long as what is left still fails.
fn shrink(
    mut actions: Vec<Action>,
    mut fails: impl FnMut(&[Action]) -> Outcome<bool>,
) -> Outcome<Vec<Action>> {
    let mut stretch = actions.len();
    while stretch > 0 {
        // From the end, since whatever follows the failure is surely needless.
        let mut end = actions.len();
        while end > 0 {
            let start = end.saturating_sub(stretch);
            let fewer = [&actions[..start], &actions[end..]].concat();
            if fails(&fewer)? {
                actions = fewer;
            }
            end = start;
        }
        stretch /= 2;
    }
    Ok(actions)
}
