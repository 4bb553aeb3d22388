//! A table: axes of values, and what a case does with one value of each.

use std::collections::HashSet;
use std::sync::Arc;

use super::choice::Choice;
use super::covering::{Grid, Pick, meetings};
use crate::check::{Check, CheckBuilder};
use crate::report::Coverage;
use crate::target::Target;
use crate::types::{Outcome, Stop};
use crate::world::World;

/// The family of the cases that only `--thorough` has.
const THOROUGH: &str = "thorough/";

/// Stands in an id for the plainest value of every rider.
const PLAIN: &str = "plainest";

pub struct Table<T: 'static> {
    /// The ids of its cases begin with this.
    pub name: &'static str,
    /// The first two name a case. On each of the others, the first value is the plainest.
    pub axes: Vec<Vec<Choice<T>>>,
    /// Unless one of the two values that name a case cites another.
    requirement: &'static str,
    /// What a case does, with `{0}` and `{1}` for those two values.
    words: &'static str,
    after: &'static [&'static str],
    /// Other checks whose results a case looks at.
    pub following: &'static [&'static str],
    is_judged_by_laws: bool,
    /// How many values meet in a default run.
    strength: usize,
    play: fn(&World, &[&Choice<T>]) -> Outcome,
}

/// A table, whatever its values hold.
pub trait AnyTable {
    fn checks(self: Arc<Self>, is_thorough: bool) -> Vec<Check>;

    /// The case with this id, whether or not the table would choose it.
    fn case_named(self: Arc<Self>, id: &str) -> Option<Check>;

    /// `has_run` tells of a case's id whether it got a verdict.
    fn coverage(
        &self,
        target: &Target,
        is_thorough: bool,
        has_run: &dyn Fn(&str) -> bool,
    ) -> Option<Coverage>;
}

impl<T: Send + Sync> AnyTable for Table<T> {
    fn checks(self: Arc<Self>, is_thorough: bool) -> Vec<Check> {
        let cases = self.cases(is_thorough).into_iter();
        cases.map(|(id, pick)| self.check(&id, pick)).collect()
    }

    fn case_named(self: Arc<Self>, id: &str) -> Option<Check> {
        let own = id
            .strip_prefix(THOROUGH)
            .unwrap_or(id)
            .strip_prefix(self.name)?;
        let (cell, riders) = own.strip_prefix('/')?.split_once('+')?;
        let mut names: Vec<&str> = cell
            .split('/')
            .chain(riders.split('+'))
            .filter(|own| *own != PLAIN)
            .collect();
        let mut pick = Pick::new();
        for (axis, choices) in self.axes.iter().enumerate() {
            let index = choices
                .iter()
                .position(|own| names.first() == Some(&own.name));
            names.drain(..usize::from(index.is_some()));
            let index = index.or((axis > 1).then_some(0))?;
            pick.push(self.goes_with(&pick, axis, index).then_some(index)?);
        }
        names.is_empty().then(|| self.check(id, pick))
    }

    fn coverage(
        &self,
        target: &Target,
        is_thorough: bool,
        has_run: &dyn Fn(&str) -> bool,
    ) -> Option<Coverage> {
        let strength = if is_thorough { 3 } else { self.strength };
        let mut cases = self.cases(is_thorough);
        cases.retain(|(id, _)| has_run(id));
        let played = cases.iter().filter_map(|(_, pick)| self.fit(pick, target));
        let met: HashSet<_> = played.flat_map(|pick| meetings(&pick, strength)).collect();
        (!cases.is_empty()).then(|| Coverage {
            table: self.name.into(),
            cases: cases.len(),
            strength,
            covered: met.len(),
            possible: self.grid().possible(strength, &met).len(),
        })
    }
}

impl<T: Send + Sync> Table<T> {
    pub fn new(
        name: &'static str,
        requirement: &'static str,
        axes: Vec<Vec<Choice<T>>>,
        play: fn(&World, &[&Choice<T>]) -> Outcome,
    ) -> Self {
        Table {
            name,
            axes,
            requirement,
            words: "",
            after: &[],
            following: &[],
            is_judged_by_laws: false,
            strength: 2,
            play,
        }
    }

    pub fn words(self, words: &'static str) -> Self {
        Table { words, ..self }
    }

