//! Lawful differences that show only in a running daemon.

use super::{Era, Target, Wire};
use crate::check::Outcome;
use crate::world::{Fact, config};

#[derive(Debug, Clone, Copy)]
pub struct Habits {
    /// An MCP era that it speaks.
    pub era: Era,
    /// It takes a subscription only as `SERVER:URI`.
    pub prefixes: bool,
    /// It runs once for each subscription at start-up.
    pub runs_at_start: bool,
    /// It puts a resource's contents into the prompt.
    pub passes_contents: bool,
}

impl Habits {
    pub(super) fn learn(target: &Target) -> Self {
        let guess = |era, prefixes| Habits { era, prefixes, runs_at_start: true, passes_contents: false };
        let guesses = [guess(Era::Old, false), guess(Era::Old, true), guess(Era::New, false), guess(Era::New, true)];
        // If none works, the first reactive check fails and shows why.
        let mut tries = guesses.into_iter().enumerate();
        tries.find_map(|(number, guess)| guess.confirm(target, number).ok()).unwrap_or(guesses[0])
    }

    fn confirm(self, target: &Target, number: usize) -> Outcome<Self> {
        let wire = Wire { form: target.offers.usual_form(), era: Some(self.era) };
        let world = target.sandbox(&format!("-habits-{number}"), Some(wire))?;
        let inbox = world.inbox();
        let entry = if self.prefixes { inbox.prefixed_uri() } else { inbox.uri() };
        let daemon = world.reactive(&config().server(&inbox).subscribe(entry)).spawn()?;
        daemon.await_subscriber(&inbox)?;
        let first = daemon.look_for(world.patience(), daemon.born, "a run", Fact::call)?;
        let passes_contents = daemon.next_call().is_ok_and(|call| call.text().contains(&inbox.contents()));
        Ok(Habits { runs_at_start: first.is_some(), passes_contents, ..self })
    }
}
