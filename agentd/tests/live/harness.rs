//! A daemon under test, and a model endpoint that the test itself answers for.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use agentd::http::{Body, RequestHead};
use serde_json::{Value, json};

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Model {
    pub url: String,
    connections: Receiver<TcpStream>,
}

pub struct Call {
    pub head: RequestHead,
    pub body: Value,
    pub stream: TcpStream,
}

pub struct Daemon {
    pub child: Child,
    events: Receiver<Value>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, connections) = mpsc::channel();
        thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .try_for_each(|stream| sender.send(stream))
        });
        Self { url, connections }
    }

    /// A daemon's command line, with this endpoint and an instruction.
    pub fn agentd(&self, args: &[&str]) -> Command {
        let mut command = crate::support::agentd();
        command
            .args(["--intelligence", &self.url, "--instruction", "go"])
            .args(args);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn next_call(&self) -> Call {
        let stream = self.connections.recv_timeout(PATIENCE);
        Call::read(stream.expect("a model call")).unwrap()
    }

    /// Every call that its sender lives to finish.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.connections.iter().filter_map(Call::read)
    }
}

impl Call {
    fn read(stream: TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(&stream);
        let head = RequestHead::read(&mut reader).ok()?;
        let body = Body::new(reader, head.framing).bytes(1 << 24).ok()?;
        Some(Self {
            body: serde_json::from_slice(&body).unwrap_or_default(),
            head,
            stream,
        })
    }

    pub fn answer(self, text: &str) {
        self.reply(json!({"content": text}));
    }

    pub fn ask_for(self, tool: &str, arguments: Value) {
        let function = json!({"name": tool, "arguments": arguments.to_string()});
        self.reply(json!({"tool_calls": [{"id": "1", "function": function}]}));
    }

    pub fn last_message(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap()
    }

    pub fn reply(self, message: Value) {
        let usage = json!({"total_tokens": 1});
        self.respond(
            "200 OK",
            json!({"choices": [{"message": message}], "usage": usage}),
        );
    }

    /// `head` is the status, and then any header lines.
    pub fn respond(mut self, head: &str, body: impl Display) {
        let response = format!("HTTP/1.1 {head}\r\n\r\n{body}");
        self.stream.write_all(response.as_bytes()).unwrap();
    }
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (sender, events) = mpsc::channel();
        if let Some(stderr) = child.stderr.take() {
            let mut lines = BufReader::new(stderr).lines().map_while(Result::ok);
            thread::spawn(move || {
                lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
            });
        }
        Self { child, events }
    }

    /// The next event called `name`. Those before it are skipped.
    pub fn event(&self, name: &str) -> Value {
        let next = || {
            self.events
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|_| panic!("no {name} event"))
        };
        std::iter::repeat_with(next)
            .inspect(|event| println!("{event}"))
            .find(|event| event["event"] == name)
            .unwrap()
    }

    /// All that it prints, once it has ended.
    pub fn stdout(&mut self) -> String {
        io::read_to_string(self.child.stdout.take().unwrap()).unwrap()
    }

    /// The names of the events that are left, once it has ended.
    pub fn other_events(&self) -> Vec<Value> {
        let events = self.events.iter();
        events.map(|mut event| event["event"].take()).collect()
    }

    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("/bin/sh")
                .args(["-c", &script])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn exit_code(&mut self) -> i32 {
        self.child.wait().unwrap().code().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn is_running(pid: &str) -> bool {
    Path::new("/proc")
        .join(pid.trim().parse::<u32>().unwrap().to_string())
        .exists()
}
