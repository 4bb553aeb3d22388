//! One runner behind two doors: `cargo test -p conformance` and `agentd-conformance`.

mod args;
mod door;
mod run;
mod tools;

use std::process::ExitCode;

use clap::Parser;

pub use door::Door;

use crate::checks::explore;
use crate::process::{reaper, relay};
use args::{Cli, Command};
use run::Special;

/// Runs the suite's command line. Exit 0: conforms. Exit 1: does not. Exit 2: could not run.
pub fn main(door: Door) -> ExitCode {
    match dispatch(door) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("agentd-conformance: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn dispatch(door: Door) -> anyhow::Result<bool> {
    let words: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into())
        .collect();
    match words.split_first() {
        Some((first, _)) if first == reaper::ARGUMENT => return reaper::run().map(|()| true),
        Some((first, rest)) if first == relay::ARGUMENT => return relay::run(rest).map(|()| true),
        _ => {}
    }
    door.return_to_the_users_folder()?;
    let cli = Cli::parse();
    match cli.command {
        None => run::run(door, &cli.run, None),
        Some(Command::Explore { seed, steps, run }) => {
            let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
            let check = explore::exploration("explore/chosen-seed", seed, steps.into());
            run::run(
                door,
                &run,
                Some(Special {
                    command: format!("explore --seed {seed} --steps {steps}"),
                    check,
                }),
            )
        }
        Some(Command::Soak { reloads, run }) => {
            let check = explore::soak("explore/soak", reloads);
            run::run(
                door,
                &run,
                Some(Special {
                    command: format!("soak --reloads {reloads}"),
                    check,
                }),
            )
        }
        Some(Command::Explain { id, fixtures }) => tools::explain(&id, &fixtures),
        Some(Command::Export { dir }) => tools::export(&dir),
        Some(Command::Compare { before, after }) => tools::compare(&before, &after),
        Some(Command::SchemaDiff { old, new }) => tools::schema_diff(&old, &new),
    }
}
