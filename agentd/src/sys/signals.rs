//! Signals, turned into bytes on a self-pipe (RFC 0017 §5.2).

use std::io::{self, PipeReader, Read};
use std::os::fd::IntoRawFd;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{mem, ptr};

use libc::c_int;

use super::check;

/// The write end of the self-pipe. It is never closed.
static WAKE_FD: AtomicI32 = AtomicI32::new(-1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Hangup = libc::SIGHUP as isize,
    Interrupt = libc::SIGINT as isize,
    Terminate = libc::SIGTERM as isize,
    Child = libc::SIGCHLD as isize,
}

/// The caught signals, in order of arrival. A process makes one of these.
pub struct Signals(PipeReader);

impl Signals {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let fd = writer.into_raw_fd();
        // SAFETY: `fd` is an open descriptor that this function owns, and F_SETFL takes an `int`.
        check(unsafe { libc::fcntl(fd, libc::F_SETFL, libc::O_NONBLOCK) })?;
        WAKE_FD.store(fd, Ordering::SeqCst);
        Ok(Self(reader))
    }

    /// Catches `signal` from now on, even if the parent process had it blocked or ignored.
    /// `SA_RESTART` is off (RFC 0017 §5.2), so any blocking call may be interrupted.
    pub fn catch(&self, signal: Signal) -> io::Result<()> {
        // SAFETY: all zeroes is a valid `sigaction` and an empty `sigset_t`. The handler has the
        // signature that a `sigaction` without SA_SIGINFO calls, and it is async-signal-safe.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_NOCLDSTOP;
            check(libc::sigaction(
                signal as c_int,
                &raw const action,
                ptr::null_mut(),
            ))?;
            let mut set: libc::sigset_t = mem::zeroed();
            libc::sigaddset(&raw mut set, signal as c_int);
            check(libc::sigprocmask(
                libc::SIG_UNBLOCK,
                &raw const set,
                ptr::null_mut(),
            ))
            .map(drop)
        }
    }
}

impl Iterator for Signals {
    type Item = Signal;

    /// Sleeps until a signal arrives.
    fn next(&mut self) -> Option<Signal> {
        let mut number = [0];
        self.0.read_exact(&mut number).ok()?;
        let known = [
            Signal::Hangup,
            Signal::Interrupt,
            Signal::Terminate,
            Signal::Child,
        ];
        known.into_iter().find(|&signal| signal as u8 == number[0])
    }
}

/// Gives every signal its default action, and blocks none. Async-signal-safe.
pub(super) fn restore_defaults() {
    // SAFETY: SIG_DFL is a valid action for any number, and those that cannot be changed merely
    // fail. All zeroes is an empty `sigset_t`.
    unsafe {
        for number in 1..=libc::SIGRTMAX() {
            libc::signal(number, libc::SIG_DFL);
        }
        let none: libc::sigset_t = mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut());
    }
}

extern "C" fn on_signal(number: c_int) {
    let byte = number as u8;
    // SAFETY: `write` is async-signal-safe and is given one live byte. The errno location is this
    // thread's own, and is put back for the code that was interrupted.
    unsafe {
        let errno = *libc::__errno_location();
        libc::write(WAKE_FD.load(Ordering::SeqCst), (&raw const byte).cast(), 1);
        *libc::__errno_location() = errno;
    }
}
