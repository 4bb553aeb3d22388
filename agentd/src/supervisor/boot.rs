//! From a process's start to its reactor, and from the reactor to its exit.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Instant;
use std::{panic, process};

use super::reconfigure::log_loaded;
use super::runs::Runs;
use super::servers::ServerSet;
use super::{Event, EventSender, Supervisor};
use crate::agent::RunContext;
use crate::config::{Config, Diagnostic, Files, Inputs, Scope, settings};
use crate::control::Surfaces;
use crate::exit::Exit;
use crate::extension::{Extension, Stage};
use crate::log::{self, Level, LogFormat, event};
use crate::net::Connector;
use crate::reload::gate::{Gate, Snapshot};
use crate::reload::watch;
use crate::sys;
use crate::sys::signals::{Signal, Signals};
use crate::util::text::Pipes;
use crate::util::{child, clock, features, wait};

const EVENT_BACKLOG: usize = 64;

/// Runs the daemon to its end. If its config is not valid, the error is the first one found.
pub fn start(
    inputs: Inputs,
    format: LogFormat,
    extension: Box<dyn Extension>,
) -> Result<Exit, Box<Diagnostic>> {
    // SIGHUP is caught before anything else. SIGTERM keeps its default action while the config is
    // read, which may be from a pipe: nothing needs draining yet.
    let signals = Signals::new().and_then(|signals| {
        if features::HOT_RELOAD {
            signals.catch(Signal::Hangup).map(|()| signals)
        } else {
            Ok(signals)
        }
    });
    let files = Files::read(&inputs, Pipes::Wait);
    let mut loaded = files.evaluate(&inputs, Scope::Pod);
    let stage = Stage::Start {
        inputs: &inputs,
        scope: Scope::Pod,
    };
    let dropped = extension.load(stage, &mut loaded);
    if let Some(error) = loaded.errors().next() {
        return Err(error.clone().into());
    }
    // From here they are logged as warnings: a bad runtime file must not stop a start.
    loaded.diagnostics.extend(dropped);
    let fingerprint = if loaded.config.pod.watch_config {
        files.fingerprint()
    } else {
        None
    };
    drop(files);

    let config = Arc::new(loaded.config);
    let run_id = config.run_id.clone().unwrap_or_else(clock::ulid);
    log::init(format, config.log_level, &run_id);
    panic::set_hook(Box::new(die_of_panic));

    sys::limits::raise_open_files();
    sys::limits::keep_memory_small();
    let (sender, inbound) = mpsc::sync_channel(EVENT_BACKLOG);
    let events = EventSender(sender);
    let relayed = signals.and_then(|signals| relay_signals(signals, events.clone()));
    event!(
        Info,
        "proc.start",
        version = env!("CARGO_PKG_VERSION"),
        mode = config.mode
    );
    log_loaded(&config, &loaded.diagnostics, 0);

    let assembled = relayed
        .map_err(cannot("catch signals"))
        .and_then(|()| assemble(inputs, config, extension, &run_id, fingerprint, &events));
    let exit = match assembled {
        Ok(mut supervisor) => {
            let exit = supervisor.run(&inbound);
            log::silence_other_threads();
            // With these gone, every operator who still waits is told so.
            drop((inbound, supervisor.runs));
            child::kill_all();
            supervisor.surfaces.close();
            exit
        }
        Err(error) => {
            event!(Error, "proc.fail", error = error);
            Exit::Failure
        }
    };
    event!(Info, "proc.exit", code = exit as u8);
    Ok(exit)
}

fn assemble(
    inputs: Inputs,
    config: Arc<Config>,
    extension: Box<dyn Extension>,
    run_id: &str,
    fingerprint: Option<u64>,
    events: &EventSender,
) -> Result<Supervisor, String> {
    let tls = Connector::new(config.pod.tls_ca.as_deref()).map_err(cannot("set up TLS"))?;
    let to_reactor = events.clone();
    let surfaces = Surfaces::start(&config, run_id, move |command, responder| {
        to_reactor.send(Event::Operator(command, responder))
    });
    let surfaces = surfaces.map_err(cannot("listen"))?;
    if features::CONFIG_WATCH && config.pod.watch_config {
        let files = [&settings::CONFIG, &settings::MCP_CONFIG]
            .into_iter()
            .filter_map(|setting| inputs.text(setting));
        let to_reactor = events.clone();
        let watched = watch::start(files.map(PathBuf::from).collect(), move || {
            to_reactor.send(Event::FileTouched)
        });
        watched.map_err(cannot("watch the config"))?;
    }
    let to_reactor = events.clone();
    let gate = Gate::new(
        Snapshot {
            config: Arc::clone(&config),
            servers: Vec::new(),
        },
        move || to_reactor.send(Event::StepsQuiet),
    );
    let context = Arc::new(RunContext {
        gate,
        tls: tls.clone(),
        extension,
    });

    let mut supervisor = Supervisor {
        inputs,
        config: Arc::clone(&config),
        generation: 0,
        surfaces,
        servers: ServerSet::new(tls, config.connect_timeout(), events.clone()),
        subscriptions: Default::default(),
        runs: Runs::new(Arc::clone(&context), events.clone()),
        context,
        schedule: None,
        extension_state: Default::default(),
        starting_until: Some(Instant::now()),
        reload: Default::default(),
        reload_waiters: Vec::new(),
        fingerprint,
        drain: None,
        was_signalled: false,
        paused: false,
        lame_duck: false,
    };
    supervisor.reconcile(&config);
    supervisor.publish();
    // The file may have changed before the watch was armed.
    supervisor.reload_if_files_differ();
    Ok(supervisor)
}

fn relay_signals(signals: Signals, events: EventSender) -> io::Result<()> {
    sys::process::adopt_orphans()?;
    [Signal::Terminate, Signal::Interrupt, Signal::Child]
        .into_iter()
        .try_for_each(|signal| signals.catch(signal))?;
    wait::spawn("signals", move || {
        for signal in signals {
            match signal {
                Signal::Child => child::reap(),
                other => events.send(Event::Signal(other)),
            }
        }
    })
}

/// A panic on any thread leaves state that cannot be trusted, so it ends the daemon. Its message
/// may quote data, so only its place is logged.
fn die_of_panic(info: &panic::PanicHookInfo<'_>) {
    let place = info.location().map(ToString::to_string);
    // This thread may hold the locks that logging and stopping children need.
    let line = log::json_line(Level::Error, "proc.panic", &[("at", place.into())]);
    let _ = io::stderr().write_all(line.as_bytes());
    for group in sys::process::groups_of_children() {
        sys::process::signal_group(group, sys::process::Stop::Kill);
    }
    process::exit(Exit::Failure as i32);
}

/// Words the error of something that the daemon needs and could not set up.
fn cannot(what: &str) -> impl FnOnce(io::Error) -> String {
    move |error| format!("cannot {what}: {error}")
}
