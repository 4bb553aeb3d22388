//! A small HTTP/1.1 client and server over one codec. Each connection carries one exchange.

pub(crate) mod client;
mod codec;
pub(crate) mod server;
mod socket;
mod sse;
mod url;

pub use codec::{
    Body, Fields, Framing, HttpError, RequestHead, ResponseHead, is_field_value, is_token,
};
pub(crate) use socket::{Socket, Stream};
pub use sse::EventStream;
pub use url::{Url, UrlError};

/// The PEM files of an HTTPS listener.
#[derive(Clone, Debug)]
pub struct Identity {
    pub cert: String,
    pub key: String,
    pub client_ca: Option<String>,
}
