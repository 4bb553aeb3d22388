//! One JSON line of a target's stderr, read by its dialect.

use std::fmt;

use serde_json::Value;
use strum::IntoEnumIterator;

use crate::dialect::{Dialect, EventEntry, plain};
use crate::types::{EventKind, Field, Outcome, Setting, ensure};

/// The most severe first.
pub const LEVELS: [&str; 5] = ["error", "warn", "info", "debug", "trace"];

const REJECTIONS: [EventKind; 2] = [EventKind::ReloadInvalid, EventKind::RestartRequired];

/// Fields that every line repeats, and that would bury the rest in a timeline.
const ENVELOPE: [Field; 4] = [Field::Event, Field::Time, Field::RunId, Field::Identity];

#[derive(Debug, Clone)]
pub struct Event {
    line: String,
    fields: Value,
    dialect: &'static Dialect,
    /// Found once, since the laws ask again and again.
    kinds: Vec<EventKind>,
    is_rejection: bool,
    level: Option<&'static str>,
}

impl Event {
    /// `None` unless the line is a JSON object with an event's name.
    pub fn parse(line: &str, dialect: &'static Dialect) -> Option<Self> {
        let mut event = Event {
            line: line.into(),
            fields: serde_json::from_str(line).ok()?,
            dialect,
            kinds: Vec::new(),
            is_rejection: false,
            level: None,
        };
        let name = event.get(Field::Event).as_str()?;
        let is_it = |kind: &EventKind| {
            let has_fields =
                |own: &EventEntry| own.with().all(|(field, value)| event.own(field) == value);
            dialect
                .event(*kind)
                .is_ok_and(|own| own.name() == name && has_fields(own))
        };
        event.kinds = EventKind::iter().filter(is_it).collect();
        event.is_rejection = REJECTIONS.into_iter().any(|kind| event.is(kind))
            || event.is_rejection_for_another_reason();
        event.level = LEVELS
            .into_iter()
            .find(|word| event.says(Field::Level, word));
        Some(event)
    }

    pub fn name(&self) -> &str {
        self.text(Field::Event)
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    pub fn is(&self, kind: EventKind) -> bool {
        self.kinds.contains(&kind)
    }

    /// For any reason, or none.
    pub fn is_rejection(&self) -> bool {
        self.is_rejection
    }

    /// The RFC's word for its level.
    pub fn level(&self) -> Option<&'static str> {
        self.level
    }

    /// It has all that the two rejections have in common, and that is enough to tell it from other
    /// events.
    fn is_rejection_for_another_reason(&self) -> bool {
        let [Ok(invalid), Ok(restart)] = REJECTIONS.map(|kind| self.dialect.event(kind)) else {
            return false;
        };
        let common: Vec<_> = invalid
            .with()
            .filter(|field| restart.with().any(|other| other == *field))
            .collect();
        let mut other_kinds = EventKind::iter().filter(|kind| !REJECTIONS.contains(kind));
        REJECTIONS.into_iter().all(|kind| self.is_named_as(kind))
            && common
                .iter()
                .all(|&(field, value)| self.own(field) == value)
            && !other_kinds.any(|kind| {
                if common.is_empty() {
                    self.is_named_as(kind)
                } else {
                    self.is(kind)
                }
            })
    }

    pub fn is_reload_outcome(&self) -> bool {
        self.is(EventKind::ReloadApplied) || self.is_rejection()
    }

    pub fn is_about_a_reload(&self) -> bool {
        // RFC 0017 §5.2 speaks of the whole family of names.
        let is_of_the_family = self.dialect.is_rfc() && self.name().starts_with("config.reload");
        self.is_reload_outcome() || self.is(EventKind::ReloadRequested) || is_of_the_family
    }

    pub fn is_about_a_run(&self) -> bool {
        use EventKind::*;
        let is_of_a_family = self.dialect.is_rfc()
            && ["trigger.", "tool.", "intel."]
                .iter()
                .any(|f| self.name().starts_with(f));
        is_of_a_family
            || [Triggered, ModelCall, ToolCall, ToolResult]
                .into_iter()
                .any(|kind| self.is(kind))
    }

    pub fn is_config_warning(&self) -> bool {
        self.is(EventKind::ConfigWarning) || self.is(EventKind::RestartKeyWarning)
    }

    pub fn is_warning_or_error(&self) -> bool {
        matches!(self.level, Some("warn" | "error"))
    }

    pub fn has_level(&self) -> bool {
        self.get(Field::Level).is_string() || self.level.is_some()
    }

