//! The steps that prod the daemon: signals, and updates of resources.
//!
//! Neither is acknowledged, so each waits for a sign that it has arrived. Otherwise the next step
//! could overtake it.

use super::player::Player;
use crate::process::Signal;
use crate::scenario::format::{
    Edit, OrShort, ReloadVerdict, SignalName, Signalling, Step, Told, Update,
};
use crate::types::{EventKind, Mode, Outcome, Stop};
use crate::world::Mark;

impl Player<'_> {
    pub(super) fn reload(&mut self, edit: &Edit) -> Outcome {
        self.write(edit)?;
        self.signal(&OrShort::short(SignalName::Hup).0, None)?;
        self.expect_reload(ReloadVerdict::Applied)
    }

    pub(super) fn signal(&mut self, signalling: &Signalling, next: Option<&Step>) -> Outcome {
        let since = self.world.mark();
        let signal = match signalling.name {
            SignalName::Hup => Signal::SIGHUP,
            SignalName::Term => Signal::SIGTERM,
            SignalName::Int => Signal::SIGINT,
        };
        let process = self.process_mut()?;
        for _ in 0..signalling.times.unwrap_or(1) {
            process.daemon.signal(signal)?;
        }
        if signal == Signal::SIGHUP {
            (process.reload_asked, process.reload_asked_by) = (since, None);
            process.awaits_a_reload = true;
        } else {
            process.is_draining = true;
        }
        self.cause = since;

        let Some(next) = next.filter(|next| signalling.wait != Some(false) && !awaits_a_sign(next))
        else {
            return Ok(());
        };
        match self.await_arrival(signal, since) {
            // Whether an exit is wrong is for the expectation to say.
            Err(Stop::Mismatch { .. }) if next.is_an_expectation() => Ok(()),
            outcome => outcome,
        }
    }

    pub(super) fn update(&mut self, update: &Update, next: Option<&Step>) -> Outcome {
        let (server, since) = (self.world.server(&update.server)?, self.world.mark());
        let told = update.tell.unwrap_or_default();
        match told {
            Told::Subscribers => drop(server.update()),
            Told::Everyone => drop(server.announce_to_all()),
            Told::Nobody => server.change_in_silence(),
        }
        self.updates.insert(update.server.clone(), since);

        let could_be_overtaken =
            next.is_some_and(|next| !next.is_an_expectation() && !matches!(next, Step::Update(_)));
        let waits = could_be_overtaken && told != Told::Nobody && update.wait != Some(false);
        let Some(process) = self.running().filter(|_| waits) else {
            return Ok(());
        };
        if self.is_busy() {
            return process.daemon.allow_reaction(since, EventKind::Triggered);
        }
        process.daemon.allow_a_run_to_be_tried(since)
    }

    fn await_arrival(&self, signal: Signal, since: Mark) -> Outcome {
        let process = self.process()?;
        let daemon = &process.daemon;
        if signal != Signal::SIGHUP {
            return daemon.allow_a_drain_to_begin(since);
        }
        if self.asks_the_laws {
            // In a drain nothing comes of it, and the laws give that its time.
            let may_begin = !process.is_draining;
            may_begin
                .then(|| daemon.allow_a_reload_to_begin(since))
                .transpose()?;
            let metrics = process.metrics.iter().filter(|_| may_begin);
            return metrics
                .into_iter()
                .try_for_each(|own| own.get("/healthz").map(drop));
        }
        if self.is_busy() || process.is_draining || process.mode == Mode::Once {
            return daemon.allow_a_reload_to_begin(since);
        }
        // Nothing holds the reload up, so the next step may count on its being over.
        daemon.allow_a_reload_to_end(since)
    }
}

/// Whether the step itself waits for what a signal causes.
fn awaits_a_sign(step: &Step) -> bool {
    match step {
        Step::ExpectReload(_) => true,
        Step::ExpectLawful(probe) => probe.is_a_run(),
        Step::ExpectExit(exit) => !exit.is_not_yet(),
        _ => false,
    }
}
