//! Default rustfmt has formatted all of the code.
//!
//! `cargo fmt --check` alone does not show that: rustfmt silently leaves an expression that it
//! cannot fit, such as a table with one long string. So we misalign each line, and see whether
//! rustfmt puts it back.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use proc_macro2::{TokenStream, TokenTree};

use crate::SourceFile;

const MAX_WIDTH: usize = 100;

pub fn violations(file: &SourceFile) -> Result<Vec<String>> {
    let numbered = || (1..).zip(file.text.lines());
    let too_wide = numbered().filter(|(_, line)| line.chars().count() > MAX_WIDTH);
    let mut violations: Vec<String> = too_wide
        .map(|(number, _)| format!("{}: wider than {MAX_WIDTH} columns", file.at(number)))
        .collect();

    let mut starts = BTreeSet::new();
    find_token_starts(file.tokens()?, &mut starts);
    let misaligned: String = numbered()
        .map(|(number, line)| {
            let indent = line.len() - line.trim_start().len();
            let extra = if starts.contains(&(number, indent)) {
                " "
            } else {
                ""
            };
            format!("{extra}{line}\n")
        })
        .collect();
    let restored = rustfmt(&misaligned)?;
    let mut pairs = numbered().zip(restored.lines());
    if let Some(((number, _), _)) = pairs.find(|((_, before), after)| before != after) {
        violations.push(format!("{}: rustfmt does not format this", file.at(number)));
    }
    Ok(violations)
}

/// The line and column of each token, except in a macro's arguments, which need not be Rust.
fn find_token_starts(tokens: TokenStream, starts: &mut BTreeSet<(usize, usize)>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let start = token.span().start();
        starts.insert((start.line, start.column));
        if let TokenTree::Group(group) = token
            && !opens_a_macro(&tokens[..index])
        {
            find_token_starts(group.stream(), starts);
        }
    }
}

/// `vec!` is not counted, since tables are written in it.
fn opens_a_macro(before: &[TokenTree]) -> bool {
    match before {
        [.., TokenTree::Ident(name), TokenTree::Punct(bang)] => {
            bang.as_char() == '!' && name != "vec"
        }
        [.., TokenTree::Ident(keyword), _, _] => keyword == "macro_rules",
        _ => false,
    }
}

fn rustfmt(text: &str) -> Result<String> {
    let mut child = Command::new("rustfmt")
        .args(["--edition", "2024", "--config-path", "/dev/null"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start rustfmt")?;
    child
        .stdin
        .take()
        .context("rustfmt has no input")?
        .write_all(text.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "rustfmt failed");
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table_with_a_string_of(length: usize) -> Vec<String> {
        let string = "x".repeat(length);
        let text =
            format!("fn f() {{\n    table\n        .row(\"{string}\")\n        .end();\n}}\n");
        violations(&SourceFile::new("a.rs", text)).unwrap()
    }

    #[test]
    fn formatted_code_passes() {
        assert_eq!(table_with_a_string_of(80), [""; 0]);
    }

    #[test]
    fn a_table_that_rustfmt_gives_up_on_is_found() {
        assert_eq!(
            table_with_a_string_of(95),
            [
                "a.rs:3: wider than 100 columns",
                "a.rs:3: rustfmt does not format this"
            ]
        );
    }
}
