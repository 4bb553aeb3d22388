//! Secret files that change, or go bad, under a running process.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};

use super::{HEADER_FILE, TOKEN_FILE, bearer_reference, put_token, with_token_file};
use crate::check::{Check, Outcome, Stop, ensure, ensure_none};
use crate::checks::after;
use crate::checks::reload::RELOADS;
use crate::checks::startup::{CALLS_TOOLS, REACTS};
use crate::dialect::{EventKind, ServerKey, Setting};
use crate::target::Wire;
use crate::world::{Config, Daemon, Launch, Volume, World, config};

pub const ROTATES: &str = "secrets/token-rotates-between-runs";

pub fn checks() -> Vec<Check> {
    let across_runs = after(REACTS, [
        Check::new(ROTATES, "SECRET-ROTATES", "Replace a daemon's token file twice, with no signal. Each next run has the new token.", |world| rotates_between_runs(world, with_token_file)).after(TOKEN_FILE),
        Check::new("secrets/header-reference-rotates-between-runs", "SECRET-ROTATES", "Replace a daemon's {{secret-file:PATH}} file twice, with no signal. Each next run has the new value.", |world| rotates_between_runs(world, with_reference)).after(HEADER_FILE),
        Check::new("secrets/token-rotates-in-a-kubernetes-volume", "SECRET-ROTATES", "Swap a Secret volume's ..data link three times. Each next run has the new token.", token_rotates_in_a_volume).after(ROTATES),
        Check::new("secrets/token-rotates-in-place", "SECRET-ROTATES", "Overwrite the token file with one of the same size and modification time. The next run has the new token.", token_rotates_in_place).after(ROTATES),
        Check::new("secrets/unreadable-token-fails-one-run-only", "SECRET-UNREADABLE", "Delete a daemon's token file and wake it. Nothing is sent. Restore the file: the next run has the new token.", |world| spoiled_secret_is_not_sent(world, with_token_file, None)).after(ROTATES),
        Check::new("secrets/unreadable-reference-fails-one-run-only", "SECRET-UNREADABLE", "The same with a {{secret-file:PATH}} in a declared header.", |world| spoiled_secret_is_not_sent(world, with_reference, None)).after(HEADER_FILE),
        Check::new("secrets/token-with-a-line-break-is-not-sent", "SECRET-LINE-BREAK", "Put CRLF, LF or CR and then a header inside the token. Nothing is sent until the file is mended.", |world| line_break_is_not_sent(world, with_token_file)).after(ROTATES),
        Check::new("secrets/reference-with-a-line-break-is-not-sent", "SECRET-LINE-BREAK", "The same with a {{secret-file:PATH}} in a declared header.", |world| line_break_is_not_sent(world, with_reference)).after(HEADER_FILE),
        Check::new("secrets/empty-token-is-not-sent", "SECRET-TIDY", "Empty the token file. Nothing is sent until the file is mended.", |world| spoiled_secret_is_not_sent(world, with_token_file, Some(String::new()))).after(ROTATES),
        Check::new("secrets/reload-with-a-missing-secret-sends-nothing-wrong", "SECRET-UNREADABLE", "Reload a header that refers to a missing file. Either the reload is rejected whole, or nothing is sent until the file exists.", reload_with_a_missing_secret).after(RELOADS).after(HEADER_FILE),
    ]);
    let within_a_run = after(CALLS_TOOLS, [
        Check::new("secrets/token-rotates-within-a-run", "SECRET-ROTATES", "Replace the token file between two calls of one run. The second has the new token.", |world| {
            rotates_within_a_run(world, with_token_file(world, world.once(&with_a_tool(world)))?)
        }).after(TOKEN_FILE),
        Check::new("secrets/token-named-by-variable-rotates-within-a-run", "SECRET-ROTATES", "The same, with the file named by AGENT_INTELLIGENCE_TOKEN_FILE.", |world| {
            rotates_within_a_run(world, world.once(&with_a_tool(world)).variable(Setting::TokenFile, put_token(world, "first")?))
        }).after(TOKEN_FILE),
        Check::new("secrets/header-reference-rotates-within-a-run", "SECRET-ROTATES", "Replace a {{secret-file:PATH}} file between two calls of one run. The second has the new value.", |world| {
            rotates_within_a_run(world, world.once(&with_a_tool(world).header("authorization", &bearer_reference(world)?)))
        }).after(HEADER_FILE),
        Check::new("secrets/token-lost-within-a-run-exits-4", "SECRET-UNREADABLE", "In once mode, delete the token file between two calls. There is no second call, and the exit code is 4.", token_lost_within_a_run).after(TOKEN_FILE),
        Check::new("secrets/server-header-reference-rotates", "SECRET-SERVER-HEADERS", "Give an HTTP server a {{secret-file:PATH}} header and replace the file during a run. The tool call has the new value.", server_header_rotates).on(Wire::HTTP),
    ]);
    [across_runs, within_a_run].concat()
}

fn with_a_tool(world: &World) -> Config {
    config().server(&world.inbox())
}

/// Makes a launch send the file `token` as its bearer.
type Source = for<'w> fn(&World, Launch<'w>) -> Outcome<Launch<'w>>;

fn with_reference<'w>(world: &World, launch: Launch<'w>) -> Outcome<Launch<'w>> {
    let reference = bearer_reference(world)?;
    Ok(launch.edit_config(|config| config.header("authorization", &reference)))
}

fn start_with<'w>(world: &'w World, source: Source) -> Outcome<Daemon<'w>> {
    let daemon = source(world, world.reactive(&world.inbox_config()))?.start()?;
    daemon.next_call()?.expect_bearer(&world.secret("first"))?;
    Ok(daemon)
}

