//! The C entry point, compiled into the binary instead of the library.
//!
//! Rust's own start-up reads `/proc/self/maps` and maps a signal stack, only to word the message
//! for a stack overflow. That costs more than `--validate-config` does. This keeps the two other
//! things that it does.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

// SAFETY: under `no_main` nothing else defines `main`, and this is the signature that libc calls.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: ignoring a signal involves no handler. A write to a closed pipe now fails instead.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    // A closed standard stream would lend its number to a socket, which would then get the logs.
    for fd in 0..=2 {
        // SAFETY: F_GETFD takes no argument, and the path is NUL-terminated. `open` takes the
        // lowest free descriptor, which is `fd`.
        if unsafe {
            libc::fcntl(fd, libc::F_GETFD) < 0
                && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) < 0
        } {
            return agentd::cli::Exit::Failure as c_int;
        }
    }
    // SAFETY: libc passes `argc` NUL-terminated strings, which last as long as the process.
    let args = (1..argc as usize).map(|index| unsafe { CStr::from_ptr(*argv.add(index)) });
    agentd::cli::run(args.map(|arg| OsStr::from_bytes(arg.to_bytes()).to_owned())) as c_int
}
