//! Loads the built-in dialects and the user's, and gives each mistake in a file its line.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::anyhow;
use toml::de::{DeTable, DeValue};

use super::lookup::Dialect;
use super::rules;

/// The built-in dialects, by name. The first is the RFC's.
pub const FILES: [(&str, &str); 2] = [
    ("rfc-0017", include_str!("../../dialects/rfc-0017.toml")),
    ("nested", include_str!("../../dialects/nested.toml")),
];

static BUILT_IN: LazyLock<[Dialect; 2]> = LazyLock::new(|| {
    FILES.map(|(name, text)| Dialect {
        is_rfc: name == FILES[0].0,
        ..read(name, text).expect("a sound dialect")
    })
});

impl Dialect {
    pub fn built_in() -> &'static [Dialect] {
        &*BUILT_IN
    }

    pub fn rfc() -> &'static Dialect {
        &BUILT_IN[0]
    }

    /// Only its contents can make a file the RFC's dialect, whatever it is called.
    pub fn parse(path: &Path, text: &str) -> anyhow::Result<Self> {
        let dialect = read(&path.display().to_string(), text)?;
        Ok(Dialect {
            is_rfc: dialect.entries == Dialect::rfc().entries,
            ..dialect
        })
    }
}

/// `name` is what reports call the dialect.
fn read(name: &str, text: &str) -> anyhow::Result<Dialect> {
    let mistake = |offset: usize, what: &str| {
        let line = 1 + text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count();
        anyhow!(
            "{name}, line {line}: {}",
            what.trim_end().replace(char::is_control, " ")
        )
    };
    let malformed = |error: toml::de::Error| {
        mistake(error.span().map_or(0, |span| span.start), error.message())
    };
    let entries = toml::from_str(text).map_err(malformed)?;
    let tables = toml::from_str(text).map_err(malformed)?;
    let dialect = Dialect {
        name: name.into(),
        entries,
        tables,
        is_rfc: false,
    };
    let located = DeTable::parse(text).map_err(malformed)?;
    rules::check(&dialect).map_err(|found| {
        mistake(
            offset(located.get_ref(), &found.path).unwrap_or(0),
            &found.what,
        )
    })?;
    Ok(dialect)
}

/// Where the key stands or, if it is missing, the table that should hold it.
fn offset(table: &DeTable, path: &[String]) -> Option<usize> {
    let (first, rest) = path.split_first()?;
    let (key, value) = table.iter().find(|(key, _)| key.get_ref() == first)?;
    let below = if let DeValue::Table(below) = value.get_ref() {
        offset(below, rest)
    } else {
        None
    };
    below.or(Some(key.span().start))
}
