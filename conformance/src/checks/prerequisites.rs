//! Makes sure that every check can run, and that no failure can hide behind a warning.

use std::collections::{HashMap, HashSet};

use crate::check::Check;
use crate::corpus::Corpus;
use crate::mistake::did_you_mean;
use crate::requirements::Level;

pub fn verify(all: &[Check], corpus: &Corpus) -> anyhow::Result<()> {
    let by_id: HashMap<&String, &Check> = all.iter().map(|check| (&check.id, check)).collect();
    for check in all {
        for id in check.awaited() {
            let Some(prerequisite) = by_id.get(id) else {
                let hint = did_you_mean(id, all.iter().map(|check| &check.id));
                let what = format!("the prerequisite `{id}` does not exist{hint}");
                return Err(corpus.mistake_in(&check.id, what));
            };
            let hides = check.after.contains(id)
                && check.level() == Level::Must
                && prerequisite.level() == Level::Should;
            if hides && corpus.is_a_scenario(&check.id) {
                let what = format!("`{id}` only warns, and would then hide the failure of a must");
                return Err(corpus.mistake_in(&check.id, what));
            }
        }
    }
    match circle(all, &by_id) {
        Some(mut ids) => {
            // It is told from a scenario, which has a line to show.
            let first = ids.iter().position(|id| corpus.is_a_scenario(id));
            ids.rotate_left(first.unwrap_or(0));
            ids.push(ids[0]);
            let what = format!(
                "`{}` closes a circle of prerequisites: {}",
                ids[1],
                ids.join(" -> ")
            );
            Err(corpus.mistake_in(ids[0], what))
        }
        None => Ok(()),
    }
}

/// Checks of which each waits for the next, and the last for the first.
fn circle<'c>(all: &'c [Check], by_id: &HashMap<&String, &'c Check>) -> Option<Vec<&'c str>> {
    let mut stuck: HashSet<&String> = by_id.keys().copied().collect();
    loop {
        let before = stuck.len();
        for check in all {
            if !check.awaited().any(|id| stuck.contains(id)) {
                stuck.remove(&check.id);
            }
        }
        if stuck.len() == before {
            break;
        }
    }
    let mut check = all.iter().find(|check| stuck.contains(&check.id))?;
    let mut path: Vec<&str> = Vec::new();
    loop {
        if let Some(start) = path.iter().position(|id| *id == check.id) {
            return Some(path.split_off(start));
        }
        path.push(&check.id);
        check = by_id[check.awaited().find(|id| stuck.contains(id))?];
    }
}
