//! What a dialect file must hold, so that it can rename things but cannot hide a defect.

use regex::Regex;

use super::format::FORMAT_VERSION;
use super::keys::is_within;
use super::lookup::Dialect;
use super::template::placeholders;
use crate::types::{EventKind, Field, Mode, Name, Part, Reference, ServerKey, Setting};

/// The values that RFC 0017 fixes, which a dialect's `[words]` may replace.
const WORDS: [&str; 19] = [
    "$",
    "error",
    "warn",
    "info",
    "debug",
    "trace",
    "untrusted_input",
    "sensitive",
    "egress",
    "anthropic",
    "sighup",
    "watch",
    "operator",
    "unknown_tag",
    "missing",
    "secret_in_file",
    "restart_required",
    "applied",
    "rejected",
];

/// What is wrong, and the keys that lead to its line.
pub struct Mistake {
    pub path: Vec<String>,
    pub what: String,
}

type Checked = Result<(), Mistake>;

pub fn check(dialect: &Dialect) -> Checked {
    let version = dialect.tables.format_version;
    let expected = format!("expected format-version = {FORMAT_VERSION}");
    require(version == FORMAT_VERSION, &["format-version"], expected)?;
    [
        no_empty_name,
        lacks,
        essentials,
        settings,
        keys_do_not_overlap,
        restart_only,
        templates,
        events,
        words,
    ]
    .into_iter()
    .try_for_each(|rule| rule(dialect))
}

fn require(holds: bool, path: &[&str], what: impl ToString) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(Mistake {
            path: path.iter().map(|&key| key.into()).collect(),
            what: what.to_string(),
        })
    }
}

fn require_of(holds: bool, part: impl Into<Part>, what: impl std::fmt::Display) -> Checked {
    let part = part.into();
    require(holds, &[part.table, part.name], format!("{part} {what}"))
}

/// Without these there is nothing left of reload or rotation to judge.
fn essential_parts() -> Vec<Part> {
    use {EventKind::*, Setting as S};
    let settings = [
        S::Config,
        S::Instruction,
        S::Endpoint,
        S::Model,
        S::Headers,
        S::TokenFile,
        S::Servers,
        S::Subscriptions,
    ];
    [
        &settings.map(Part::from)[..],
        &[Mode::Once, Mode::Reactive].map(Part::from),
        &[Reference::Variable, Reference::File].map(Part::from),
        &[ReloadApplied, ReloadInvalid, RestartRequired].map(Part::from),
        &[Field::Event.into()],
    ]
    .concat()
}

const IS_REQUIRED: &str = "is required, as RFC 0017 cannot be tested without it. If the target \
                           does not support it, list the checks that fail as known failures";

fn essentials(dialect: &Dialect) -> Checked {
    essential_parts()
        .into_iter()
        .try_for_each(|part| require_of(dialect.has(part), part, IS_REQUIRED))?;
    let has_a_form = dialect.has(ServerKey::Command) || dialect.has(ServerKey::Endpoint);
    require(
        has_a_form,
        &["server"],
        "a server needs a `command` or an `endpoint`",
    )?;
    require(
        !dialect.tables.subscription.is_empty(),
        &["subscription"],
        "a subscription needs `at-server` or `bare`",
    )
}

fn lacks(dialect: &Dialect) -> Checked {
    for (table, reasons) in &dialect.tables.lacks {
        for name in reasons.keys() {
            let path = ["lacks", table, name];
            let part = Part::all()
                .into_iter()
                .find(|part| (part.table, part.name) == (table, name));
            let unknown = format!(
                "{table}.{name} is not a dialect entry; [lacks] cannot list checks or requirements"
            );
            require(part.is_some(), &path, unknown)?;
            require(
                part.is_none_or(|part| !essential_parts().contains(&part)),
                &path,
                format!("{table}.{name} {IS_REQUIRED}"),
            )?;
            require(
                part.is_none_or(|part| !dialect.has(part)),
                &path,
                format!("{table}.{name} is both defined and listed in [lacks]"),
            )?;
        }
    }
    Ok(())
}

