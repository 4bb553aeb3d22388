//! Inbound requests, a thread each. No client can keep another from being served.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use super::{Body, HttpError, RequestHead};
use crate::log::event;
use crate::net::{Acceptor, Socket, Stream};
use crate::util::wait::{self, Cancel, lock};

const MAX_CONNECTIONS: usize = 128;
const MAX_BODY_BYTES: usize = 1 << 20;
/// For the whole of a request to arrive, and again for a response or an event to be taken.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
const LINGER: Duration = Duration::from_secs(1);

pub struct Request {
    pub head: RequestHead,
    pub body: Vec<u8>,
}

pub struct Response {
    status: u16,
    fields: Vec<(&'static str, String)>,
    content: Content,
}

enum Content {
    Whole(String),
    Events {
        data: Receiver<String>,
        on_end: Box<dyn FnOnce() + Send>,
    },
}

pub struct Listener {
    pub address: SocketAddr,
    service: Arc<Service>,
}

struct Service {
    handler: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    tls: Option<Acceptor>,
    /// By order of arrival.
    connections: Mutex<BTreeMap<u64, Connection>>,
    answered: Condvar,
}

struct Connection {
    cancel: Cancel,
    /// Its request is complete, and its response is not.
    being_served: bool,
}

impl Request {
    pub fn path(&self) -> &str {
        self.head.target.split('?').next().unwrap_or_default()
    }
}

impl Response {
    pub fn empty(status: u16) -> Self {
        Self {
            status,
            fields: Vec::new(),
            content: Content::Whole(String::new()),
        }
    }

    pub fn new(status: u16, content_type: &str, body: String) -> Self {
        Self {
            content: Content::Whole(body),
            ..Self::empty(status)
        }
        .with("content-type", content_type)
    }

    pub fn text(status: u16, line: &str) -> Self {
        Self::new(status, "text/plain; charset=utf-8", format!("{line}\n"))
    }

    /// Streams each one-line message as an event, until the sender is dropped.
    /// `on_end` is called when the client has gone, and should drop the sender.
    pub fn events(data: Receiver<String>, on_end: impl FnOnce() + Send + 'static) -> Self {
        let stream = Self {
            content: Content::Events {
                data,
                on_end: Box::new(on_end),
            },
            ..Self::empty(200)
        };
        stream
            .with("content-type", "text/event-stream")
            .with("cache-control", "no-cache")
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.fields.push((name, value.into()));
        self
    }

    fn write(self, stream: &mut dyn Stream, head_only: bool) -> io::Result<()> {
        let mut head = format!(
            "HTTP/1.1 {} {}\r\nconnection: close\r\n",
            self.status,
            reason(self.status)
        );
        head.extend(
            self.fields
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n")),
        );
        let (data, on_end) = match self.content {
            Content::Events { data, on_end } => (data, on_end),
            Content::Whole(body) => {
                return send(
                    stream,
                    &format!(
                        "{head}content-length: {}\r\n\r\n{}",
                        body.len(),
                        if head_only { "" } else { &body }
                    ),
                );
            }
        };
        // The client sends nothing more, so anything readable means that it has gone.
        let tcp = Arc::clone(&stream.socket().tcp);
        tcp.set_read_timeout(None)?;
        wait::spawn("http-hangup", move || {
            let _ = tcp.peek(&mut [0]);
            on_end();
        })?;
        send(stream, &format!("{head}transfer-encoding: chunked\r\n\r\n"))?;
        for message in data {
            let event = format!("data: {message}\n\n");
            send(stream, &format!("{:x}\r\n{event}\r\n", event.len()))?;
        }
        send(stream, "0\r\n\r\n")
    }
}

impl Listener {
    pub fn start(
        address: impl ToSocketAddrs,
        tls: Option<Acceptor>,
        handler: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let socket = TcpListener::bind(address)?;
        let service = Arc::new(Service {
            handler: Box::new(handler),
            tls,
            connections: Mutex::default(),
            answered: Condvar::new(),
        });
        let listener = Self {
            address: socket.local_addr()?,
            service: Arc::clone(&service),
        };
        wait::spawn("http-accept", move || {
            for (id, tcp) in (0..).zip(socket.incoming()) {
                if let Err(error) = tcp.and_then(|tcp| service.admit(id, tcp)) {
                    event!(Warn, "control.accept.fail", error = error.to_string());
                    // Descriptors or threads have run out. Trying again at once would spin.
                    thread::sleep(Duration::from_millis(100));
                }
            }
        })?;
        Ok(listener)
    }

