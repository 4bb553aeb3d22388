//! Finds a value that satisfies a formula, or shows that there is none.
//!
//! The search makes the formula's choices one by one, until only constraints on one kind of value
//! are left, and that kind's module takes over. Two rules keep it sound. A module may overlook a
//! constraint but never invent one, so [`Solution::Impossible`] is a proof. And what a module
//! builds is only a proposal, until the whole formula has been evaluated on it.

mod arrays;
mod branch;
mod evaluate;
mod numbers;
mod objects;
mod strings;

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::formula::{ANYTHING, Constraint, Formulas, Term, ValueKinds};
use branch::{Branch, Gathered};

/// A step is about one look at one constraint.
const MAX_STEPS_OF_A_QUESTION: usize = 10_000_000;
const MAX_STEPS: usize = 3 * MAX_STEPS_OF_A_QUESTION;
pub const MAX_NESTING: usize = 200;

#[derive(Clone)]
pub enum Solution {
    Example(Rc<Value>),
    Impossible,
    /// With the reason.
    Undecided(Rc<str>),
}

impl Solution {
    fn example(value: impl Into<Value>) -> Self {
        Solution::Example(Rc::new(value.into()))
    }

    pub fn out_of_steps() -> Self {
        Solution::Undecided("the schemas combine in too many ways to go through".into())
    }

    pub fn too_deep() -> Self {
        Solution::Undecided(format!("the schemas nest more than {MAX_NESTING} deep").into())
    }

    fn too_large(most: usize, parts: &str) -> Self {
        Solution::Undecided(format!("an example would need more than {most} {parts}").into())
    }

    fn not_found() -> Self {
        Solution::Undecided("no document was found to break, and none was ruled out".into())
    }

    pub fn is_impossible(&self) -> bool {
        matches!(self, Solution::Impossible)
    }

    /// The first example of several tries. It is impossible only if each of them is.
    fn first_of(tries: impl IntoIterator<Item = Solution>) -> Self {
        let mut so_far = Solution::Impossible;
        for solution in tries {
            match solution {
                Solution::Example(_) => return solution,
                Solution::Undecided(_) if so_far.is_impossible() => so_far = solution,
                _ => {}
            }
        }
        so_far
    }
}

/// Terms that must all hold, in order.
type Goal = Vec<Term>;

pub struct Solver {
    pub formulas: Formulas,
    solved: HashMap<Goal, Solution>,
    /// The goals in `solved` that have no example, oldest first.
    unsolved: Vec<Goal>,
    /// The goals under way, and whether each has been met again within itself.
    entered: HashMap<Goal, bool>,
    steps: usize,
    last_step: usize,
}

impl Solver {
    pub fn new(formulas: Formulas) -> Self {
        Solver {
            formulas,
            solved: HashMap::new(),
            unsolved: Vec::new(),
            entered: HashMap::new(),
            steps: 0,
            last_step: 0,
        }
    }

    /// A value that satisfies all of `terms`, with a bounded effort.
    pub fn ask(&mut self, terms: &[Term]) -> Solution {
        self.renew_steps();
        self.solve(terms.to_vec())
    }

    /// Whether `value` satisfies `term`, if that can be told with a bounded effort.
    pub fn judge(&mut self, term: Term, value: &Value) -> Option<bool> {
        self.renew_steps();
        self.holds(term, value)
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps >= MAX_STEPS
    }

    fn renew_steps(&mut self) {
        self.last_step = MAX_STEPS.min(self.steps + MAX_STEPS_OF_A_QUESTION);
    }

