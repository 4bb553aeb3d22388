//! Tells a leak from a heap that is merely settling, or waiting for its collector.

use itertools::Itertools;

use crate::types::{Outcome, ensure};

/// Allocators and caches settle by growing; a leak of 200 bytes a reload passes this in 10,000.
const LEAST_TOLERANCE: u64 = 1 << 20;

/// A larger heap may grow by this share of itself.
const TOLERATED_PERCENT: u64 = 25;

const PARTS: usize = 5;

/// `resident` has samples in bytes, evenly spaced. A collector brings the low points back down, and
/// a cache levels off, so only low points that keep rising show a leak.
pub fn expect_no_leak(resident: &[u64]) -> Outcome {
    let parts = resident.chunks(resident.len().div_ceil(PARTS).max(1));
    let lows: Vec<u64> = parts
        .filter_map(|part| part.iter().copied().min())
        .collect();
    let (Some(&first), Some(&last)) = (lows.first(), lows.last()) else {
        return Ok(());
    };
    let tolerance = LEAST_TOLERANCE.max(first * TOLERATED_PERCENT / 100);
    let is_still_rising = last > lows[lows.len() / 2] + tolerance / 4;
    let mebibytes = |bytes: &u64| format!("{:.1}", *bytes as f64 / f64::from(1 << 20));
    ensure(
        last <= first + tolerance || !is_still_rising,
        format!(
            "resident memory to level off, or to grow by at most {} MiB",
            mebibytes(&tolerance)
        ),
        format!(
            "its low points rise through {} MiB",
            lows.iter().map(mebibytes).join(", ")
        ),
    )
}
