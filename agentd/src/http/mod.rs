//! A small HTTP/1.1 client and server over one codec. Each connection carries one exchange.

pub(crate) mod client;
mod codec;
mod released;
pub(crate) mod retry_after;
pub(crate) mod server;
mod sse;

pub use codec::{Body, Fields, Framing, HttpError, RequestHead, ResponseHead};
pub use released::*;
pub(crate) use sse::Cursor;
pub use sse::EventStream;
