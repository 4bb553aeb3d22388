//! A mock model endpoint and mock MCP servers, which do as little as a daemon needs.

mod mcp;
mod model;

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use agentd::http::{Body, RequestHead};
use anyhow::{Context, Result};
use serde_json::{Value, json};

pub use mcp::{Answers, uri_on};

pub const RESOURCE: &str = "bench://resource";

const STREAM_HEAD: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
const MAX_REQUEST_BYTES: usize = 32 << 20;

pub struct Peers {
    /// Serves the model at `/v1`, and each MCP server at `/mcp/NAME`.
    pub address: SocketAddr,
    /// When each model call arrived.
    pub model_calls: Receiver<Instant>,
    shared: Arc<Shared>,
}

struct Shared {
    model_calls: Sender<Instant>,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub mcp: Answers,
    pub handshake_delay: Duration,
    /// Whether an HTTP server answers with an event stream instead of JSON.
    pub streams_replies: bool,
    pub model_delay: Duration,
    /// Whether the model's next reply is a call of the servers' tool.
    pub calls_tool: bool,
    pub last_model_request: String,
    /// Where updates go, with the framing before and after each.
    subscribers: Vec<(Box<dyn Write + Send>, &'static str, &'static str)>,
}

impl Peers {
    /// Stdio servers are relays to the Unix socket at `socket`.
    pub fn start(socket: &Path) -> Result<Self> {
        let (tcp, unix) = (
            TcpListener::bind("127.0.0.1:0")?,
            UnixListener::bind(socket)?,
        );
        let (sender, model_calls) = mpsc::channel();
        let shared = Arc::new(Shared {
            model_calls: sender,
            state: Mutex::default(),
        });
        let peers = Self {
            address: tcp.local_addr()?,
            model_calls,
            shared: Arc::clone(&shared),
        };
        accept(
            &shared,
            move || tcp.accept().map(|(stream, _)| stream),
            Shared::serve_http,
        );
        accept(
            &shared,
            move || unix.accept().map(|(stream, _)| stream),
            Shared::serve_lines,
        );
        Ok(peers)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state()
    }

    pub fn send_update(&self) {
        let update = json!({
            "jsonrpc": "2.0",
            "method": "notifications/resources/updated",
            "params": {"uri": RESOURCE},
        });
        let send = |(stream, before, after): &mut (Box<dyn Write + Send>, &str, &str)| {
            stream
                .write_all(format!("{before}{update}{after}").as_bytes())
                .is_ok()
        };
        self.state().subscribers.retain_mut(send);
    }
}

fn accept<S: Send + 'static>(
    shared: &Arc<Shared>,
    next: impl Fn() -> io::Result<S> + Send + 'static,
    serve: fn(&Shared, S) -> Result<()>,
) {
    let shared = Arc::clone(shared);
    thread::spawn(move || {
        while let Ok(stream) = next() {
            let shared = Arc::clone(&shared);
            thread::spawn(move || serve(&shared, stream));
        }
    });
}

impl Shared {
    /// A relay's first line is its server's name.
    fn serve_lines(&self, stream: UnixStream) -> Result<()> {
        let mut lines = BufReader::new(&stream).lines();
        let server = lines.next().context("no name")??;
        for line in lines {
            let request: Value = serde_json::from_str(&line?)?;
            if request["method"] == "resources/subscribe" && request["params"]["uri"] == RESOURCE {
                self.state()
                    .subscribers
                    .push((Box::new(stream.try_clone()?), "", "\n"));
            }
            if let Some(reply) = self.answer(&server, &request) {
                (&stream).write_all((reply + "\n").as_bytes())?;
            }
        }
        Ok(())
    }

    fn serve_http(&self, mut stream: TcpStream) -> Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(&stream);
        let head = RequestHead::read(&mut reader)?;
        let body = Body::new(reader, head.framing).bytes(MAX_REQUEST_BYTES)?;
        let request: Value = serde_json::from_slice(&body).unwrap_or_default();
        if head.method == "GET" {
            stream.write_all(STREAM_HEAD.as_bytes())?;
            self.state()
                .subscribers
                .push((Box::new(stream), "data: ", "\n\n"));
            return Ok(());
        }
        let Some(server) = head.target.strip_prefix("/mcp/") else {
            self.model_calls.send(Instant::now())?;
            let mut state = self.state();
            state.last_model_request = String::from_utf8(body)?;
            let (delay, calls_tool) = (state.model_delay, std::mem::take(&mut state.calls_tool));
            drop(state);
            thread::sleep(delay);
            return send_json(stream, "200 OK", &model::reply(&request, calls_tool));
        };
        let Some(reply) = self.answer(server, &request) else {
            return send_json(stream, "202 Accepted", "");
        };
        let is_listen = request["method"] == "subscriptions/listen";
        if !is_listen && !self.state().streams_replies {
            return send_json(stream, "200 OK", &reply);
        }
        stream.write_all(format!("{STREAM_HEAD}data: {reply}\n\n").as_bytes())?;
        if is_listen {
            let _ = io::copy(&mut stream, &mut io::sink());
            self.state().mcp.end_listen(server, &request["id"]);
        }
        Ok(())
    }

    fn answer(&self, server: &str, request: &Value) -> Option<String> {
        if request["method"] == "initialize" {
            let delay = self.state().handshake_delay;
            thread::sleep(delay);
        }
        self.state().mcp.reply(server, request)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn send_json(mut stream: TcpStream, status: &str, body: &str) -> Result<()> {
    let fields = format!(
        "connection: close\r\ncontent-type: application/json\r\ncontent-length: {}",
        body.len()
    );
    Ok(stream.write_all(format!("HTTP/1.1 {status}\r\n{fields}\r\n\r\n{body}").as_bytes())?)
}
