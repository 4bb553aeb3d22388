//! Draws the explorer's lives from the table of states and actions, steered to what has not met.

use std::collections::HashSet;

use crate::checks::histories::{Episode, Story};
use crate::checks::tables::{Choice, Grid, Meeting, Pick, Table, meetings, unmet_with_the_last};
use crate::target::Target;
use crate::world::World;

/// The laws read a whole history at each wait, so a daemon is not kept for long.
const MOST_ROUNDS: usize = 4;

/// How many draws a round is the best of.
const DRAWS: usize = 12;

/// One daemon, from its start to its drain.
#[derive(Clone)]
pub struct Life {
    /// A value on each axis but the first two.
    pub riders: Vec<usize>,
    pub rounds: Vec<Round>,
}

/// A state, and the actions that are taken in it.
#[derive(Clone)]
pub struct Round {
    pub state: usize,
    pub actions: Vec<usize>,
}

pub struct Planner<'t> {
    table: &'t Table<Episode>,
    target: &'t Target,
    grid: Grid,
    random: fastrand::Rng,
    /// Pairs of the table's values.
    pub met: HashSet<Meeting>,
    /// Each action with the one that came next.
    pub successions: HashSet<(usize, usize)>,
}

impl<'t> Planner<'t> {
    pub fn new(table: &'t Table<Episode>, target: &'t Target, seed: u64) -> Self {
        Planner {
            table,
            target,
            grid: table.grid(),
            random: fastrand::Rng::with_seed(seed),
            met: HashSet::new(),
            successions: HashSet::new(),
        }
    }

    pub fn pairs(&self) -> usize {
        self.grid.possible(2, &self.met).len()
    }

    /// Lives with this many actions in all.
    pub fn lives(&mut self, mut actions: usize) -> Vec<Life> {
        let mut lives = Vec::new();
        while let Some(life) = self.life(actions) {
            actions -= life
                .rounds
                .iter()
                .map(|own| own.actions.len())
                .sum::<usize>();
            lives.push(life);
        }
        lives
    }

    fn life(&mut self, mut actions: usize) -> Option<Life> {
        let first = self.first_pick()?;
        let mut life = Life {
            riders: first[2..].to_vec(),
            rounds: Vec::new(),
        };
        while actions > 0 && life.rounds.len() < MOST_ROUNDS {
            let draws = (0..DRAWS).filter_map(|_| self.draw(&life, actions));
            let draws: Vec<Round> = draws.collect();
            let Some(round) = draws.into_iter().max_by_key(|own| self.novelty(&life, own)) else {
                break;
            };
            self.successions.extend(life.successions_into(&round));
            self.met
                .extend(life.picks_of(&round).flat_map(|own| meetings(&own, 2)));
            actions -= round.actions.len();
            let is_last = self.parts_of(&round).any(|own| own.has("last"));
            life.rounds.push(round);
            if is_last {
                break;
            }
        }
        Some(life).filter(|own| !own.rounds.is_empty())
    }

    fn first_pick(&mut self) -> Option<Pick> {
        let gain = |row: &[(usize, usize)]| unmet_with_the_last(row, 2, &self.met);
        let pick = self
            .grid
            .complete(&[(0, 0)], self.random.u32(..).into(), gain)?;
        self.table.fit(&pick, self.target)
    }

    fn draw(&mut self, life: &Life, most: usize) -> Option<Round> {
        let mut chosen: Vec<&Choice<Episode>> = life.rider_choices(self.table);
        let mut pick = |axis: usize, random: &mut fastrand::Rng| {
            let fits = |(_, own): &(usize, &Choice<Episode>)| {
                // What needs a start of its own comes first, and nothing follows the end.
                let is_timely = life.rounds.is_empty() || !own.has("own-start");
                is_timely
                    && own.suits(self.target)
                    && !chosen.iter().any(|other| other.clashes_with(own))
            };
            let fitting: Vec<_> = self.table.axes[axis]
                .iter()
                .enumerate()
                .filter(fits)
                .collect();
            let (index, choice) = random.choice(fitting)?;
            chosen.push(choice);
            Some((index, choice))
        };
        let (state, _) = pick(0, &mut self.random)?;
        let (first, choice) = pick(1, &mut self.random)?;
        let has_room = most > 1 && !choice.has("last");
        let second = has_room.then(|| pick(1, &mut self.random)).flatten();
        let second = second
            .map(|(index, _)| index)
            .filter(|index| *index != first);
        Some(Round {
            state,
            actions: [first].into_iter().chain(second).collect(),
        })
    }