fn no_empty_name(dialect: &Dialect) -> Checked {
    let is_sound = |name: &String| !name.split('.').any(str::is_empty) && !name.contains('\0');
    let tables = &dialect.tables;
    for (&setting, entry) in &tables.settings {
        require_of(
            entry
                .key
                .iter()
                .chain(&*entry.flag)
                .chain(&*entry.variable)
                .all(is_sound),
            setting,
            "has an empty name",
        )?;
        require_of(
            !entry.variable.concat().contains('='),
            setting,
            "has a variable with = in its name",
        )?;
    }
    tables
        .server
        .iter()
        .try_for_each(|(&key, name)| require_of(is_sound(name), key, "is empty"))?;
    for (&field, names) in &tables.fields {
        require_of(
            !names.is_empty() && names.iter().all(is_sound),
            field,
            "is empty",
        )?;
    }
    tables
        .events
        .iter()
        .try_for_each(|(&kind, event)| require_of(!event.name().is_empty(), kind, "is empty"))
}

fn settings(dialect: &Dialect) -> Checked {
    for (&setting, entry) in &dialect.tables.settings {
        let is_given_at_start = !entry.flag.is_empty() || !entry.variable.is_empty();
        require_of(
            entry.key.is_some() || is_given_at_start,
            setting,
            "needs a `key`, a `flag` or a `variable`",
        )?;
        require_of(
            entry.key.is_some() || !setting.reloads(),
            setting,
            "needs a `key`, since a reload must be able to change it",
        )?;
        let is_outside = matches!(
            setting,
            Setting::Config | Setting::Token | Setting::ControlBearer
        );
        require_of(
            entry.key.is_none() || !is_outside,
            setting,
            "cannot have a `key`, since it must not be in the config file",
        )?;
    }
    Ok(())
}

fn keys_do_not_overlap(dialect: &Dialect) -> Checked {
    let settings = dialect
        .keys()
        .map(|(setting, key)| (Part::from(setting), key));
    let server = dialect
        .tables
        .server
        .iter()
        .filter(|(key, _)| **key != ServerKey::Argv || !dialect.joins_argv());
    let server = server.map(|(&part, key)| (Part::from(part), key.as_str()));
    let keys: Vec<(Part, &str)> = settings.chain(server).collect();
    for (part, key) in &keys {
        for (other, outer) in keys
            .iter()
            .filter(|(other, _)| other != part && other.table == part.table)
        {
            require_of(
                !is_within(key, outer),
                *part,
                format!("has a key that is, or is inside, the key of {other}"),
            )?;
        }
    }
    Ok(())
}

fn restart_only(dialect: &Dialect) -> Checked {
    let restart_only = &dialect.tables.restart_only;
    for (setting, key) in dialect.keys() {
        let by_key = restart_only
            .keys
            .keys()
            .find(|own| is_within(key, own) || is_within(own, key));
        let is_listed = restart_only.settings.contains(&setting);
        let reloads = format!(
            "{setting} cannot be restart-only: RFC 0017 §5.1 says that a reload applies it"
        );
        require(
            !(setting.reloads() && is_listed),
            &["restart-only", "settings"],
            &reloads,
        )?;
        require(
            !(setting.reloads() && by_key.is_some()),
            &["restart-only", "keys"],
            reloads,
        )?;
        let restarts =
            format!("{setting} must be listed here: RFC 0017 §5.1 says that it needs a restart");
        require(
            is_listed || !setting.needs_a_restart(),
            &["restart-only", "settings"],
            restarts,
        )?;
    }
    restart_only
        .keys
        .iter()
        .try_for_each(|(key, [one, other])| {
            require(
                one != other,
                &["restart-only", "keys", key],
                format!("{key} needs two values that differ"),
            )
        })
}

