//! Watches on files and directories.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use super::{check, retry};

const HEADER_BYTES: usize = size_of::<libc::inotify_event>();

pub struct Inotify {
    events: File,
    /// Polls as urgent after each mount and unmount, of which inotify says nothing.
    mounts: Option<File>,
}

/// Identifies a watched file or directory.
pub type WatchId = libc::c_int;

/// What a watch reports.
#[derive(Clone, Copy)]
pub enum Interest {
    /// A directory's entries being made or replaced, and its own move.
    Entries,
    /// A file being written, by whichever name and through whichever mount.
    Content,
    /// Only a directory's own move.
    Position,
}

pub enum Change {
    /// An entry was made. If it is a regular file, its content may be yet to come.
    Created(WatchId, OsString),
    /// An entry was written and closed, or renamed into place.
    Completed(WatchId, OsString),
    /// A watched file is being written, or has lost a link or a permission.
    Touched,
    /// A watched file was closed, something moved or was mounted, or the kernel dropped events.
    Unknown,
}

impl Inotify {
    pub fn new() -> io::Result<Self> {
        // SAFETY: `inotify_init1` takes only flags.
        let fd = check(unsafe { libc::inotify_init1(libc::IN_CLOEXEC) })?;
        // SAFETY: the descriptor was just opened, and nothing else owns it.
        let events = unsafe { File::from_raw_fd(fd) };
        let mounts = File::open("/proc/self/mounts").ok();
        Ok(Self { events, mounts })
    }

    /// Watching something again gives the same id, and adds to what is reported.
    pub fn watch(&self, path: &Path, interest: Interest) -> io::Result<WatchId> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        let mask = match interest {
            Interest::Entries => libc::IN_CREATE | libc::IN_CLOSE_WRITE | libc::IN_MOVED_TO,
            Interest::Content => libc::IN_MODIFY | libc::IN_ATTRIB | libc::IN_CLOSE_WRITE,
            Interest::Position => 0,
        };
        let mask = mask | libc::IN_DELETE_SELF | libc::IN_MOVE_SELF | libc::IN_MASK_ADD;
        // SAFETY: the descriptor is open, and `path` is NUL-terminated and outlives the call.
        check(unsafe { libc::inotify_add_watch(self.events.as_raw_fd(), path.as_ptr(), mask) })
    }

    pub fn unwatch(&self, id: WatchId) {
        // SAFETY: the call takes integers only. It fails harmlessly if the directory is gone.
        unsafe { libc::inotify_rm_watch(self.events.as_raw_fd(), id) };
    }

    /// Sleeps until something changes, or for `timeout`.
    pub fn changes(&mut self, timeout: Option<Duration>) -> io::Result<Vec<Change>> {
        let mounts = self.mounts.as_ref().map_or(-1, File::as_raw_fd);
        let mut watched = [
            (self.events.as_raw_fd(), libc::POLLIN),
            (mounts, libc::POLLPRI),
        ]
        .map(|(fd, events)| libc::pollfd {
            fd,
            events,
            revents: 0,
        });
        let millis = timeout.map_or(-1, |timeout| timeout.as_millis() as libc::c_int + 1);
        // SAFETY: the pointer is to two live `pollfd`s, and the count is two.
        if retry(|| unsafe { libc::poll(watched.as_mut_ptr(), 2, millis) } as isize)? == 0 {
            return Ok(Vec::new());
        }
        if watched[1].revents != 0 {
            return Ok(vec![Change::Unknown]);
        }
        let mut buffer = [0; 4096];
        let length = self.events.read(&mut buffer)?;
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
            } else if event.mask & (libc::IN_MODIFY | libc::IN_ATTRIB) != 0 {
                changes.push(Change::Touched);
            } else if event.mask & libc::IN_IGNORED == 0 {
                changes.push(Change::Unknown);
            }
            rest = next;
        }
        Ok(changes)
    }
}

/// The kind of file system that `path` is on, if another machine can change it unseen by inotify.
pub fn remote_file_system(path: &Path) -> Option<&'static str> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    // SAFETY: all zeroes is a valid `statfs` for the call to fill in, and `path` is NUL-terminated.
    let kind = unsafe {
        let mut status: libc::statfs = std::mem::zeroed();
        check(libc::statfs(path.as_ptr(), &raw mut status)).ok()?;
        status.f_type as u32
    };
    match kind {
        0x6969 => Some("NFS"),
        0xff53_4d42 | 0xfe53_4d42 => Some("SMB"),
        0x0102_1997 => Some("9p"),
        0x00c3_6400 => Some("Ceph"),
        0x6573_5546 => Some("FUSE"),
        _ => None,
    }
}
