//! Reloads that touch a restart-only setting. Most are fixtures.

use super::after;
use super::reload::{RELOADS, cases};
use super::startup::REACTS;
use crate::check::{Check, Outcome, ensure_eq};
use crate::corpus::{Corpus, Kind};
use crate::world::{APPLIED, World};

const STARTS: &str = "restart/keys-in-the-file-take-effect";

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    let root = Check::new(
        STARTS,
        "RESTART-KEY-WARNS",
        "Set mode to reactive, and a run_id, in the file alone. The daemon starts and reacts to updates.",
        keys_in_the_file_take_effect,
    );
    let scripted = after(RELOADS, [
        Check::new("restart/diff-is-against-the-running-config", "RESTART-REJECTS", "Reload a new run_id twice, then the old run_id with a new model. Both are rejected, and the third applies.", diff_is_against_the_running_config).after("restart/changed-run-id-is-rejected"),
        Check::new("restart/new-endpoint-is-all-or-nothing", "RESTART-OTHER-KEYS", "Change intelligence and model in the file. The next call has both old, or both new.", new_endpoint_is_all_or_nothing),
    ]);
    [vec![root.after(REACTS)], after(STARTS, [cases::checks(corpus, Kind::Restart), scripted].concat())].concat()
}

fn keys_in_the_file_take_effect(world: &World) -> Outcome {
    let config = world.inbox_config().set("mode", "reactive").set("run_id", "first");
    world.reactive(&config).without("--mode").start()?.next_call().map(drop)
}

fn diff_is_against_the_running_config(world: &World) -> Outcome {
    let with_id = |id| world.inbox_config().set("run_id", id);
    let daemon = world.reactive(&with_id("first")).start()?;
    for _ in 0..2 {
        daemon.reload_rejected(&with_id("second"))?.expect_field("reason", "restart_required")?;
    }
    daemon.reload(&with_id("first").model("new"))?;
    daemon.next_call()?.expect_model("new")
}

fn new_endpoint_is_all_or_nothing(world: &World) -> Outcome {
    let path = |name: &str| format!("/{name}/v1/chat/completions");
    let version = |name| world.inbox_config().model(name).set("intelligence", world.url(&path(name)));
    let daemon = world.reactive(&version("old")).without("--intelligence").start()?;
    let verdict = daemon.verdict(daemon.sighup_with(&version("new"))?)?;
    let running = if verdict.name() == APPLIED { "new" } else { "old" };
    let call = daemon.next_call()?;
    call.expect_model(running)?;
    ensure_eq(&format!("the path called after {}", verdict.name()), path(running), call.path.as_str())
}
