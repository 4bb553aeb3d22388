//! Carries out a reload. Every trigger goes through this one routine (RFC 0017 §5.3).

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Supervisor;
use crate::config::{Config, Diagnostic, Files, Loaded, Mode, Scope, ServerSpec};
use crate::control::Responder;
use crate::extension::{AppliedReload, Stage};
use crate::log::{self, Level, event};
use crate::mcp::protocol::RpcError;
use crate::metrics;
use crate::reload::{ReloadAction, ReloadFacts, ReloadTrigger};
use crate::util::clock;
use crate::util::text::Pipes;

/// Keeps a rejection to one line of a size that log collectors accept.
const MAX_LOGGED_DIAGNOSTICS: usize = 50;

/// A config that has passed validation and changes no restart-only key.
pub struct Plan {
    config: Arc<Config>,
    warnings: Vec<Diagnostic>,
    trigger: ReloadTrigger,
    waiters: Vec<Responder>,
}

impl Supervisor {
    /// The error says why there will be no reload.
    pub(super) fn request_reload(&mut self, trigger: ReloadTrigger) -> Result<(), &'static str> {
        if self.drain.is_some() {
            return Err("the daemon is draining");
        }
        if self.config.mode == Mode::Once {
            return Err("once mode does not reload");
        }
        if self.reload.request(trigger) {
            event!(Info, "config.reload_requested", trigger = trigger.as_str());
        }
        Ok(())
    }

    /// A file that is missing is between two steps of an editor's save, and another event follows.
    pub(super) fn reload_if_files_differ(&mut self) {
        if self.config.pod.watch_config
            && Files::read(&self.inputs, Pipes::Refuse)
                .fingerprint()
                .is_some_and(|seen| Some(seen) != self.fingerprint)
        {
            let _ = self.request_reload(ReloadTrigger::Watch);
        }
    }

    pub(super) fn advance_reload(&mut self, now: Instant) {
        loop {
            // Two of the facts take a look at every server.
            let is_active = self.reload.is_active();
            let facts = ReloadFacts {
                steps_in_flight: self.sync_gate(),
                settled: is_active && self.servers.is_settled() && self.subscriptions.is_settled(),
                progress_at: is_active.then(|| self.servers.progress_at(now)),
            };
            match self.reload.poll(Instant::now(), facts) {
                None => return,
                Some(ReloadAction::Validate(trigger)) => self.validate(trigger),
                Some(ReloadAction::Reconcile) => {
                    let Some(config) = self.reload.plan().map(|plan| Arc::clone(&plan.config))
                    else {
                        return;
                    };
                    self.reconcile(&config);
                    self.place_subscriptions(now);
                }
                Some(ReloadAction::Commit {
                    plan,
                    elapsed,
                    quiesce_timeout,
                }) => self.commit(plan, elapsed, quiesce_timeout),
            }
        }
    }

    /// The Apply phase: servers by name, then subscriptions. Startup is the same, from nothing.
    pub(super) fn reconcile(&mut self, config: &Config) {
        self.retire_servers(&config.mcp_servers);
        self.servers.add_missing(&config.mcp_servers);
        let wanted = if config.mode == Mode::Reactive {
            &config.subscribe[..]
        } else {
            &[]
        };
        let effects = self.subscriptions.reconcile(wanted);
        self.carry_out(effects);
    }

    /// Stops each server that is not in `kept`, once no step uses it.
    pub(super) fn retire_servers(&mut self, kept: &[ServerSpec]) {
        let stale = self.servers.remove_stale(kept);
        if stale.is_empty() {
            return;
        }
        // The snapshot must let go of them first. The gate is shut, so no step sees this one.
        self.publish();
        for (id, server) in stale {
            self.subscriptions.server_lost(id);
            self.servers.retire(id, server);
        }
    }

    /// The Validate and Compare phases, which have no side effect.
    fn validate(&mut self, trigger: ReloadTrigger) {
        let began = Instant::now();
        if trigger == ReloadTrigger::Agent {
            return self.validate_runtime_folder(began);
        }
        let waiters = std::mem::take(&mut self.reload_waiters);
        let files = Files::read(&self.inputs, Pipes::Refuse);
        if self.config.pod.watch_config {
            self.fingerprint = files.fingerprint();
        }
        let mut loaded = files.evaluate(&self.inputs, Scope::Pod);
        self.load_extension(&mut loaded);
        if !loaded.is_valid() {
            return reject("invalid", None, loaded.errors(), trigger, waiters);
        }
        let blocked = files.restart_required(&self.config, &loaded.config);
        if let Some(first) = blocked.first() {
            return reject(
                "restart_required",
                Some(&first.path),
                blocked.iter(),
                trigger,
                waiters,
            );
        }
        let plan = Plan {
            config: Arc::new(loaded.config),
            warnings: loaded.diagnostics,
            trigger,
            waiters,
        };
        self.accept(plan, began);
    }

    /// For the runtime layers, after the model has added a hook. It starts from the running config,
    /// so that the model cannot apply an edit to the config file that no operator has reloaded.
    fn validate_runtime_folder(&mut self, began: Instant) {
        let mut candidate = Loaded {
            config: Config::clone(&self.config),
            diagnostics: Vec::new(),
        };
        self.load_extension(&mut candidate);
        let (trigger, waiters) = (ReloadTrigger::Agent, Vec::new());
        if !candidate.is_valid() {
            return reject("invalid", None, candidate.errors(), trigger, waiters);
        }
        self.accept(
            Plan {
                config: Arc::new(candidate.config),
                warnings: Vec::new(),
                trigger,
                waiters,
            },
            began,
        );
    }

    fn load_extension(&self, loaded: &mut Loaded) {
        let stage = Stage::Reload {
            running: &self.config,
        };
        let errors = self.context.extension.load(stage, loaded);
        loaded.diagnostics.extend(errors);
    }

    fn accept(&mut self, plan: Plan, began: Instant) {
        self.reload
            .accept(plan, began, self.config.reload_quiesce());
    }

    /// The Commit phase. The swap comes first, so whoever sees `config.reloaded` finds it true.
    fn commit(&mut self, plan: Plan, elapsed: Duration, quiesce_timeout: bool) {
        self.servers.stop_waiting();
        self.subscriptions.stop_waiting();
        let changed = plan.config.changed_since(&self.config);
        let of_extension = self.context.extension.reload_fields(&AppliedReload {
            old: &self.config,
            new: &plan.config,
            trigger: plan.trigger,
            is_up: &|name| self.servers.is_up(name),
        });
        // The reload that turns the level down still announces itself.
        let was_logged = log::enabled(Level::Info);
        self.config = plan.config;
        self.generation += 1;
        self.publish();
        log::set_level(self.config.log_level);
        metrics::RELOADS_APPLIED.add(1);
        metrics::GENERATION.set(self.generation);
        self.surfaces.set_tools(|| self.servers.tools_fingerprint());
        self.surfaces.set_config(&self.config, self.generation);

        log_loaded(&self.config, &plan.warnings, self.generation);
        let fields = [
            ("changed", json!(changed)),
            ("applied_ms", json!(clock::millis(elapsed))),
            ("generation", json!(self.generation)),
            ("trigger", json!(plan.trigger.as_str())),
            ("quiesce_timeout", json!(quiesce_timeout)),
        ];
        let fields = [&fields[..], &of_extension].concat();
        if was_logged || log::enabled(Level::Info) {
            log::emit(Level::Info, "config.reloaded", &fields);
        }
        plan.waiters
            .into_iter()
            .for_each(|waiter| waiter.send(Ok(log::object(&fields))));
    }
}

