//! The descendants of a process, from `/proc`.

use procfs::process::{Stat, all_processes};

/// Every process below `root`, zombies included, parents first.
pub fn descendants(root: i32) -> Vec<Stat> {
    // A process may end at any moment of the scan; it then counts as gone.
    let mut others: Vec<Stat> = all_processes()
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.stat().ok())
        .collect();
    let mut found: Vec<Stat> = others.extract_if(.., |stat| stat.ppid == root).collect();
    let mut visited = 0;
    while let Some(parent) = found.get(visited).map(|stat| stat.pid) {
        found.extend(others.extract_if(.., |stat| stat.ppid == parent));
        visited += 1;
    }
    found
}