    fn novelty(&self, life: &Life, round: &Round) -> usize {
        let pairs = life.picks_of(round).flat_map(|own| meetings(&own, 2));
        let successions = life.successions_into(round).into_iter();
        pairs.filter(|own| !self.met.contains(own)).count()
            + successions
                .filter(|own| !self.successions.contains(own))
                .count()
    }

    fn parts_of(&self, round: &Round) -> impl Iterator<Item = &'t Choice<Episode>> {
        round.parts(self.table).into_iter()
    }
}

impl Round {
    /// Its state, and then its actions.
    fn parts<'t>(&self, table: &'t Table<Episode>) -> Vec<&'t Choice<Episode>> {
        let actions = self.actions.iter().map(|own| &table.axes[1][*own]);
        [&table.axes[0][self.state]]
            .into_iter()
            .chain(actions)
            .collect()
    }
}

impl Life {
    pub fn story(&self, table: &Table<Episode>, world: &World) -> Story {
        let riders = self.rider_choices(table);
        let parts = self.rounds.iter().flat_map(|own| own.parts(table));
        let all: Vec<_> = parts.chain(riders.clone()).collect();
        let mut story = Story::begin(world, &all, &riders);
        for round in &self.rounds {
            let parts: Vec<&Episode> = round.parts(table).iter().map(|own| &own.data).collect();
            story.bring_the_guest_back();
            story.round(parts[0], &parts[1..]);
        }
        story
    }

    /// A line for how it is started, if that is not the plainest way, and one for each round.
    pub fn listing(&self, table: &Table<Episode>) -> Vec<String> {
        let riders = self.rider_choices(table).into_iter().zip(&self.riders);
        let riders: Vec<&str> = riders
            .filter(|(_, index)| **index > 0)
            .map(|(own, _)| own.name)
            .collect();
        let start = (!riders.is_empty()).then(|| format!("start with {}", riders.join(", ")));
        let rounds = self.rounds.iter().map(|round| {
            let names: Vec<&str> = round.parts(table).iter().map(|own| own.name).collect();
            format!("when {}: {}", names[0], names[1..].join(", "))
        });
        start.into_iter().chain(rounds).collect()
    }

    /// The same life with one thing less, the most promising first.
    pub fn simpler(&self, table: &Table<Episode>) -> Vec<Life> {
        let mut all = Vec::new();
        let mut add = |change: &dyn Fn(&mut Life)| {
            let mut simpler = self.clone();
            change(&mut simpler);
            let riders = simpler.rider_choices(table);
            let parts = simpler.rounds.iter().flat_map(|own| own.parts(table));
            let parts: Vec<_> = parts.chain(riders.clone()).collect();
            let is_sound = riders
                .iter()
                .all(|own| !parts.iter().any(|other| own.clashes_with(other)));
            all.extend(is_sound.then_some(simpler));
        };
        for (index, round) in self.rounds.iter().enumerate().rev() {
            if self.rounds.len() > 1 {
                add(&|life| drop(life.rounds.remove(index)));
            }
            for action in (0..round.actions.len()).filter(|_| round.actions.len() > 1) {
                add(&|life| _ = life.rounds[index].actions.remove(action));
            }
            for action in (0..round.actions.len()).filter(|own| round.actions[*own] > 0) {
                add(&|life| life.rounds[index].actions[action] = 0);
            }
            if round.state > 0 {
                add(&|life| life.rounds[index].state = 0);
            }
        }
        for axis in (0..self.riders.len()).filter(|axis| self.riders[*axis] > 0) {
            add(&|life| life.riders[axis] = 0);
        }
        all
    }

    fn rider_choices<'t>(&self, table: &'t Table<Episode>) -> Vec<&'t Choice<Episode>> {
        let axes = table.axes[2..].iter().zip(&self.riders);
        axes.map(|(axis, index)| &axis[*index]).collect()
    }

    fn picks_of(&self, round: &Round) -> impl Iterator<Item = Pick> {
        (round.actions.iter()).map(|action| [&[round.state, *action], &self.riders[..]].concat())
    }

    fn successions_into(&self, round: &Round) -> Vec<(usize, usize)> {
        let last = self.rounds.last().and_then(|own| own.actions.last());
        let actions: Vec<usize> = last.into_iter().chain(&round.actions).copied().collect();
        actions.windows(2).map(|pair| (pair[0], pair[1])).collect()
    }
}
