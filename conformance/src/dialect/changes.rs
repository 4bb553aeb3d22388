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
}
