//! Ctrl-C and `--fail-fast`: every wait gives up, so each sandbox is taken down in the ordinary
//! way.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use nix::sys::signal::{SigSet, Signal};
use signal_hook::consts::{SIGINT, SIGTERM};

static SIGNALLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

static REQUESTED: AtomicBool = AtomicBool::new(false);

pub fn arm() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&SIGNALLED))?;
    }
    Ok(())
}

/// Makes this thread's reads of a terminal fail in a background job, where they would suspend it.
pub fn never_suspend_for_input() -> nix::Result<()> {
    SigSet::from(Signal::SIGTTIN).thread_block()
}

pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::Relaxed) || was_signalled()
}

pub fn was_signalled() -> bool {
    SIGNALLED.load(Ordering::Relaxed)
}
