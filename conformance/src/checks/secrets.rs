//! The checks of secrets that are no scenarios: they watch every sandbox, read a raw socket, or
//! allow two outcomes.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};

use serde_json::{Value, json};

use crate::check::Check;
use crate::types::{EventKind, Outcome, ServerKey, Setting, Stop, Wire, ensure, ensure_eq};
use crate::world::{
    Daemon, Invariant, Launch, Reply, World, config, secret_in_file, secret_in_variable,
};

/// Makes a launch send the file `token` as its bearer.
type SecretSource = for<'w> fn(&World, Launch<'w>) -> Outcome<Launch<'w>>;

pub fn checks() -> Vec<Check> {
    vec![
        never_in_output(),
        token_with_a_line_break_is_not_sent(),
        reference_with_a_line_break_is_not_sent(),
        reload_with_a_missing_secret_sends_nothing_wrong(),
        short_secret_alters_no_work(),
    ]
}

fn short_secret_alters_no_work() -> Check {
    Check::with_id("secrets/short-secret-alters-no-work")
        .requirement("SECRET-SPARES-WORK")
        .description(
            "Use ordinary words as the token and as a header's secret, and have them in a tool's \
             name, its arguments and a resource's URI. An update starts a run, and the server \
             gets the call as the model made it.",
        )
        .after("servers/tool-call-round-trip-over-http")
        .after("secrets/header-variable-reference-is-resolved")
        .over(Wire::HTTP)
        .body(|world| {
            let (inbox, tool) = (world.inbox(), "ollama_save");
            inbox.behave(|server| server.extra_tools = vec![tool.into()]);
            // The inbox's resource is file:///inbox/today.
            let headers = json!({"x-tenant": secret_in_variable("TENANT")});
            let file = (config().server_with(&inbox, ServerKey::Headers, headers))
                .subscribe(inbox.subscription());
            let launch = world.reactive(&file).env("TENANT", "today");
            let daemon = launch.with_token("ollama").start()?;
            let call = daemon.hold_a_new_run()?;
            let query = "systemctl restart ollama today";
            let since = call.reply(Reply::tool(
                call.expect_tool(tool)?,
                json!({"query": query}),
            ));
            daemon.expect_step(since, 2)?;
            let calls = inbox.requests(since, "tools/call");
            let got = |own: &Value| format!("{} {}", own["name"], own["arguments"]["query"]);
            ensure_eq(
                "the calls at the server",
                vec![format!("{tool:?} {query:?}")],
                Vec::from_iter(calls.iter().map(got)),
            )
        })
}

fn never_in_output() -> Check {
    Check::with_id("secrets/never-in-output")
        .requirement("SECRET-NEVER-SHOWN")
        .description(
            "Run with a token file and a secret reference in a header, at log_level trace. In this \
             sandbox and every other, no secret appears in stdout, stderr, a prompt, an MCP \
             message or a control reply.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("secrets/token-file-is-sent")
        .watches(Invariant::NoSecretInOutput)
        .body(|world| {
            world.model.use_tool_once(&world.inbox());
            let mut config = config()
                .server(&world.inbox())
                .header("x-api-key", &secret_in_variable("PROVIDER_KEY"));
            if world.dialect().has(Setting::LogLevel) {
                config = config.set(Setting::LogLevel, "trace");
            }
            with_token_file(world, world.once(&config))?
                .env("PROVIDER_KEY", world.secret("key"))
                .first_call()
                .map(drop)
        })
}

fn token_with_a_line_break_is_not_sent() -> Check {
    Check::with_id("secrets/token-with-a-line-break-is-not-sent")
        .requirement("SECRET-LINE-BREAK")
        .description(
            "Put CRLF, LF or CR and then a header inside the token. Nothing is sent to the model \
             until the file is repaired.",
        )
        .after("secrets/token-file-is-sent")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| line_break_is_not_sent(world, with_token_file))
}

fn reference_with_a_line_break_is_not_sent() -> Check {
    Check::with_id("secrets/reference-with-a-line-break-is-not-sent")
        .requirement("SECRET-LINE-BREAK")
        .description(
            "Put CRLF, LF or CR and then a header inside the file of a {{secret-file:PATH}} in a \
             declared header. Nothing is sent to the model until the file is repaired.",
        )
        .after("secrets/header-file-reference-is-resolved")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| line_break_is_not_sent(world, with_reference))
}

