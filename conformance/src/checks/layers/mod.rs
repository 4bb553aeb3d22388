//! Runtime layers: a policy that is read once, and a folder that is read at each reload.

mod basics;
mod cron;
mod files;
mod hook_actions;
mod hook_templates;
mod hooks;
mod hooks_add;
mod loading;
mod profiles;
mod servers;

use crate::check::Check;

pub fn checks() -> Vec<Check> {
    [
        basics::checks(),
        loading::checks(),
        hooks::checks(),
        hook_templates::checks(),
        hook_actions::checks(),
        servers::checks(),
        profiles::checks(),
        cron::checks(),
        hooks_add::checks(),
    ]
    .concat()
}
