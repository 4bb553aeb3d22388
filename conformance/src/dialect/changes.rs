//! What a reload's list of changes may call a setting. RFC 0017 §5.6 speaks of field groups, and
//! does not list them.

use super::lookup::Dialect;
use crate::types::{Gap, Setting};

impl Dialect {
    /// Its own name first, and then those of the settings that it may be grouped with.
    pub fn names_of_a_change(&self, setting: Setting) -> Result<Vec<&str>, Gap> {
        // §5.3 applies the model and the headers as one, and the budgets as one.
        let companions: &[Setting] = match setting {
            Setting::Headers => &[Setting::Model],
            Setting::MaxTokens => &[Setting::Model, Setting::MaxSteps],
            _ => &[],
        };
        let others = companions.iter().filter_map(|own| self.group(*own).ok());
        Ok([self.group(setting)?].into_iter().chain(others).collect())
    }

    /// Whether the list names each of these settings, and nothing else.
    pub fn lists_exactly(&self, listed: &[&str], changed: &[Setting]) -> Result<bool, Gap> {
        let names = changed.iter().map(|own| self.names_of_a_change(*own));
        let names: Vec<Vec<&str>> = names.collect::<Result<_, _>>()?;
        let is_listed = |own: &Vec<&str>| own.iter().any(|name| listed.contains(name));
        let is_changed = |name: &&str| names.iter().any(|own| own.contains(name));
        Ok(listed.len() <= names.len()
            && names.iter().all(is_listed)
            && listed.iter().all(is_changed))
    }
}