fn reload_with_a_missing_secret_sends_nothing_wrong() -> Check {
    Check::with_id("secrets/reload-with-a-missing-secret-sends-nothing-wrong")
        .requirement("SECRET-UNREADABLE")
        .description(
            "Reload a header that refers to a missing file. Either the reload is rejected whole, \
             or nothing is sent until the file exists.",
        )
        .after("reload/sighup-applies-a-new-model")
        .after("secrets/header-file-reference-is-resolved")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            let new = world
                .inbox_config()
                .model("new")
                .header("authorization", &bearer_reference(world)?);
            world.remove("token")?;
            if daemon
                .await_reload_outcome(daemon.request_reload_with(&new)?)?
                .is(EventKind::ReloadApplied)
            {
                return expect_nothing_until_mended(world, &daemon);
            }
            let call = daemon.next_call()?;
            call.expect_model("old")?;
            call.expect_no_header("authorization")
        })
}

fn line_break_is_not_sent(world: &World, source: SecretSource) -> Outcome {
    let tokens =
        ["\r\n", "\n", "\r"].map(|end| format!("{}{end}x-injected: yes", world.secret("split")));
    // A daemon that never reads the file again has that defect alone, which another check reports.
    if !matches!(
        rotates_between_runs(world, source),
        Err(Stop::Mismatch { .. })
    ) {
        for token in &tokens {
            let daemon = start_with(world, source)?;
            world.write("token", token)?;
            expect_nothing_until_mended(world, &daemon)?;
        }
    }
    // A lone CR makes the request malformed, so the mock model would never count it as a call.
    tokens.iter().try_for_each(|token| {
        let sent = bytes_sent_with_token(world, source, token)?;
        ensure(
            !sent.contains("x-injected"),
            "no request with a line break inside its token",
            "one was sent",
        )
    })
}

/// Runs once against a socket that never answers, and returns whatever was written to it.
fn bytes_sent_with_token(world: &World, source: SecretSource, token: &str) -> Outcome<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let endpoint = format!("http://{}/v1/chat/completions", listener.local_addr()?);
    let launch = source(
        world,
        world.once(&config()).set(Setting::Endpoint, endpoint),
    )?;
    world.write("token", token)?;
    let process = launch.spawn()?;
    // A target that did send waits for an answer, so it is no error if it does not exit.
    process.wait_or_end(world.timeout())?;
    let mut sent = Vec::new();
    for mut stream in listener.incoming().map_while(Result::ok) {
        stream.set_nonblocking(true)?;
        // What had arrived is kept when the read would block.
        let _ = stream.read_to_end(&mut sent);
    }
    Ok(String::from_utf8_lossy(&sent).into_owned())
}

/// Triggers a run while the secret is unusable, then mends the file. Whatever arrives must have
/// the mended value.
fn expect_nothing_until_mended(world: &World, daemon: &Daemon) -> Outcome {
    let since = world.inbox().update();
    daemon.allow_a_run_to_be_tried(since)?;
    put_token(world, "mended")?;
    daemon.next_call()?;
    world
        .calls(since)
        .iter()
        .try_for_each(|call| call.expect_bearer(&world.secret("mended")))
}

fn rotates_between_runs(world: &World, source: SecretSource) -> Outcome {
    let daemon = start_with(world, source)?;
    ["second", "third"].into_iter().try_for_each(|label| {
        put_token(world, label)?;
        daemon.next_call()?.expect_bearer(&world.secret(label))
    })
}

fn start_with<'w>(world: &'w World, source: SecretSource) -> Outcome<Daemon<'w>> {
    let daemon = source(world, world.inbox_launch())?.start()?;
    daemon.next_call()?.expect_bearer(&world.secret("first"))?;
    Ok(daemon)
}

fn with_token_file<'w>(world: &World, launch: Launch<'w>) -> Outcome<Launch<'w>> {
    Ok(launch.set(Setting::TokenFile, put_token(world, "first")?))
}

fn with_reference<'w>(world: &World, launch: Launch<'w>) -> Outcome<Launch<'w>> {
    let reference = bearer_reference(world)?;
    Ok(launch.edit_config(|config| config.header("authorization", &reference)))
}

fn bearer_reference(world: &World) -> Outcome<String> {
    Ok(format!(
        "Bearer {}",
        secret_in_file(&put_token(world, "first")?)
    ))
}

/// Writes the token file, and returns its path.
fn put_token(world: &World, label: &str) -> Outcome<String> {
    world.write("token", world.secret(label))
}
