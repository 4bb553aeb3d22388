//! Each version of the config file, and which of them may have been in force when.
//!
//! A version may be in force once a trigger could have read it. An older one is out once an event,
//! a reply or a settled daemon shows that a later one has been read.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use serde_json::{Value, json};

use super::life::{History, Place};
use super::settings::{InForce, value_in, verbosity};
use crate::types::{EventKind, Field, Mode, Setting};
use crate::world::{Contents, Event, TYPO};

/// What each file that has been read means, by the places of its launch and of its writing.
pub type KnownFiles = BTreeMap<(Place, Place), Option<Rc<InForce>>>;

pub struct Version<'h> {
    pub at: Place,
    pub bytes: Option<&'h [u8]>,
    /// `None` if the laws cannot tell what it means.
    pub settings: Option<Rc<InForce>>,
    pub validity: Validity,
    /// When the daemon may first have read it.
    pub readable_from: Option<Place>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Validity {
    Valid,
    Invalid,
    NeedsRestart,
    /// A target may accept it or not.
    Open,
}

/// A request for a reload.
#[derive(Clone, Copy)]
pub struct Trigger {
    pub at: Place,
    /// The version that was on disk then.
    pub version: usize,
    /// The RFC's word for it.
    pub kind: &'static str,
}

/// An event that ends a reload.
pub struct Verdict<'h> {
    pub at: Place,
    pub event: &'h Event,
    pub is_applied: bool,
    /// The earliest trigger that it can answer, if that can be told.
    pub trigger: Option<Trigger>,
}

/// From `at` on, no version before this one is in force.
struct Floor {
    at: Place,
    version: usize,
    /// No step that began under an older one is still to show.
    is_quiesced: bool,
}

#[derive(Default)]
pub struct Reloads<'h> {
    pub versions: Vec<Version<'h>>,
    pub triggers: Vec<Trigger>,
    pub verdicts: Vec<Verdict<'h>>,
    floors: Vec<Floor>,
}

impl Validity {
    pub fn is_refused(self) -> bool {
        matches!(self, Validity::Invalid | Validity::NeedsRestart)
    }
}

impl<'h> History<'h> {
    /// The settings that may have been in force at some time in this stretch. `None` if one of the
    /// files is beyond the laws.
    pub fn possible(&self, from: Place, to: Place) -> Option<Vec<&InForce>> {
        self.possible_above(self.floor(from, false), to)
    }

    /// The same for a model call of a target whose reloads wait for the steps in flight.
    pub fn possible_on_arrival(&self, from: Place, to: Place) -> Option<Vec<&InForce>> {
        self.possible_above(self.floor(from, false).max(self.floor(to, true)), to)
    }

    /// Whether this held throughout the stretch, whichever files the daemon has read.
    pub fn surely(&self, from: Place, to: Place, holds: impl Fn(&InForce) -> bool) -> bool {
        (self.possible(from, to)).is_some_and(|all| all.into_iter().all(holds))
    }

    /// Every file that the laws can read, whether or not it was accepted.
    pub fn all_settings(&self) -> impl Iterator<Item = &InForce> {
        (self.reloads.versions.iter()).filter_map(|version| version.settings.as_deref())
    }

    pub fn last_trigger(&self) -> Place {
        self.reloads
            .triggers
            .last()
            .map_or(self.launched, |own| own.at)
    }

    pub fn on_disk(&self, at: Place) -> usize {
        let versions = &self.reloads.versions;
        versions.iter().rposition(|own| own.at <= at).unwrap_or(0)
    }

    /// Whether the log level lets an event of this level through.
    pub fn surely_logs(&self, level: &str, from: Place, to: Place) -> bool {
        self.surely(from, to, |settings| {
            verbosity(settings.text(Setting::LogLevel).unwrap_or("info")) >= verbosity(level)
        })
    }

    pub fn floor(&self, at: Place, only_quiesced: bool) -> usize {
        let floors = self.reloads.floors.iter();
        let counts = |floor: &&Floor| floor.at <= at && (floor.is_quiesced || !only_quiesced);
        floors
            .filter(counts)
            .map(|floor| floor.version)
            .max()
            .unwrap_or(0)
    }

