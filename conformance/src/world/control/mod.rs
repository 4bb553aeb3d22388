//! A client of the daemon's control surface (`--serve-mcp`), in whichever era it serves.

mod streams;

pub use streams::ACKNOWLEDGED;

use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::Agent;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::process::Exit;
use crate::types::{Capability, Era, Outcome, Setting, Stop, ensure, mismatch};
use crate::world::certificates::{CertificateAuthority, Identity, crypto};
use crate::world::daemon::{Daemon, Finished};
use crate::world::deed::{Answer, Deed};
use crate::world::fact::Fact;
use crate::world::launch::Launch;
use crate::world::mcp::{NEW_VERSION, OLD_VERSION};
use crate::world::ports::Port;
use crate::world::sandbox::World;

/// Each request has a client of its own, and the default would take longer to clear than to use.
const BUFFER: usize = 8 << 10;

const MAX_REPLY: u64 = 8 << 20;

pub const EFFECTIVE: &str = "agent://config/effective";

/// Who is calling, and whom the caller trusts.
#[derive(Clone, Default)]
pub struct Client {
    pub headers: Vec<(&'static str, String)>,
    tls: Option<TlsConfig>,
}

impl Client {
    pub fn with_header(&self, name: &'static str, value: impl ToString) -> Self {
        let mut client = self.clone();
        client.headers.push((name, value.to_string()));
        client
    }

    pub fn with_bearer(&self, token: &str) -> Self {
        self.with_header("authorization", format!("Bearer {token}"))
    }

    pub fn over_tls(trusts: &CertificateAuthority, identity: Option<&Identity>) -> Outcome<Self> {
        let certificate = |pem: String| Certificate::from_pem(pem.as_bytes());
        let present = |identity: &Identity| -> Outcome<ClientCert> {
            let key = PrivateKey::from_pem(identity.key_pem().as_bytes())?;
            Ok(ClientCert::new_with_certs(
                &[certificate(identity.certificate_pem())?],
                key,
            ))
        };
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(crypto())
            .root_certs(RootCerts::new_with_certs(&[certificate(trusts.pem())?]))
            .client_cert(identity.map(present).transpose()?);
        Ok(Client {
            headers: Vec::new(),
            tls: Some(tls.build()),
        })
    }

    /// A fresh agent, so that no connection outlives a rotated credential.
    pub fn agent(&self, timeout: Duration) -> Agent {
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .max_response_header_size(BUFFER)
            .input_buffer_size(BUFFER)
            .output_buffer_size(BUFFER)
            .http_status_as_error(false);
        let config = config.timeout_global(Some(timeout));
        config
            .tls_config(self.tls.clone().unwrap_or_default())
            .build()
            .into()
    }
}

/// An HTTP status, and the JSON-RPC message if the body held one.
pub struct ControlReply {
    pub status: u16,
    pub message: Value,
    pub session: Option<String>,
}

impl ControlReply {
    pub fn result(self) -> Outcome<Value> {
        self.message
            .get("result")
            .cloned()
            .ok_or_else(|| mismatch("a result", &self))
    }

    pub fn expect_error(&self, code: i32) -> Outcome {
        ensure(
            self.message["error"]["code"] == code,
            format!("JSON-RPC error {code}"),
            self,
        )
    }
}

impl std::fmt::Display for ControlReply {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "HTTP {} {}", self.status, self.message)
    }
}

pub struct Control<'w> {
    world: &'w World<'w>,
    pub port: Port,
    pub client: Client,
    pub era: Era,
    last_id: AtomicU64,
}

impl<'w> Control<'w> {
    /// Starts a reactive daemon that serves control on a port of ours, and opens a session with it.
    pub fn start(
        world: &'w World,
        launch: Launch<'w>,
        client: Client,
    ) -> Outcome<(Daemon<'w>, Self)> {
        Self::open(world, launch, client, |_, stop| stop)
    }

    /// A target may refuse to serve plain HTTP. Only a launch with nothing else to refuse can tell.
    pub fn start_if_offered(world: &'w World) -> Outcome<(Daemon<'w>, Self)> {
        Self::open(world, world.inbox_launch(), Client::default(), |end, _| {
            let what = "to serve control over plain HTTP on loopback";
            match world.target.required.contains(&Capability::ConfigEffective) {
                true => mismatch(format!("the target {what}, as --require asks"), end),
                false => Stop::Inapplicable(format!("the target refuses {what}: {end}")),
            }
        })
    }

