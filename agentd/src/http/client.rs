//! Outbound requests. Redirects are not followed, so a credential goes only where it was meant to.

use std::io::{BufReader, Write};

use super::{Body, HttpError, ResponseHead};
use crate::config::Headers;
use crate::net::{Connector, Socket, Stream, Url};
use crate::secret::{Redactor, Secret, SecretError, Template};
use crate::util::wait::Deadline;

/// One request. The secrets in it are read as it is built, and dropped with it.
pub struct ClientRequest<'a> {
    method: &'static str,
    url: &'a Url,
    fields: Vec<(String, Secret)>,
    redactor: Redactor,
}

pub struct ClientResponse {
    pub head: ResponseHead,
    pub body: Body<BufReader<Box<dyn Stream>>>,
    /// Knows the request's secrets, in case the peer echoes them.
    pub redactor: Redactor,
}

impl<'a> ClientRequest<'a> {
    pub fn new(method: &'static str, url: &'a Url) -> Self {
        let mut request = Self {
            method,
            url,
            fields: Vec::new(),
            redactor: Redactor::default(),
        };
        request.set("user-agent", concat!("agentd/", env!("CARGO_PKG_VERSION")));
        if method == "POST" {
            request.set("content-type", "application/json");
        }
        url.query
            .iter()
            .for_each(|query| request.redactor.add(query.clone()));
        request
    }

    /// Sets a field, replacing any of the same name. `value` must be a valid field value.
    pub fn set(&mut self, name: &str, value: &str) {
        self.fields
            .retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.fields.push((name.into(), Secret::new(value)));
    }

    pub fn set_template(&mut self, name: &str, template: &Template) -> Result<(), SecretError> {
        template
            .render(&mut self.redactor)
            .map(|value| self.set(name, value.expose()))
    }

    pub fn set_declared(&mut self, headers: &Headers) -> Result<(), SecretError> {
        headers
            .iter()
            .try_for_each(|(name, template)| self.set_template(name, template))
    }

    /// Sends the request and reads the response's head. `deadline` also bounds reading its body.
    pub fn send(
        self,
        body: &[u8],
        tls: &Connector,
        deadline: &Deadline,
    ) -> Result<ClientResponse, HttpError> {
        let socket = Socket::connect(&self.url.host, self.url.port, deadline)?;
        let mut stream = if self.url.secure {
            tls.wrap(socket, &self.url.host)?
        } else {
            Box::new(socket)
        };
        let sent = stream
            .write_all(&[self.head(body.len()).as_bytes(), body].concat())
            .and_then(|()| stream.flush());
        let mut reader = BufReader::new(stream);
        // A peer may refuse and hang up before it has read everything. Its answer says why.
        let head = ResponseHead::read(&mut reader)
            .map_err(|error| sent.err().map_or(error, HttpError::Io))?;
        Ok(ClientResponse {
            body: Body::new(reader, head.framing),
            head,
            redactor: self.redactor,
        })
    }

    fn head(&self, body_length: usize) -> String {
        let query = self
            .url
            .query
            .as_ref()
            .map(|query| format!("?{}", query.expose()))
            .unwrap_or_default();
        let mut head = format!(
            "{} {}{query} HTTP/1.1\r\nhost: {}\r\nconnection: close\r\n",
            self.method,
            self.url.path,
            self.url.authority()
        );
        for (name, value) in &self.fields {
            head += &format!("{name}: {}\r\n", value.expose());
        }
        if self.method == "POST" {
            head += &format!("content-length: {body_length}\r\n");
        }
        head + "\r\n"
    }
}
