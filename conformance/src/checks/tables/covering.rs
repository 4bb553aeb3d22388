//! Picks few enough rows of a table that every pair, or every triple, of its values still meets.
//!
//! The first two axes are crossed in full and give a case its id. The others ride along: each case
//! takes those of their values that have not yet met its own.

use std::collections::HashSet;

use itertools::Itertools;

/// One value on each axis, by its index.
pub type Pick = Vec<usize>;

/// Values of different axes, each as its axis and its index.
pub type Meeting = Vec<(usize, usize)>;

/// How often a row is begun afresh when its values so far leave an axis no choice.
const TRIES: u64 = 8;

pub struct Grid {
    /// For each axis, how often each of its values is taken when any would do.
    pub weights: Vec<Vec<u64>>,
    /// For each value of each axis, the values that cannot be in one case with it.
    pub clashes: Vec<Vec<Meeting>>,
}

impl Grid {
    /// A row for each pair of the first two axes, then those that the other pairs still need, and
    /// with `strength` 3 those that the triples need.
    pub fn rows(&self, strength: usize) -> [Vec<Pick>; 3] {
        let cells = (0..self.weights[0].len()).cartesian_product(0..self.weights[1].len());
        let mut cells: Vec<Meeting> = cells
            .map(|(first, second)| vec![(0, first), (1, second)])
            .collect();
        // In a fixed shuffle, or the first rows would take all the rare values together.
        fastrand::Rng::with_seed(0).shuffle(&mut cells);
        let mut met = HashSet::new();
        let named = self.cover(cells, &mut met, 2);
        let extra = self.cover(self.all_meetings(2), &mut met, 2);
        let mut thorough = Vec::new();
        if strength == 3 {
            met = named
                .iter()
                .chain(&extra)
                .flat_map(|row| meetings(row, 3))
                .collect();
            thorough = self.cover(self.all_meetings(3), &mut met, 3);
        }
        [named, extra, thorough]
    }

    /// Each meeting of this many values that some row can hold, as those in `met` do.
    pub fn possible(&self, strength: usize, met: &HashSet<Meeting>) -> Vec<Meeting> {
        let mut all = self.all_meetings(strength);
        all.retain(|meeting| met.contains(meeting) || self.complete(meeting, 0, |_| 0).is_some());
        all
    }

    /// A row that holds `given`, and otherwise the values that `gain` prefers.
    pub fn complete(
        &self,
        given: &[(usize, usize)],
        seed: u64,
        gain: impl Fn(&[(usize, usize)]) -> usize,
    ) -> Option<Pick> {
        if !(1..given.len()).all(|index| self.fits(&given[..index], given[index])) {
            return None;
        }
        (0..TRIES).find_map(|attempt| {
            let mut random = fastrand::Rng::with_seed(seed * TRIES + attempt);
            let mut row = given.to_vec();
            for axis in
                (0..self.weights.len()).filter(|axis| given.iter().all(|own| own.0 != *axis))
            {
                let mut best = None;
                for (value, &weight) in self.weights[axis].iter().enumerate() {
                    if self.fits(&row, (axis, value)) {
                        row.push((axis, value));
                        let gain = if attempt == 0 { gain(&row) } else { 0 };
                        let luck = (0..weight).map(|_| random.u32(..)).max();
                        best = best.max(Some((gain, luck, value)));
                        row.pop();
                    }
                }
                row.push((axis, best?.2));
            }
            row.sort();
            Some(row.into_iter().map(|(_, value)| value).collect())
        })
    }

    fn cover(
        &self,
        wanted: Vec<Meeting>,
        met: &mut HashSet<Meeting>,
        strength: usize,
    ) -> Vec<Pick> {
        let mut rows = Vec::new();
        for (seed, meeting) in (0..).zip(wanted) {
            if !met.contains(&meeting) {
                let gain = |row: &[(usize, usize)]| unmet_with_the_last(row, strength, met);
                if let Some(row) = self.complete(&meeting, seed, gain) {
                    met.extend(meetings(&row, strength));
                    rows.push(row);
                }
            }
        }
        rows.sort();
        rows
    }

    fn fits(&self, row: &[(usize, usize)], value: (usize, usize)) -> bool {
        !self.clashes[value.0][value.1]
            .iter()
            .any(|own| row.contains(own))
    }

    fn all_meetings(&self, strength: usize) -> Vec<Meeting> {
        let mut all = vec![Meeting::new()];
        for _ in 0..strength {
            let longer = |meeting: Meeting| {
                let axes = self
                    .weights
                    .iter()
                    .enumerate()
                    .skip(meeting.last().map_or(0, |own| own.0 + 1));
                let values =
                    axes.flat_map(|(axis, own)| (0..own.len()).map(move |value| (axis, value)));
                values.map(move |value| [&meeting[..], &[value]].concat())
            };
            all = all.into_iter().flat_map(longer).collect();
        }
        all
    }
}

/// Each pair, or each triple, of the row's values.
pub fn meetings(row: &[usize], strength: usize) -> Vec<Meeting> {
    subsets(&Vec::from_iter(row.iter().copied().enumerate()), strength)
}

/// How many of the meetings that the row's last value makes are new.
pub fn unmet_with_the_last(
    row: &[(usize, usize)],
    strength: usize,
    met: &HashSet<Meeting>,
) -> usize {
    let Some((last, earlier)) = row.split_last() else {
        return 0;
    };
    let with_the_last = subsets(earlier, strength - 1)
        .into_iter()
        .map(|mut meeting| {
            meeting.push(*last);
            meeting.sort();
            meeting
        });
    with_the_last
        .filter(|meeting| !met.contains(meeting))
        .count()
}

fn subsets(values: &[(usize, usize)], size: usize) -> Vec<Meeting> {
    values.iter().copied().combinations(size).collect()
}
