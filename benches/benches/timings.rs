//! Each scenario under criterion, for its distribution and for comparing one commit with another.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use benches::validate::{self, Workbench};
use benches::{Scenario, Target};
use conformance::EntryPoint;
use conformance::bench::{Benchmark, Conditions, Contender};
use conformance::target::Binary;
use criterion::{Criterion, SamplingMode};

/// The scenarios of `agentd-conformance bench` that are times.
const SHARED: [(&str, Benchmark); 5] = [
    ("process/validate", Benchmark::Validate),
    ("live/start", Benchmark::Start),
    ("live/reload", Benchmark::Reload),
    ("live/react", Benchmark::Update),
    ("live/drain", Benchmark::Drain),
];

fn main() -> Result<ExitCode> {
    // The suite starts its own binary as a reaper or a server, and here that is this one.
    if (std::env::args().nth(1)).is_some_and(|first| first.starts_with("--internal-")) {
        return Ok(conformance::main(EntryPoint::Binary));
    }
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .sample_size(30)
        .configure_from_args();
    measure_the_binary(&mut criterion)?;
    measure_in_process(&mut criterion)?;
    criterion.final_summary();
    Ok(ExitCode::SUCCESS)
}

fn measure_the_binary(criterion: &mut Criterion) -> Result<()> {
    let (binary, scratch) = (Binary::plain(Target::find()?.path), tempfile::tempdir()?);
    let contender = Contender::identify(binary, None, scratch.path())?;
    let conditions = Conditions::suiting(&[&contender.target], None);
    for (name, benchmark) in SHARED {
        let (group, function) = name.split_once('/').unwrap_or_default();
        let mut group = criterion.benchmark_group(group);
        // Each sample costs the start of a daemon, which criterion does not see.
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function(function, |bencher| {
            bencher.iter_custom(|iterations| {
                let samples = contender.samples(benchmark, &conditions, iterations as usize);
                let samples = samples.unwrap_or_else(|why| panic!("{name}: {why}"));
                Duration::from_secs_f64(samples.iter().sum::<f64>() / 1000.0)
            });
        });
    }
    Ok(())
}

fn measure_in_process(criterion: &mut Criterion) -> Result<()> {
    let workbench = Workbench::new()?;
    measure(
        criterion,
        "in-process/typical",
        validate::in_process(&workbench.typical_file()?),
    );
    for count in [100, 1000, 10_000] {
        let file = workbench.large_file(count)?;
        measure(
            criterion,
            &format!("in-process/{count}"),
            validate::in_process(&file),
        );
        measure(
            criterion,
            &format!("parse-only/{count}"),
            validate::parse_only(&file),
        );
    }
    Ok(())
}

fn measure(criterion: &mut Criterion, name: &str, mut scenario: Scenario<'_>) {
    criterion.bench_function(name, |bencher| {
        bencher.iter_custom(|iterations| {
            (0..iterations)
                .map(|_| scenario().unwrap_or_else(|error| panic!("{name}: {error:#}")))
                .sum()
        });
    });
}
