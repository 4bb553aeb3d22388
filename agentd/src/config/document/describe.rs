//! One description of a file type yields both its JSON Schema and its reader (RFC 0017 §4.2).
//!
//! serde stops at its first error. These readers report each problem and go on.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::place::Place;
use super::report::Report;
use super::tree::{Data, Member};
use crate::config::problem::{Code, Problem};
use crate::secret::conceal;
use crate::util::hints;
use crate::util::words::Word;

/// Bounds memory: a server costs far more as a value than as the two bytes of `{}`.
const MAX_ITEMS: usize = 100_000;

/// The schema's `$defs`.
pub type Defs = Map<String, Value>;

pub trait Describe: Sized {
    fn schema(defs: &mut Defs) -> Value;

    /// Reads the value at `place`. `None` means that a problem was reported.
    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self>;
}

/// A type with one parser, whether its text is from a file, a flag or a variable.
pub trait FromText: Sized {
    fn from_text(text: &str) -> Result<Self, Problem>;
}

/// A type that a file spells as a string.
pub trait Textual: FromText {
    fn schema() -> Value {
        json!({"type": "string"})
    }
}

/// Declares a closed object, and derives its reader and its schema. Each field becomes an `Option`,
/// which is also `None` when it is invalid. Its description is its doc comment, or its setting's.
macro_rules! describe {
    (
        $(#[doc = $doc:literal])*
        #[schema(title = $title:literal $(, required = [$($required:literal),+])?)]
        pub struct $name:ident {
            $(
                $(#[doc = $field_doc:literal])*
                $(#[setting($setting:path)])?
                $field:ident: $type:ty
            ),+ $(,)?
        }
    ) => {
        $(#[doc = $doc])*
        #[derive(Default)]
        pub struct $name {
            $($(#[doc = $field_doc])* pub $field: Option<$type>,)+
        }

        impl Describe for $name {
            fn schema(defs: &mut Defs) -> Value {
                use $crate::config::document::describe::define;

                let mut properties = serde_json::Map::new();
                $(
                    let mut property = <$type as Describe>::schema(defs);
                    property["description"] = concat!($($field_doc),*).trim().into();
                    $($setting.annotate(&mut property);)?
                    properties.insert(stringify!($field).into(), property);
                )+
                define(defs, $title, concat!($($doc),*), properties, &[$($($required),+)?])
            }

            fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
                use $crate::config::document::describe::read_object;

                let mut value = Self::default();
                let keys = &[$(stringify!($field)),+];
                read_object(place, keys, &[$($($required),+)?], report, |key, place, report| {
                    $(if key == stringify!($field) {
                        value.$field = Describe::read(place, report);
                    })+
                })?;
                Some(value)
            }
        }
    };
}
pub(crate) use describe;

/// Adds a closed object to `$defs`, and returns a reference to it.
pub fn define(
    defs: &mut Defs,
    title: &str,
    doc: &str,
    properties: Defs,
    required: &[&str],
) -> Value {
    let mut object = json!({
        "type": "object",
        "description": doc.trim(),
        "additionalProperties": false,
        "properties": properties,
    });
    if !required.is_empty() {
        object["required"] = json!(required);
    }
    defs.insert(title.into(), object);
    json!({"$ref": format!("#/$defs/{title}")})
}

/// Calls `read_field` once for each of `keys` that is there, and reports every other member.
pub fn read_object(
    place: &Place<'_>,
    keys: &[&'static str],
    required: &[&'static str],
    report: &mut Report,
    mut read_field: impl FnMut(&str, &Place<'_>, &mut Report),
) -> Option<()> {
    let mut seen = 0_u64;
    for member in members(place, report)? {
        let place = place.member(member);
        match keys.iter().position(|key| *key == member.key) {
            None => report_unknown(member, &place, keys, report),
            Some(index) if seen & 1 << index != 0 => report.add(&place.on_key(), repeated_key()),
            Some(index) => {
                seen |= 1 << index;
                read_field(keys[index], &place, report);
            }
        }
    }
    for &key in required.iter().filter(|key| !place.entry(key).is_set()) {
        report.add(
            &place.key(key),
            Problem::new(Code::Missing, format!("'{key}' is required")),
        );
    }
    Some(())
}

/// Reads an object whose keys the user chooses. Keys that are equal after `fold` are repeats.
pub fn read_map<T>(
    place: &Place<'_>,
    fold: fn(&str) -> String,
    report: &mut Report,
    mut read_entry: impl FnMut(&str, &Place<'_>, &mut Report) -> Option<T>,
) -> Option<Vec<T>> {
    let members = members(place, report)?;
    let mut seen = HashSet::new();
    let read = |member| {
        let place = place.member(member);
        if members.len() > 1 && !seen.insert(fold(&member.key)) {
            report.add(&place.on_key(), repeated_key());
            return None;
        }
        read_entry(&member.key, &place, report)
    };
    Some(members.iter().filter_map(read).collect())
}

pub fn read_text<'a>(place: &Place<'a>, report: &mut Report) -> Option<&'a str> {
    match place.data()? {
        Data::String(text) => Some(text),
        _ => mismatch(place, "a string", report),
    }
}

/// Whether a key's name says that a string under it is a credential (RFC 0017 §3.1).
pub fn is_secret_name(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    matches!(key.as_str(), "token" | "password" | "secret")
        || key.ends_with("_token")
        || key.ends_with("_key")
}

pub fn inline_secret() -> Problem {
    Problem::new(
        Code::SecretInFile,
        "a secret must not be written in the file",
    )
    .hint(
        "use {{secret:NAME}} or {{secret-file:PATH}} in a header, or env_passthrough for a server",
    )
}

impl<T: Textual> Describe for T {
    fn schema(_: &mut Defs) -> Value {
        <T as Textual>::schema()
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        let text = read_text(place, report)?;
        report.accept(place, T::from_text(text))
    }
}

impl Textual for String {}

impl<W: Word + FromText> Textual for W {
    fn schema() -> Value {
        json!({"enum": Self::WORDS})
    }
}

/// The valid items of an array.
impl<T: Describe> Describe for Vec<T> {
    fn schema(defs: &mut Defs) -> Value {
        json!({"type": "array", "items": T::schema(defs)})
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        let Data::Array(items) = place.data()? else {
            return mismatch(place, "an array", report);
        };
        if items.len() > MAX_ITEMS {
            report.add(place, Problem::too_many("items", MAX_ITEMS));
            return None;
        }
        let mut valid = Vec::with_capacity(items.len());
        valid.extend((0..items.len()).filter_map(|index| T::read(&place.index(index), report)));
        Some(valid)
    }
}

/// An item with its index in the file, for checks that come after its invalid neighbours are gone.
pub struct Indexed<T>(pub usize, pub T);

impl<T: Describe> Describe for Indexed<T> {
    fn schema(defs: &mut Defs) -> Value {
        T::schema(defs)
    }

    fn read(place: &Place<'_>, report: &mut Report) -> Option<Self> {
        T::read(place, report).map(|value| Self(place.ordinal(), value))
    }
}

fn members<'a>(place: &Place<'a>, report: &mut Report) -> Option<&'a [Member<'a>]> {
    match place.data()? {
        Data::Object(members) => Some(members),
        _ => mismatch(place, "an object", report),
    }
}

/// Names the type that was found, never the value.
pub fn mismatch<T>(place: &Place<'_>, expected: &str, report: &mut Report) -> Option<T> {
    let found = match place.data()? {
        Data::Null => "null",
        Data::Bool(_) => "a boolean",
        Data::Integer(_) | Data::Real(_) => "a number",
        Data::String(_) => "a string",
        Data::Array(_) => "an array",
        Data::Object(_) => "an object",
    };
    let problem = Problem::new(
        Code::WrongType,
        format!("expected {expected}, found {found}"),
    );
    let problem = match (expected, found) {
        (_, "null") => problem.hint("give a value, or leave it out"),
        ("a whole number", "a string") => problem.hint("write digits only, without quotes"),
        ("a string", "a number" | "a boolean") => problem.hint("put it in quotes"),
        _ => problem,
    };
    report.add(place, problem);
    None
}

fn repeated_key() -> Problem {
    Problem::new(
        Code::DuplicateKey,
        "duplicate key: it is repeated in this object",
    )
}

fn report_unknown(
    member: &Member<'_>,
    place: &Place<'_>,
    keys: &[&'static str],
    report: &mut Report,
) {
    if !is_inline_secret(member) {
        let problem = Problem::new(
            Code::UnknownKey,
            format!("unknown key '{}'", conceal(&member.key)),
        );
        let problem = match hints::nearest(&member.key, keys.iter().copied()) {
            None => problem.hint(format!("the keys here are {}", keys.join(", "))),
            nearest => problem.suggest(nearest),
        };
        report.add(&place.on_key(), problem);
    }
    report_secrets(Some(member), place, report);
}

/// Finds credentials at any depth under an unknown key, such as a pasted `env` block.
fn report_secrets(member: Option<&Member<'_>>, place: &Place<'_>, report: &mut Report) {
    match place.data() {
        _ if member.is_some_and(is_inline_secret) => report.add(&place.on_key(), inline_secret()),
        Some(Data::Object(members)) => members
            .iter()
            .for_each(|member| report_secrets(Some(member), &place.member(member), report)),
        Some(Data::Array(items)) => {
            (0..items.len()).for_each(|index| report_secrets(None, &place.index(index), report))
        }
        _ => {}
    }
}

fn is_inline_secret(member: &Member<'_>) -> bool {
    matches!(member.value.data, Data::String(_)) && is_secret_name(&member.key)
}
