//! URLs, header syntax, sockets and TLS: what both validating a config and speaking HTTP need.

mod header;
mod socket;
mod tls;
mod url;

pub use header::{is_field_value, is_token};
pub use socket::{Socket, Stream};
pub use tls::{Acceptor, Connector, Identity};
pub use url::{Url, UrlError};
