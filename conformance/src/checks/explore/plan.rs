//! Turns actions into a scenario's steps, each followed by what the contract then allows.

use serde_json::{Value, json};

use super::action::Action;
use super::version::{ConfigVersion, Flaw, SECOND_SERVER};
use crate::scenario::format::Step;
use crate::types::Setting;
use crate::world::INBOX;

/// The exit code with which a daemon may give up when a server dies.
const SERVER_LOST: u8 = 6;

/// Without `has_run_id`, a typo takes the place of a change that needs a restart.
pub fn steps(actions: &[Action], has_run_id: bool) -> Vec<Step> {
    let declares_it = |action: &Action| match action {
        Action::Edit { version, .. } => version.has_second_server,
        _ => false,
    };
    let mut plan = Plan {
        has_run_id,
        has_a_second_server: actions.iter().any(declares_it),
        possible: vec![ConfigVersion::default()],
        verdicts_match_signals: true,
        ..Plan::default()
    };
    plan.start();
    actions.iter().for_each(|&action| plan.add_action(action));
    plan.drain();
    plan.steps
}

#[derive(Default)]
struct Plan {
    steps: Vec<Step>,
    has_run_id: bool,
    /// In any version of the file.
    has_a_second_server: bool,
    on_disk: ConfigVersion,
    /// The versions that the daemon may be running, oldest first.
    possible: Vec<ConfigVersion>,
    /// Signals may be coalesced, so after a burst nobody can tell which one an event answers.
    verdicts_match_signals: bool,
    second_may_be_down: bool,
    rotations: usize,
    held: Option<HeldCall>,
}

/// What the daemon must do once the model call in flight is answered.
#[derive(Default)]
struct HeldCall {
    update: bool,
    /// The file on disk has been signalled, and not edited since.
    reload: bool,
}

impl Plan {
    fn start(&mut self) {
        let first = ConfigVersion::default();
        self.add(json!({"rotate": "0"}));
        self.add(json!({"start": {
            Setting::Model.to_string(): first.model(),
            "headers": first.headers(),
            "token-file": "${dir}/token",
            "timeouts": "long",
        }}));
    }

    fn add_action(&mut self, action: Action) {
        match (action, &mut self.held) {
            (Action::Edit { version, by_swap }, _) => self.edit(version, by_swap),
            (Action::Sighup { times }, _) => self.sighup(times),
            (Action::Rotate, _) => {
                self.rotations += 1;
                self.add(json!({"rotate": self.rotations.to_string()}));
            }
            (Action::Update, None) => self.add(json!({"expect-run": self.lawful_call()})),
            // One at most, or a target that does not coalesce them would have runs left over.
            (Action::Update, Some(held)) => {
                if !std::mem::replace(&mut held.update, true) {
                    self.add(json!({"update": {"server": INBOX, "wait": false}}));
                }
            }
            (Action::Hold, None) => self.hold(),
            (Action::Release, _) => self.release(),
            (Action::KillServer, _) if self.has_a_second_server => {
                self.second_may_be_down = true;
                let crash =
                    json!({"name": SECOND_SERVER, "does": "crash", "may-exit": SERVER_LOST});
                self.add(json!({"server": crash}));
            }
            (Action::Hold | Action::KillServer, _) => {}
        }
    }

    fn edit(&mut self, version: ConfigVersion, by_swap: bool) {
        let mut edit = json!({
            Setting::Model.to_string(): version.model(),
            "headers": version.headers(),
            "by": by_swap.then_some("swap"),
        });
        if version.has_second_server != self.on_disk.has_second_server {
            let second = version.has_second_server.then_some(SECOND_SERVER);
            edit["servers"] = [INBOX].into_iter().chain(second).collect();
        }
        let sets_run_id =
            |own: ConfigVersion| self.has_run_id && own.flaw == Some(Flaw::RestartOnly);
        if sets_run_id(version) {
            edit[Setting::RunId.to_string()] = version.model().into();
        } else {
            edit["flaw"] = json!(version.flaw.map(|_| "typo"));
            edit["unset"] = json!(sets_run_id(self.on_disk).then_some([Setting::RunId]));
        }
        self.add(json!({"write": edit}));
        self.on_disk = version;
        self.possible
            .extend(version.flaw.is_none().then_some(version));
        self.held.iter_mut().for_each(|held| held.reload = false);
    }

