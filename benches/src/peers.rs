//! A mock model endpoint and mock MCP servers, which do as little as a daemon needs.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use agentd::http::{Body, RequestHead};
use anyhow::Result;
use serde_json::{Value, json};

pub const RESOURCE: &str = "bench://resource";

pub struct Peers {
    /// Serves the model at `/v1`, and MCP at `/mcp`.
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
    pub handshakes: usize,
    pub handshake_delay: Duration,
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
    next: impl Fn() -> std::io::Result<S> + Send + 'static,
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
    fn serve_lines(&self, mut stream: UnixStream) -> Result<()> {
        for line in BufReader::new(stream.try_clone()?).lines() {
            let request: Value = serde_json::from_str(&line?)?;
            if request["method"] == "resources/subscribe" {
                self.state()
                    .subscribers
                    .push((Box::new(stream.try_clone()?), "", "\n"));
            }
            if let Some(reply) = self.answer(&request) {
                stream.write_all(format!("{reply}\n").as_bytes())?;
            }
        }
        Ok(())
    }

    fn serve_http(&self, mut stream: TcpStream) -> Result<()> {
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(&stream);
        let head = RequestHead::read(&mut reader)?;
        let request = serde_json::from_slice(&Body::new(reader, head.framing).bytes(1 << 20)?)
            .unwrap_or_default();
        if head.method == "GET" {
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")?;
            self.state()
                .subscribers
                .push((Box::new(stream), "data: ", "\n\n"));
            return Ok(());
        }
        let reply = if head.target.starts_with("/mcp") {
            self.answer(&request)
        } else {
            self.model_calls.send(Instant::now())?;
            let choice = json!({
                "index": 0,
                "message": {"role": "assistant", "content": "done"},
                "finish_reason": "stop",
            });
            Some(json!({
                "choices": [choice],
                "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
            }))
        };
        let (status, body) = reply.map_or(("202 Accepted", String::new()), |reply| {
            ("200 OK", reply.to_string())
        });
        let fields = format!(
            "connection: close\r\ncontent-type: application/json\r\ncontent-length: {}",
            body.len()
        );
        Ok(stream.write_all(format!("HTTP/1.1 {status}\r\n{fields}\r\n\r\n{body}").as_bytes())?)
    }

    fn answer(&self, request: &Value) -> Option<Value> {
        let id = request.get("id")?;
        let result = match request["method"].as_str()? {
            "initialize" => {
                self.state().handshakes += 1;
                let delay = self.state().handshake_delay;
                thread::sleep(delay);
                json!({
                    "protocolVersion": request["params"]["protocolVersion"],
                    "capabilities": {"tools": {}, "resources": {"subscribe": true}},
                    "serverInfo": {"name": "mock", "version": "1"},
                })
            }
            "tools/list" => json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}),
            "resources/list" => json!({"resources": [{"uri": RESOURCE, "name": "resource"}]}),
            "resources/read" => json!({"contents": [{"uri": RESOURCE, "text": "content"}]}),
            "resources/subscribe" | "resources/unsubscribe" | "ping" => json!({}),
            _ => {
                return Some(json!({
                    "jsonrpc": "2.0",
                    "id": id,
                    "error": {"code": -32601, "message": "method not found"},
                }));
            }
        };
        Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
