//! Budgets. A run keeps those that it began with; only a tighter tree ceiling reaches it later
//! (RFC 0017 §5.5).

use crate::config::Config;
use crate::util::words::words;

words!(
    /// Each is spelled as the config key that sets it.
    pub enum Limit {
        Steps = "max_steps",
        Tokens = "max_tokens",
        TreeTokens = "tree_token_budget",
        Depth = "max_depth",
        Subagents = "max_total_subagents",
    }
);

/// One run's account. A parent waits for its subagent, so a tree's totals pass from hand to hand.
#[derive(Debug)]
pub struct Budget {
    pub steps: u64,
    pub tokens: u64,
    max_steps: u64,
    max_tokens: u64,
    depth: u64,
    tree: TreeBudget,
}

#[derive(Clone, Copy, Debug)]
struct TreeBudget {
    tokens: u64,
    ceiling: u64,
    subagents: u64,
}

impl Budget {
    pub fn new(config: &Config) -> Self {
        let tree = TreeBudget {
            tokens: 0,
            ceiling: config.limits.tree_token_budget,
            subagents: 0,
        };
        Self {
            steps: 0,
            tokens: 0,
            max_steps: config.limits.max_steps,
            max_tokens: config.max_tokens,
            depth: 0,
            tree,
        }
    }

    /// Whether another step may begin under the `current` config.
    pub fn allow_step(&mut self, current: &Config) -> Result<(), Limit> {
        self.check_tree(current)?;
        within(self.tokens, self.max_tokens, Limit::Tokens)?;
        within(self.steps, self.max_steps, Limit::Steps)
    }

    pub fn charge_step(&mut self, tokens: u64) {
        self.steps += 1;
        self.tokens = self.tokens.saturating_add(tokens);
        self.tree.tokens = self.tree.tokens.saturating_add(tokens);
    }

    /// A subagent's budget, taken from the `current` config. Hand it back with [`Self::absorb`].
    pub fn allow_subagent(&mut self, current: &Config) -> Result<Self, Limit> {
        within(self.depth, current.limits.max_depth, Limit::Depth)?;
        within(
            self.tree.subagents,
            current.limits.max_total_subagents,
            Limit::Subagents,
        )?;
        self.check_tree(current)?;
        self.tree.subagents += 1;
        Ok(Self {
            depth: self.depth + 1,
            tree: self.tree,
            ..Self::new(current)
        })
    }

    pub fn absorb(&mut self, subagent: &Self) {
        self.tree = subagent.tree;
    }

    fn check_tree(&mut self, current: &Config) -> Result<(), Limit> {
        self.tree.ceiling = self.tree.ceiling.min(current.limits.tree_token_budget);
        within(self.tree.tokens, self.tree.ceiling, Limit::TreeTokens)
    }
}

fn within(used: u64, allowed: u64, limit: Limit) -> Result<(), Limit> {
    if used < allowed { Ok(()) } else { Err(limit) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Limits;

    fn config(change: impl FnOnce(&mut Limits)) -> Config {
        let mut config = Config::default();
        change(&mut config.limits);
        config
    }

    #[test]
    fn a_run_keeps_its_step_budget_and_its_subagent_gets_the_new_one() {
        let reloaded = config(|limits| limits.max_steps = 1);
        let mut parent = Budget::new(&Config::default());
        parent.charge_step(1);
        assert_eq!(parent.allow_step(&reloaded), Ok(()));
        let mut child = parent.allow_subagent(&reloaded).unwrap();
        child.charge_step(1);
        assert_eq!(child.allow_step(&reloaded), Err(Limit::Steps));
    }

    #[test]
    fn a_tighter_tree_ceiling_bites_at_once_and_a_looser_one_does_not_help() {
        let tight = config(|limits| limits.tree_token_budget = 10);
        for (began, current) in [(&Config::default(), &tight), (&tight, &Config::default())] {
            let mut budget = Budget::new(began);
            budget.charge_step(10);
            assert_eq!(budget.allow_step(current), Err(Limit::TreeTokens));
        }
    }

    #[test]
    fn descendants_count_against_the_whole_tree() {
        let config = config(|limits| (limits.max_total_subagents, limits.max_depth) = (2, 2));
        let mut root = Budget::new(&config);
        let mut child = root.allow_subagent(&config).unwrap();
        let mut grandchild = child.allow_subagent(&config).unwrap();
        assert_eq!(
            grandchild.allow_subagent(&config).unwrap_err(),
            Limit::Depth
        );
        grandchild.charge_step(u64::MAX);
        child.absorb(&grandchild);
        root.absorb(&child);
        assert_eq!(root.allow_subagent(&config).unwrap_err(), Limit::Subagents);
        assert_eq!(root.allow_step(&config), Err(Limit::TreeTokens));
    }
}
