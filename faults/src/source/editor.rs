//! Works out what a patch makes of the definitions that it names.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use proc_macro2::{TokenStream, TokenTree};
use quote::{format_ident, quote};

use super::canonical::{canonical, without_last_comma};
use super::definitions::Definition;
use super::pattern;
use super::scope::{self, ItemIndex};
use crate::catalogue::{Edit, Patch};

/// The new code of each definition that a patch edits, by the definition's position.
type Changes = BTreeMap<usize, Vec<TokenTree>>;

pub struct Editor<'s> {
    pub(super) definitions: Vec<Definition<'s>>,
    pub(super) index: &'s ItemIndex,
}

impl Editor<'_> {
    /// Whether the patch can share a build with others. It is an error if it does not apply.
    pub fn can_switch(&self, patch: &Patch) -> Result<bool> {
        self.added_module(patch)?;
        Ok(self
            .changes(patch)?
            .keys()
            .all(|position| self.definitions[*position].code.can_be_switched()))
    }

    pub(super) fn changes(&self, patch: &Patch) -> Result<Changes> {
        let mut changes = Changes::new();
        for edit in &patch.edits {
            let (position, code) = self.apply(edit, &changes)?;
            let check = self.definitions[position]
                .code
                .check_syntax(code.iter().cloned().collect());
            check.with_context(|| format!("an edit leaves {} with bad syntax", edit.place))?;
            changes.insert(position, code);
        }
        if let Some(condition) = &patch.only_if {
            let condition = self.index.relink(&tokens(condition)?);
            for (position, code) in &mut changes {
                let Definition { name, code: old } = &self.definitions[*position];
                ensure!(old.is_function(), "`only_if` cannot switch {name}");
                let old = canonical(old.tokens());
                *code = Vec::from_iter(quote!(if #(#condition)* { #(#code)* } else { #(#old)* }));
            }
        }
        if patch.adds.is_some() {
            let module = added_module_name(patch);
            for (position, code) in &mut changes {
                if self.definitions[*position].code.is_function() {
                    code.splice(..0, quote!(use crate::#module::*;));
                }
            }
        }
        Ok(changes)
    }

    fn apply(&self, edit: &Edit, earlier: &Changes) -> Result<(usize, Vec<TokenTree>)> {
        let find = edit
            .find
            .as_deref()
            .map(tokens)
            .transpose()?
            .map(without_last_comma);
        let replace = self.index.relink(&tokens(&edit.replace)?);
        let try_at = |position: usize| {
            let original = || canonical(self.definitions[position].code.tokens());
            let code = earlier.get(&position).cloned().unwrap_or_else(original);
            match &find {
                Some(find) => pattern::replace_all(&code, find, &replace),
                None => (
                    pattern::fill_in(&replace, &[("body".into(), code)].into()),
                    1,
                ),
            }
        };
        let positions = 0..self.definitions.len();
        let name = |position: usize| self.definitions[position].name.as_str();
        let named = positions
            .clone()
            .filter(|position| name(*position) == edit.place);
        let mut matches: Vec<_> = named.map(|position| (position, try_at(position))).collect();
        matches.retain(|(_, (_, count))| *count > 0);
        let count: usize = matches.iter().map(|(_, (_, count))| count).sum();
        let (place, text) = (&edit.place, edit.find.as_deref().unwrap_or("$body"));
        let Some((position, (code, _))) = matches.pop() else {
            let exists = positions.clone().any(|position| name(position) == place);
            let problem = match exists {
                true => format!("`{text}` is not in {place}"),
                false => format!("nothing is named {place}"),
            };
            let others: Vec<_> = positions
                .filter(|position| find.is_some() && try_at(*position).1 > 0)
                .map(name)
                .collect();
            ensure!(others.is_empty(), "{problem}; try {}", others.join(" or "));
            bail!(problem);
        };
        ensure!(
            count == 1,
            "`{text}` occurs {count} times in {place}, not once"
        );
        Ok((position, code))
    }

    /// The module that holds the patch's `adds`, if it has any.
    pub(super) fn added_module(&self, patch: &Patch) -> Result<TokenStream> {
        let Some(items) = &patch.adds else {
            return Ok(TokenStream::new());
        };
        let items = self.index.relink(&tokens(items)?);
        let mut file = syn::parse2(quote!(#(#items)*)).context("`adds` has bad syntax")?;
        scope::open_up(&mut file);
        let name = added_module_name(patch);
        Ok(quote!(mod #name { #file }))
    }
}

fn added_module_name(patch: &Patch) -> syn::Ident {
    format_ident!(
        "added_by_{}",
        patch
            .name
            .replace(|letter: char| !letter.is_alphanumeric(), "_")
    )
}

fn tokens(text: &str) -> Result<Vec<TokenTree>> {
    let unbalanced = |_| anyhow!("`{text}` is not Rust with balanced brackets");
    text.parse().map(canonical).map_err(unbalanced)
}