fn templates(dialect: &Dialect) -> Checked {
    let only = |path: &[&str], allowed: &[&str]| {
        let text = dialect
            .entry(path)
            .map(toml::Value::to_string)
            .unwrap_or_default();
        placeholders(&text).try_for_each(|name| {
            let known: Vec<String> = allowed.iter().map(|name| format!("${{{name}}}")).collect();
            let known = if known.is_empty() {
                "this entry takes no placeholders".into()
            } else {
                format!("this entry takes {}", known.join(", "))
            };
            require(
                allowed.contains(&name),
                path,
                format!("${{{name}}} is not allowed here; {known}"),
            )
        })
    };
    for &setting in dialect.tables.settings.keys() {
        let own: &[&str] = match setting {
            Setting::Headers | Setting::Servers | Setting::ServerTags => &["name", "rest"],
            Setting::Subscriptions => &["server", "uri", "id", "item-file"],
            _ if setting.is_duration() => &["seconds", "millis"],
            _ => &[],
        };
        only(&["settings", setting.into()], &[&["value"], own].concat())?;
        let is_a_collection = matches!(setting, Setting::Servers | Setting::Subscriptions);
        let has_value = dialect.tables.settings[&setting].value.is_some();
        require_of(
            !(is_a_collection && has_value),
            setting,
            "cannot have a `value`, since it is a collection",
        )?;
    }
    require(
        dialect.tables.always.value.is_none(),
        &["always", "value"],
        "only a mode has a `value`",
    )?;
    require(
        dialect.tables.always.command.is_none(),
        &["always", "command"],
        "only a mode has a `command`",
    )?;
    only(&["always"], &["scratch"])?;
    for &command in dialect.tables.commands.keys() {
        only(&["commands", command.into()], &[])?;
    }
    for &mode in dialect.tables.modes.keys() {
        only(&["modes", mode.into(), "command"], &[])?;
        only(
            &["modes", mode.into()],
            &["scratch", "instruction", "interval", "seconds", "millis"],
        )?;
    }
    only(&["subscription", "at-server"], &["server", "uri", "id"])?;
    only(&["subscription", "bare"], &["uri", "id"])?;
    dialect
        .tables
        .references
        .iter()
        .try_for_each(|(&kind, template)| {
            require_of(
                placeholders(template).eq(["name"]),
                kind,
                "must hold ${name} once, and no other placeholder",
            )
        })
}

/// Rejections must differ from successes, or a dialect could have one read as the other.
fn events(dialect: &Dialect) -> Checked {
    let name = |kind| dialect.event(kind).map(|event| event.name()).ok();
    for rejection in [EventKind::ReloadInvalid, EventKind::RestartRequired] {
        let is_narrowed = |kind| {
            dialect
                .event(kind)
                .is_ok_and(|event| event.with().next().is_some())
        };
        let stands_apart = name(rejection) != name(EventKind::ReloadApplied)
            || (is_narrowed(rejection) && is_narrowed(EventKind::ReloadApplied));
        require_of(
            stands_apart,
            rejection,
            "cannot be distinguished from events.reload-applied; give both a `with`",
        )?;
    }
    let pattern = dialect.name_of(Name::SpawnTool).map(Regex::new);
    require_of(
        !matches!(pattern, Ok(Err(_))),
        Name::SpawnTool,
        "is not a valid regular expression",
    )
}

fn words(dialect: &Dialect) -> Checked {
    for (word, own) in &dialect.tables.words {
        let unknown = format!(
            "{word} is not one of the RFC 0017 values that [words] can rename: {}",
            WORDS.join(", ")
        );
        require(WORDS.contains(&word.as_str()), &["words", word], unknown)?;
        require(
            !own.is_empty(),
            &["words", word],
            format!("words.{word} is empty"),
        )?;
        let opposites: &[&str] = match word.as_str() {
            "warn" | "error" => &["info"],
            "info" => &["warn", "error"],
            "applied" => &["rejected"],
            "rejected" => &["applied"],
            _ => &[],
        };
        for opposite in opposites {
            let is_distinct = !own.iter().any(|said| dialect.means(said, opposite));
            require(
                is_distinct,
                &["words", word],
                format!("words.{word} cannot be distinguished from {opposite}"),
            )?;
        }
    }
    Ok(())
}
