//! `http://` and `https://` URLs.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use serde::{Serialize, Serializer};

use crate::secret::{MASK, Secret};

/// It displays with its query masked, since some endpoints take their key there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub secure: bool,
    /// In lower case. An IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
    /// Starts with `/`.
    pub path: String,
    pub(crate) query: Option<Secret>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum UrlError {
    Scheme,
    Character,
    Credentials,
    Host,
    Port,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, UrlError> {
        let (secure, rest) = match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (false, rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (true, rest),
            _ => return Err(UrlError::Scheme),
        };
        if !rest.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(UrlError::Character);
        }
        let rest = rest.split_once('#').map_or(rest, |(rest, _fragment)| rest);
        let (rest, query) = rest.split_once('?').map_or((rest, None), |(rest, query)| {
            (rest, Some(Secret::new(query)))
        });
        let (authority, path) = rest
            .find('/')
            .map_or((rest, "/"), |slash| rest.split_at(slash));
        if authority.contains('@') {
            return Err(UrlError::Credentials);
        }
        let (host, port) = match authority
            .rsplit_once(':')
            .filter(|_| !authority.ends_with(']'))
        {
            Some((host, port)) => (host, port.parse().map_err(|_| UrlError::Port)?),
            None => (authority, default_port(secure)),
        };
        Ok(Self {
            secure,
            host: parse_host(host).ok_or(UrlError::Host)?,
            port,
            path: path.into(),
            query,
        })
    }

    pub fn scheme(&self) -> &'static str {
        if self.secure { "https" } else { "http" }
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost"
            || self
                .host
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback())
    }

    /// The value of a `Host` header.
    pub fn authority(&self) -> String {
        let host = if self.host.contains(':') {
            format!("[{}]", self.host)
        } else {
            self.host.clone()
        };
        if self.port == default_port(self.secure) {
            host
        } else {
            format!("{host}:{}", self.port)
        }
    }

    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme(), self.authority())
    }

    /// Where a `Location` header leads from here.
    pub(crate) fn join(&self, location: &str) -> Option<Self> {
        let base = if location.starts_with("//") {
            format!("{}:", self.scheme())
        } else if location.starts_with('/') {
            self.origin()
        } else if location.split(['/', '?']).next()?.contains(':') {
            String::new()
        } else {
            self.origin() + &self.path[..=self.path.rfind('/')?]
        };
        Self::parse(&(base + location)).ok()
    }
}

fn default_port(secure: bool) -> u16 {
    if secure { 443 } else { 80 }
}

fn parse_host(host: &str) -> Option<String> {
    if let Some(bracketed) = host.strip_prefix('[') {
        return Some(
            bracketed
                .strip_suffix(']')?
                .parse::<Ipv6Addr>()
                .ok()?
                .to_string(),
        );
    }
    let is_name = !host.is_empty()
        && host
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    is_name.then(|| host.to_ascii_lowercase())
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.path == "/" { "" } else { &self.path };
        write!(f, "{}{path}", self.origin())?;
        self.query.iter().try_for_each(|_| write!(f, "?{MASK}"))
    }
}

impl Serialize for Url {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for UrlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scheme => "expected an https:// URL, or an http:// URL on loopback",
            Self::Character => "a URL takes no spaces or non-ASCII characters; percent-encode them",
            Self::Credentials => "a URL must not hold credentials; send them in a header",
            Self::Host => "the URL has no valid host",
            Self::Port => "the URL's port is not a number up to 65535",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_displays_in_normal_form_with_its_query_masked() {
        for (text, shown) in [
            ("HTTPS://Example.com:443/", "https://example.com"),
            (
                "http://[::1]:8080/v1?key=abc#top",
                "http://[::1]:8080/v1?***",
            ),
            ("http://[::1]?a", "http://[::1]?***"),
        ] {
            assert_eq!(Url::parse(text).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn malformed_urls_are_refused_by_cause() {
        for (text, error) in [
            ("unix:///run/a.sock", UrlError::Scheme),
            ("http://a/b\r\nc: d", UrlError::Character),
            ("http://localhost:80@example.com/", UrlError::Credentials),
            ("http://:80", UrlError::Host),
            ("http://a:65536", UrlError::Port),
        ] {
            assert_eq!(Url::parse(text), Err(error));
        }
    }

    #[test]
    fn a_location_may_leave_out_any_leading_part() {
        let base = Url::parse("https://a:8/b/mcp").unwrap();
        for (location, expected) in [
            ("http://c/mcp", "http://c/mcp"),
            ("//c/mcp", "https://c/mcp"),
            ("/mcp/", "https://a:8/mcp/"),
            ("mcp/", "https://a:8/b/mcp/"),
        ] {
            assert_eq!(base.join(location).unwrap().to_string(), expected);
        }
    }
}
