//! The defaults of a process that do not suit a daemon with many servers or large messages.

use std::sync::OnceLock;

static INHERITED_OPEN_FILES: OnceLock<libc::rlimit> = OnceLock::new();

/// A stdio server costs three descriptors, and the usual soft limit is 1,024.
pub fn raise_open_files() {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: both calls are given one live `rlimit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) == 0 {
            INHERITED_OPEN_FILES.get_or_init(|| limit);
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
        }
    }
}

/// For a child, which may use `select`. Async-signal-safe.
pub(super) fn restore_open_files() {
    if let Some(limit) = INHERITED_OPEN_FILES.get() {
        // SAFETY: the call only reads one live `rlimit`.
        unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, limit) };
    }
}

/// Left alone, glibc keeps the memory of the largest message that it has seen, and reserves 64 MiB
/// of addresses for each of many threads.
pub fn keep_memory_small() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes integers only.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// By itself glibc gives back only the end of its heap, and so keeps what many small values took.
pub fn give_back_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` takes an integer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
