//! Tries the suite's own sandbox and mocks with no target, so that none is blamed for the machine.

use std::path::Path;

use anyhow::anyhow;
use serde_json::json;

use crate::dialect::Dialect;
use crate::process::{Exit, Footprint, Program, Signal};
use crate::target::{Binary, Target};
use crate::types::{Era, Form, Outcome, Stop, Wire, ensure};
use crate::world::{ANSWER, Client, Finished, Mark, World};

type Trial = fn(&World) -> Outcome;

/// The file of the program that stands in for the target.
const PROGRAM: &str = "program";

pub fn check_own_health(scratch: &Path) -> anyhow::Result<()> {
    let trials: [(&str, Trial); 5] = [
        (
            "run a program in TMPDIR, which must not be mounted noexec (give Docker \
             --tmpfs /tmp:exec)",
            programs_run,
        ),
        ("signal a process", signals_arrive),
        ("read /proc", processes_show),
        ("reach its mock model over loopback", the_model_answers),
        ("reach its mock server", the_server_answers),
    ];
    let dir = scratch.join("own-health");
    let target = Target::new(Binary::plain(dir.join(PROGRAM)), Dialect::rfc(), scratch);
    let cannot =
        |what: &str, stop: Stop| anyhow!("on this machine the suite cannot {what}: {stop}");
    let world = World::new(&target, &dir, Some(Wire::STDIO.in_era(Era::Old)))
        .map_err(|stop| cannot("make a sandbox with its mocks", stop))?;
    (trials.into_iter())
        .try_for_each(|(what, trial)| trial(&world).map_err(|stop| cannot(what, stop)))
}

fn programs_run(world: &World) -> Outcome {
    run(world, &Program::Harmless)?.expect_exit(0)
}

fn signals_arrive(world: &World) -> Outcome {
    for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM] {
        let name = signal.to_string();
        let ended = run(world, &Program::Signaller { signal: name })?;
        let expected = Exit::Signal(signal as i32);
        ensure(ended.exit == expected, expected, ended)?;
    }
    Ok(())
}

fn processes_show(_: &World) -> Outcome {
    let own = Footprint::of(std::process::id().try_into()?);
    ensure(own.threads > 0, "its own threads", "none")
}

fn the_model_answers(world: &World) -> Outcome {
    let request = json!({"model": "any", "messages": [{"role": "user", "content": "Go."}]});
    let reply = post(world, &world.model_url(), &request)?;
    let is_recorded = world.calls(Mark::default()).len() == 1;
    ensure(reply.contains(ANSWER) && is_recorded, "an answer", reply)
}

fn the_server_answers(world: &World) -> Outcome {
    let client = json!({"name": "suite", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let inbox = world.inbox();
    let over_http = post(world, &inbox.address(Form::Http), &request)?;
    ensure(
        over_http.contains("serverInfo"),
        "a handshake over HTTP",
        over_http,
    )?;
    let (callee, line) = (inbox.address(Form::Stdio), request.to_string());
    let ended = run(world, &Program::Caller { callee, line })?;
    ensure(
        ended.stdout.contains("serverInfo"),
        "a handshake over stdio",
        ended,
    )
}

fn run(world: &World, program: &Program) -> Outcome<Finished> {
    world.write_program(PROGRAM, program)?;
    world.run_with_args(Vec::new())
}

fn post(world: &World, url: &str, body: &serde_json::Value) -> Outcome<String> {
    let request = Client::default().agent(world.timeout()).post(url);
    let request = request.header("accept", "application/json, text/event-stream");
    let mut response = request
        .content_type("application/json")
        .send(body.to_string())?;
    Ok(response.body_mut().read_to_string()?)
}
