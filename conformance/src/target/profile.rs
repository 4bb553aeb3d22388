//! All that the suite knows of the target.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::binary::Binary;
use super::mcp_behaviour::McpBehaviour;
use super::offers::Offers;
use super::pace::Pace;
use super::tolerances::Tolerances;
use crate::dialect::Dialect;
use crate::requirements::Profile;
use crate::types::{Capability, Era, Stop, SubscriptionForm};

pub struct Target {
    pub binary: Binary,
    pub dialect: &'static Dialect,
    pub offers: Offers,
    /// The schema that the target's owner has frozen, if any.
    pub golden: Option<PathBuf>,
    /// What the user insists that it offers.
    pub required: Vec<Capability>,
    /// The profiles on which the user insists on a verdict.
    pub required_profiles: Vec<Profile>,
    /// Whether the user has a minute to spare for the checks that need a cron tick.
    pub waits_for_cron: bool,
    /// The id of the check in which the user starts the target, under a debugger.
    pub debugged_check: Option<String>,
    /// Where the sandboxes of probes are made.
    pub(crate) scratch: PathBuf,
    /// Learned by `world` on first use, since that takes a running daemon.
    pub(crate) mcp_behaviour: OnceLock<McpBehaviour>,
    /// The MCP era that it speaks over the transport that it does not usually use.
    pub(crate) other_era: OnceLock<Era>,
    /// By transport, the form of subscription that finds the second of two servers in the new era.
    pub(crate) new_era_subscriptions: [OnceLock<Option<SubscriptionForm>>; 2],
    /// The ids of the laws that it is known to break, and that no scenario waits for or stops at.
    pub(crate) laws_set_aside: Mutex<BTreeSet<&'static str>>,
    /// The ids of the checks that it has passed so far.
    pub(crate) passed: Mutex<BTreeSet<String>>,
    pub(crate) tolerances: Tolerances,
    pub(crate) pace: Mutex<Pace>,
    /// Why a probe could not be set up. What was learned from it cannot be trusted.
    pub(crate) probe_trouble: OnceLock<String>,
}

impl Target {
    /// A target that has not been probed, and so offers nothing.
    pub fn new(binary: Binary, dialect: &'static Dialect, scratch: &Path) -> Self {
        Target {
            binary,
            dialect,
            offers: Offers::default(),
            golden: None,
            required: Vec::new(),
            required_profiles: Vec::new(),
            waits_for_cron: false,
            debugged_check: None,
            scratch: scratch.into(),
            mcp_behaviour: OnceLock::new(),
            other_era: OnceLock::new(),
            new_era_subscriptions: Default::default(),
            laws_set_aside: Mutex::default(),
            passed: Mutex::default(),
            tolerances: Tolerances::default(),
            pace: Mutex::default(),
            probe_trouble: OnceLock::new(),
        }
    }

    pub fn pace(&self) -> Pace {
        *self.pace.lock()
    }

    /// What has been found out by trying, so far.
    pub fn learned(&self) -> BTreeMap<String, bool> {
        // With no reaction measured, no try has worked and the behaviour is a guess.
        let mcp = (self.mcp_behaviour.get()).filter(|_| !self.pace().reaction.is_zero());
        let known = |tolerance: &OnceLock<bool>| tolerance.get().copied();
        let choices = [
            ("takes_bare_uris", mcp.map(|own| !own.prefixes)),
            ("runs_at_start", mcp.map(|own| own.runs_at_start)),
            ("passes_contents", mcp.map(|own| own.passes_contents)),
            (
                "notices_lookalike_files",
                known(&self.tolerances.lookalike_files),
            ),
            ("takes_milliseconds", known(&self.tolerances.short_interval)),
            (
                "takes_a_plain_server_list",
                known(&self.tolerances.plain_server_list),
            ),
        ];
        let choices = choices
            .into_iter()
            .filter_map(|(name, own)| Some((name.into(), own?)));
        let tried = self.offers.tried().into_iter();
        tried
            .map(|(own, found)| (own.to_string(), found))
            .chain(choices)
            .collect()
    }

    pub(crate) fn note_probe_trouble(&self, trouble: &Stop) {
        self.probe_trouble.get_or_init(|| trouble.to_string());
    }

    pub(crate) fn has_passed(&self, id: &str) -> bool {
        self.passed.lock().contains(id)
    }
}
