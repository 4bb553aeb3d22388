//! The same two types in a build without the feature `tls`, where validation refuses `https://`.

use std::io;

use super::Identity;
use crate::net::socket::{Socket, Stream};
use crate::util::features;

#[derive(Clone)]
pub struct Connector;

pub enum Acceptor {}

impl Connector {
    pub fn new(extra_roots: Option<&str>) -> io::Result<Self> {
        extra_roots.map_or(Ok(Self), |_| Err(no_tls()))
    }

    pub fn wrap(&self, _socket: Socket, _host: &str) -> io::Result<Box<dyn Stream>> {
        Err(no_tls())
    }
}

impl Acceptor {
    pub fn new(_identity: Identity) -> io::Result<Self> {
        Err(no_tls())
    }

    pub fn wrap(&self, _socket: Socket) -> io::Result<Box<dyn Stream>> {
        match *self {}
    }
}

fn no_tls() -> io::Error {
    io::Error::other(features::lacking("HTTPS", "tls"))
}
