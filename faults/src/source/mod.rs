//! Patches a copy of the reference's source, in memory.
//!
//! An edit names a definition and matches its tokens, so neither the formatting of the source nor
//! its division into files matters.

mod canonical;
mod definitions;
mod editor;
mod pattern;
mod scope;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse_quote;
use walkdir::WalkDir;

use crate::catalogue::Patch;
use definitions::definitions;
use editor::Editor;
use scope::ItemIndex;

/// The text of each file of a crate, by its path under `src`.
pub type Files = BTreeMap<PathBuf, String>;

pub fn read(folder: &Path) -> Result<Files> {
    let mut files = Files::new();
    for entry in WalkDir::new(folder) {
        let path = entry?.into_path();
        if path.is_file() {
            files.insert(
                path.strip_prefix(folder)?.into(),
                fs::read_to_string(&path)?,
            );
        }
    }
    Ok(files)
}

/// Cargo goes by modification times, so a file that is right is left alone.
pub fn write(folder: &Path, files: &Files) -> Result<()> {
    for (path, text) in files {
        let path = folder.join(path);
        if fs::read_to_string(&path).ok().as_ref() != Some(text) {
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, text)?;
        }
    }
    Ok(())
}

/// A crate, parsed.
pub struct Source {
    files: Files,
    trees: BTreeMap<PathBuf, syn::File>,
    index: ItemIndex,
}

impl Source {
    pub fn parse(files: &Files) -> Result<Self> {
        let (mut trees, mut index) = (BTreeMap::new(), ItemIndex::default());
        for (path, text) in files {
            if path.extension().is_some_and(|extension| extension == "rs")
                && !is_part_of_the_binary(path)
            {
                let tree = syn::parse_file(text).with_context(|| path.display().to_string())?;
                index.add_file(path, &tree);
                trees.insert(path.clone(), tree);
            }
        }
        Ok(Source {
            files: files.clone(),
            trees,
            index,
        })
    }

    pub fn editor(&mut self) -> Editor<'_> {
        let trees = self.trees.values_mut();
        let definitions = trees
            .flat_map(|tree| definitions(&mut tree.items))
            .collect();
        Editor {
            definitions,
            index: &self.index,
        }
    }

    /// The crate with one patch that is always on.
    pub fn with_one(mut self, patch: &Patch) -> Result<Files> {
        let mut editor = self.editor();
        let added = editor.added_module(patch)?;
        for (position, code) in editor.changes(patch)? {
            editor.definitions[position]
                .code
                .set(code.into_iter().collect())?;
        }
        self.print(&[patch], added)
    }

    /// The crate with many patches, of which a run has the one that its folder is named after.
    /// The name is not in a variable or a flag, since the suite controls those.
    pub fn with_switches(mut self, patches: &[&Patch]) -> Result<Files> {
        let mut editor = self.editor();
        let mut arms: BTreeMap<usize, TokenStream> = BTreeMap::new();
        let mut added = quote! {
            fn patch_in_use() -> &'static str {
                static NAME: std::sync::OnceLock<String> = std::sync::OnceLock::new();
                NAME.get_or_init(|| {
                    let binary = std::env::current_exe().unwrap();
                    binary.parent().unwrap().file_name().unwrap().to_string_lossy().into()
                })
            }
        };
        for patch in patches {
            let name = &patch.name;
            added.extend(editor.added_module(patch)?);
            for (position, code) in editor.changes(patch)? {
                arms.entry(position)
                    .or_default()
                    .extend(quote!(#name => { #(#code)* }));
            }
        }
        for (position, arms) in arms {
            let code = &mut editor.definitions[position].code;
            let original = code.tokens();
            code.set(quote!(match crate::patch_in_use() { #arms _ => { #original } }))?;
        }
        self.print(patches, added)
    }

    fn print(mut self, patches: &[&Patch], added_to_the_root: TokenStream) -> Result<Files> {
        let new_code: Vec<&str> = patches.iter().flat_map(|patch| patch.new_code()).collect();
        let shared = self.index.shared_module(&new_code.join(" "));
        for (path, mut tree) in self.trees {
            scope::open_up(&mut tree);
            if path == Path::new("lib.rs") {
                let added: syn::File = syn::parse2(quote!(#shared #added_to_the_root))?;
                tree.items.extend(added.items);
                tree.attrs
                    .push(parse_quote!(#![allow(warnings, unsafe_code)]));
            }
            self.files.insert(path, prettyplease::unparse(&tree));
        }
        Ok(self.files)
    }
}

/// These are compiled apart from the library, so they cannot see its shared module.
fn is_part_of_the_binary(path: &Path) -> bool {
    path == Path::new("main.rs") || path == Path::new("sys/entry.rs")
}
