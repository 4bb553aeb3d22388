//! Tests the suite in both directions: each fault is caught, and each lawful variant passes.

mod catalogue;
mod sources;
mod suite;
mod trial;
mod workshop;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::ensure;
use clap::Parser;

use catalogue::{Catalogue, Patch};
use sources::Sources;
use suite::Suite;
use trial::Bench;
use workshop::Workshop;

/// Run it through ci/faults, which builds the suite.
#[derive(Parser)]
#[command(bin_name = "ci/faults")]
struct Args {
    /// Try only the patches whose FILE/NAME contains one of these, such as `catalogue/drain` or `lawful/`
    filters: Vec<String>,
    /// Only verify that each patch applies and that each check is named by a fault
    #[arg(long)]
    verify: bool,
    /// Start no patch after this many seconds
    #[arg(long, value_name = "SECONDS")]
    budget: Option<u64>,
    /// Shuffle the patches, so that runs under a budget try different ones
    #[arg(long)]
    seed: Option<u64>,
    /// Patches on trial at a time. They are built one by one.
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// The agentd-conformance binary
    #[arg(long)]
    suite: PathBuf,
}

fn main() -> anyhow::Result<ExitCode> {
    let args = Args::parse();
    let root = std::env::current_dir()?;
    let catalogue = Catalogue::read(&root.join("faults"))?;
    let sources = Sources::read(&root)?;
    let suite = Suite::meet(&args.suite)?;

    let is_chosen =
        |patch: &&Patch| args.filters.is_empty() || args.filters.iter().any(|part| patch.id().contains(part));
    let mut chosen: Vec<&Patch> = catalogue.patches().filter(is_chosen).collect();
    ensure!(!chosen.is_empty(), "no patch matches {:?}", args.filters);
    if args.filters.is_empty() {
        let problems = catalogue.problems(&sources, &suite.ids);
        ensure!(problems.is_empty(), "the catalogue is out of step:\n{}", problems.join("\n"));
        let (faults, variants, checks) = (catalogue.faults.len(), catalogue.variants.len(), suite.ids.len());
        println!("{faults} faults name all {checks} checks; they and {variants} lawful variants apply");
    }
    if args.verify {
        return chosen.iter().try_for_each(|patch| sources.patched(patch).map(drop)).map(|()| ExitCode::SUCCESS);
    }
    if let Some(seed) = args.seed {
        fastrand::Rng::with_seed(seed).shuffle(&mut chosen);
    }
    let bench = Bench { sources, suite, workshop: Workshop::open(root.join("target/faults"))? };
    let verdicts = try_all(&bench, &chosen, &args);
    let failed = verdicts.iter().filter(|passed| !**passed).count();
    println!(
        "{} passed, {failed} failed, {} left for lack of time",
        verdicts.len() - failed,
        chosen.len() - verdicts.len()
    );
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn try_all(bench: &Bench, patches: &[&Patch], args: &Args) -> Vec<bool> {
    let began = Instant::now();
    let has_time = || args.budget.is_none_or(|seconds| began.elapsed() < Duration::from_secs(seconds));
    let waiting = Mutex::new(patches.iter());
    let next = || waiting.lock().ok()?.next().filter(|_| has_time());
    let judge = |patch: &&Patch| {
        let verdict = bench.try_patch(patch);
        match &verdict {
            Ok(summary) => println!("ok      {}: {summary}", patch.id()),
            Err(why) => println!("FAILED  {}: {}\n{why:#}\n", patch.id(), patch.about),
        }
        verdict.is_ok()
    };
    std::thread::scope(|scope| {
        let work = || std::iter::from_fn(next).map(judge).collect::<Vec<bool>>();
        let workers: Vec<_> = (0..args.jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker panicked")).collect()
    })
}