    /// Gives responses that are under way, such as the one to a drain, a moment to go out.
    pub fn flush(&self) {
        let connections = lock(&self.service.connections);
        let any_busy = |connections: &mut BTreeMap<_, Connection>| {
            connections
                .values()
                .any(|connection| connection.being_served)
        };
        drop(
            self.service
                .answered
                .wait_timeout_while(connections, LINGER, any_busy),
        );
    }
}

impl Service {
    /// When full, drops the oldest connection that has not sent a whole request.
    fn admit(self: &Arc<Self>, id: u64, tcp: TcpStream) -> io::Result<()> {
        let cancel = Cancel::default();
        let socket = Socket::new(tcp, cancel.deadline(CLIENT_TIMEOUT))?;
        let mut connections = lock(&self.connections);
        if connections.len() >= MAX_CONNECTIONS {
            let Some((_, idlest)) = connections
                .extract_if(.., |_, connection| !connection.being_served)
                .next()
            else {
                return Ok(());
            };
            idlest.cancel.cancel();
        }
        let service = Arc::clone(self);
        wait::spawn("http", move || {
            let tcp = Arc::clone(&socket.tcp);
            if let Err(error) = service.serve(id, socket) {
                event!(Debug, "control.client.fail", error = error.to_string());
            }
            let _ = tcp.shutdown(Shutdown::Both);
            lock(&service.connections).remove(&id);
            service.answered.notify_all();
        })?;
        connections.insert(
            id,
            Connection {
                cancel,
                being_served: false,
            },
        );
        Ok(())
    }

    fn serve(&self, id: u64, socket: Socket) -> io::Result<()> {
        let mut reader = BufReader::new(match &self.tls {
            Some(acceptor) => acceptor.wrap(socket)?,
            None => Box::new(socket),
        });
        let request = read_request(&mut reader);
        let head_only = request
            .as_ref()
            .is_ok_and(|request| request.head.method == "HEAD");
        self.set_being_served(id, true);
        let response = match request {
            Ok(request) => (self.handler)(&request),
            Err(HttpError::Io(error)) => return Err(error),
            Err(error @ HttpError::Malformed(_)) => Response::text(400, &error.to_string()),
            Err(error @ HttpError::BodyTooLarge { .. }) => Response::text(413, &error.to_string()),
            Err(error @ HttpError::HeadTooLarge) => Response::text(431, &error.to_string()),
        };
        let mut stream = reader.into_inner();
        response.write(stream.as_mut(), head_only)?;
        stream.finish();
        self.set_being_served(id, false);
        // Closing with input unread would reset the connection, and could destroy the response.
        let socket = stream.socket();
        socket.renew(LINGER);
        let _ = io::copy(
            &mut Read::take(socket, 16 * MAX_BODY_BYTES as u64),
            &mut io::sink(),
        );
        Ok(())
    }

    fn set_being_served(&self, id: u64, being_served: bool) {
        lock(&self.connections)
            .entry(id)
            .and_modify(|connection| connection.being_served = being_served);
        self.answered.notify_all();
    }
}

fn read_request(reader: &mut BufReader<Box<dyn Stream>>) -> Result<Request, HttpError> {
    let head = RequestHead::read(reader)?;
    let is_refused =
        matches!(head.framing, super::Framing::Length(length) if length > MAX_BODY_BYTES as u64);
    if !is_refused
        && head
            .fields
            .get("expect")
            .is_some_and(|value| value.eq_ignore_ascii_case("100-continue"))
    {
        reader
            .get_mut()
            .write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    Ok(Request {
        body: Body::new(reader, head.framing).bytes(MAX_BODY_BYTES)?,
        head,
    })
}

fn send(stream: &mut dyn Stream, text: &str) -> io::Result<()> {
    stream.socket().renew(CLIENT_TIMEOUT);
    stream.write_all(text.as_bytes())?;
    stream.flush()
}

fn reason(status: u16) -> &'static str {
    match status {
        200 => "OK",
        202 => "Accepted",
        400 => "Bad Request",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "Not Found",
        405 => "Method Not Allowed",
        413 => "Content Too Large",
        431 => "Request Header Fields Too Large",
        503 => "Service Unavailable",
        _ => "",
    }
}
