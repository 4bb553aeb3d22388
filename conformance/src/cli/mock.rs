//! Runs the mocks without a target, for someone who starts a daemon by hand.

use std::io::stdin;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::anyhow;

use crate::dialect::Dialect;
use crate::escape::printable;
use crate::process::interrupt;
use crate::report::terminal::say;
use crate::runner::print_as_it_happens;
use crate::scenario::{Player, read_step_for_mocks};
use crate::target::{Binary, Target};
use crate::types::{Era, Form, Outcome, Wire};
use crate::world::World;

/// How often the wait for a line looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(100);

pub fn run(servers: &[String], era: &str) -> anyhow::Result<bool> {
    interrupt::arm()?;
    let scratch = tempfile::Builder::new().prefix("agentd-mock-").tempdir()?;
    // With its era given, a sandbox never asks the target anything.
    let nobody = Binary::plain(PathBuf::new());
    let target = Target::new(nobody, Dialect::rfc(), scratch.path());
    let wire = Wire::STDIO.in_era(if era == "2025" { Era::Old } else { Era::New });
    World::new(&target, scratch.path(), Some(wire))
        .and_then(|world| serve(&world, servers))
        .map_err(|stop| anyhow!("{stop}"))?;
    Ok(true)
}

fn serve(world: &World, servers: &[String]) -> Outcome {
    let mut lines = vec![format!("model: {}", world.model_url())];
    for name in servers {
        let server = world.server(name)?;
        lines.extend([
            format!("server {name}:"),
            format!("  command:  {}", server.address(Form::Stdio)),
            format!("  endpoint: {}", server.address(Form::Http)),
            format!("  resource: {}", server.uri()),
            format!("  tool:     {}", server.tool()),
        ]);
    }
    let example = format!("{{ update = \"{}\" }}", servers[0]);
    lines.push(format!("Type a step, such as {example}. Ctrl-C ends.\n"));
    print_as_it_happens(world);
    say(lines.join("\n"));

    let (sender, typed) = mpsc::channel();
    let reader = sender.clone();
    std::thread::spawn(move || {
        let _ = interrupt::never_suspend_for_input();
        let lines = std::io::BufRead::split(stdin().lock(), b'\n');
        lines
            .map_while(Result::ok)
            .try_for_each(|line| reader.send(line))
    });
    let mut player = Player::new(world);
    // The end of the input is no reason to stop, and `sender` keeps the channel open past it.
    while !interrupt::requested() {
        match typed.recv_timeout(POLL) {
            Ok(line) if line.trim_ascii().is_empty() => {}
            Ok(line) => {
                let taken = read_step_for_mocks(&line, servers).and_then(|step| {
                    world.log_action(format!("takes {step}"));
                    player.take(&step, None).map_err(|stop| stop.to_string())
                });
                if let Err(what) = taken {
                    say(format_args!("error: {}", printable(&what)));
                }
            }
            Err(_) => {}
        }
        // Only a held call is ever looked up again, and a long log must not count as a flood.
        if !player.holds_the_model() {
            world.timeline.forget();
        }
    }
    Ok(())
}
