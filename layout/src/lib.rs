//! Rules for the shape of this workspace's source. Each returns its violations, one to a line.

pub mod floors;
pub mod formatting;
pub mod names;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use proc_macro2::TokenStream;
use walkdir::WalkDir;

pub struct SourceFile {
    /// Relative to the folder that was read.
    pub path: PathBuf,
    pub text: String,
}

impl SourceFile {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        SourceFile {
            path: path.into(),
            text: text.into(),
        }
    }

    /// Every Rust file below `folder`, outside of build output.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| !is_build_output(entry.path())) {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                files.push(Self::new(
                    path.strip_prefix(folder)?,
                    fs::read_to_string(&path)?,
                ));
            }
        }
        Ok(files)
    }

    fn tokens(&self) -> Result<TokenStream> {
        self.text
            .parse()
            .map_err(|error| anyhow!("{}: {error}", self.path.display()))
    }

    fn items(&self) -> Result<Vec<syn::Item>> {
        Ok(syn::parse2::<syn::File>(self.tokens()?)?.items)
    }

    fn at(&self, line: usize) -> String {
        format!("{}:{line}", self.path.display())
    }
}

/// Cargo's own `target` stands beside a manifest, which a module of that name does not.
fn is_build_output(path: &Path) -> bool {
    path.ends_with("target") && path.with_file_name("Cargo.toml").exists()
}
