//! Writes a scenario: a start, rounds of actions that each meet a state, and a drain.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::file::{GUEST, GUESTS_SECOND, StoryFile};
use crate::checks::tables::Choice;
use crate::corpus::CASE_FILE;
use crate::scenario::format::{OrShort, SHORTEST, ServerEntry, Step, Way};
use crate::scenario::{self, Scenario};
use crate::types::{Form, Mode, Outcome, ServerKey, Setting, Stop, Wire};
use crate::world::{INBOX, World, secret_in_file};

pub const REQUIREMENT: &str = "ANY-ORDER";

/// What every story takes for granted.
pub const PREREQUISITES: [&str; 4] = [
    "startup/a-run-calls-a-tool",
    "startup/reactive-runs-on-an-update",
    "reload/sighup-applies-a-new-model",
    "drain/sigterm-ends-an-idle-daemon",
];

/// The files that hold the model's token, a header's secret, the guest's credential and one more.
const SECRET_FILES: [&str; 4] = ["token", "key", "pass", "spare"];

/// What one value of a table adds to a story.
#[derive(Clone, Copy)]
pub struct Episode {
    /// Before the start.
    pub prepare: fn(&mut Story),
    /// Enters the state, or takes the action.
    pub begin: fn(&mut Story),
    /// Lets the daemon go on from it.
    pub end: fn(&mut Story),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReloadBy {
    Signal,
    Watch,
    /// A SIGHUP follows every other change.
    WatchAndSignal,
    Method,
}

/// The setting that a story is about, with two values.
#[derive(Clone)]
pub struct Varied {
    pub setting: Setting,
    pub tight: Value,
    pub loose: Value,
}

pub struct Story {
    pub mode: Mode,
    pub wire: Wire,
    pub reload_by: ReloadBy,
    pub way: Way,
    /// The step that asks for a drain.
    pub drain_by: Value,
    /// The keys of the start, besides those of the file.
    pub start: Map<String, Value>,
    pub file: StoryFile,
    /// The kind of run in which the daemon shows its config.
    pub probe: &'static str,
    /// After a round, the daemon gets its earlier file again.
    pub goes_back: bool,
    /// And then the later one, for a second time.
    pub goes_again: bool,
    /// The guest's other resource, and whether it is subscribed to.
    pub second: &'static str,
    pub has_two_resources: bool,
    pub has_a_token_file: bool,
    pub starts_with_the_guest: bool,
    pub varied: Option<Varied>,
    /// In seconds. A shorter deadline would end a slow target's run before its first call.
    pub time_for_a_run: u64,
    /// A reload has been asked for since the daemon last settled.
    pub is_reloading: bool,
    pub is_draining: bool,
    /// What the file held before its last change.
    pub previous: StoryFile,
    /// What is on disk, but for any flaw.
    pub written: StoryFile,
    guest: ServerEntry,
    is_spoiled: bool,
    signals_too: bool,
    /// Tells one model, header or secret from the last.
    count: usize,
    steps: Vec<Step>,
}

impl Episode {
    pub const NOTHING: Episode = Episode {
        prepare: |_| {},
        begin: |_| {},
        end: |_| {},
    };

    pub fn preparing(prepare: fn(&mut Story)) -> Self {
        Episode {
            prepare,
            ..Episode::NOTHING
        }
    }

    pub fn doing(begin: fn(&mut Story)) -> Self {
        Episode {
            begin,
            ..Episode::NOTHING
        }
    }

    pub fn prepared_by(self, prepare: fn(&mut Story)) -> Self {
        Episode { prepare, ..self }
    }

