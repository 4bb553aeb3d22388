//! A type's name has one meaning in its crate.

use std::collections::BTreeMap;

use anyhow::Result;
use syn::Item;

use crate::SourceFile;

/// A file of this name stands in for its siblings when a feature is off, so it repeats their names.
const STAND_IN: &str = "disabled.rs";

/// `files` are those of one crate.
pub fn violations(files: &[SourceFile]) -> Result<Vec<String>> {
    let mut places: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for file in files.iter().filter(|file| !file.path.ends_with(STAND_IN)) {
        for item in file.items()? {
            let name = match item {
                Item::Struct(item) => item.ident,
                Item::Enum(item) => item.ident,
                Item::Trait(item) => item.ident,
                _ => continue,
            };
            let place = file.at(name.span().start().line);
            places.entry(name.to_string()).or_default().push(place);
        }
    }
    let shared = places.iter().filter(|(_, places)| places.len() > 1);
    Ok(shared
        .map(|(name, places)| format!("{name} is defined at {}", places.join(" and ")))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_types_may_not_share_a_name() {
        let files = [
            SourceFile::new("a.rs", "struct One; struct Two;"),
            SourceFile::new("b.rs", "enum One {}"),
            SourceFile::new("c/disabled.rs", "struct Two;"),
        ];
        assert_eq!(
            violations(&files).unwrap(),
            ["One is defined at a.rs:1 and b.rs:1"]
        );
    }
}