    /// False once the steps have run out.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps.min(MAX_STEPS_OF_A_QUESTION);
        self.steps < self.last_step
    }

    fn solve(&mut self, mut goal: Goal) -> Solution {
        for term in &mut goal {
            *term = self.formulas.follow(*term);
        }
        goal.retain(|&term| term != ANYTHING);
        goal.sort_unstable();
        goal.dedup();
        let has_steps = self.spend(1 + goal.len());
        if let Some(solution) = self.solved.get(&goal) {
            return solution.clone();
        }
        // A smallest example has no example of the same goal within it, so none is looked for.
        if let Some(met_again) = self.entered.get_mut(&goal) {
            *met_again = true;
            return Solution::Impossible;
        }
        if !has_steps {
            return Solution::out_of_steps();
        }
        if self.entered.len() >= MAX_NESTING {
            return Solution::too_deep();
        }
        let earlier = self.unsolved.len();
        self.entered.insert(goal.clone(), false);
        let solution = self.solve_each_kind(&goal);
        if self.entered.remove(&goal) == Some(true) && !solution.is_impossible() {
            // These were worked out as if this goal were impossible.
            for goal in self.unsolved.drain(earlier..) {
                self.solved.remove(&goal);
            }
        }
        match solution {
            Solution::Undecided(_) if !self.spend(0) => return Solution::out_of_steps(),
            Solution::Example(_) => {}
            _ => self.unsolved.push(goal.clone()),
        }
        self.solved.insert(goal, solution.clone());
        solution
    }

    fn solve_with(&mut self, terms: &[Term], more: Term) -> Solution {
        self.solve([terms, &[more]].concat())
    }

    fn solve_each_kind(&mut self, goal: &[Term]) -> Solution {
        let mut branch = Branch::new();
        if !goal.iter().all(|&term| self.assume(&mut branch, term)) {
            return Solution::Impossible;
        }
        let kinds = branch.kinds.each();
        Solution::first_of(kinds.map(|kind| self.search(goal, branch.of_kind(kind))))
    }

    fn search(&mut self, goal: &[Term], mut branch: Branch) -> Solution {
        let gathered = loop {
            if !self.spend(branch.size()) {
                return Solution::out_of_steps();
            }
            if let Some(values) = branch.listed_values() {
                return Solution::first_of(values.into_iter().map(|it| self.try_out(goal, it)));
            }
            let gathered = branch.gather();
            match self.make_forced_choices(&mut branch, &gathered) {
                None => return Solution::Impossible,
                Some(0) => break gathered,
                Some(_) => {}
            }
        };
        let solution = match self.propose(&gathered) {
            Solution::Impossible => return Solution::Impossible,
            Solution::Example(value) => match self.try_out(goal, Rc::unwrap_or_clone(value)) {
                Solution::Impossible => Solution::not_found(),
                solution => solution,
            },
            undecided => undecided,
        };
        match (&solution, branch.take_choice(goal)) {
            (Solution::Example(_), _) | (_, None) => solution,
            (_, Some(options)) => Solution::first_of(options.into_iter().map(|option| {
                if !self.spend(branch.size()) {
                    return Solution::out_of_steps();
                }
                let mut branch = branch.clone();
                if self.assume(&mut branch, option) {
                    self.search(goal, branch)
                } else {
                    Solution::Impossible
                }
            })),
        }
    }

    fn propose(&mut self, gathered: &Gathered) -> Solution {
        match gathered.kind {
            ValueKinds::OBJECT => self.propose_object(gathered),
            ValueKinds::ARRAY => self.propose_array(gathered),
            ValueKinds::STRING => self.propose_string(gathered),
            _ => self.propose_number(gathered),
        }
    }

    /// `Impossible` here speaks of this value alone.
    fn try_out(&mut self, goal: &[Term], value: Value) -> Solution {
        match self.all_hold(goal, &value) {
            Some(true) => Solution::example(value),
            Some(false) => Solution::Impossible,
            None => self.blame_unread(goal),
        }
    }

    fn blame_unread(&mut self, goal: &[Term]) -> Solution {
        let both_ways = goal.iter().flat_map(|&term| [term, !term]);
        let mut constraints = both_ways.flat_map(|term| self.formulas.mentions(term));
        let keyword = constraints.find_map(|constraint| match *constraint {
            Constraint::Unread(keyword, _) => Some(keyword),
            _ => None,
        });
        keyword.map_or_else(Solution::not_found, |keyword| {
            Solution::Undecided(format!("this use of {keyword} cannot be compared").into())
        })
    }

    /// A copy to build into a larger value. Paying for its size keeps examples from exploding.
    fn copy(&mut self, value: &Value) -> Result<Value, Solution> {
        if self.spend(size_of_value(value)) {
            Ok(value.clone())
        } else {
            Err(Solution::out_of_steps())
        }
    }
}

pub fn size_of_value(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size_of_value).sum(),
        Value::Object(members) => members.values().map(size_of_value).sum(),
        _ => 0,
    }
}
