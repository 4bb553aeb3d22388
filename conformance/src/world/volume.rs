//! A ConfigMap or Secret volume, updated as the kubelet does it.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::sandbox::World;
use crate::types::Outcome;

const FILE: &str = "data.json";

/// The file is a link into `..data`, which links to the current version's folder. An update swaps
/// `..data`, so no event in the volume ever carries the file's name.
pub struct Volume<'w> {
    world: &'w World<'w>,
    dir: PathBuf,
    version: Cell<u32>,
}

impl<'w> Volume<'w> {
    pub fn mount(world: &'w World, contents: &str) -> Outcome<Self> {
        let volume = Volume {
            world,
            dir: world.dir().join("volume"),
            version: Cell::new(0),
        };
        fs::create_dir_all(volume.dir.join("..v0"))?;
        volume.swap(contents)?;
        symlink(format!("..data/{FILE}"), volume.path())?;
        Ok(volume)
    }

    pub fn path(&self) -> String {
        self.dir.join(FILE).display().to_string()
    }

    /// Renames a new file over the current version's, leaving the links alone.
    pub fn replace_file(&self, contents: &str) -> Outcome {
        self.world
            .write(&format!("volume/..data/{FILE}"), contents)
            .map(drop)
    }

    pub fn swap(&self, contents: &str) -> Outcome {
        self.world
            .log_action(format!("swaps the volume's ..data link: {contents}"));
        let old = self.version.replace(self.version.get() + 1);
        let folder = format!("..v{}", old + 1);
        fs::create_dir(self.dir.join(&folder))?;
        fs::write(self.dir.join(&folder).join(FILE), contents)?;
        symlink(folder, self.dir.join("..data_tmp"))?;
        fs::rename(self.dir.join("..data_tmp"), self.dir.join("..data"))?;
        Ok(fs::remove_dir_all(self.dir.join(format!("..v{old}")))?)
    }
}
