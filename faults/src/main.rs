//! Tests the suite in both directions: each fault is caught, and each lawful variant passes.

mod builder;
mod catalogue;
mod source;
mod suite;
mod trial;
mod unseen;
mod verdict;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Result, ensure};
use clap::Parser;

use builder::Builder;
use catalogue::{Catalogue, Patch};
use source::{Files, Source};
use suite::Suite;
use trial::{Targets, try_patch};

/// Run it through ci/faults, which builds the suite.
#[derive(Parser)]
#[command(bin_name = "ci/faults")]
struct Args {
    /// Try only the patches whose FILE/NAME contains one of these, such as `catalogue/drain`
    filters: Vec<String>,
    /// Only verify that each patch applies and that each check is named by a fault
    #[arg(long)]
    verify: bool,
    /// Try this many of the patches, drawn at random. The shared build still holds them all.
    #[arg(long, value_name = "COUNT")]
    sample: Option<NonZero<usize>>,
    /// Draw the same sample each time
    #[arg(long)]
    seed: Option<u64>,
    /// How many patches are tried at a time
    #[arg(long, default_value = "4")]
    jobs: NonZero<usize>,
    /// Score the default run on the faults in this file, which name no checks
    #[arg(long, value_name = "FILE")]
    unseen: Option<PathBuf>,
    /// Only build those faults, as DIR/NAME/agentd. DIR must be on the filesystem of TMPDIR.
    #[arg(long, value_name = "DIR", requires = "unseen")]
    build_into: Option<PathBuf>,
    /// The agentd-conformance binary
    #[arg(long, default_value = "target/debug/agentd-conformance")]
    suite: PathBuf,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    let root = std::env::current_dir()?;
    match &args.unseen {
        Some(file) => try_unseen(&args, &root, file).map(|()| ExitCode::SUCCESS),
        None => try_the_catalogue(&args, &root),
    }
}

impl Args {
    fn choose<'p>(&self, patches: impl Iterator<Item = &'p Patch>) -> Result<Vec<&'p Patch>> {
        let is_chosen = |patch: &&Patch| {
            self.filters.is_empty() || self.filters.iter().any(|part| patch.id().contains(part))
        };
        let chosen: Vec<&Patch> = patches.filter(is_chosen).collect();
        ensure!(!chosen.is_empty(), "no patch matches {:?}", self.filters);
        Ok(chosen)
    }
}

fn try_unseen(args: &Args, root: &Path, file: &Path) -> Result<()> {
    let faults = unseen::read(file)?;
    let chosen = args.choose(faults.iter())?;
    let source = source::read(&root.join("agentd/src"))?;
    let problems = patches_that_do_not_apply(&source, &chosen)?;
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    if args.verify {
        return Ok(());
    }
    let builder = Builder::new(root, root.join("target/faults"))?;
    let targets = Targets::prepare(source, builder, &chosen)?;
    match &args.build_into {
        Some(folder) => unseen::build_into(folder, &targets, &chosen),
        None => unseen::score(&Suite::new(&args.suite)?, &targets, &chosen),
    }
}

fn try_the_catalogue(args: &Args, root: &Path) -> Result<ExitCode> {
    let catalogue = Catalogue::read(&root.join("faults"))?;
    let source = source::read(&root.join("agentd/src"))?;
    let mut suite = Suite::new(&args.suite)?;
    suite.add_cases(&catalogue.spelled_out_cases())?;
    let mut chosen = args.choose(catalogue.patches())?;
    let mut problems = patches_that_do_not_apply(&source, &chosen)?;
    if args.filters.is_empty() {
        problems.extend(catalogue.problems(&suite.ids));
    }
    ensure!(
        problems.is_empty(),
        "the catalogue is out of step:\n{}",
        problems.join("\n")
    );
    let faults = chosen.iter().filter(|patch| patch.is_fault()).count();
    println!(
        "{faults} faults and {} lawful variants apply",
        chosen.len() - faults
    );
    if args.verify {
        return Ok(ExitCode::SUCCESS);
    }

    let builder = Builder::new(root, root.join("target/faults"))?;
    let targets = Targets::prepare(source, builder, &chosen)?;
    if let Some(count) = args.sample {
        args.seed
            .map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed)
            .shuffle(&mut chosen);
        chosen.truncate(count.get());
    }
    let failed = count_failures(&suite, &targets, &chosen, args.jobs);
    println!("{} passed, {failed} failed", chosen.len() - failed);
    Ok(if failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn patches_that_do_not_apply(source: &Files, patches: &[&Patch]) -> Result<Vec<String>> {
    let mut source = Source::parse(source)?;
    let editor = source.editor();
    let problem = |patch: &&Patch| {
        editor
            .can_switch(patch)
            .err()
            .map(|why| format!("{}: {why:#}", patch.id()))
    };
    Ok(patches.iter().filter_map(problem).collect())
}

fn count_failures(
    suite: &Suite,
    targets: &Targets,
    patches: &[&Patch],
    jobs: NonZero<usize>,
) -> usize {
    let waiting = Mutex::new(patches.iter());
    let next = || waiting.lock().ok()?.next();
    let fails = |patch: &&&Patch| {
        let verdict = try_patch(suite, targets, patch);
        match &verdict {
            Ok(summary) => println!("ok      {}: {summary}", patch.id()),
            Err(why) => println!("FAILED  {}: {}\n{why:#}\n", patch.id(), patch.about),
        }
        verdict.is_err()
    };
    std::thread::scope(|scope| {
        let work = || std::iter::from_fn(next).filter(fails).count();
        let workers: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().expect("a worker panicked"))
            .sum()
    })
}
