//! The resources that a running target uses.

use super::running::Daemon;
use crate::process::{self, Footprint};
use crate::types::{Outcome, ensure};

impl Daemon<'_> {
    pub fn footprint(&self) -> Footprint {
        Footprint::of(self.tree.pid)
    }

    /// Waits for descriptors, threads and children to come back down.
    pub fn expect_no_growth_from(&self, before: Footprint) -> Outcome<Footprint> {
        // Room for a runtime's pools to grow, and less than the fewest reloads that a check makes.
        const SLACK: usize = 10;
        self.eventually(|| {
            let now = self.footprint();
            let is_flat = now.descriptors <= before.descriptors + SLACK
                && now.threads <= before.threads + SLACK
                && now.children <= before.children;
            ensure(is_flat, format!("about {before:?}"), format!("{now:?}")).map(|()| now)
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
