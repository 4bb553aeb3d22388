//! Outbound requests. A redirect is followed only within its origin, so that a credential goes only
//! where it was meant to.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufReader, Write};

use super::{Body, HttpError, ResponseHead};
use crate::config::Headers;
use crate::net::{Connector, Socket, Stream, Url};
use crate::secret::{Redactor, Secret, SecretError, Template};
use crate::util::wait::Deadline;

const MAX_REDIRECTS: usize = 5;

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
    /// Where a redirect leads that was not followed.
    pub moved_to: Option<Url>,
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
        if let Some(query) = &url.query {
            request.redactor.add(query.clone());
            request.redactor.add_inline(&[query.expose()]);
        }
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

    /// Differs between two requests if a header does, as after a rotation.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (name, value) in &self.fields {
            (name, value.expose()).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// Sends the request and reads the response's head. `deadline` also bounds reading its body.
    pub fn send(
        self,
        body: &[u8],
        tls: &Connector,
        deadline: &Deadline,
    ) -> Result<ClientResponse, HttpError> {
        let mut response = self.send_to(self.url, body, tls, deadline)?;
        for _ in 0..MAX_REDIRECTS {
            // The other redirects let a client turn a POST into a GET.
            let keeps_method = matches!(response.head.status, 307 | 308) || self.method == "GET";
            match &response.moved_to {
                Some(url) if keeps_method && url.origin() == self.url.origin() => {
                    response = self.send_to(url, body, tls, deadline)?;
                }
                _ => break,
            }
        }
        Ok(response)
    }

    fn send_to(
        &self,
        url: &Url,
        body: &[u8],
        tls: &Connector,
        deadline: &Deadline,
    ) -> Result<ClientResponse, HttpError> {
        let socket = Socket::connect(&url.host, url.port, deadline)?;
        let mut stream = if url.secure {
            tls.wrap(socket, &url.host)?
        } else {
            Box::new(socket)
        };
        let sent = stream
            .write_all(&[self.head(url, body.len()).as_bytes(), body].concat())
            .and_then(|()| stream.flush());
        let mut reader = BufReader::new(stream);
        // A peer may refuse and hang up before it has read everything. Its answer says why.
        let head = ResponseHead::read(&mut reader)
            .map_err(|error| sent.err().map_or(error, HttpError::Io))?;
        let location = head.fields.get("location");
        let location = location.filter(|_| (300..400).contains(&head.status));
        Ok(ClientResponse {
            moved_to: location.and_then(|location| url.join(location)),
            body: Body::new(reader, head.framing),
            head,
            redactor: self.redactor.clone(),
        })
    }

    fn head(&self, url: &Url, body_length: usize) -> String {
        let query = url
            .query
            .as_ref()
            .map(|query| format!("?{}", query.expose()))
            .unwrap_or_default();
        let mut head = format!(
            "{} {}{query} HTTP/1.1\r\nhost: {}\r\nconnection: close\r\n",
            self.method,
            url.path,
            url.authority()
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

impl ClientResponse {
    /// For an error message, if this is a redirect.
    pub fn redirect(&self) -> Option<String> {
        let url = self.redactor.quote(&self.moved_to.as_ref()?.to_string());
        Some(format!(
            "a redirect to {url}, which is not followed; configure that URL if it is the right one"
        ))
    }
}
