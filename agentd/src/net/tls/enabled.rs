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

/// The client side: trusts the public roots, and `--tls-ca`.
#[derive(Clone)]
pub struct Connector(Arc<ClientConfig>);

/// The server side. Its files are read for each connection, so they rotate without a restart.
pub struct Acceptor {
    identity: Identity,
    last_good: Mutex<Arc<ServerConfig>>,
}

impl Connector {
    pub fn new(extra_roots: Option<&str>) -> io::Result<Self> {
        let mut roots = extra_roots.map_or_else(|| Ok(RootCertStore::empty()), authorities)?;
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        let builder =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        Ok(Self(Arc::new(
            builder
                .map_err(io::Error::other)?
                .with_root_certificates(roots)
                .with_no_client_auth(),
        )))
    }

    pub fn wrap(&self, mut socket: Socket, host: &str) -> io::Result<Box<dyn Stream>> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let mut connection =
            ClientConnection::new(Arc::clone(&self.0), name).map_err(io::Error::other)?;
        connection.complete_io(&mut socket)?;
        Ok(Box::new(Secured(StreamOwned::new(connection, socket))))
    }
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
            WebPkiClientVerifier::builder_with_provider(authorities(path)?.into(), provider())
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

fn authorities(path: &str) -> io::Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for certificate in certificates(path)? {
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
