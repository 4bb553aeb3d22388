//! Lawful differences that show only in a running daemon.

use super::{Era, Form, Target, Wire};
use crate::check::Outcome;
use crate::dialect::SubscriptionForm;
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
        let guess = |era, prefixes| Habits {
            era,
            prefixes,
            runs_at_start: true,
            passes_contents: false,
        };
        // A bare URI is the last resort if it works with one server only, since many checks have two.
        let guesses =
            [Era::Old, Era::New].map(|era| [(guess(era, false), true), (guess(era, true), false)]);
        let last_resorts = [Era::Old, Era::New].map(|era| (guess(era, false), false));
        let mut tries = guesses.concat().into_iter().chain(last_resorts);
        let form = target.offers.usual_form();
        // If none works, the first reactive check fails and shows why.
        tries
            .find_map(|(guess, has_company)| guess.confirm(target, form, has_company).ok())
            .unwrap_or(guess(Era::Old, !target.dialect.has(SubscriptionForm::Bare)))
    }

    pub(super) fn learn_era(self, target: &Target, form: Form) -> Era {
        let other = if self.era == Era::Old {
            Era::New
        } else {
            Era::Old
        };
        let works = |&era: &Era| Habits { era, ..self }.confirm(target, form, false).is_ok();
        [self.era, other]
            .into_iter()
            .find(works)
            .unwrap_or(self.era)
    }

    fn confirm(self, target: &Target, form: Form, has_company: bool) -> Outcome<Self> {
        let wire = Wire {
            form,
            era: Some(self.era),
        };
        let world = target.sandbox(
            &format!("habits-{wire}-{}-{has_company}", self.prefixes),
            Some(wire),
        )?;
        let inbox = world.inbox();
        let entry = if self.prefixes {
            inbox.prefixed_uri()
        } else {
            inbox.uri()
        };
        let others = if has_company {
            config().server(&world.server("bystander")?)
        } else {
            config()
        };
        let daemon = world
            .reactive(&others.server(&inbox).subscribe(entry))
            .spawn()?;
        daemon.await_subscriber(&inbox)?;
        let first = daemon.look_for(world.patience(), daemon.born, "a run", Fact::call)?;
        // Stale contents count, or a cache would switch off the checks that are there to find it.
        let passes_contents = daemon
            .next_call()
            .is_ok_and(|call| inbox.is_quoted_in(call.text()));
        Ok(Habits {
            runs_at_start: first.is_some(),
            passes_contents,
            ..self
        })
    }
}
