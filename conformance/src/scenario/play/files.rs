//! The steps that change files.

use super::config_file::FileSettings;
use super::player::Player;
use crate::scenario::format::{Edit, FileFlaw, FileWrite, Rotation, Step, Way};
use crate::types::Outcome;
use crate::world::CONFIG_FILE;

impl Player<'_> {
    /// A file that is ever swapped lies in a volume from the beginning.
    pub(super) fn mount_volumes<'s>(&self, mut steps: impl Iterator<Item = &'s Step>) -> Outcome {
        steps.try_for_each(|step| match step.file_written() {
            Some((name, Way::Swap)) if !self.world.dir().join(path_of(name)).exists() => {
                self.world.mount(path_of(name))
            }
            _ => Ok(()),
        })
    }

    pub(super) fn write(&mut self, edit: &Edit) -> Outcome {
        let way = edit.by.unwrap_or_default();
        self.file.apply(edit);
        self.note_change_to(CONFIG_FILE, edit.flaw.is_none().then_some(way));
        self.put_config(&self.file, edit.flaw, way)
    }

    /// A write is a watch's trigger, which the next step could overtake.
    pub(super) fn write_and_wait(&mut self, edit: &Edit, next: Option<&Step>) -> Outcome {
        self.write(edit)?;
        let is_left_to_the_laws =
            matches!(next, Some(Step::ExpectLawful(probe)) if !probe.is_a_run());
        match self
            .running()
            .filter(|own| own.watches && !own.is_draining && is_left_to_the_laws)
        {
            Some(process) => process.daemon.allow_a_reload_to_begin(self.acted),
            None => Ok(()),
        }
    }

    pub(super) fn write_file(&mut self, file: &FileWrite) -> Outcome {
        let path = path_of(&file.name);
        self.note_change_to(path, None);
        self.put(path, file.text.as_bytes(), file.by.unwrap_or_default())
    }

    pub(super) fn rotate(&mut self, rotation: &Rotation) -> Outcome {
        self.write_file(&FileWrite {
            name: rotation.file().into(),
            text: self.world.secret(&rotation.to),
            by: rotation.by,
        })
    }

    pub(super) fn delete(&mut self, name: &str) -> Outcome {
        self.note_change_to(path_of(name), None);
        self.world.remove(path_of(name))
    }

    pub(super) fn put_config(
        &self,
        file: &FileSettings,
        flaw: Option<FileFlaw>,
        way: Way,
    ) -> Outcome {
        let config = self.config(file)?;
        let mut bytes = match flaw {
            Some(FileFlaw::Pipe) => return self.world.replace_with_a_pipe(CONFIG_FILE),
            Some(FileFlaw::Empty) => String::new(),
            Some(FileFlaw::Typo) => self.world.render_config(&config.with_typo())?,
            Some(FileFlaw::HalfWritten) | None => self.world.render_config(&config)?,
        }
        .into_bytes();
        if flaw == Some(FileFlaw::HalfWritten) {
            bytes.truncate(bytes.len() / 2);
        }
        self.put(CONFIG_FILE, &bytes, way)
    }

    fn put(&self, path: &str, bytes: &[u8], way: Way) -> Outcome {
        match way {
            Way::Rename => self.world.write(path, bytes).map(drop),
            Way::Overwrite => self.world.overwrite(path, bytes, self.world.keeps_times()),
            Way::OverwriteKeepingTime => self.world.overwrite(path, bytes, true),
            Way::RenameKeepingTime => self.world.replace(path, bytes, true),
            Way::RenameBackdated => self.world.backdate(path, bytes),
            Way::Swap => self.world.swap(path, bytes),
        }
    }

    /// To a daemon that watches its config file, a change is a request to reload. `way` is given if
    /// the change can be made again.
    fn note_change_to(&mut self, path: &str, way: Option<Way>) {
        let Some(process) = self.process.as_mut().filter(|_| path == CONFIG_FILE) else {
            return;
        };
        if process.watches {
            (process.reload_asked, process.reload_asked_by) = (self.acted, way);
        }
        // The events of a reload that is over say nothing of this file.
        if process.watches || !process.awaits_a_reload {
            self.cause = self.acted;
        }
    }
}

/// A scenario's name for a file, as a path below the sandbox's folder.
fn path_of(name: &str) -> &str {
    if name == Step::CONFIG {
        CONFIG_FILE
    } else {
        name
    }
}
