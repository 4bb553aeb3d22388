//! What a process was started with, which no reload changes.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::dialect::{Dialect, Route};
use crate::types::{Capability, Mode, Setting};
use crate::world::{Invocation, World};

/// These bring in files, or ways to start runs, that the laws know nothing of.
const BEYOND_THE_LAWS: [Setting; 5] = [
    Setting::Policy,
    Setting::RuntimeDir,
    Setting::ServerList,
    Setting::ServerTags,
    Setting::Cron,
];

pub struct Setup<'h> {
    pub mode: Mode,
    pub config_file: Option<String>,
    pub watches: bool,
    pub reloads: bool,
    pub env: &'h BTreeMap<String, String>,
    invocation: &'h Invocation,
    dialect: &'static Dialect,
}

impl<'h> Setup<'h> {
    pub fn of(invocation: &'h Invocation, world: &World) -> Option<Self> {
        let mode = invocation.mode?;
        let mut setup = Setup {
            mode,
            config_file: None,
            watches: false,
            reloads: mode != Mode::Once && world.offers(Capability::HotReload),
            env: &invocation.env,
            invocation,
            dialect: world.dialect(),
        };
        setup.config_file = setup.given(Setting::Config).map(|to| world.path(to));
        setup.watches = setup.given(Setting::Watch) == Some("true");
        // Whether an empty variable counts is the target's choice.
        let is_plain = (invocation.givens.iter())
            .all(|given| !BEYOND_THE_LAWS.contains(&given.setting) && !given.value.is_empty());
        is_plain.then_some(setup)
    }

    /// The value that outranks the file.
    pub fn given(&self, setting: Setting) -> Option<&'h str> {
        self.given_with_source(setting).map(|(value, _)| value)
    }

    /// The same, with the RFC's word for where it comes from.
    pub fn given_with_source(&self, setting: Setting) -> Option<(&'h str, &'static str)> {
        let has_flag = self.dialect.flag(setting).is_some();
        let is_flag = |route| route == Route::Flag || (route == Route::Any && has_flag);
        let givens = self.invocation.givens.iter();
        let given = givens
            .filter(|given| given.setting == setting)
            .max_by_key(|given| is_flag(given.route))?;
        let source = if is_flag(given.route) { "flag" } else { "env" };
        Some((&given.value, source))
    }

    /// Each value of a setting that is a list.
    pub fn all_given(&self, setting: Setting) -> impl Iterator<Item = (&'h str, Route)> {
        let givens = self.invocation.givens.iter();
        givens
            .filter(move |given| given.setting == setting)
            .map(|given| (given.value.as_str(), given.route))
    }

    pub fn duration(&self, setting: Setting) -> Option<Duration> {
        self.given(setting)
            .and_then(seconds)
            .map(Duration::from_secs)
    }
}

/// A number, or a duration in whole seconds.
pub fn seconds(text: &str) -> Option<u64> {
    text.strip_suffix('s').unwrap_or(text).parse().ok()
}
