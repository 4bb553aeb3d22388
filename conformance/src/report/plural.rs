//! Counts with their nouns.

/// As in "1 check" and "2 checks".
pub fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}
