//! The speed gate, and the ratios of `docs/performance.md`.
//!
//! Only the two 1 ms rules of RFC 0017 §4.1 can fail it.
//! The rest is too tight for a shared machine, so it is reported beside its goal.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use benches::daemon::Daemon;
use benches::validate::{self, Workbench};
use benches::{Target, medians_in_turn, process};

const LIMIT: Duration = Duration::from_millis(1);

fn main() -> Result<()> {
    benches::relay::serve_if_asked()?;
    let (target, workbench) = (Target::find()?, Workbench::new()?);
    println!("measuring {}\n", target.path.display());

    let file = workbench.typical_file(target.offers_stdio)?;
    let [whole, empty] = medians_in_turn(
        2000,
        [
            validate::whole_process(&target, &file),
            workbench.empty_program()?,
        ],
    )?;
    compare(
        "validate, whole process",
        whole,
        "an empty program",
        empty,
        1.15,
    );

    let in_process = target
        .is_reference
        .then(|| report_in_process(&workbench))
        .transpose()?;
    if let Err(error) = report_live(&target) {
        println!("the live figures could not be measured: {error:#}");
    }

    if let Some(time) = in_process {
        ensure!(
            time < LIMIT,
            "validation takes {time:?} in process, and the limit is {LIMIT:?}"
        );
    }
    let own = whole.saturating_sub(empty);
    ensure!(
        own < LIMIT,
        "validation takes {own:?} more than an empty program, and the limit is {LIMIT:?}"
    );
    println!("\npassed: validation takes under {LIMIT:?}");
    Ok(())
}

fn report_in_process(workbench: &Workbench) -> Result<Duration> {
    let [in_process] =
        medians_in_turn(2000, [validate::in_process(&workbench.typical_file(true)?)])?;
    println!("{:36}{in_process:.1?}", "validate, in process");
    for count in [100, 1000, 10_000] {
        let file = workbench.large_file(count)?;
        let [validated, parsed] = medians_in_turn(
            51,
            [validate::in_process(&file), validate::parse_only(&file)],
        )?;
        compare(
            &format!("  with {count} servers"),
            validated,
            "parsing alone",
            parsed,
            1.5,
        );
    }
    Ok(in_process)
}

fn report_live(target: &Target) -> Result<()> {
    let mut daemon = Daemon::start(target)?;
    println!(
        "{:36}{} KiB (goal 2048)",
        "resident memory",
        daemon.resident_kib()?
    );
    println!(
        "{:36}{} a second (goal 0)",
        "idle wake-ups",
        daemon.idle_wake_ups(Duration::from_secs(3))?
    );

    let start = || process(Command::new("/bin/true"));
    let [reload, one_start] = medians_in_turn(101, [Box::new(|| daemon.reload()), start()])?;
    compare(
        "SIGHUP to config.reloaded",
        reload,
        "a start of /bin/true",
        one_start,
        1.0,
    );
    let [react, one_start] = medians_in_turn(101, [Box::new(|| daemon.react()), start()])?;
    compare(
        "resource update to model call",
        react,
        "a start of /bin/true",
        one_start,
        15.0,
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

fn compare(what: &str, time: Duration, baseline_name: &str, baseline: Duration, goal: f64) {
    println!(
        "{what:36}{time:.1?} = {:.2} x {baseline_name} at {baseline:.1?} (goal {goal})",
        time.div_duration_f64(baseline)
    );
}
