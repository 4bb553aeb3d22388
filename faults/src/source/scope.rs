//! Lets a patch use any item of the crate, wherever that item and the patched function live.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{File, Item, UseTree, Visibility, parse_quote};

use super::canonical::regroup;
use super::pattern::{contents, without_modules};

/// It stands in for its siblings when a feature is off, and repeats their names.
const STAND_IN: &str = "disabled.rs";

/// The modules that define each name.
#[derive(Default)]
pub struct ItemIndex(BTreeMap<String, Vec<Vec<Ident>>>);

impl ItemIndex {
    pub fn add_file(&mut self, path: &Path, file: &File) {
        if path.ends_with(STAND_IN) {
            return;
        }
        let path = path.with_extension("");
        let parts = path.iter().filter_map(|part| part.to_str());
        let modules = parts.filter(|part| !["lib", "mod"].contains(part));
        let module: Vec<Ident> = modules.map(|name| format_ident!("{name}")).collect();
        // An item may be defined once for each value of a feature.
        let names: HashSet<_> = file.items.iter().filter_map(defined_name).collect();
        for name in names {
            self.0.entry(name).or_default().push(module.clone());
        }
    }

    /// Points each path into the crate at the place where its item is defined now.
    pub fn relink(&self, code: &[TokenTree]) -> Vec<TokenTree> {
        let mut result = Vec::new();
        let mut rest = code;
        while let [name, after @ ..] = without_modules(rest) {
            let written = &rest[..rest.len() - after.len() - 1];
            match self.find(written, name) {
                Some(module) => result.extend(quote!(crate:: #(#module::)*)),
                None => result.extend_from_slice(written),
            }
            result.push(match name {
                TokenTree::Group(group) => regroup(group, self.relink(&contents(group))),
                token => token.clone(),
            });
            rest = after;
        }
        result
    }

    /// The module `shared`, with each of the crate's names that `text` uses and that has one
    /// meaning. Every module imports it with a `*`, so that its own names and imports come first.
    pub fn shared_module(&self, text: &str) -> TokenStream {
        let words: HashSet<_> = text
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .collect();
        let used = self
            .0
            .iter()
            .filter(|(name, _)| words.contains(name.as_str()));
        let imports = used.filter_map(|(name, modules)| {
            let (name, [module]) = (format_ident!("{name}"), modules.as_slice()) else {
                return None;
            };
            Some(quote!(pub(crate) use crate:: #(#module::)* #name;))
        });
        quote! {
            pub(crate) mod shared {
                pub(crate) use serde_json::{Value, json};
                pub(crate) use std::sync::atomic::Ordering::Relaxed;
                pub(crate) use std::sync::{Arc, Mutex, OnceLock};
                pub(crate) use std::time::{Duration, Instant};
                #(#imports)*
            }
        }
    }

    /// The module that `written`, such as `a::b::`, means for `name`. It need only be right if the
    /// name alone is ambiguous.
    fn find(&self, written: &[TokenTree], name: &TokenTree) -> Option<&[Ident]> {
        let [.., last, _, _] = written else {
            return None;
        };
        let (first, last) = (written[0].to_string(), last.to_string());
        let is_ours = self
            .0
            .values()
            .flatten()
            .flatten()
            .any(|module| *module == first);
        let candidates = self
            .0
            .get(&name.to_string())
            .filter(|_| is_ours || first == "crate" || first == "super")?;
        let fits =
            |module: &&Vec<Ident>| candidates.len() == 1 || module.iter().any(|part| *part == last);
        let mut fitting = candidates.iter().filter(fits);
        fitting
            .next()
            .filter(|_| fitting.next().is_none())
            .map(Vec::as_slice)
    }
}

fn defined_name(item: &Item) -> Option<String> {
    match item {
        Item::Const(item) => Some(item.ident.to_string()),
        Item::Enum(item) => Some(item.ident.to_string()),
        Item::Fn(item) => Some(item.sig.ident.to_string()),
        Item::Static(item) => Some(item.ident.to_string()),
        Item::Struct(item) => Some(item.ident.to_string()),
        Item::Trait(item) => Some(item.ident.to_string()),
        Item::Type(item) => Some(item.ident.to_string()),
        // Such as `words!(enum Mode { … })`.
        Item::Macro(item) => defined_name(&item.mac.parse_body().ok()?),
        // `use name;` is how a macro gets a path.
        Item::Use(syn::ItemUse {
            tree: UseTree::Name(macro_name),
            ..
        }) => Some(macro_name.ident.to_string()),
        _ => None,
    }
}

/// Makes everything in the file visible to the crate, and imports the shared module.
pub fn open_up(file: &mut File) {
    WidenVisibility.visit_file_mut(file);
    file.items.push(parse_quote!(
        use crate::shared::*;
    ));
}

struct WidenVisibility;

impl VisitMut for WidenVisibility {
    fn visit_item_mut(&mut self, item: &mut Item) {
        match item {
            // Imports stay private, and the members of the other two have no visibility to widen.
            Item::Use(_) => {}
            Item::Enum(item) => self.visit_visibility_mut(&mut item.vis),
            Item::Impl(item) if item.trait_.is_some() => {}
            _ => visit_mut::visit_item_mut(self, item),
        }
    }

    fn visit_visibility_mut(&mut self, visibility: &mut Visibility) {
        if !matches!(visibility, Visibility::Public(_)) {
            *visibility = parse_quote!(pub(crate));
        }
    }
}
