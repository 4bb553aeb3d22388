//! Learns how the target speaks MCP, so that the mock servers can suit it.
//!
//! That takes a running daemon, so it is put off until a check first needs a server.

use std::sync::atomic::Ordering;

use super::config::config;
use super::fact::Fact;
use super::sandbox::World;
use crate::target::{McpBehaviour, Target};
use crate::types::{Era, Form, Outcome, SubscriptionForm, Wire};

impl World<'_> {
    pub fn mcp_behaviour(&self) -> McpBehaviour {
        behaviour_of(self.target)
    }

    /// The MCP era that the target is known to speak over this sandbox's transport.
    pub fn usual_era(&self) -> Era {
        era_over(self.target, self.form())
    }

    /// Whether this sandbox's subscriptions name their servers.
    ///
    /// In the new era a server does not refuse a URI, so a target may bind a bare one to its first
    /// server. If the target takes no other form, the mocks refuse as in the old era.
    pub(super) fn settle_on_prefixes(&self) -> bool {
        let usual = self.mcp_behaviour();
        if usual.prefixes || self.era() == Era::Old {
            return usual.prefixes;
        }
        let working = *self.target.new_era_subscriptions[self.form() as usize]
            .get_or_init(|| learn_new_era_subscriptions(self.target, usual, self.form()));
        (self.servers.refuse_foreign_uris).store(working.is_none(), Ordering::Relaxed);
        working == Some(SubscriptionForm::AtServer)
    }
}

pub fn behaviour_of(target: &Target) -> McpBehaviour {
    *target.mcp_behaviour.get_or_init(|| learn(target))
}

/// A target may speak one era over stdio and the other over HTTP.
pub fn era_over(target: &Target, form: Form) -> Era {
    let usual = behaviour_of(target);
    if form == target.offers.usual_form() {
        return usual.era;
    }
    *target
        .other_era
        .get_or_init(|| learn_era(target, usual, form))
}

fn learn(target: &Target) -> McpBehaviour {
    let guess = |era, prefixes| McpBehaviour {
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
        .find_map(|(guess, with_other_server)| confirm(target, guess, form, with_other_server).ok())
        .unwrap_or(guess(Era::Old, !target.dialect.has(SubscriptionForm::Bare)))
}

fn learn_era(target: &Target, usual: McpBehaviour, form: Form) -> Era {
    let other = if usual.era == Era::Old {
        Era::New
    } else {
        Era::Old
    };
    let works = |&era: &Era| confirm(target, McpBehaviour { era, ..usual }, form, false).is_ok();
    [usual.era, other]
        .into_iter()
        .find(works)
        .unwrap_or(usual.era)
}

fn learn_new_era_subscriptions(
    target: &Target,
    usual: McpBehaviour,
    form: Form,
) -> Option<SubscriptionForm> {
    let bare = McpBehaviour {
        era: Era::New,
        ..usual
    };
    if confirm(target, bare, form, true).is_ok() {
        return Some(SubscriptionForm::Bare);
    }
    // Tried in an era that the target is known to speak, which spares another timeout.
    let prefixed = McpBehaviour {
        prefixes: true,
        era: era_over(target, form),
        ..usual
    };
    confirm(target, prefixed, form, true)
        .ok()
        .map(|_| SubscriptionForm::AtServer)
}

fn confirm(
    target: &Target,
    guess: McpBehaviour,
    form: Form,
    with_other_server: bool,
) -> Outcome<McpBehaviour> {
    let wire = Wire {
        form,
        era: Some(guess.era),
    };
    let world = World::for_probe(
        target,
        &format!("mcp-{wire}-{}-{with_other_server}", guess.prefixes),
        Some(wire),
    )?;
    let inbox = world.inbox();
    let entry = if guess.prefixes {
        inbox.prefixed_uri()
    } else {
        inbox.uri()
    };
    let others = if with_other_server {
        config().server(&world.server("bystander")?)
    } else {
        config()
    };
    let daemon = world
        .reactive(&others.server(&inbox).subscribe(entry))
        .spawn()?;
    daemon.await_subscriber(&inbox)?;
    let first = daemon.look_for(world.timeout(), daemon.started, "a run", Fact::call)?;
    // Stale contents count, or a cache would switch off the checks that are there to find it.
    let passes_contents = daemon
        .next_call()
        .is_ok_and(|call| inbox.is_quoted_in(call.text()));
    daemon.measure_the_reaction();
    Ok(McpBehaviour {
        runs_at_start: first.is_some(),
        passes_contents,
        ..guess
    })
}
