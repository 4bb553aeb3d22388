//! A dialect can rename things, but cannot hide a defect.

mod files;
mod raw_spellings;
mod runs;
mod translation;

use conformance::dialect::FILES;

/// The RFC's dialect with each of these passages replaced.
#[track_caller]
fn edited(edits: &[(&str, &str)]) -> String {
    let mut text = FILES[0].1.to_string();
    for (old, new) in edits {
        assert_eq!(text.matches(old).count(), 1, "{old}");
        text = text.replace(old, new);
    }
    text
}
