//! Did-you-mean: finds the word that a mistyped one was meant to be.

/// The word that `text` is most likely a typo of.
pub fn nearest<'a>(text: &str, words: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if text.len() > 64 {
        return None;
    }
    let typed = letters(text);
    let scored = words
        .into_iter()
        .filter(|word| word.len() <= 64)
        .filter_map(|word| {
            let meant = letters(word);
            let allowed = if meant.len() < 5 { 1 } else { 2 };
            // `warning` for `warn`, and `deadline` for `deadline_secs`.
            let is_stem =
                (typed.starts_with(&meant) && meant.len() >= 4 && typed.len() <= meant.len() + 3)
                    || (meant.starts_with(&typed) && typed.len() >= 4);
            let distance = edit_distance(&typed, &meant);
            (distance <= allowed || is_stem).then_some((distance, word))
        });
    scored
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, word)| word)
}

/// Case and separators are the commonest typos, so they do not count.
fn letters(text: &str) -> Vec<char> {
    text.chars()
        .filter(|c| !matches!(c, '_' | '-'))
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// Insertions, deletions, substitutions and swaps of neighbours each count as one.
fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut rows: Vec<Vec<usize>> = vec![(0..=b.len()).collect()];
    for i in 1..=a.len() {
        let mut row = vec![i];
        for j in 1..=b.len() {
            let substituted = rows[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
            let mut best = substituted.min(rows[i - 1][j] + 1).min(row[j - 1] + 1);
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                best = best.min(rows[i - 2][j - 2] + 1);
            }
            row.push(best);
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_of_case_separator_order_and_length_find_their_word() {
        let keys = ["model", "max_tokens", "deadline_secs", "warn"];
        for (typed, meant) in [
            ("maxTokens", "max_tokens"),
            ("modle", "model"),
            ("deadline", "deadline_secs"),
            ("warning", "warn"),
        ] {
            assert_eq!(nearest(typed, keys), Some(meant));
        }
        assert_eq!(nearest("colour", keys), None);
    }
}
