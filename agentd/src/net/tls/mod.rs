//! TLS for a socket, in both directions. Without the feature `tls`, every use of it is an error.

#[cfg(not(feature = "tls"))]
mod disabled;
#[cfg(feature = "tls")]
mod enabled;

#[cfg(not(feature = "tls"))]
pub use disabled::{Acceptor, Connector};
#[cfg(feature = "tls")]
pub use enabled::{Acceptor, Connector};

/// The PEM files of an HTTPS listener.
#[derive(Clone, Debug)]
pub struct Identity {
    pub cert: String,
    pub key: String,
    pub client_ca: Option<String>,
}
