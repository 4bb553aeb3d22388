//! The only `unsafe` and the only `libc`: small safe wrappers over Linux system calls.
#![allow(unsafe_code)]

pub mod inotify;
pub mod limits;
pub mod process;
pub mod signals;
pub mod spawn;

use std::fs::File;
use std::io;
use std::net::TcpStream;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use libc::c_int;

/// Opens a path for reading. A FIFO opens at once, instead of waiting for its writer.
pub fn open_without_waiting(path: &str) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
}

/// Writes some of `bytes` to a blocking descriptor, unless it stays full for `timeout`.
///
/// The descriptor is shared with other processes, so it cannot be made non-blocking.
pub fn write_within(fd: BorrowedFd<'_>, bytes: &[u8], timeout: Duration) -> io::Result<usize> {
    let mut watched = libc::pollfd {
        fd: fd.as_raw_fd(),
        events: libc::POLLOUT,
        revents: 0,
    };
    let millis = c_int::try_from(timeout.as_millis()).unwrap_or(c_int::MAX);
    // SAFETY: the pointer is to one live `pollfd`, and the count is one.
    if retry(|| unsafe { libc::poll(&raw mut watched, 1, millis) } as isize)? == 0 {
        return Err(io::Error::new(
            io::ErrorKind::TimedOut,
            "its reader has stopped reading",
        ));
    }
    // A writable pipe has room for `PIPE_BUF` bytes, so this write does not block.
    let count = bytes.len().min(libc::PIPE_BUF);
    // SAFETY: `bytes` is live and at least `count` long, and `fd` is borrowed, so it is open.
    retry(|| unsafe { libc::write(fd.as_raw_fd(), bytes.as_ptr().cast(), count) })
}

/// Has the kernel probe a quiet connection, to notice a vanished peer in about two minutes.
pub fn keep_alive(socket: &TcpStream) -> io::Result<()> {
    let options: [(c_int, c_int, c_int); 3] = [
        (libc::SOL_SOCKET, libc::SO_KEEPALIVE, 1),
        (libc::IPPROTO_TCP, libc::TCP_KEEPIDLE, 30),
        (libc::IPPROTO_TCP, libc::TCP_KEEPINTVL, 10),
    ];
    for (level, name, value) in options {
        let size = size_of::<c_int>() as libc::socklen_t;
        // SAFETY: the socket is open, and each of these options takes one `int`, which `value` is.
        check(unsafe {
            libc::setsockopt(
                socket.as_raw_fd(),
                level,
                name,
                (&raw const value).cast(),
                size,
            )
        })?;
    }
    Ok(())
}

fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(result)
    }
}

/// Repeats a call for as long as a signal interrupts it.
fn retry(mut call: impl FnMut() -> isize) -> io::Result<usize> {
    loop {
        match usize::try_from(call()).map_err(|_| io::Error::last_os_error()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