/// Records the resolved set. Commands and URLs stay out, since a flag may have put a key in one.
pub fn log_loaded(config: &Config, warnings: &[Diagnostic], generation: u64) {
    for warning in warnings {
        log::emit_if_enabled(Level::Warn, "config.warn", &warning.fields());
    }
    event!(
        Info,
        "config.loaded",
        generation = generation,
        mode = config.mode,
        model = config.model,
        max_tokens = config.max_tokens,
        limits = config.redacted(|key| key.starts_with("limits."))["limits"],
        log_level = config.log_level,
        mcp_servers = config
            .mcp_servers
            .iter()
            .map(|server| &server.name)
            .collect::<Vec<_>>(),
        subscriptions = config.subscribe.len(),
        provenance = config.provenance(),
    );
}

fn reject<'a>(
    reason: &str,
    field: Option<&str>,
    errors: impl Iterator<Item = &'a Diagnostic>,
    trigger: ReloadTrigger,
    waiters: Vec<Responder>,
) {
    let diagnostics: Value = errors
        .take(MAX_LOGGED_DIAGNOSTICS)
        .map(|error| log::object(&error.fields()))
        .collect();
    let fields = [
        ("reason", json!(reason)),
        ("field", json!(field)),
        ("trigger", json!(trigger.as_str())),
        ("diagnostics", diagnostics),
    ];
    metrics::RELOADS_REJECTED.add(1);
    log::emit_if_enabled(Level::Warn, "config.reload_rejected", &fields);
    let error = RpcError::new(
        RpcError::RELOAD_REJECTED,
        format!("reload rejected: {reason}"),
    )
    .with(log::object(&fields));
    waiters
        .into_iter()
        .for_each(|waiter| waiter.send(Err(error.clone())));
}
