//! Ports for the target to listen on, and ports where nothing listens.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixListener};

/// Below the range from which the kernel picks, so no other sandbox gets one by chance between
/// our choice and the target's bind.
const RANGE: std::ops::Range<u16> = 21_000..29_000;

/// A free loopback port that no other copy of the suite will pick while this lives.
pub struct Port {
    pub address: SocketAddr,
    _claim: UnixListener,
}

impl Port {
    pub fn reserve() -> io::Result<Self> {
        // From a random place, since the ports that were just used are still closing.
        let first = fastrand::u16(RANGE);
        (first..RANGE.end)
            .chain(RANGE.start..first)
            .find_map(|port| Port::claim(port).ok())
            .ok_or(io::ErrorKind::AddrInUse.into())
    }

    fn claim(port: u16) -> io::Result<Self> {
        let name = net::SocketAddr::from_abstract_name(format!("agentd-conformance-port-{port}"))?;
        let claim = UnixListener::bind_addr(&name)?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        // Without SO_REUSEADDR, since the target may bind without it too.
        tokio::net::TcpSocket::new_v4()?.bind(address)?;
        Ok(Port {
            address,
            _claim: claim,
        })
    }

    /// Takes the port, so that a target which tries to bind it fails.
    pub fn occupy(&self) -> io::Result<TcpListener> {
        TcpListener::bind(self.address)
    }
}