    pub fn after(self, after: &'static [&'static str]) -> Self {
        Table { after, ..self }
    }

    /// Its cases expect nothing of their own.
    pub fn judged_by_laws(self) -> Self {
        Table {
            is_judged_by_laws: true,
            ..self
        }
    }

    /// Its cases look at the results of these checks.
    pub fn following(self, following: &'static [&'static str]) -> Self {
        Table { following, ..self }
    }

    /// It is small enough for every run to cover each triple.
    pub fn in_triples(self) -> Self {
        Table {
            strength: 3,
            ..self
        }
    }

    pub fn grid(&self) -> Grid {
        let values = self.axes.iter().enumerate().flat_map(|(axis, own)| {
            own.iter()
                .enumerate()
                .map(move |(index, choice)| ((axis, index), choice))
        });
        let values: Vec<_> = values.collect();
        let clashes_of = |axis: usize, choice: &Choice<T>| {
            let others = values
                .iter()
                .filter(|(at, other)| at.0 != axis && choice.clashes_with(other));
            others.map(|(at, _)| *at).collect()
        };
        let axes = self.axes.iter().enumerate();
        let clashes =
            axes.map(|(axis, own)| own.iter().map(|choice| clashes_of(axis, choice)).collect());
        let weights = |axis: &Vec<Choice<T>>| axis.iter().map(|own| own.weight).collect();
        Grid {
            weights: self.axes.iter().map(weights).collect(),
            clashes: clashes.collect(),
        }
    }

    pub fn choices(&self, pick: &[usize]) -> Vec<&Choice<T>> {
        self.axes
            .iter()
            .zip(pick)
            .map(|(axis, index)| &axis[*index])
            .collect()
    }

    /// The same pick, with each value that the target cannot do replaced by one that it can.
    pub fn fit(&self, pick: &[usize], target: &Target) -> Option<Pick> {
        let mut fitted = pick.to_vec();
        for axis in 2..pick.len() {
            let candidates = [pick[axis]].into_iter().chain(0..self.axes[axis].len());
            let mut candidates = candidates.filter(|index| self.axes[axis][*index].suits(target));
            // A later axis gives way to this one.
            fitted[axis] =
                candidates.find(|index| self.goes_with(&fitted[..axis], axis, *index))?;
        }
        Some(fitted)
    }

    fn goes_with(&self, pick: &[usize], axis: usize, index: usize) -> bool {
        let mut others = self.choices(pick).into_iter().enumerate();
        others.all(|(other, choice)| other == axis || !choice.clashes_with(&self.axes[axis][index]))
    }

    /// The first case of two values has their names for its id, and any other its riders' too.
    fn cases(&self, is_thorough: bool) -> Vec<(String, Pick)> {
        let [named, extra, thorough] =
            self.grid()
                .rows(if is_thorough { 3 } else { self.strength });
        let mut cases = Vec::new();
        for (picks, family, lists_riders) in [
            (named, "", false),
            (extra, "", true),
            (
                thorough,
                if self.strength == 3 { "" } else { THOROUGH },
                true,
            ),
        ] {
            for pick in picks {
                let choices = self.choices(&pick);
                let mut id = format!(
                    "{family}{}/{}/{}",
                    self.name, choices[0].name, choices[1].name
                );
                if lists_riders {
                    let riders = Some(self.riders(&pick)).filter(|own| !own.is_empty());
                    id += &format!("+{}", riders.map_or(PLAIN.into(), |own| own.join("+")));
                }
                cases.push((id, pick));
            }
        }
        cases
    }

    /// The names of the values that ride along and are not the plainest.
    fn riders(&self, pick: &[usize]) -> Vec<&'static str> {
        let riders = self.choices(pick).into_iter().zip(pick).skip(2);
        riders
            .filter(|(_, index)| **index > 0)
            .map(|(own, _)| own.name)
            .collect()
    }

    fn check(self: &Arc<Self>, id: &str, pick: Pick) -> Check {
        let choices = self.choices(&pick);
        let cited = choices[..2].iter().find_map(|own| own.requirement);
        let requirement = cited.unwrap_or(self.requirement);
        let words = self
            .words
            .replace("{0}", choices[0].name)
            .replace("{1}", choices[1].name);
        let riders = self.riders(&pick).join(", ");
        let with = if riders.is_empty() {
            String::new()
        } else {
            format!(" With: {riders}.")
        };
        let mut check = Check::with_id(id)
            .requirement(requirement)
            .description(words + &with);
        let named = choices[..2].iter().flat_map(|own| own.after);
        check = self
            .after
            .iter()
            .chain(named)
            .fold(check, |check, id| check.after(*id));
        let riding = self.axes[2..].iter().flatten().flat_map(|own| own.after);
        check = riding
            .chain(self.following)
            .copied()
            .fold(check, CheckBuilder::following);
        if choices.iter().any(|own| own.is_slow) {
            check = check.slow();
        }
        let (table, own, id) = (self.clone(), pick.clone(), id.to_string());
        let simpler = move || {
            Vec::from_iter(
                table
                    .simpler(&own)
                    .into_iter()
                    .map(|pick| table.check(&id, pick)),
            )
        };
        let table = self.clone();
        check
            .generated(self.is_judged_by_laws, simpler)
            .body(move |world| {
                let why = "the target can do none of the things that would go with this case";
                let pick = table
                    .fit(&pick, world.target)
                    .ok_or(Stop::Inapplicable(why.into()))?;
                (table.play)(world, &table.choices(&pick))
            })
    }

    /// With every rider made as plain as it can be, and then with each one alone.
    fn simpler(&self, pick: &Pick) -> Vec<Pick> {
        let plainer = |mut pick: Pick, axis: usize| {
            let plainest = (0..pick[axis]).find(|index| self.goes_with(&pick, axis, *index));
            pick[axis] = plainest.unwrap_or(pick[axis]);
            pick
        };
        let each = (2..pick.len()).map(|axis| plainer(pick.clone(), axis));
        let mut all = vec![(2..pick.len()).fold(pick.clone(), plainer)];
        for simpler in each {
            all.extend((!all.contains(&simpler)).then_some(simpler));
        }
        all.retain(|simpler| simpler != pick);
        all
    }
}
