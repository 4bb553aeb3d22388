//! Picks the command to run, and turns its result into an exit code.

use std::process::ExitCode;

use clap::Parser;

use super::args::{Cli, CliCommand};
use super::entry_point::EntryPoint;
use super::run::{self, CommandCheck};
use super::{bench, matrix, merge, mock, schemas, tools};
use crate::checks::explore;
use crate::process::{ProcessTree, inherited, program, reaper, stand_in, stopwatch};

/// Runs the suite's command line. Exit 0: conforms. Exit 1: does not. Exit 2: could not run.
pub fn main(entry_point: EntryPoint) -> ExitCode {
    let outcome = dispatch(entry_point);
    ProcessTree::end_free_reapers();
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("agentd-conformance: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn dispatch(entry_point: EntryPoint) -> anyhow::Result<bool> {
    let words: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into())
        .collect();
    match words.split_first() {
        Some((first, _)) if first == reaper::ARGUMENT => return reaper::run().map(|()| true),
        Some((first, rest)) if first == program::ARGUMENT => {
            return program::run(rest).map(|()| true);
        }
        Some((first, rest)) if first == stand_in::ARGUMENT => {
            std::process::exit(stand_in::run(rest)?)
        }
        Some((first, _)) if first == stopwatch::ARGUMENT => return stopwatch::run().map(|()| true),
        _ => {}
    }
    inherited::normalise()?;
    entry_point.return_to_the_users_folder()?;
    let cli = Cli::parse();
    match cli.command {
        None => run::run(entry_point, cli.run, None),
        Some(CliCommand::Explore {
            seed,
            steps,
            save,
            run,
        }) => {
            let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
            let check =
                explore::saving_exploration("explore/chosen-seed", seed, steps.into(), Some(save));
            let command = format!("explore --seed {seed} --steps {steps}");
            run::run(entry_point, run, Some(CommandCheck { command, check }))
        }
        Some(CliCommand::Soak { reloads, run }) => {
            let check = explore::soak("explore/soak", reloads);
            let command = format!("soak --reloads {reloads}");
            run::run(entry_point, run, Some(CommandCheck { command, check }))
        }
        Some(CliCommand::Bench(args)) => bench::run(entry_point, &args),
        Some(CliCommand::Explain { id, fixtures }) => tools::explain(&id, &fixtures),
        Some(CliCommand::Mock { servers, era }) => mock::run(&servers, &era),
        Some(CliCommand::ScenarioSchema) => tools::scenario_schema(),
        Some(CliCommand::Export { dir }) => tools::export(&dir),
        Some(CliCommand::Merge(args)) => merge::run(&args),
        Some(CliCommand::Compare { before, after }) => tools::compare(&before, &after),
        Some(CliCommand::Matrix(args)) => matrix::run(&args),
        Some(CliCommand::SchemaDiff { old, new }) => schemas::diff(&old, &new),
    }
}
