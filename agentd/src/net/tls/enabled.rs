//! TLS in both directions, with rustls (feature `tls`). It only wraps a socket.

use std::io;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, ConnectionCommon, RootCertStore, ServerConfig,
    ServerConnection, SideData, StreamOwned,
};

use super::Identity;
use crate::log::event;
use crate::net::socket::{Socket, Stream};
use crate::secret::conceal;
use crate::util::text::{self, Pipes};
use crate::util::wait::lock;

const MAX_PEM_BYTES: usize = 4 << 20;

/// The client side: trusts the public roots, and `--tls-ca` as it is at each connection.
#[derive(Clone)]
pub struct Connector {
    extra_roots: Option<String>,
    last_good: Arc<Mutex<Trust>>,
}

/// A config is kept for as long as its file is the same, because it holds the TLS sessions.
struct Trust {
    extra_roots: Vec<CertificateDer<'static>>,
    config: Arc<ClientConfig>,
}

/// The server side. Its files are read for each connection, so they rotate without a restart.
pub struct Acceptor {
    identity: Identity,
    last_good: Mutex<Arc<ServerConfig>>,
}

impl Connector {
    pub fn new(extra_roots: Option<&str>) -> io::Result<Self> {
        Ok(Self {
            extra_roots: extra_roots.map(str::to_owned),
            last_good: Arc::new(Mutex::new(Trust::read(extra_roots)?)),
        })
    }

    pub fn wrap(&self, mut socket: Socket, host: &str) -> io::Result<Box<dyn Stream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut connection =
            ClientConnection::new(self.config(), name).map_err(io::Error::other)?;
        connection.complete_io(&mut socket).map_err(with_hint)?;
        Ok(Box::new(Secured(StreamOwned::new(connection, socket))))
    }

    fn config(&self) -> Arc<ClientConfig> {
        let mut trust = lock(&self.last_good);
        if let Some(path) = &self.extra_roots
            && certificates(path).ok().as_ref() != Some(&trust.extra_roots)
        {
            match Trust::read(Some(path)) {
                Ok(fresh) => *trust = fresh,
                Err(error) => event!(Warn, "tls.ca.stale", error = error.to_string()),
            }
        }
        Arc::clone(&trust.config)
    }
}

impl Trust {
    fn read(path: Option<&str>) -> io::Result<Self> {
        let extra_roots = path.map(certificates).transpose()?.unwrap_or_default();
        let mut roots = authorities(path.unwrap_or_default(), extra_roots.clone())?;
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Self {
            extra_roots,
            config: Arc::new(config),
        })
    }
}

/// Says what to do about the certificates that people make by hand.
fn with_hint(error: io::Error) -> io::Error {
    let words = error.to_string();
    let hint = if words.contains("CaUsedAsEndEntity") {
        "the peer's certificate is an authority's, as a plain `openssl req -x509` makes; add \
         `-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:HOST`"
    } else if words.contains("UnknownIssuer") {
        "add the authority that signed it to --tls-ca"
    } else if words.contains("UnsupportedCertVersion") {
        "the peer's certificate has no extensions; sign it with a subjectAltName"
    } else if words.contains("not valid for name") {
        "the host must be in the certificate's subjectAltName; the common name is not read"
    } else {
        return error;
    };
    io::Error::new(error.kind(), format!("{words} ({hint})"))
}

impl Acceptor {
    pub fn new(identity: Identity) -> io::Result<Self> {
        Ok(Self {
            last_good: Mutex::new(server_config(&identity)?),
            identity,
        })
    }

    pub fn wrap(&self, socket: Socket) -> io::Result<Box<dyn Stream>> {
        // Halfway through a rotation, the certificate and the key do not match.
        match server_config(&self.identity) {
            Ok(config) => *lock(&self.last_good) = config,
            Err(error) => event!(Warn, "control.tls.stale", error = error.to_string()),
        }
        let connection =
            ServerConnection::new(Arc::clone(&lock(&self.last_good))).map_err(io::Error::other)?;
        Ok(Box::new(Secured(StreamOwned::new(connection, socket))))
    }
}

struct Secured<C>(StreamOwned<C, Socket>);

impl<C: DerefMut + Deref<Target = ConnectionCommon<S>>, S: SideData> io::Read for Secured<C> {
    /// Many servers close without `close_notify`. HTTP's framing and JSON both show a real cut.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).or_else(|error| {
            if error.kind() == io::ErrorKind::UnexpectedEof {
                Ok(0)
            } else {
                Err(error)
            }
        })
    }
}

impl<C: DerefMut + Deref<Target = ConnectionCommon<S>>, S: SideData> io::Write for Secured<C> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<C: DerefMut + Deref<Target = ConnectionCommon<S>> + Send, S: SideData> Stream for Secured<C> {
    fn socket(&mut self) -> &mut Socket {
        &mut self.0.sock
    }

    fn finish(&mut self) {
        self.0.conn.send_close_notify();
        let _ = io::Write::flush(&mut self.0);
        self.0.sock.finish();
    }
}

/// Named, so that it does not matter which providers other crates turn on.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds with only a C compiler"
)]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn server_config(identity: &Identity) -> io::Result<Arc<ServerConfig>> {
    let verifier = match &identity.client_ca {
        Some(path) => {
            let roots = authorities(path, certificates(path)?)?;
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider())
                .build()
                .map_err(|error| bad_file(path, error))?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let key = PrivateKeyDer::from_pem_slice(read(&identity.key)?.as_bytes())
        .map_err(|_| bad_file(&identity.key, "holds no PEM private key"))?;
    let builder = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?;
    let config = builder
        .with_client_cert_verifier(verifier)
        .with_single_cert(certificates(&identity.cert)?, key);
    config.map(Arc::new).map_err(|error| {
        bad_file(
            &identity.cert,
            format!("cannot be used with its key: {error}"),
        )
    })
}

fn authorities(path: &str, found: Vec<CertificateDer<'_>>) -> io::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for certificate in found {
        roots
            .add(certificate)
            .map_err(|error| bad_file(path, format!("holds a bad certificate: {error}")))?;
    }
    Ok(roots)
}

fn certificates(path: &str) -> io::Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| bad_file(path, "holds no PEM certificate"))
}

fn read(path: &str) -> io::Result<String> {
    text::read_file(path, MAX_PEM_BYTES, Pipes::Refuse).map_err(|error| bad_file(path, error))
}

fn bad_file(path: &str, problem: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("the TLS file {} {problem}", conceal(path)))
}
