//! What is kept of a sandbox: its timeline for the report, and its files for `--keep`.

use std::fs;
use std::path::Path;

use crate::escape::printable;
use crate::report::TimelineRow;
use crate::report::terminal::say;
use crate::target::Binary;
use crate::world::{Entry, Lane, Mark, World};

/// A report keeps the start and the end of a longer timeline; `--keep` has all of it.
const HEAD: usize = 40;

const TAIL: usize = 160;

pub fn timeline_rows(world: &World) -> Vec<TimelineRow> {
    let dir = world.dir().display().to_string();
    let entries = world.timeline.entries(Mark::default());
    let binary = &world.target.binary;
    entries
        .iter()
        .map(|entry| row(entry, &dir, binary))
        .collect()
}

/// Prints each entry of the timeline when it is recorded.
pub fn print_as_it_happens(world: &World) {
    let dir = world.dir().display().to_string();
    let binary = world.target.binary.clone();
    world
        .timeline
        .follow(move |entry| say(row(entry, &dir, &binary)));
}

pub fn truncate_middle(mut timeline_rows: Vec<TimelineRow>) -> Vec<TimelineRow> {
    if timeline_rows.len() > HEAD + TAIL {
        let cut = HEAD..timeline_rows.len() - TAIL;
        let text = format!("({} entries left out; --keep saves them all)", cut.len());
        let gap = TimelineRow {
            ms: timeline_rows[HEAD].ms,
            lane: Lane::Suite,
            text,
        };
        timeline_rows.splice(cut, [gap]);
    }
    timeline_rows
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
    let lines: String = timeline_rows(world)
        .iter()
        .map(|row| format!("{row}\n"))
        .collect();
    fs::write(to.join("timeline.txt"), lines)
}

/// Without the sandbox's passing path, and the values of the user's variables.
pub fn for_a_report(text: &str, world: &World) -> String {
    masked(text, &world.dir().to_string_lossy(), &world.target.binary)
}

fn masked(text: &str, sandbox: &str, binary: &Binary) -> String {
    binary.masked(&text.replace(sandbox, "$SANDBOX"))
}

fn row(entry: &Entry, sandbox: &str, binary: &Binary) -> TimelineRow {
    TimelineRow {
        ms: entry.at.as_millis().try_into().unwrap_or(u64::MAX),
        lane: entry.fact.lane(),
        text: printable(&masked(&entry.fact.to_string(), sandbox, binary)),
    }
}
