//! Makes a target's text safe to show.

/// A target's text as one bounded line that cannot drive a terminal or a CI log viewer.
pub fn printable(text: &str) -> String {
    let is_safe = |c: char| match c {
        // Line separators, changes of direction, and what XML forbids.
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => false,
        _ => !c.is_control(),
    };
    let escape = |c: char| {
        if is_safe(c) {
            c.to_string()
        } else {
            c.escape_default().to_string()
        }
    };
    shorten(text, 600)
        .chars()
        .map(escape)
        .collect::<String>()
        .replace("##[", "##\\[")
}

pub fn shorten(text: &str, most: usize) -> String {
    text.char_indices()
        .nth(most)
        .map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}
