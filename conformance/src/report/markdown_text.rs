//! Keeps a target's or a user's text from being read as Markdown.

use crate::escape::printable;

/// One line, which is also safe in a table's cell.
pub fn escaped(text: &str) -> String {
    let escape = |c| ("\\`*_[]<>&~|$".contains(c).then_some('\\').into_iter()).chain([c]);
    let text: String = printable(text).chars().flat_map(escape).collect();
    // GitHub makes links of these.
    text.replace("://", r"\://").replace("www.", r"www\.")
}

/// An id. Renderers disagree on the escapes in a code span, so one that needs any is plain text.
pub fn code(id: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./+".contains(c);
    match !id.is_empty() && id.chars().all(is_plain) {
        true => format!("`{id}`"),
        false => escaped(id),
    }
}

/// The fence is longer than any run of backticks inside, so nothing can close it early.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}text\n{text}\n{fence}\n")
}

/// The summary is plain text, and the body is Markdown.
pub fn folded(summary: &str, body: &str) -> String {
    let summary = printable(summary)
        .replace('&', "&amp;")
        .replace('<', "&lt;");
    format!("\n<details><summary>{summary}</summary>\n\n{body}\n</details>\n")
}

/// Nothing, if there are no rows.
pub fn table(head: &[String], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
    let body: String = rows.into_iter().map(|row| line(&row)).collect();
    match body.is_empty() {
        true => body,
        false => format!("{}|{}\n{body}", line(head), "---|".repeat(head.len())),
    }
}
