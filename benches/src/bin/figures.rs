//! The figures of `docs/performance.md` that `agentd-conformance bench` does not give.
//!
//! Only the 1 ms rule of RFC 0017 §4.1 can fail it.
//! The rest is too tight for a shared machine, so it is reported beside its goal.

use std::time::Duration;

use anyhow::{Result, ensure};
use benches::daemon::Daemon;
use benches::validate::{self, Workbench};
use benches::{Target, medians_in_turn};

const LIMIT: Duration = Duration::from_millis(1);

fn main() -> Result<()> {
    benches::relay::serve_if_asked()?;
    let target = Target::find()?;
    let in_process = target.is_reference.then(report_in_process).transpose()?;
    if let Err(error) = report_live(&target) {
        println!("the live figures could not be measured: {error:#}");
    }
    if let Some(time) = in_process {
        ensure!(
            time < LIMIT,
            "validation takes {time:?} in process, and the limit is {LIMIT:?}"
        );
    }
    Ok(())
}

fn report_in_process() -> Result<Duration> {
    let workbench = Workbench::new()?;
    let [in_process] = medians_in_turn(2000, [validate::in_process(&workbench.typical_file()?)])?;
    println!("{:36}{in_process:.1?}", "validate, in process");
    for count in [100, 1000, 10_000] {
        let file = workbench.large_file(count)?;
        let [validated, parsed] = medians_in_turn(
            51,
            [validate::in_process(&file), validate::parse_only(&file)],
        )?;
        println!(
            "{:36}{validated:.1?} = {:.2} x parsing alone at {parsed:.1?} (goal 1.5)",
            format!("  with {count} servers"),
            validated.div_duration_f64(parsed)
        );
    }
    Ok(in_process)
}

fn report_live(target: &Target) -> Result<()> {
    let mut daemon = Daemon::start(target)?;
    println!(
        "{:36}{} a second (goal 0)",
        "idle wake-ups",
        daemon.idle_wake_ups(Duration::from_secs(3))?
    );

    let delay = Duration::from_millis(200);
    println!(
        "{:36}{:.0?}, at {delay:?} a handshake",
        "adding 99 servers",
        daemon.add_servers(99, delay)?
    );
    println!(
        "{:36}{} handshake(s) (goal 1)",
        "changing one server of 100",
        daemon.change_one_server()?
    );
    Ok(())
}
