//! A crate's top-level modules stand in floors, and each imports only from the floors below it.
//!
//! The floors are read from the diagram in the docs, which keeps that diagram true.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use proc_macro2::{Ident, TokenStream, TokenTree};

use crate::SourceFile;

/// The floor of each module. The lowest floor is 0.
pub struct Floors(BTreeMap<String, usize>);

impl Floors {
    /// Reads the first `text` block under `## Floors`: one floor a line, from the top down, with
    /// two spaces between its modules and its description.
    pub fn from_page(page: &str) -> Result<Self> {
        let diagram = page
            .split_once("\n## Floors\n")
            .and_then(|(_, section)| section.split_once("```text\n"))
            .and_then(|(_, rest)| rest.split_once("```"))
            .context("the page has no text block under `## Floors`")?
            .0;
        let mut floors = BTreeMap::new();
        for (floor, line) in diagram.lines().rev().enumerate() {
            let modules = line.split("  ").next().unwrap_or_default();
            for module in modules.split(", ") {
                let earlier = floors.insert(module.to_string(), floor);
                ensure!(earlier.is_none(), "the diagram has {module} twice");
            }
        }
        Ok(Floors(floors))
    }

    /// `files` are those of a crate's `src` folder.
    pub fn violations(&self, files: &[SourceFile]) -> Result<Vec<String>> {
        let mut violations = Vec::new();
        let mut modules = BTreeSet::new();
        for file in files {
            let path = module_path(&file.path);
            let Some(module) = path.first() else { continue };
            modules.insert(module.clone());
            let Some(floor) = self.0.get(module) else {
                continue;
            };
            for import in imports(file.tokens()?, path.len()) {
                let name = import.to_string();
                // A name that is no module comes from lib.rs, which is above every floor.
                let is_below = self.0.get(&name).is_some_and(|other| other < floor);
                if name != *module && !is_below {
                    let place = file.at(import.span().start().line);
                    violations.push(format!("{place}: {name} is not below {module}"));
                }
            }
        }
        let drawn: BTreeSet<String> = self.0.keys().cloned().collect();
        let missing = modules.difference(&drawn);
        violations.extend(missing.map(|name| format!("the diagram lacks {name}")));
        let invented = drawn.difference(&modules);
        violations.extend(invented.map(|name| format!("the crate has no module {name}")));
        Ok(violations)
    }
}

fn module_path(file: &Path) -> Vec<String> {
    let file = file.with_extension("");
    let parts = file.iter().map(|part| part.to_string_lossy().into_owned());
    let path: Vec<String> = parts.filter(|part| part != "mod").collect();
    if path == ["lib"] || path == ["main"] {
        Vec::new()
    } else {
        path
    }
}

/// The first name of each path that starts at the crate's root, in a module `depth` levels down.
/// It works on tokens, so that paths in expressions and in macros count too.
fn imports(tokens: TokenStream, depth: usize) -> Vec<Ident> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut found = Vec::new();
    let mut rest = tokens.as_slice();
    while let [first, tail @ ..] = rest {
        if let [keyword, _, TokenTree::Group(body), after @ ..] = rest
            && is_word(keyword, "mod")
        {
            found.extend(imports(body.stream(), depth + 1));
            rest = after;
        } else if let Some([next, after @ ..]) = after_root(rest, depth) {
            found.extend(first_names(next));
            rest = after;
        } else {
            if let TokenTree::Group(group) = first {
                found.extend(imports(group.stream(), depth));
            }
            rest = tail;
        }
    }
    found
}

/// What follows `crate::`, or as many `super::` as lead to the same place.
fn after_root(tokens: &[TokenTree], depth: usize) -> Option<&[TokenTree]> {
    after_segment(tokens, "crate")
        .or_else(|| (0..depth).try_fold(tokens, |rest, _| after_segment(rest, "super")))
}

fn after_segment<'t>(tokens: &'t [TokenTree], word: &str) -> Option<&'t [TokenTree]> {
    match tokens {
        [name, TokenTree::Punct(colon), _, rest @ ..] if colon.as_char() == ':' => {
            is_word(name, word).then_some(rest)
        }
        _ => None,
    }
}

/// `a` for `a`, `a` and `c` for `{a::b, c}`, and `glob` for `*`.
fn first_names(tree: &TokenTree) -> Vec<Ident> {
    match tree {
        TokenTree::Ident(name) => vec![name.clone()],
        TokenTree::Group(list) => {
            let tokens: Vec<TokenTree> = list.stream().into_iter().collect();
            let entries = tokens.split(|token| token.to_string() == ",");
            entries
                .filter_map(<[_]>::first)
                .flat_map(first_names)
                .collect()
        }
        other => vec![Ident::new("glob", other.span())],
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &str = "\n## Floors\n```text\ntop  the top\nleft, right  peers\nbase\n```";

    fn violations_with(path: &str, text: &str) -> Vec<String> {
        let empty = ["lib.rs", "top.rs", "left/mod.rs", "right.rs", "base.rs"];
        let mut files = Vec::from(empty.map(|path| SourceFile::new(path, "")));
        files.push(SourceFile::new(path, text));
        Floors::from_page(PAGE).unwrap().violations(&files).unwrap()
    }

    #[test]
    fn a_module_may_import_from_itself_and_from_below() {
        let text = "use crate::{base::top, left}; use super::top; pub(crate) fn f() {}";
        assert_eq!(violations_with("left/a.rs", text), [""; 0]);
    }

    #[test]
    fn an_upward_import_is_found_however_it_is_written() {
        for text in [
            "use crate::top::A;",
            "use crate::{base::{A, B}, top::C};",
            "use super::super::top;",
            "fn f() { println!(\"{}\", crate::top::A) }",
            "macro_rules! m { () => { $crate::top::A } }",
            "mod tests { use super::super::super::top; }",
        ] {
            let violations = violations_with("left/a.rs", text);
            assert_eq!(violations, ["left/a.rs:1: top is not below left"], "{text}");
        }
    }

    #[test]
    fn neither_the_same_floor_nor_the_root_is_below() {
        for text in [
            "use crate::right;",
            "use crate::Reexported;",
            "use crate::*;",
        ] {
            assert_eq!(violations_with("left/a.rs", text).len(), 1, "{text}");
        }
    }

    #[test]
    fn the_diagram_has_exactly_the_crates_modules() {
        assert_eq!(violations_with("new.rs", ""), ["the diagram lacks new"]);
        let floors = Floors::from_page("\n## Floors\n```text\ngone\n```").unwrap();
        assert_eq!(
            floors.violations(&[]).unwrap(),
            ["the crate has no module gone"]
        );
    }
}
