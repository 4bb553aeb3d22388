//! Each scenario under criterion, for its distribution and for comparing one commit with another.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use benches::daemon::Daemon;
use benches::validate::{self, Workbench};
use benches::{Scenario, Target, process};
use criterion::Criterion;

fn main() -> Result<()> {
    benches::relay::serve_if_asked()?;
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .sample_size(30)
        .configure_from_args();
    let (target, workbench) = (Target::find()?, Workbench::new()?);

    measure(
        &mut criterion,
        "process/validate",
        validate::whole_process(&target, &workbench.typical_file(target.offers_stdio)?),
    );
    measure(&mut criterion, "process/empty", workbench.empty_program()?);
    measure(
        &mut criterion,
        "process/true",
        process(Command::new("/bin/true")),
    );

    measure(
        &mut criterion,
        "in-process/typical",
        validate::in_process(&workbench.typical_file(true)?),
    );
    for count in [100, 1000, 10_000] {
        let file = workbench.large_file(count)?;
        measure(
            &mut criterion,
            &format!("in-process/{count}"),
            validate::in_process(&file),
        );
        measure(
            &mut criterion,
            &format!("parse-only/{count}"),
            validate::parse_only(&file),
        );
    }

    let mut daemon = Daemon::start(&target)?;
    measure(&mut criterion, "live/reload", Box::new(|| daemon.reload()));
    measure(&mut criterion, "live/react", Box::new(|| daemon.react()));
    criterion.final_summary();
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
