//! Starts a program without copying the daemon.
//!
//! `Command` can set a parent-death signal only by forking. A fork takes time for each thread's
//! stack and stops the other threads meanwhile, which with a thousand servers starves the signals.

use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{io, mem, ptr};

use super::process::Pid;
use super::{check, limits, signals};

/// For the child, until it has loaded the program.
const STACK_BYTES: usize = 64 << 10;

pub struct Program {
    /// Without a slash, it is looked for in the daemon's `PATH`.
    pub path: OsString,
    pub args: Vec<String>,
    /// All of its variables.
    pub env: Vec<(OsString, OsString)>,
}

/// What the child needs, made ready by the parent, since the child must not allocate.
struct Handover {
    argv: Vec<*const c_char>,
    envp: Vec<*const c_char>,
    streams: [OwnedFd; 3],
    errno: AtomicI32,
}

/// Starts `program` with `streams` as its stdin, stdout and stderr. It leads a new process group,
/// has default signals and limits, and is killed if the calling thread dies.
pub fn spawn(program: &Program, streams: [OwnedFd; 3]) -> io::Result<Pid> {
    let args = program.args.iter().map(OsStr::new);
    let args = c_strings(
        [&*program.path]
            .into_iter()
            .chain(args)
            .map(OsStr::as_bytes),
    )?;
    let variables = program.env.iter();
    let env =
        c_strings(variables.map(|(name, value)| [name.as_bytes(), value.as_bytes()].join(&b'=')))?;
    let handover = Handover {
        argv: pointers(&args),
        envp: pointers(&env),
        streams,
        errno: AtomicI32::new(0),
    };
    // `execvpe` copies the arguments to the stack if the program is a script with no `#!` line.
    let bytes = STACK_BYTES + size_of_val(&handover.argv[..]);
    let mut stack = Vec::<u128>::with_capacity(bytes / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: CLONE_VFORK suspends this thread until the child has loaded the program or ended, so
    // `stack`, `handover` and the strings outlive its use of them. Signals are blocked so that no
    // handler of the daemon's runs in the child. All zeroes is a valid `sigset_t`.
    let pid = unsafe {
        let (mut all, mut before): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        let argument = (&raw const handover).cast_mut().cast();
        let pid = check(libc::clone(become_program, top.cast(), flags, argument));
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
        pid
    }?;
    match handover.errno.load(Ordering::SeqCst) {
        0 => Ok(pid),
        errno => Err(io::Error::from_raw_os_error(errno)),
    }
}

/// The child. It shares the daemon's memory, so it neither allocates nor locks.
extern "C" fn become_program(handover: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes a `Handover` that is live until this child is done with it.
    let handover = unsafe { &*handover.cast::<Handover>() };
    let errno = load_program(handover)
        .err()
        .and_then(|error| error.raw_os_error());
    (handover.errno).store(errno.unwrap_or(libc::EINVAL), Ordering::SeqCst);
    // SAFETY: `_exit` runs none of the daemon's exit handlers.
    unsafe { libc::_exit(127) }
}

/// Returns only if it fails.
fn load_program(handover: &Handover) -> io::Result<c_int> {
    let Handover { argv, envp, .. } = handover;
    // SAFETY: the descriptors are open, and are above 2 because the daemon's own standard streams
    // are. Both lists hold NUL-terminated strings and end with a null. The rest take integers.
    unsafe {
        for (number, stream) in (0..).zip(&handover.streams) {
            check(libc::dup2(stream.as_raw_fd(), number))?;
        }
        check(libc::setpgid(0, 0))?;
        check(libc::prctl(
            libc::PR_SET_PDEATHSIG,
            libc::SIGKILL as libc::c_ulong,
        ))?;
        limits::restore_open_files();
        signals::restore_defaults();
        check(libc::execvpe(argv[0], argv.as_ptr(), envp.as_ptr()))
    }
}

fn c_strings(texts: impl Iterator<Item = impl Into<Vec<u8>>>) -> io::Result<Vec<CString>> {
    texts.map(|text| Ok(CString::new(text)?)).collect()
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    let each = strings.iter().map(|string| string.as_ptr());
    each.chain([ptr::null()]).collect()
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    fn output(path: &str, args: &[&str]) -> io::Result<String> {
        let program = Program {
            path: path.into(),
            args: args.iter().map(ToString::to_string).collect(),
            env: vec![("GIVEN".into(), "a=b".into())],
        };
        let (reader, writer) = io::pipe()?;
        let stdin = File::open("/dev/null")?;
        spawn(
            &program,
            [stdin.into(), writer.try_clone()?.into(), writer.into()],
        )?;
        io::read_to_string(reader)
    }

    #[test]
    fn a_program_is_found_by_name_and_gets_only_what_it_is_given() {
        assert_eq!(output("env", &["X=y z"]).unwrap(), "GIVEN=a=b\nX=y z\n");
    }

    #[test]
    fn no_signal_is_left_blocked() {
        let status = output("cat", &["/proc/self/status"]).unwrap();
        assert!(status.contains("SigBlk:\t0000000000000000"), "{status}");
    }

    #[test]
    fn the_reason_why_a_program_cannot_start_is_given() {
        let kind = |path, args| output(path, args).unwrap_err().kind();
        assert_eq!(kind("/no/such/program", &[]), io::ErrorKind::NotFound);
        assert_eq!(kind("/dev/null", &[]), io::ErrorKind::PermissionDenied);
        assert_eq!(kind("env", &["a\0"]), io::ErrorKind::InvalidInput);
    }
}
