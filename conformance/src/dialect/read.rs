//! Reads a dialect file, and gives each mistake in it a line.

use anyhow::anyhow;
use toml::de::{DeTable, DeValue};

use super::{Dialect, rules};

/// `name` is what reports call the dialect.
pub fn parse(name: &str, text: &str) -> anyhow::Result<Dialect> {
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
    let (entries, tables) = (
        toml::from_str(text).map_err(malformed)?,
        toml::from_str(text).map_err(malformed)?,
    );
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
