//! One subscription, from the RFC's `SERVER:URI` to the dialect's form.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::lookup::Dialect;
use super::template::Bindings;
use crate::types::{Gap, SubscriptionForm};

pub struct Subscription<'t> {
    server: Option<&'t str>,
    uri: &'t str,
    /// Stays the same across reloads, for a dialect in which each subscription has a name.
    pub id: String,
}

impl<'t> Subscription<'t> {
    /// `urn:isbn:1` is a bare URI, unless a server named `urn` is declared.
    pub fn read(entry: &'t str, declared: &[String]) -> Self {
        let prefixed = entry.split_once(':').filter(|(head, rest)| {
            !rest.starts_with("//")
                && (rest.contains("://") || declared.iter().any(|name| name == head))
        });
        let (server, uri) = prefixed.map_or((None, entry), |(server, uri)| (Some(server), uri));
        Subscription {
            server,
            uri,
            id: hex::encode(&Sha256::digest(entry)[..4]),
        }
    }

    pub fn bindings(&self, bindings: Bindings) -> Bindings {
        let bindings = bindings.with("uri", self.uri).with("id", self.id.as_str());
        self.server
            .into_iter()
            .fold(bindings, |bindings, server| bindings.with("server", server))
    }

    /// Its item in the dialect's list.
    pub fn item(&self, dialect: &Dialect) -> Result<Value, Gap> {
        let form = if self.server.is_some() {
            SubscriptionForm::AtServer
        } else {
            SubscriptionForm::Bare
        };
        self.bindings(Bindings::default())
            .value(dialect.look_up(&dialect.tables.subscription, form)?)
    }
}