    pub fn has_utc_timestamp(&self) -> bool {
        let time = chrono::DateTime::parse_from_rfc3339(self.text(Field::Time));
        time.is_ok_and(|time| time.offset().local_minus_utc() == 0)
    }

    /// Null if the event or the dialect has no such field.
    pub fn get(&self, field: Field) -> &Value {
        self.all(field)
            .find(|value| !value.is_null())
            .unwrap_or(&Value::Null)
    }

    /// The value under each of the field's names.
    pub fn all(&self, field: Field) -> impl Iterator<Item = &Value> {
        self.dialect
            .field(field)
            .unwrap_or_default()
            .iter()
            .map(|name| self.own(name))
    }

    /// A field by the target's own name for it, which may be dotted.
    pub fn own(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or_else(|| {
            name.split('.')
                .fold(&self.fields, |object, key| &object[key])
        })
    }

    /// A string field, or "" if there is none.
    pub fn text(&self, field: Field) -> &str {
        self.get(field).as_str().unwrap_or_default()
    }

    /// Whether the field holds the dialect's word for one of the RFC's.
    pub fn says(&self, field: Field, word: &str) -> bool {
        self.dialect.means(&plain(self.get(field)), word)
    }

    /// Whether a reload's list of changes holds this name.
    pub fn lists_as_changed(&self, group: &str) -> bool {
        self.get(Field::Changed)
            .as_array()
            .is_some_and(|groups| groups.iter().any(|listed| is_of_the_group(listed, group)))
    }

    /// The list of changes covers each of these settings, and holds nothing else.
    pub fn expect_only_changed(&self, changed: &[Setting]) -> Outcome {
        let names = changed
            .iter()
            .map(|own| self.dialect.names_of_a_change(*own));
        let names: Vec<Vec<&str>> = names.collect::<Result<_, _>>()?;
        let is_listed = |own: &Vec<&str>| own.iter().any(|name| self.lists_as_changed(name));
        let has_changed = |own| {
            names
                .iter()
                .flatten()
                .any(|name| is_of_the_group(own, name))
        };
        let mut listed = self.get(Field::Changed).as_array().into_iter().flatten();
        ensure(
            names.iter().all(is_listed) && listed.all(has_changed),
            format!("the changes to be {:?}", self.dialect.groups(changed)?),
            self,
        )
    }

    /// The list of changes holds the first settings, and none of the second that it could tell
    /// apart.
    pub fn expect_changed(&self, changed: &[Setting], unchanged: &[Setting]) -> Outcome {
        self.dialect.require(Field::Changed)?;
        let names = changed
            .iter()
            .map(|own| self.dialect.names_of_a_change(*own));
        let names: Vec<Vec<&str>> = names.collect::<Result<_, _>>()?;
        let changed = self.dialect.groups(changed)?;
        let mut unchanged = self.dialect.groups(unchanged)?;
        unchanged.retain(|group| !names.iter().any(|own| own.contains(group)));
        let is_right = (names.iter()).all(|own| own.iter().any(|name| self.lists_as_changed(name)))
            && !unchanged.iter().any(|group| self.lists_as_changed(group));
        ensure(
            is_right,
            format!("the changes to hold {changed:?} and not {unchanged:?}"),
            self,
        )
    }

    pub fn expect_word(&self, field: Field, word: &str) -> Outcome {
        self.expect_that(field, self.dialect.word(word), |_| self.says(field, word))
    }

    /// `what` tells in words what `holds` asks of the field.
    pub fn expect_that(
        &self,
        field: Field,
        what: impl fmt::Display,
        holds: impl Fn(&Value) -> bool,
    ) -> Outcome {
        let name = self.dialect.field(field)?.join(" or ");
        ensure(
            self.all(field).any(holds),
            format!("{} with {name} {what}", self.name()),
            &self.line,
        )
    }

    pub fn expect_kind(&self, kind: EventKind) -> Outcome {
        ensure(self.is(kind), self.dialect.event(kind)?, &self.line)
    }

    fn is_named_as(&self, kind: EventKind) -> bool {
        self.dialect
            .event(kind)
            .is_ok_and(|event| event.name() == self.name())
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        let is_envelope = |name| {
            ENVELOPE.iter().any(|&field| {
                self.dialect
                    .field(field)
                    .is_ok_and(|all| all.contains(name))
            })
        };
        let fields = self.fields.as_object().into_iter().flatten();
        fields
            .filter(|(name, _)| !is_envelope(*name))
            .try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

/// An entry of a list of changes is a group, or a dotted key within one.
fn is_of_the_group(entry: &Value, group: &str) -> bool {
    let rest = entry.as_str().and_then(|own| own.strip_prefix(group));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
