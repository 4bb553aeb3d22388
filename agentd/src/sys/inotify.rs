//! Directory watches.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::check;

const HEADER_BYTES: usize = size_of::<libc::inotify_event>();

pub struct Inotify(File);

/// Identifies a watched directory.
pub type WatchId = libc::c_int;

pub enum Change {
    /// An entry was made. If it is a regular file, its content is yet to come.
    Created(WatchId, OsString),
    /// An entry was written and closed, or renamed into place.
    Completed(WatchId, OsString),
    /// A watched directory moved or went away, or the kernel dropped events.
    Unknown,
}

impl Inotify {
    pub fn new() -> io::Result<Self> {
        // SAFETY: `inotify_init1` takes only flags.
        let fd = check(unsafe { libc::inotify_init1(libc::IN_CLOEXEC) })?;
        // SAFETY: the descriptor was just opened, and nothing else owns it.
        Ok(Self(unsafe { File::from_raw_fd(fd) }))
    }

    /// Watches a directory. Watching it again gives the same id.
    pub fn watch(&self, directory: &Path) -> io::Result<WatchId> {
        let path = CString::new(directory.as_os_str().as_bytes())?;
        let mask = libc::IN_CREATE
            | libc::IN_CLOSE_WRITE
            | libc::IN_MOVED_TO
            | libc::IN_DELETE_SELF
            | libc::IN_MOVE_SELF;
        // SAFETY: the descriptor is open, and `path` is NUL-terminated and outlives the call.
        check(unsafe { libc::inotify_add_watch(self.0.as_raw_fd(), path.as_ptr(), mask) })
    }

    pub fn unwatch(&self, id: WatchId) {
        // SAFETY: the call takes integers only. It fails harmlessly if the directory is gone.
        unsafe { libc::inotify_rm_watch(self.0.as_raw_fd(), id) };
    }

    /// Sleeps until something changes.
    pub fn changes(&mut self) -> io::Result<Vec<Change>> {
        let mut buffer = [0; 4096];
        let length = self.0.read(&mut buffer)?;
        let mut changes = Vec::new();
        let mut rest = &buffer[..length];
        while let Some((header, tail)) = rest.split_first_chunk::<HEADER_BYTES>() {
            // SAFETY: `header` has the size of an `inotify_event`, whose fields are all integers.
            let event = unsafe {
                header
                    .as_ptr()
                    .cast::<libc::inotify_event>()
                    .read_unaligned()
            };
            let Some((padded, next)) = tail.split_at_checked(event.len as usize) else {
                break;
            };
            let name =
                OsStr::from_bytes(padded.split(|&byte| byte == 0).next().unwrap_or_default());
            if event.mask & libc::IN_CREATE != 0 {
                changes.push(Change::Created(event.wd, name.into()));
            } else if !name.is_empty() {
                changes.push(Change::Completed(event.wd, name.into()));
            } else if event.mask & libc::IN_IGNORED == 0 {
                changes.push(Change::Unknown);
            }
            rest = next;
        }
        Ok(changes)
    }
}
