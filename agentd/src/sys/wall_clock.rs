//! Notices when the wall clock is set, or the machine wakes. A monotonic timer sees neither.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::{mem, ptr};

use super::check;

/// A timer that never expires, and that the kernel cancels whenever the clock jumps.
pub struct ClockSteps(File);

impl ClockSteps {
    pub fn new() -> io::Result<Self> {
        // SAFETY: `timerfd_create` takes integers only.
        let fd = check(unsafe { libc::timerfd_create(libc::CLOCK_REALTIME, libc::TFD_CLOEXEC) })?;
        // SAFETY: the descriptor was just opened, and nothing else owns it.
        let timer = unsafe { File::from_raw_fd(fd) };
        let flags = libc::TFD_TIMER_ABSTIME | libc::TFD_TIMER_CANCEL_ON_SET;
        // SAFETY: all zeroes is a valid `itimerspec`, which the call only reads.
        check(unsafe {
            let mut never: libc::itimerspec = mem::zeroed();
            never.it_value.tv_sec = libc::time_t::MAX;
            libc::timerfd_settime(timer.as_raw_fd(), flags, &raw const never, ptr::null_mut())
        })?;
        Ok(Self(timer))
    }
}

impl Iterator for ClockSteps {
    type Item = ();

    /// Sleeps until the clock jumps.
    fn next(&mut self) -> Option<()> {
        let error = self.0.read_exact(&mut [0; 8]).err()?;
        (error.raw_os_error() == Some(libc::ECANCELED)).then_some(())
    }
}