    pub fn ended_by(self, end: fn(&mut Story)) -> Self {
        Episode { end, ..self }
    }
}

impl Story {
    /// Starts the daemon as `all` would have it, and then gives it the past of `riders`.
    pub fn begin(world: &World, all: &[&Choice<Episode>], riders: &[&Choice<Episode>]) -> Self {
        let mut story = Story {
            mode: Mode::Reactive,
            wire: Wire {
                form: world.form(),
                era: None,
            },
            reload_by: ReloadBy::Signal,
            way: Way::Rename,
            drain_by: json!({"signal": "TERM"}),
            start: Map::from_iter([("timeouts".into(), "long".into())]),
            file: StoryFile::default(),
            probe: "run",
            goes_back: false,
            goes_again: false,
            second: GUESTS_SECOND,
            has_two_resources: false,
            has_a_token_file: false,
            starts_with_the_guest: true,
            varied: None,
            time_for_a_run: world.short_timeout().as_secs(),
            is_reloading: false,
            is_draining: false,
            previous: StoryFile::default(),
            guest: OrShort::short(GUEST).0,
            written: StoryFile::default(),
            is_spoiled: false,
            signals_too: false,
            count: 0,
            steps: Vec::new(),
        };
        story.file.servers.push(OrShort::short(INBOX).0);
        story.file.subscriptions.push(INBOX.into());
        story.new_model();
        all.iter().for_each(|own| (own.data.prepare)(&mut story));
        story.write_as_the_watch_notices(world);
        // A hold for the start must stand just before it.
        let holds = std::mem::take(&mut story.steps);
        story.rotate();
        story.steps.extend(holds);
        story.furnish(world);
        story.launch();
        riders.iter().for_each(|own| (own.data.begin)(&mut story));
        story
    }

    /// Takes the actions in the state, and lets the daemon settle. If it then goes back and the
    /// actions have left the file alone, it gets a new model.
    pub fn round(&mut self, state: &Episode, actions: &[&Episode]) {
        (state.begin)(self);
        let before = self.file.clone();
        for action in actions {
            (action.begin)(self);
            self.add(json!({"expect-lawful": "unprobed"}));
        }
        (state.end)(self);
        actions.iter().for_each(|action| (action.end)(self));
        self.settle();
        if self.is_draining || !self.goes_back {
            return;
        }
        let after = self.file.clone();
        match before == after {
            true => self.new_model(),
            false => self.file = before,
        }
        self.reload();
        self.settle();
        if self.goes_again {
            self.file = after;
            self.reload();
            self.settle();
        }
    }

    /// Steps are written here as in a file. A null is a key that is left out.
    pub fn add(&mut self, step: Value) {
        let step = serde_json::from_value(step).expect("a step of the vocabulary");
        self.steps.push(step);
    }

    pub fn give(&mut self, route: &str, setting: Setting, value: impl Into<Value>) {
        let settings = self.start.entry(route).or_insert(json!({}));
        settings[setting.to_string()] = value.into();
    }

    pub fn settle(&mut self) {
        self.add(json!({"expect-lawful": self.probe}));
        self.is_reloading = false;
    }

    pub fn reload(&mut self) {
        self.write(None);
        self.trigger();
    }

    /// Reloads a file that is to be refused, and that changes all else besides.
    pub fn reload_spoiled(&mut self, flaw: Option<&str>, spoil: fn(&mut StoryFile)) {
        let sound = self.file.clone();
        self.change_everything();
        spoil(&mut self.file);
        self.reload_to_be_refused(flaw, sound);
    }

    /// `sound` is the file that stays in force.
    pub fn reload_to_be_refused(&mut self, flaw: Option<&str>, sound: StoryFile) {
        self.write(flaw);
        self.trigger();
        (self.file, self.is_spoiled) = (sound, true);
    }

    pub fn delete_the_file(&mut self) {
        self.add(json!({"delete": Step::CONFIG}));
        self.trigger();
        self.is_spoiled = true;
    }

    pub fn trigger(&mut self) {
        self.is_reloading = true;
        match self.reload_by {
            ReloadBy::Signal => self.add(json!({"signal": "HUP"})),
            ReloadBy::Method => self.add(json!({"operator": {"method": "reload", "wait": false}})),
            ReloadBy::WatchAndSignal => {
                self.signals_too = !self.signals_too;
                self.signals_too.then(|| self.add(json!({"signal": "HUP"})));
            }
            ReloadBy::Watch => {}
        }
    }

