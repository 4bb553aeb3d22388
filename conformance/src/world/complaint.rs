//! What a mock says of a request that a real peer would refuse.
//!
//! The mock serves it all the same, so that the defect fails one check and not every one.

use std::fmt;

use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Peer {
    Model,
    Server,
}

pub struct Complaint {
    pub peer: Peer,
    /// Which request it is about, such as `call 2`.
    pub request: String,
    pub objection: String,
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "complaint about {}: {}", self.request, self.objection)
    }
}

pub fn content_type_objection(headers: &HeaderMap) -> Option<String> {
    let is_json = media_types(headers, CONTENT_TYPE.as_str()).any(|own| own == "application/json");
    (!is_json).then(|| "its content-type is not application/json".into())
}

/// The media types that a header lists, in lower case and without their parameters.
pub fn media_types(headers: &HeaderMap, name: &str) -> impl Iterator<Item = String> {
    let values = headers.get_all(name).iter().flat_map(|own| own.to_str());
    let listed = values.flat_map(|own| own.split(','));
    listed.filter_map(|own| Some(own.split(';').next()?.trim().to_lowercase()))
}
