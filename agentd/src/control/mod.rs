//! The inbound surfaces: one listener for MCP and the `a2a.*` methods, one for metrics and probes.
//!
//! Reads are answered from a published view, without the supervisor. Anything with an effect is
//! sent to it as a [`Command`].

mod commands;
mod endpoint;
pub mod manifest;
mod methods;
mod notifier;
mod probes;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use commands::{Command, Responder, run_accepted, run_refused, run_result};

use crate::config::Config;
use crate::http::server::Listener;
use crate::log::event;
use crate::net::Acceptor;
use crate::util::wait::lock;
use notifier::Notifier;

/// The supervisor's handle on both listeners, either of which may be off.
pub struct Surfaces {
    view: Arc<SharedView>,
    control: Option<Listener>,
    tools_fingerprint: u64,
}

/// What the listeners' threads share.
struct SharedView {
    /// The running config and its generation.
    running: Mutex<(Arc<Config>, u64)>,
    run_id: String,
    ready: AtomicBool,
    notifier: Notifier,
    submit: Box<dyn Fn(Command, Responder) + Send + Sync>,
}

impl Surfaces {
    pub fn start(
        config: &Arc<Config>,
        run_id: &str,
        submit: impl Fn(Command, Responder) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let view = Arc::new(SharedView {
            running: Mutex::new((Arc::clone(config), 0)),
            run_id: run_id.into(),
            ready: AtomicBool::new(false),
            notifier: Notifier::default(),
            submit: Box::new(submit),
        });
        if let Some(address) = &config.pod.metrics_addr {
            let view = Arc::clone(&view);
            announce(
                "metrics",
                address,
                candidates(address).and_then(|candidates| {
                    Listener::start(&candidates[..], None, move |request| {
                        probes::handle(&view, request)
                    })
                }),
            )?;
        }
        let mut control = None;
        if let Some(url) = &config.serve_mcp {
            let (view, tls) = (
                Arc::clone(&view),
                config.serve_identity().map(Acceptor::new).transpose()?,
            );
            let listener = Listener::start((url.host.as_str(), url.port), tls, move |request| {
                endpoint::handle(&view, request)
            });
            control = Some(announce("mcp", &url.authority(), listener)?);
        }
        Ok(Self {
            view,
            control,
            tools_fingerprint: 0,
        })
    }

    pub fn set_ready(&self, ready: bool) {
        self.view.ready.store(ready, Ordering::Relaxed);
    }

    /// Publishes an applied reload, and tells the resources' subscribers (RFC 0017 §4.2).
    pub fn set_config(&self, config: &Arc<Config>, generation: u64) {
        *lock(&self.view.running) = (Arc::clone(config), generation);
        self.view.notifier.resources_updated();
    }

    /// Tells subscribers if the agent's tools have changed (RFC 0017 §5.3).
    pub fn set_tools(&mut self, fingerprint: impl FnOnce() -> u64) {
        if self.control.is_none() {
            return;
        }
        let fingerprint = fingerprint();
        if std::mem::replace(&mut self.tools_fingerprint, fingerprint) != fingerprint {
            self.view.notifier.tools_changed();
        }
    }

    /// Ends the streams, and lets the last responses go out.
    pub fn close(self) {
        self.view.notifier.close();
        self.control.inspect(Listener::flush);
    }
}

impl SharedView {
    fn running(&self) -> (Arc<Config>, u64) {
        lock(&self.running).clone()
    }
}

/// With no host, it is every interface. An IPv6 socket takes IPv4 too, but a host may have no IPv6.
fn candidates(address: &str) -> io::Result<Vec<SocketAddr>> {
    match address
        .strip_prefix(':')
        .and_then(|port| port.parse::<u16>().ok())
    {
        Some(port) => Ok(vec![
            (Ipv6Addr::UNSPECIFIED, port).into(),
            (Ipv4Addr::UNSPECIFIED, port).into(),
        ]),
        None => address.to_socket_addrs().map(Iterator::collect),
    }
}

fn announce(surface: &str, wanted: &str, listener: io::Result<Listener>) -> io::Result<Listener> {
    let listener =
        listener.map_err(|error| io::Error::new(error.kind(), format!("{wanted}: {error}")))?;
    event!(
        Info,
        "control.listen",
        surface = surface,
        address = listener.address.to_string()
    );
    Ok(listener)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_alone_is_every_interface_of_both_families() {
        let tried = |address| format!("{:?}", candidates(address).unwrap());
        assert_eq!(tried(":9090"), "[[::]:9090, 0.0.0.0:9090]");
        assert_eq!(tried("0.0.0.0:9090"), "[0.0.0.0:9090]");
    }
}
