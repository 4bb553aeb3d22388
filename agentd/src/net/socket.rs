//! A TCP connection under a deadline, so that a peer that dribbles is cut off like one that hangs.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use crate::sys;
use crate::util::wait::{self, Deadline, Interrupt, Registration};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A [`Socket`], or TLS over one.
pub trait Stream: Read + Write + Send {
    fn socket(&mut self) -> &mut Socket;

    /// Tells the peer that nothing more will be written.
    fn finish(&mut self) {
        let _ = self.socket().tcp.shutdown(Shutdown::Write);
    }
}

pub struct Socket {
    pub tcp: Arc<TcpStream>,
    deadline: Deadline,
    _shutdown_on_cancel: Registration,
}

impl Socket {
    pub fn new(tcp: TcpStream, deadline: Deadline) -> io::Result<Self> {
        tcp.set_nodelay(true)?;
        sys::keep_alive(&tcp)?;
        let tcp = Arc::new(tcp);
        let shared = Arc::clone(&tcp);
        let registration = deadline
            .cancel
            .on_cancel(move || drop(shared.shutdown(Shutdown::Both)));
        Ok(Self {
            tcp,
            deadline,
            _shutdown_on_cancel: registration,
        })
    }

    pub fn connect(host: &str, port: u16, deadline: &Deadline) -> io::Result<Self> {
        // Neither a name lookup nor a connect can be interrupted, so they get a thread to block.
        let (reply, connected) = wait::oneshot();
        let address = (host.to_owned(), port);
        wait::spawn("connect", move || reply.send(dial(&address)))?;
        let tcp = connected.wait(deadline)?.ok_or(Interrupt::Cancelled)??;
        Self::new(tcp, deadline.clone())
    }

    /// Moves the deadline to `wait` from now.
    pub fn renew(&mut self, wait: Duration) {
        self.deadline = self.deadline.cancel.deadline(wait);
    }

    /// Runs one socket call with the time that is left. It is repeated if a signal interrupts it.
    fn bounded(
        &self,
        mut call: impl FnMut(&TcpStream, Option<Duration>) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            match call(&self.tcp, Some(self.deadline.remaining()?)) {
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock
                    ) => {}
                // A cancellation shuts the socket down, which must not pass for the end of a body.
                Ok(0) if self.deadline.cancel.is_cancelled() => {}
                result => return result,
            }
        }
    }
}

fn dial(address: &(String, u16)) -> io::Result<TcpStream> {
    let mut failure = io::ErrorKind::AddrNotAvailable.into();
    for candidate in address.to_socket_addrs()? {
        match TcpStream::connect_timeout(&candidate, CONNECT_TIMEOUT) {
            Ok(tcp) => return Ok(tcp),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

impl Stream for Socket {
    fn socket(&mut self) -> &mut Socket {
        self
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bounded(|mut tcp, left| tcp.set_read_timeout(left).and_then(|()| tcp.read(buffer)))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bounded(|mut tcp, left| tcp.set_write_timeout(left).and_then(|()| tcp.write(bytes)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
