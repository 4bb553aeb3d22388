//! What is kept of a sandbox: its timeline for the report, and its files for `--keep`.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::escape::printable;
use crate::report::Moment;
use crate::world::{Entry, Lane, Mark, World};

/// A report keeps the start and the end of a longer timeline; `--keep` has all of it.
const HEAD: usize = 40;

const TAIL: usize = 160;

pub fn moments(world: &World) -> Vec<Moment> {
    let dir = world.dir().display().to_string();
    let moment = |entry: Arc<Entry>| Moment {
        ms: entry.at.as_millis().try_into().unwrap_or(u64::MAX),
        lane: entry.fact.lane(),
        text: printable(&entry.fact.to_string().replace(&dir, "$SANDBOX")),
    };
    world
        .timeline
        .entries(Mark::default())
        .into_iter()
        .map(moment)
        .collect()
}

pub fn abridge(mut moments: Vec<Moment>) -> Vec<Moment> {
    if moments.len() > HEAD + TAIL {
        let cut = HEAD..moments.len() - TAIL;
        let text = format!("({} entries left out; --keep saves them all)", cut.len());
        let gap = Moment {
            ms: moments[HEAD].ms,
            lane: Lane::Suite,
            text,
        };
        moments.splice(cut, [gap]);
    }
    moments
}

pub fn save(world: &World, to: &Path) -> std::io::Result<()> {
    for entry in walkdir::WalkDir::new(world.dir())
        .into_iter()
        .filter_map(Result::ok)
    {
        let copy = to.join(
            entry
                .path()
                .strip_prefix(world.dir())
                .unwrap_or(entry.path()),
        );
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), copy)?;
        }
    }
    let lines: String = moments(world)
        .iter()
        .map(|moment| format!("{moment}\n"))
        .collect();
    fs::write(to.join("timeline.txt"), lines)
}