    fn sighup(&mut self, times: u8) {
        self.verdicts_match_signals &= times == 1 && self.held.is_none();
        self.add(json!({"signal": {
            "name": "HUP",
            "times": (times > 1).then_some(times),
            "wait": (!self.verdicts_match_signals).then_some(false),
        }}));
        match (&mut self.held, self.on_disk.flaw) {
            (Some(held), _) => held.reload = true,
            (None, Some(_)) if self.verdicts_match_signals => {
                self.add(json!({"expect-reload": "rejected"}))
            }
            (None, Some(_)) => self.add(json!({"expect-event": "reload-rejected"})),
            (None, None) if self.verdicts_match_signals => {
                self.add(json!({"expect-reload": "applied"}));
                self.possible = vec![self.on_disk];
            }
            (None, None) => self.await_the_last_file(),
        }
    }

    fn await_the_last_file(&mut self) {
        let call = json!({Setting::Model.to_string(): self.on_disk.model(), "eventually": true});
        self.add(json!({"expect-run": call}));
        self.possible = vec![self.on_disk];
    }

    fn hold(&mut self) {
        self.add(json!({"hold": "model-call"}));
        self.add(json!({"expect-call": self.lawful_call()}));
        self.held = Some(HeldCall::default());
    }

    fn release(&mut self) {
        let Some(held) = self.held.take() else {
            return;
        };
        let mut next_step = self.lawful_call();
        next_step["result"] = INBOX.into();
        self.add(json!({"expect-call": {"awaited": true}}));
        self.add(json!({"reply": {"tool": INBOX}}));
        self.add(json!({"expect-call": next_step}));
        self.add(json!({"release": "model-call"}));
        if held.update {
            self.add(json!({"expect-call": {"sees": INBOX}}));
        }
        if held.reload && self.on_disk.flaw.is_none() {
            self.await_the_last_file();
        }
    }

    fn drain(&mut self) {
        self.release();
        self.hold();
        self.add(json!({"signal": "TERM"}));
        self.add(json!({"mark": "the drain has begun"}));
        self.add(json!({"signal": {"name": "HUP", "wait": false}}));
        self.add(json!({"expect-exit": "not-yet"}));
        self.add(json!({"release": "model-call"}));
        self.add(json!({"expect-exit": 0}));
        self.add(json!({"expect-no-event": "reload"}));
        self.add(json!({"expect-no-leak": "secret"}));
        self.add(json!({"expect-no-leak": "process"}));
    }

    /// What a call must show that is known to begin after every action so far.
    fn lawful_call(&self) -> Value {
        let traits_of = |version: &ConfigVersion| {
            let second = self.has_a_second_server.then_some([SECOND_SERVER]);
            let is_up = version.has_second_server && !self.second_may_be_down;
            json!({
                Setting::Model.to_string(): version.model(),
                "headers": version.headers(),
                "no-headers": version.absent_header().map(|name| [name]),
                "tools": second.filter(|_| is_up),
                "no-tools": second.filter(|_| !version.has_second_server),
            })
        };
        let mut call = match &self.possible[..] {
            [version] => traits_of(version),
            several => json!({"one-of": Vec::from_iter(several.iter().map(traits_of))}),
        };
        call["token"] = self.rotations.to_string().into();
        call
    }

    /// Steps are written here as in a file. A null is a key that is left out.
    fn add(&mut self, step: Value) {
        let step = serde_json::from_value(step).expect("a step of the vocabulary");
        self.steps.push(step);
    }
}
