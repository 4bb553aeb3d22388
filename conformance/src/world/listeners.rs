//! The loopback ports of one sandbox's mocks, and the thread that serves them.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};

/// Time for a shortage of descriptors to pass.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

pub struct Listeners {
    runtime: Runtime,
    trouble: Arc<OnceLock<String>>,
}

impl Listeners {
    pub fn new() -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_io()
            .build()?;
        let trouble = Arc::default();
        Ok(Listeners { runtime, trouble })
    }

    /// Listens on a port of the kernel's choice, with a task for each connection.
    pub fn listen<F: Future<Output = io::Result<()>> + Send + 'static>(
        &self,
        connected: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> io::Result<SocketAddr> {
        let listener = (self.runtime).block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let (address, trouble) = (listener.local_addr()?, self.trouble.clone());
        self.runtime.spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        let _ = stream.set_nodelay(true);
                        let (task, trouble) = (tokio::spawn(connected(stream)), trouble.clone());
                        tokio::spawn(async move {
                            if task.await.is_err_and(|error| error.is_panic()) {
                                trouble.get_or_init(|| "a mock panicked".into());
                            }
                        });
                    }
                    Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(error) => {
                        trouble.get_or_init(|| format!("a mock cannot accept: {error}"));
                        std::thread::sleep(ACCEPT_PAUSE);
                        tokio::task::yield_now().await;
                    }
                }
            }
        });
        Ok(address)
    }

    /// The first thing that went wrong on the suite's side.
    pub fn trouble(&self) -> Option<String> {
        self.trouble.get().cloned()
    }
}