fn rotates_between_runs(world: &World, source: Source) -> Outcome {
    let daemon = start_with(world, source)?;
    ["second", "third"].into_iter().try_for_each(|label| {
        put_token(world, label)?;
        daemon.next_call()?.expect_bearer(&world.secret(label))
    })
}

fn token_rotates_in_a_volume(world: &World) -> Outcome {
    let volume = Volume::mount(world, &world.secret("first"))?;
    let daemon = world
        .reactive(&world.inbox_config())
        .set(Setting::TokenFile, volume.path())
        .start()?;
    ["second", "third", "fourth"]
        .into_iter()
        .try_for_each(|label| {
            volume.swap(&world.secret(label))?;
            daemon.next_call()?.expect_bearer(&world.secret(label))
        })
}

fn token_rotates_in_place(world: &World) -> Outcome {
    let daemon = start_with(world, with_token_file)?;
    let (path, token) = (world.path("token"), world.secret("other"));
    let modified = std::fs::metadata(&path)?.modified()?;
    world.overwrite(&path, &token)?;
    std::fs::File::open(&path)?.set_modified(modified)?;
    daemon.next_call()?.expect_bearer(&token)
}

fn spoiled_secret_is_not_sent(world: &World, source: Source, contents: Option<String>) -> Outcome {
    let daemon = start_with(world, source)?;
    match contents {
        Some(text) => world.write("token", text).map(drop)?,
        None => world.remove(&world.path("token"))?,
    }
    expect_nothing_until_mended(world, &daemon)
}

fn line_break_is_not_sent(world: &World, source: Source) -> Outcome {
    let tokens =
        ["\r\n", "\n", "\r"].map(|end| format!("{}{end}x-injected: yes", world.secret("split")));
    // A daemon that never reads the file again has that defect alone, which another check reports.
    if !matches!(
        rotates_between_runs(world, source),
        Err(Stop::Mismatch { .. })
    ) {
        tokens
            .iter()
            .try_for_each(|token| spoiled_secret_is_not_sent(world, source, Some(token.clone())))?;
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
fn bytes_sent_with_token(world: &World, source: Source, token: &str) -> Outcome<String> {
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
    world
        .timeline
        .find(process.born, world.patience(), |fact| process.exit_in(fact))?;
    let mut sent = Vec::new();
    for mut stream in listener.incoming().map_while(Result::ok) {
        stream.set_nonblocking(true)?;
        // What had arrived is kept when the read would block.
        let _ = stream.read_to_end(&mut sent);
    }
    Ok(String::from_utf8_lossy(&sent).into_owned())
}

/// Wakes the daemon while its secret is unusable, then mends the file. Whatever arrives must have
/// the mended value.
fn expect_nothing_until_mended(world: &World, daemon: &Daemon) -> Outcome {
    let since = world.inbox().update();
    daemon.look_for(world.lull(), since, "the daemon to stay up", |fact| {
        (fact.call().is_some() || fact.event().is_some_and(|event| event.is_complaint()))
            .then_some(())
    })?;
    put_token(world, "mended")?;
    daemon.next_call()?;
    world
        .calls(since)
        .iter()
        .try_for_each(|call| call.expect_bearer(&world.secret("mended")))
}

fn reload_with_a_missing_secret(world: &World) -> Outcome {
    let daemon = world.reactive(&world.inbox_config()).start()?;
    let new = world
        .inbox_config()
        .model("new")
        .header("authorization", &bearer_reference(world)?);
    world.remove(&world.path("token"))?;
    if daemon
        .verdict(daemon.request_reload_with(&new)?)?
        .is(EventKind::ReloadApplied)
    {
        return expect_nothing_until_mended(world, &daemon);
    }
    let call = daemon.next_call()?;
    call.expect_model("old")?;
    call.expect_no_header("authorization")
}

fn rotates_within_a_run(world: &World, launch: Launch) -> Outcome {
    world.model.hold();
    let process = launch.spawn()?;
    let first = process.expect_call(process.born)?;
    first.expect_bearer(&world.secret("first"))?;
    put_token(world, "second")?;
    process
        .next_step(&first, &world.inbox())?
        .expect_bearer(&world.secret("second"))
}

fn token_lost_within_a_run(world: &World) -> Outcome {
    world.model.hold();
    let process = with_token_file(world, world.once(&with_a_tool(world)))?.spawn()?;
    let first = process.expect_call(process.born)?;
    world.remove(&world.path("token"))?;
    let since = first.ask_for(&world.inbox())?;
    world.model.release();
    let finished = process.finish_within(world.patience() * 2)?;
    ensure_none("no call once the token file is gone", world.calls(since))?;
    finished.expect_exit(4)
}

fn server_header_rotates(world: &World) -> Outcome {
    let inbox = world.inbox();
    let headers = serde_json::json!({"authorization": bearer_reference(world)?});
    world.model.hold();
    let process = world
        .once(&config().server_with(&inbox, ServerKey::Headers, headers))
        .spawn()?;
    let first = process.expect_call(process.born)?;
    put_token(world, "second")?;
    let sent = process.expect(first.ask_for(&inbox)?, "a tool call", |fact| {
        Some(
            inbox
                .request(fact, "tools/call")?
                .1
                .get("authorization")
                .cloned(),
        )
    })?;
    let sent = sent
        .as_ref()
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    crate::check::ensure_eq(
        "the tool call's authorization",
        format!("Bearer {}", world.secret("second")),
        sent,
    )
}