    fn possible_above(&self, floor: usize, to: Place) -> Option<Vec<&InForce>> {
        let versions = self.reloads.versions.iter().enumerate().skip(floor);
        let may_be_in_force = |(index, version): &(usize, &Version)| {
            let is_readable = version.readable_from.is_some_and(|from| from <= to);
            *index == floor || (is_readable && !version.validity.is_refused())
        };
        let possible = versions.filter(may_be_in_force);
        possible.map(|(_, own)| own.settings.as_deref()).collect()
    }

    /// Reads the versions, and then goes through the triggers and the verdicts in order.
    pub(super) fn follow_reloads(&mut self, known: &mut KnownFiles) {
        self.read_versions(known);
        let mut triggers: Vec<(Place, &'static str)> = Vec::new();
        triggers.extend(self.hangups.iter().map(|&at| (at, "sighup")));
        triggers.extend(self.requests("a2a.Reload").map(|own| (own.at, "operator")));
        let writes = self.reloads.versions.iter().skip(1);
        triggers.extend(
            writes
                .filter(|_| self.setup.watches)
                .map(|own| (own.at, "watch")),
        );
        triggers.sort();
        triggers.dedup();
        let is_heeded = |at: Place| self.setup.reloads && self.drain_begun().is_none_or(|d| at < d);
        let trigger = |(at, kind)| Trigger {
            at,
            version: self.on_disk(at),
            kind,
        };
        let heeded = triggers.into_iter().filter(|(at, _)| is_heeded(*at));
        self.reloads.triggers = heeded.map(trigger).collect();
        self.match_verdicts();
        self.mark_what_is_readable();
        self.raise_floors();
    }

    /// Signals may be coalesced, so a verdict is matched with the oldest trigger that is still open.
    fn match_verdicts(&mut self) {
        let mut triggers = self.reloads.triggers.iter().copied().peekable();
        let (mut open, mut has_just_rejected) = (VecDeque::new(), false);
        for &(at, event) in self
            .events
            .iter()
            .filter(|(_, own)| own.is_reload_outcome())
        {
            while let Some(trigger) = triggers.next_if(|trigger| trigger.at < at) {
                open.push_back(trigger);
                has_just_rejected = false;
            }
            let is_applied = event.is(EventKind::ReloadApplied);
            // One write may wake a watch many times, and one rejection may take several events.
            let is_new = !self.setup.watches && (is_applied || !has_just_rejected);
            has_just_rejected = !is_applied;
            self.reloads.verdicts.push(Verdict {
                at,
                event,
                is_applied,
                trigger: is_new.then(|| open.pop_front()).flatten(),
            });
        }
    }

    fn mark_what_is_readable(&mut self) {
        let Reloads {
            versions,
            triggers,
            verdicts,
            ..
        } = &mut self.reloads;
        for (index, version) in versions.iter_mut().enumerate() {
            let asked = triggers.iter().filter(|own| own.at <= version.at).count();
            let answered =
                (verdicts.iter()).filter(|own| own.at < version.at && own.trigger.is_some());
            let is_expected = asked > answered.count() || version.at < self.first_sign_of_life;
            let trigger = triggers.iter().find(|own| own.version == index);
            version.readable_from = is_expected
                .then_some(version.at)
                .or(trigger.map(|own| own.at));
        }
    }

    fn raise_floors(&mut self) {
        let (versions, mut floors) = (&self.reloads.versions, Vec::new());
        let mut raise = |at, from: usize, is_quiesced| {
            let accepted =
                (from..=self.on_disk(at)).find(|&own| !versions[own].validity.is_refused());
            floors.extend(accepted.map(|version| Floor {
                at,
                version,
                is_quiesced,
            }));
        };
        for verdict in self.reloads.verdicts.iter().filter(|own| own.is_applied) {
            if let Some(trigger) = verdict.trigger {
                let has_waited = self.world.dialect().has(Field::TimedOut)
                    && *verdict.event.get(Field::TimedOut) != true;
                // Runs may go on with the old config while a handshake takes its time.
                let is_quiesced = has_waited && !self.has_trouble(trigger.at, verdict.at);
                raise(verdict.at, trigger.version, is_quiesced);
            }
        }
        for request in self.requests("a2a.Reload") {
            if let Some(at) = request.granted() {
                raise(at, self.on_disk(request.at), false);
            }
        }
        for &since in &self.settles {
            let last = self.reloads.triggers.iter().rfind(|own| own.at < since);
            if let Some(&Trigger { version, .. }) = last
                && version == self.on_disk(since)
                && versions[version].validity == Validity::Valid
                && self.drain_asked.is_none()
            {
                raise(since, version, false);
            }
        }
        self.reloads.floors = floors;
    }

    fn read_versions(&mut self, known: &mut KnownFiles) {
        let no_file = json!({});
        let Some(path) = &self.setup.config_file else {
            let settings = InForce::read(&no_file, &self.setup, self.world).map(Rc::new);
            return self.reloads.versions.push(Version {
                settings,
                ..Version::opaque(0)
            });
        };
        let writings = self.files.get(path.as_str()).map_or(&[][..], Vec::as_slice);
        let first = writings.iter().rposition(|own| own.at < self.launched);
        let mut versions = Vec::from_iter(first.is_none().then(|| Version::opaque(0)));
        let mut documents = Vec::new();
        for (index, writing) in writings.iter().enumerate().skip(first.unwrap_or(0)) {
            let mut version = Version::opaque(writing.at);
            if writing.in_place && !versions.is_empty() {
                // Empty for a moment, which leaves a reactive daemon nothing to react to.
                let has_sources = self.setup.given(Setting::Subscriptions).is_some();
                let is_refused = self.setup.mode == Mode::Reactive && !has_sources;
                let validity = if is_refused {
                    Validity::Invalid
                } else {
                    Validity::Open
                };
                versions.push(Version {
                    validity,
                    ..Version::opaque(writing.at)
                });
            }
            match writing.contents {
                Contents::Missing => version.validity = Validity::Invalid,
                Contents::Bytes {
                    bytes,
                    config: Some(document),
                } => {
                    documents.push(document);
                    let until = writings.get(index + 1).map_or(self.end, |next| next.at);
                    version.bytes = Some(bytes);
                    let read = || InForce::read(document, &self.setup, self.world).map(Rc::new);
                    version.settings = known
                        .entry((self.launched, writing.at))
                        .or_insert_with(read)
                        .clone();
                    version.validity = self.validity(&version, until, document, documents[0]);
                }
                Contents::Bytes { bytes, .. } if is_cut_short(bytes) => {
                    version.bytes = Some(bytes);
                    version.validity = Validity::Invalid;
                }
                _ => {}
            }
            versions.push(version);
        }
        self.reloads.versions = versions;
    }

    /// `first` is the document that the daemon was started with.
    fn validity(
        &self,
        version: &Version,
        until: Place,
        document: &Value,
        first: &Value,
    ) -> Validity {
        if document.get(TYPO).is_some() {
            return Validity::Invalid;
        }
        let Some(settings) = version.settings.as_deref().filter(|own| own.is_plain) else {
            return Validity::Open;
        };
        let differs = |setting| value_in(document, setting) != value_in(first, setting);
        let needs_a_restart = |setting| differs(setting) && self.setup.given(setting).is_none();
        let sources = &settings.subscriptions;
        let is_sound = |template: &String| self.resolve(template, version.at, until).is_sound();
        let is_open = (self.setup.mode == Mode::Reactive && sources.is_empty())
            || !sources.iter().all(|resource| settings.subscribes(resource))
            || !settings.templates().all(is_sound)
            || self
                .token(version.at, until)
                .is_some_and(|token| !token.is_sound())
            || self.setup.given(Setting::Exec).is_some();
        match () {
            _ if needs_a_restart(Setting::Mode) || needs_a_restart(Setting::RunId) => {
                Validity::NeedsRestart
            }
            _ if is_open => Validity::Open,
            _ => Validity::Valid,
        }
    }
}

impl Version<'_> {
    fn opaque(at: Place) -> Self {
        Version {
            at,
            bytes: None,
            settings: None,
            validity: Validity::Open,
            readable_from: None,
        }
    }
}

fn is_cut_short(bytes: &[u8]) -> bool {
    let parsed = serde_json::from_slice::<Value>(bytes);
    bytes.starts_with(b"{") && parsed.is_err_and(|error| error.is_eof())
}