    /// Gives a reload that something holds up the time to begin.
    pub fn reload_and_go_on(&mut self) {
        self.reload();
        self.add(json!({"expect-lawful": "unprobed"}));
    }

    pub fn write(&mut self, flaw: Option<&str>) {
        let mut edit = self.file.changes_from(&self.written);
        edit.insert("flaw".into(), json!(flaw));
        edit.insert(
            "by".into(),
            json!((self.way != Way::Rename).then_some(self.way)),
        );
        self.add(json!({"write": edit}));
        let written = std::mem::replace(&mut self.written, self.file.clone());
        if !std::mem::take(&mut self.is_spoiled) {
            self.previous = written;
        }
    }

    pub fn drain(&mut self) {
        // In a drain the control surface may be closed.
        let step = if self.is_draining {
            json!({"signal": "TERM"})
        } else {
            self.drain_by.clone()
        };
        self.add(step);
        self.is_draining = true;
    }

    /// Calls a method, and waits for the answer unless the control surface may be closed.
    pub fn call(&mut self, method: &str, params: Option<Value>) {
        let wait = self.is_draining.then_some(false);
        self.add(json!({"operator": {"method": method, "params": params, "wait": wait}}));
    }

    /// Changes a server's resource, if a run can come of that.
    pub fn update(&mut self, server: &str) {
        if self.mode == Mode::Reactive {
            self.add(json!({"update": {"server": server, "wait": false}}));
        }
    }

    pub fn steer_the_guest(&mut self, deed: &str) {
        self.add(json!({"server": {"name": GUEST, "does": deed}}));
    }

    /// Gives each secret a new value of the same length.
    pub fn rotate(&mut self) {
        let (number, by) = (self.next(), (self.way != Way::Rename).then_some(self.way));
        for file in SECRET_FILES {
            self.add(json!({"rotate": {"to": format!("{file}-{number}"), "file": file, "by": by}}));
        }
    }

    pub fn new_model(&mut self) {
        let model = format!("model-{}", self.next());
        self.file.values.insert(Setting::Model, model.into());
    }

    fn new_header_value(&mut self) {
        let team = format!("team-{}", self.next());
        self.file.headers.insert("x-team".into(), team);
    }

    pub fn new_model_and_header(&mut self) {
        self.new_model();
        if !self.file.headers.is_empty() {
            self.new_header_value();
        }
    }

    pub fn change_everything(&mut self) {
        self.new_model_and_header();
        self.file.toggle_server("extra");
        self.file.remove(GUEST);
    }

    /// The guest's entry. It is declared again if it has been removed.
    pub fn guest(&mut self) -> &mut ServerEntry {
        if !self.file.has(GUEST) {
            self.file.servers.push(self.guest.clone());
            self.file
                .subscriptions
                .retain(|own| !own.starts_with(GUEST));
            self.file.subscriptions.push(GUEST.into());
            (self.file.subscriptions).extend(self.has_two_resources.then(|| self.second.into()));
        }
        let mut servers = self.file.servers.iter_mut();
        servers
            .find(|own| own.name == GUEST)
            .expect("declared above")
    }

    /// For another round, which counts on a sound file with the guest in it.
    pub fn bring_the_guest_back(&mut self) {
        if !self.file.has(GUEST) || self.is_spoiled {
            self.guest();
            self.reload();
            self.settle();
        }
    }

    /// The text of its `case.toml`, with the drain that ends it.
    pub fn render(mut self, about: &str) -> String {
        if !self.is_draining {
            self.drain();
            self.settle();
        }
        scenario::render(
            REQUIREMENT,
            about,
            &PREREQUISITES,
            Some(self.wire),
            &self.steps,
        )
    }

    pub fn play(self, world: &World) -> Outcome {
        world.choose_wire(self.wire);
        Story::play_text(world, CASE_FILE, &self.render("A generated case."))
    }

