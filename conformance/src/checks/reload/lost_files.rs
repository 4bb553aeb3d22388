//! A config file that is gone or empty must not be taken for the defaults.

use crate::check::{Check, CheckBuilder};
use crate::types::{Mode, Outcome, Setting};
use crate::world::{CONFIG_FILE, World, config};

const IN_A_LOOP: &str = "reload/works-in-loop-mode";
const BY_FLAGS: [&str; 2] = [
    "startup/subscribe-flag-adds-to-the-file",
    "reload/flags-server-survives",
];

pub fn checks() -> Vec<Check> {
    vec![deleted_file_is_rejected(), emptied_file_is_rejected()]
}

fn deleted_file_is_rejected() -> Check {
    let check = Check::with_id("reload/deleted-file-is-rejected")
        .requirement("RELOAD-ALL-OR-NOTHING")
        .description(
            "Delete the config file of a daemon that could run without it, and send SIGHUP. The \
             reload is rejected, and the old model stays.",
        );
    is_rejected(check, |world| world.remove(CONFIG_FILE))
}

fn emptied_file_is_rejected() -> Check {
    let check = Check::with_id("reload/emptied-file-is-rejected")
        .requirement("RELOAD-ALL-OR-NOTHING")
        .description(
            "Empty the config file of a daemon that could run without it, and send SIGHUP. The \
             reload is rejected, and the old model stays.",
        );
    is_rejected(check, |world| world.write_config_bytes(""))
}

fn is_rejected(check: CheckBuilder, lose: fn(&World) -> Outcome) -> Check {
    let check = check.after("reload/sighup-applies-a-new-model");
    let check = BY_FLAGS.into_iter().fold(check, CheckBuilder::following);
    check.following(IN_A_LOOP).body(move |world| {
        let (file, inbox) = (config().model("old"), world.inbox());
        let has_passed = |id| world.target.has_passed(id);
        // A daemon whose subscription is in the file would reject the defaults too, so it is the
        // last choice.
        let daemon = if has_passed(IN_A_LOOP) {
            let daemon = world.periodic(Mode::Loop, &file).spawn()?;
            daemon.expect_call(daemon.started)?;
            daemon
        } else if BY_FLAGS.into_iter().all(has_passed) {
            let launch = world.reactive(&file).flag(Setting::Servers, inbox.flag());
            launch
                .flag(Setting::Subscriptions, inbox.subscription())
                .start()?
        } else {
            world.reactive(&file.watching(&inbox)).start()?
        };
        lose(world)?;
        daemon.expect_rejected(daemon.request_reload()?)?;
        let call = match has_passed(IN_A_LOOP) {
            true => daemon.expect_call(world.mark())?,
            false => daemon.next_call()?,
        };
        call.expect_model("old")
    })
}
