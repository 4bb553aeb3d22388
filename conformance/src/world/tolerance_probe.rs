//! Learns the target's tolerances, each by one try in a sandbox of its own.

use super::config::config;
use super::sandbox::World;
use crate::target::Target;
use crate::types::{Capability, EventKind, Mode, Outcome, Setting, mismatch};

/// Short, so that a loop's runs need not be waited for.
const SHORT_INTERVAL: &str = "200ms";

impl World<'_> {
    /// The interval at which the target runs most often.
    pub fn shortest_interval(&self) -> &'static str {
        let known = &self.target.tolerances.short_interval;
        match known.get_or_init(|| takes_a_short_interval(self.target).is_ok()) {
            true => SHORT_INTERVAL,
            false => "1s",
        }
    }

    /// Or else a file of servers alone has them under the config file's key.
    pub fn takes_a_plain_server_list(&self) -> bool {
        let known = &self.target.tolerances.plain_server_list;
        *known.get_or_init(|| takes_a_plain_server_list(self.target).is_ok())
    }

    pub(super) fn tolerates_lookalike_files(&self) -> bool {
        let known = &self.target.tolerances.lookalike_files;
        *known.get_or_init(|| notices_lookalike_files(self.target).is_ok())
    }
}

fn takes_a_short_interval(target: &Target) -> Outcome {
    let world = World::for_probe(target, "interval", None)?;
    let launch = world.periodic(Mode::Schedule, &config());
    let daemon = launch.set(Setting::Interval, SHORT_INTERVAL).spawn()?;
    daemon.expect_call(daemon.started).map(drop)
}

fn takes_a_plain_server_list(target: &Target) -> Outcome {
    let world = World::for_probe(target, "server-list", None)?;
    let list = world.write(
        "servers.json",
        serde_json::json!([world.inbox().entry()]).to_string(),
    )?;
    let launch = world
        .base_launch()
        .without(Setting::Config)
        .flag(Setting::Model, "any");
    let call = launch.variable(Setting::ServerList, list).first_call()?;
    call.expect_tool(&world.inbox().tool()).map(drop)
}

fn notices_lookalike_files(target: &Target) -> Outcome {
    // A file that is overwritten keeps its inode too.
    let overwrite: Put = |world, name, bytes| world.overwrite(name, bytes, true);
    let rename: Put = |world, name, bytes| world.replace(name, bytes, true);
    notices_a_lookalike(target, "overwritten-lookalikes", overwrite)?;
    notices_a_lookalike(target, "renamed-lookalikes", rename)
}

type Put = fn(&World, &str, &[u8]) -> Outcome;

fn notices_a_lookalike(target: &Target, name: &str, put: Put) -> Outcome {
    let world = World::for_probe(target, name, None)?;
    let (offers, token) = (&target.offers, world.write("token", world.secret("1"))?);
    let put_model = |model: &str| {
        let text = world.render_config(&world.inbox_config().model(model))?;
        put(&world, super::CONFIG_FILE, text.as_bytes())
    };
    let launch = world.inbox_launch().set(Setting::TokenFile, token);
    let daemon = launch.clone().start()?;
    put(&world, "token", world.secret("2").as_bytes())?;
    daemon.next_call()?.expect_bearer(&world.secret("2"))?;
    if offers.has(Capability::HotReload) {
        put_model("new")?;
        daemon.reload_in_place()?;
        daemon.next_call()?.expect_model("new")?;
    }
    if !offers.has(Capability::ConfigWatch) {
        return Ok(());
    }
    drop(daemon);
    let daemon = launch.switch_on(Setting::Watch).start()?;
    // The watch may be armed late.
    for model in ["one", "two", "six", "ten"] {
        let since = world.mark();
        put_model(model)?;
        daemon.allow_reaction(since, EventKind::ReloadApplied)?;
        if daemon.next_call()?.model() == model {
            return Ok(());
        }
    }
    Err(mismatch("a reload", "none"))
}
