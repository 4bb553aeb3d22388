//! Adds a hook to a file's text, and leaves the operator's layout and comments as they are.
//!
//! The edits are guesses about layout. The caller takes the first that reads back as it should.

use super::hook::Hook;
use crate::config::blank_comments;

/// Texts that may hold `hooks`, best first. The valid file `text` holds all but the last of them.
pub fn drafts(text: &str, is_yaml: bool, hooks: &[Hook]) -> Vec<String> {
    let Some((new, old)) = hooks.split_last() else {
        return Vec::new();
    };
    if !is_yaml {
        return Vec::from_iter(in_json(text, new, old.is_empty()));
    }
    let in_block = if old.is_empty() {
        text.replacen(" []", "", 1)
    } else {
        text.into()
    };
    let in_flow = text
        .rfind(']')
        .map(|end| format!("{}, {}{}", &text[..end], flow_entry(new), &text[end..]));
    [
        Some(in_yaml_block(in_block, new)),
        in_flow,
        Some(rewritten(text, hooks)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The file has one key, so its last bracket closes the list of hooks.
fn in_json(text: &str, new: &Hook, is_first: bool) -> Option<String> {
    let (code, entry) = (blank_comments(text).ok()?, flow_entry(new));
    let Some(end) = code.rfind(']') else {
        let (head, tail) = text.split_at_checked(code.rfind('}')?)?;
        return Some(format!(
            "{}\n  \"hooks\": [\n    {entry}\n  ]\n{tail}",
            head.trim_end()
        ));
    };
    let (head, rest) = text.split_at_checked(code[..end].trim_end().len())?;
    let (comments, tail) = rest.split_at_checked(end - head.len())?;
    Some(format!(
        "{head}{}{}\n    {entry}\n  {tail}",
        if is_first { "" } else { "," },
        comments.trim_end()
    ))
}

fn in_yaml_block(mut text: String, new: &Hook) -> String {
    let is_item = |line: &&str| line.split_whitespace().next() == Some("-");
    let indent = text
        .lines()
        .find(is_item)
        .and_then(|line| line.find('-'))
        .unwrap_or(2);
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text + &block_entry(new, indent)
}

/// The last resort keeps every hook, and the comments that start a line.
fn rewritten(text: &str, hooks: &[Hook]) -> String {
    let comments = text
        .lines()
        .filter(|line| line.starts_with('#'))
        .map(|line| format!("{line}\n"));
    comments
        .chain(["hooks:\n".into()])
        .chain(hooks.iter().map(|hook| block_entry(hook, 2)))
        .collect()
}

fn flow_entry(hook: &Hook) -> String {
    let members: Vec<_> = hook
        .members()
        .iter()
        .map(|(key, value)| format!("\"{key}\": {value}"))
        .collect();
    format!("{{{}}}", members.join(", "))
}

/// A JSON value is also YAML, and its quotes keep any text from becoming syntax.
fn block_entry(hook: &Hook, indent: usize) -> String {
    let lead = |index| if index == 0 { '-' } else { ' ' };
    let members = hook.members().into_iter().enumerate();
    members
        .map(|(index, (key, value))| format!("{:indent$}{} {key}: {value}\n", "", lead(index)))
        .collect()
}
