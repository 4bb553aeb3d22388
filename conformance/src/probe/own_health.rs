//! Tries the suite's own sandbox and mocks with no target, so that none is blamed for the machine.

use std::path::Path;

use anyhow::anyhow;
use serde_json::json;

use crate::dialect::Dialect;
use crate::process::{Exit, Footprint, Signal};
use crate::target::{Binary, Target};
use crate::types::{Era, Form, Outcome, Stop, Wire, ensure};
use crate::world::{ANSWER, Client, Mark, World};

type Trial = fn(&World) -> Outcome;

/// It stands in for the target, and sends a line to a program or else a signal to itself.
const SCRIPT: &str =
    "#!/bin/sh\ncase $1 in /*) echo \"$2\" | \"$1\";; *) kill -s \"$1\" $$;; esac\n";

pub fn check_own_health(scratch: &Path) -> anyhow::Result<()> {
    let trials: [(&str, Trial); 5] = [
        (
            "run a program in TMPDIR, which must not be mounted noexec",
            programs_run,
        ),
        ("signal a process", signals_arrive),
        ("read /proc", processes_show),
        ("reach its mock model over loopback", the_model_answers),
        ("reach its mock server", the_server_answers),
    ];
    let dir = scratch.join("own-health");
    let script = Binary::plain(dir.join("script"));
    let target = Target::new(script, Dialect::rfc(), scratch);
    let cannot =
        |what: &str, stop: Stop| anyhow!("on this machine the suite cannot {what}: {stop}");
    let world = World::new(&target, &dir, Some(Wire::STDIO.in_era(Era::Old)))
        .and_then(|world| world.write_program("script", SCRIPT).map(|_| world))
        .map_err(|stop| cannot("make a sandbox with its mocks", stop))?;
    (trials.into_iter())
        .try_for_each(|(what, trial)| trial(&world).map_err(|stop| cannot(what, stop)))
}

fn programs_run(world: &World) -> Outcome {
    world.run_with_args(vec!["0".into()])?.expect_exit(0)
}

fn signals_arrive(world: &World) -> Outcome {
    for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM] {
        let name = signal.as_str().trim_start_matches("SIG");
        let ended = world.run_with_args(vec![name.into()])?;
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
    let ended = world.run_with_args(vec![inbox.address(Form::Stdio), request.to_string()])?;
    ensure(
        ended.stdout.contains("serverInfo"),
        "a handshake over stdio",
        ended,
    )
}

fn post(world: &World, url: &str, body: &serde_json::Value) -> Outcome<String> {
    let request = Client::default().agent(world.timeout()).post(url);
    let request = request.header("accept", "application/json, text/event-stream");
    let mut response = request
        .content_type("application/json")
        .send(body.to_string())?;
    Ok(response.body_mut().read_to_string()?)
}