    /// Plays the very text that a user can keep. `path` is what messages call it.
    pub fn play_text(world: &World, path: &str, text: &str) -> Outcome {
        let scenario = Scenario::read(path, text.as_bytes(), BTreeMap::new())
            .map_err(|error| Stop::Broken(format!("the suite wrote a bad scenario: {error}")))?;
        std::fs::write(world.path(CASE_FILE), text)?;
        scenario.play(world)
    }

    fn watches(&self) -> bool {
        matches!(self.reload_by, ReloadBy::Watch | ReloadBy::WatchAndSignal)
    }

    /// A watch that misses one way of writing can still be judged on a rename.
    fn write_as_the_watch_notices(&mut self, world: &World) {
        let shown_by = match self.way {
            Way::Overwrite => FURNISHINGS[4],
            Way::Swap => FURNISHINGS[5],
            _ => return,
        };
        if self.watches() && !world.target.has_passed(shown_by) {
            self.way = Way::Rename;
        }
    }

    /// Gives the file as much as the target is known to take, since each part may go wrong.
    fn furnish(&mut self, world: &World) {
        let has_passed = |id| world.target.has_passed(id);
        let reference = |file: &str| secret_in_file(&format!("${{dir}}/{file}"));
        if has_passed(FURNISHINGS[0]) {
            self.new_header_value();
            self.file
                .headers
                .insert("x-api-secret".into(), reference("key"));
        }
        if world.dialect().has(ServerKey::Tags) {
            let patterns = ["*", "read_*"]
                .into_iter()
                .take(1 + usize::from(has_passed(FURNISHINGS[3])));
            self.guest.tags = Some(
                patterns
                    .map(|own| (own.into(), vec!["sensitive".into()]))
                    .collect(),
            );
        }
        match self.wire.form {
            Form::Stdio if has_passed(FURNISHINGS[1]) => {
                self.guest.argv = Some(vec!["first".into(), "second".into()]);
                self.guest.passthrough = Some(vec!["GUEST_UNSET".into(), "GUEST_HOME".into()]);
                self.start
                    .insert("env".into(), json!({"GUEST_HOME": "/srv/guest"}));
            }
            Form::Http if has_passed(FURNISHINGS[2]) => {
                let bearer = format!("Bearer {}", reference("pass"));
                let headers = [
                    ("authorization".into(), bearer),
                    ("x-pass".into(), reference("pass")),
                ];
                self.guest.headers = Some(headers.into());
            }
            _ => {}
        }
        if self.starts_with_the_guest {
            self.guest();
        }
    }

    fn launch(&mut self) {
        let mut start = self.start.clone();
        let watches = self.watches();
        if self.mode != Mode::Reactive {
            start.insert(Setting::Mode.to_string(), self.mode.into());
            start.insert(Setting::Interval.to_string(), SHORTEST.into());
        }
        if watches {
            start.insert(Setting::Watch.to_string(), true.into());
        }
        start.extend(self.file.changes_from(&StoryFile::default()));
        // A start would give it by flag.
        if let Some((key, id)) = start.remove_entry(&Setting::RunId.to_string()) {
            start.insert("file".into(), json!({key: id}));
        }
        self.add(json!({"start": start}));
        (self.written, self.previous) = (self.file.clone(), self.file.clone());
        // A watch may be armed late, and only this step waits for that.
        if watches {
            self.new_model();
            self.write(None);
            self.add(json!({"expect-reload": "applied"}));
            self.file = self.previous.clone();
            self.write(None);
            self.settle();
        }
    }

    fn next(&mut self) -> String {
        self.count += 1;
        format!("{:03}", self.count)
    }
}

/// The checks that show that a target takes a header's secret, a server's arguments and variables,
/// a server's headers and tags by pattern, and that its watch notices a write and a swap.
pub const FURNISHINGS: [&str; 6] = [
    "secrets/header-file-reference-is-resolved",
    "servers/argv-arrives-intact",
    "secrets/server-header-reference-rotates",
    "validate/accepts-tags-by-glob",
    "watch/write-in-place-reloads",
    "watch/kubelet-swap-reloads",
];
