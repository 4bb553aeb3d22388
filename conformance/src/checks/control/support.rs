//! Starts a daemon that serves control, and reads its effective config.

use serde_json::{Value, json};

use crate::types::{Outcome, ensure};
use crate::world::{Client, Control, Daemon, EFFECTIVE, World};

pub fn start<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>)> {
    Control::start(
        world,
        world.inbox_launch().long_timeouts(),
        Client::default(),
    )
}

/// The layout is free, so this looks for the value anywhere.
pub fn holds(document: &Value, text: &str) -> bool {
    document.to_string().contains(&json!(text).to_string())
}

pub fn expect_effective_model(control: &Control, model: &str) -> Outcome {
    let effective = control.read(EFFECTIVE)?;
    ensure(
        holds(&effective, model),
        format!("the model {model:?} in the effective config"),
        effective,
    )
}

/// The effective config may be brought up to date just after a reload's event.
pub fn await_effective(
    daemon: &Daemon,
    control: &Control,
    expected: &str,
    is_right: impl Fn(&Value) -> bool,
) -> Outcome {
    daemon.eventually(|| {
        let effective = control.read(EFFECTIVE)?;
        ensure(is_right(&effective), expected, effective)
    })
}