    fn open(
        world: &'w World,
        launch: Launch<'w>,
        client: Client,
        on_refusal: impl FnOnce(Finished, Stop) -> Stop,
    ) -> Outcome<(Daemon<'w>, Self)> {
        let mut control = Control::new(world, client)?;
        let daemon = control.serve_from(launch).spawn()?;
        if let Err(stop) = daemon.await_idle(1) {
            return Err(if daemon.exit() == Some(Exit::Code(2)) {
                on_refusal(daemon.finish()?, stop)
            } else {
                stop
            });
        }
        control.connect(&daemon)?;
        Ok((daemon, control))
    }

    pub fn new(world: &'w World, client: Client) -> Outcome<Self> {
        Ok(Control {
            world,
            port: Port::reserve()?,
            client,
            era: Era::New,
            last_id: AtomicU64::new(0),
        })
    }

    pub fn serve_from(&self, launch: Launch<'w>) -> Launch<'w> {
        launch.set(Setting::Control, self.origin())
    }

    /// Waits until the daemon answers, and learns its era.
    pub fn connect(&mut self, daemon: &Daemon) -> Outcome {
        let discovered = daemon.eventually(|| self.call("server/discover", json!({})))?;
        if discovered.result().is_err() {
            self.initialize()?;
        }
        Ok(())
    }

    /// Switches to the old era, with a session if the daemon hands one out.
    pub fn initialize(&mut self) -> Outcome {
        self.era = Era::Old;
        let mut answer = self.call("initialize", Control::greeting())?;
        self.client
            .headers
            .extend(answer.session.take().map(|id| ("mcp-session-id", id)));
        let version = answer.result()?["protocolVersion"]
            .as_str()
            .unwrap_or(OLD_VERSION)
            .into();
        self.client.headers.push(("mcp-protocol-version", version));
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.send(&self.client, &initialized).map(drop)
    }

    /// The parameters of `initialize`.
    pub fn greeting() -> Value {
        let client = json!({"name": "agentd-conformance", "version": env!("CARGO_PKG_VERSION")});
        json!({"protocolVersion": OLD_VERSION, "capabilities": {}, "clientInfo": client})
    }

    /// Sends a request or a notification, and reads no more of the answer than its status.
    pub fn status_of(&self, client: &Client, method: &str, params: Value) -> Outcome<u16> {
        self.world
            .log_action(format!("sends {method} with {:?}", client.headers));
        let (client, message) = self.request(client, method, params);
        Ok(self.send(&client, &message)?.status().as_u16())
    }

    /// The same for an HTTP request without a body.
    pub fn status_of_bare(&self, verb: &str, client: &Client) -> Outcome<u16> {
        self.world
            .log_action(format!("sends {verb} with {:?}", client.headers));
        Ok(self.prepare(verb, client, None)?()?.status().as_u16())
    }

    pub fn call(&self, method: &str, params: Value) -> Outcome<ControlReply> {
        self.call_as(&self.client, method, params)
    }

    pub fn call_as(&self, client: &Client, method: &str, params: Value) -> Outcome<ControlReply> {
        self.prepare_call(client, method, params)?()
    }

    /// Shows that the daemon still serves.
    pub fn expect_an_answer(&self) -> Outcome {
        self.call("tools/list", json!({}))?.result().map(drop)
    }

    pub fn notify(&self, method: &str, params: Value) -> Outcome<ControlReply> {
        self.world.log_action(format!("notifies {method} {params}"));
        let (client, message) = self.request(&self.client, method, params);
        self.send(&client, &message).map(ControlReply::from)
    }

    /// POSTs any text, under the headers of this method.
    pub fn post_text(&self, method: &str, text: &str) -> Outcome<ControlReply> {
        self.world.log_action(format!("posts {text:?}"));
        let (client, _) = self.request(&self.client, method, json!({}));
        let send = self.prepare_http("POST", &client, Some(text.into()), self.world.timeout())?;
        send().map(ControlReply::from)
    }

    pub fn last_id(&self) -> u64 {
        self.last_id.load(Ordering::Relaxed)
    }

    /// Sends the request and goes on. The answer, or the lack of one, goes onto the timeline.
    pub fn call_in_background(&self, method: &str, params: Value) -> Outcome {
        // Ends with the daemon's side of the connection, at the latest.
        std::thread::spawn(self.prepare_call(&self.client, method, params)?);
        Ok(())
    }

    /// Records a request, and returns what sends it and records the answer.
    fn prepare_call(
        &self,
        client: &Client,
        method: &str,
        params: Value,
    ) -> Outcome<impl FnOnce() -> Outcome<ControlReply> + use<>> {
        let words = format!("calls {method} {params}");
        let (client, request) = self.request(client, method, params.clone());
        let (id, method) = (request["id"].as_u64().unwrap_or_default(), method.into());
        (self.world).log_deed(Deed::Request { id, method, params }, words);
        let send = self.prepare("POST", &client, Some(&request))?;
        let timeline = Arc::clone(&self.world.timeline);
        Ok(move || {
            let answer = send().map(ControlReply::from);
            let (message, words) = match &answer {
                Ok(answer) => (answer.message.clone(), answer.to_string()),
                Err(_) => (Value::Null, "no answer".into()),
            };
            timeline.record(Fact::Control(Answer::Reply { id, message }, words));
            answer
        })
    }

    /// A resource's contents, parsed.
    pub fn read(&self, uri: &str) -> Outcome<Value> {
        let result = self.call("resources/read", json!({"uri": uri}))?.result()?;
        let text = result["contents"][0]["text"].as_str().unwrap_or_default();
        serde_json::from_str(text).map_err(|_| mismatch(format!("JSON text in {uri}"), &result))
    }

    pub fn origin(&self) -> String {
        let scheme = if self.client.tls.is_some() {
            "https"
        } else {
            "http"
        };
        format!("{scheme}://{}", self.port.address)
    }

    fn request(&self, client: &Client, method: &str, mut params: Value) -> (Client, Value) {
        let mut client = client.clone();
        if self.era == Era::New {
            client
                .headers
                .push(("mcp-protocol-version", NEW_VERSION.into()));
            client.headers.push(("mcp-method", method.into()));
            let subject = params["uri"].as_str().or(params["name"].as_str());
            client
                .headers
                .extend(subject.map(|subject| ("mcp-name", subject.into())));
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": NEW_VERSION,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            message["id"] = (self.last_id.fetch_add(1, Ordering::Relaxed) + 1).into();
        }
        (client, message)
    }

    fn send(&self, client: &Client, message: &Value) -> Outcome<HttpResponse> {
        self.prepare("POST", client, Some(message))?()
    }

    fn prepare(
        &self,
        verb: &str,
        client: &Client,
        message: Option<&Value>,
    ) -> Outcome<impl FnOnce() -> Outcome<HttpResponse> + use<>> {
        let body = message.map(Value::to_string);
        self.prepare_http(verb, client, body, self.world.timeout())
    }

    fn prepare_http(
        &self,
        verb: &str,
        client: &Client,
        body: Option<String>,
        timeout: Duration,
    ) -> Outcome<impl FnOnce() -> Outcome<HttpResponse> + use<>> {
        let mut request = ureq::http::Request::builder()
            .method(verb)
            .uri(format!("{}/mcp", self.origin()))
            .header("accept", "application/json, text/event-stream");
        for (name, value) in &client.headers {
            request = request.header(*name, value);
        }
        if body.is_some() {
            request = request.header("content-type", "application/json");
        }
        let request = request.body(body)?;
        let agent = client.agent(timeout);
        Ok(move || {
            let response = match request.into_parts() {
                (head, Some(body)) => agent.run(ureq::http::Request::from_parts(head, body)),
                (head, None) => agent.run(ureq::http::Request::from_parts(head, ())),
            };
            response.map_err(|error| mismatch("an answer from the control surface", error))
        })
    }
}

impl From<HttpResponse> for ControlReply {
    fn from(response: HttpResponse) -> Self {
        let session = response.headers().get("mcp-session-id");
        let session = session.and_then(|id| id.to_str().ok()).map(String::from);
        let status = response.status().as_u16();
        let reply = messages(response).find(|message| message.get("method").is_none());
        ControlReply {
            status,
            session,
            message: reply.unwrap_or_default(),
        }
    }
}

type HttpResponse = ureq::http::Response<ureq::Body>;

/// The JSON-RPC messages of a body, whether it is one document or an event stream.
fn messages(response: HttpResponse) -> Box<dyn Iterator<Item = Value> + Send> {
    let is_stream = response.body().mime_type() == Some("text/event-stream");
    let body = BufReader::new(
        response
            .into_body()
            .into_with_config()
            .limit(MAX_REPLY)
            .reader(),
    );
    if !is_stream {
        return Box::new(serde_json::from_reader(body).ok().into_iter());
    }
    let mut data = String::new();
    Box::new(body.lines().map_while(Result::ok).filter_map(move |line| {
        data.push_str(line.strip_prefix("data:").unwrap_or_default());
        line.is_empty()
            .then(|| serde_json::from_str(&std::mem::take(&mut data)).ok())?
    }))
}
