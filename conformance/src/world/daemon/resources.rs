//! The resources that a running target uses.

use super::running::Daemon;
use crate::process::{self, Footprint};
use crate::types::{Outcome, ensure};
use crate::world::fact::Fact;

impl Daemon<'_> {
    pub fn footprint(&self) -> Footprint {
        Footprint::of(self.tree.pid)
    }

    /// Its own process, and all below it but the mock servers.
    pub fn processes(&self) -> Vec<i32> {
        let servers = self
            .world
            .timeline
            .collect(self.started, |fact| match fact {
                Fact::Server { what, .. } => what.start_record()?.pid.try_into().ok(),
                _ => None,
            });
        let mut all = process::with_descendants(self.tree.pid);
        all.retain(|pid| !servers.contains(pid));
        all
    }

    /// Waits for descriptors, threads and children to come back down.
    pub fn expect_no_growth_from(&self, before: Footprint) -> Outcome<Footprint> {
        // Room for a runtime's pools to grow, and less than the fewest reloads that a check makes.
        const SLACK: usize = 10;
        self.eventually(|| {
            let now = self.footprint();
            for (name, was, is, slack) in [
                ("descriptors", before.descriptors, now.descriptors, SLACK),
                ("threads", before.threads, now.threads, SLACK),
                ("child processes", before.children, now.children, 0),
            ] {
                let expected = format!("its {was} {name} to grow by at most {slack}");
                ensure(is <= was + slack, expected, format!("{is} {name}"))?;
            }
            Ok(now)
        })
    }

    /// Waits until a child that has ended is no zombie.
    pub fn expect_reaped(&self, child: u32) -> Outcome {
        let child = child.try_into()?;
        self.eventually(|| {
            ensure(
                !process::exists(child),
                "the server to be reaped",
                "a zombie",
            )
        })
    }
}
