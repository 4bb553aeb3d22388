//! `bench`, from the arguments to the reports.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish};
use itertools::Itertools;

use super::args::{scale, variable};
use super::entry_point::EntryPoint;
use super::output_files::{check_all_writable, write};
use super::run::{chosen_dialect, make_scratch};
use crate::bench::{Benchmark, Contender, Contest};
use crate::probe;
use crate::process::{inherited, interrupt};
use crate::report::terminal::say;
use crate::target::{Binary, locate};
use crate::types::Form;

#[derive(Args)]
pub struct BenchArgs {
    /// The binary to measure, or a folder with a Cargo.toml to build [default: ./agentd]
    #[arg(long, value_name = "PATH", env = "AGENTD_CONFORMANCE_BIN")]
    #[arg(help_heading = "New build")]
    bin: Option<PathBuf>,
    /// Its names for settings and events: rfc-0017, nested or a dialect file [default: detected]
    #[arg(long, value_name = "NAME|FILE")]
    #[arg(env = "AGENTD_CONFORMANCE_DIALECT", help_heading = "New build")]
    dialect: Option<PathBuf>,
    /// An argument that it always needs, put before the suite's own
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    #[arg(help_heading = "New build")]
    args: Vec<String>,
    /// An environment variable for it; NAME alone passes on your own value
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable)]
    #[arg(help_heading = "New build")]
    env: Vec<(String, String)>,

    /// The binary to compare it with [default: none, and validation must take under 1 ms more than
    /// an empty program]
    #[arg(long, value_name = "PATH", help_heading = "Old build")]
    against: Option<PathBuf>,
    /// Its dialect [default: as --dialect]
    #[arg(long, value_name = "NAME|FILE", requires = "against")]
    #[arg(help_heading = "Old build")]
    against_dialect: Option<PathBuf>,
    /// Like --arg, which is for the new build alone
    #[arg(long = "against-arg", value_name = "ARG", allow_hyphen_values = true)]
    #[arg(requires = "against", help_heading = "Old build")]
    against_args: Vec<String>,
    /// Like --env, which is for the new build alone
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable)]
    #[arg(requires = "against", help_heading = "Old build")]
    against_env: Vec<(String, String)>,

    /// What to measure [default: all with --against, and otherwise validate]
    #[arg(long = "scenario", value_name = "NAME", value_delimiter = ',')]
    #[arg(help_heading = "Measuring")]
    scenarios: Vec<Benchmark>,
    /// How the mock server is reached: http or stdio [default: http, if both builds offer it]
    #[arg(long, value_name = "NAME", value_parser = transport, help_heading = "Measuring")]
    transport: Option<Form>,
    /// How much slower or larger than the old build the new one may be
    #[arg(long, value_name = "PERCENT", default_value_t = 7.0, value_parser = percentage)]
    #[arg(requires = "against", help_heading = "Measuring")]
    threshold: f64,
    /// How long to go on sampling what is still undecided
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..), help_heading = "Measuring")]
    budget: u32,
    /// Go on for this many rounds even once a scenario is decided, for a narrower interval
    #[arg(
        long,
        value_name = "N",
        default_value_t = 11,
        help_heading = "Measuring"
    )]
    min_rounds: usize,
    /// Multiply every timeout, for a slow target or machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = scale)]
    #[arg(env = "AGENTD_CONFORMANCE_TIMEOUT_SCALE", help_heading = "Measuring")]
    timeout_scale: f64,

    /// Write the versioned JSON report
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    json: Option<PathBuf>,
    /// Write a Markdown summary for a CI job
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    markdown: Option<PathBuf>,
}

pub fn run(entry_point: EntryPoint, args: &BenchArgs) -> anyhow::Result<bool> {
    let new_dialect = args.dialect.as_deref().map(chosen_dialect).transpose()?;
    let old_dialect = args.against_dialect.as_deref().map(chosen_dialect);
    let old_dialect = old_dialect.transpose()?.or(new_dialect);
    let new = (args.bin.clone()).map_or_else(|| entry_point.default_target(), Ok)?;
    let new = args.binary(&new, &args.args, &args.env)?;
    let old = args.against.as_deref();
    let old = old.map(|path| args.binary(path, &args.against_args, &args.against_env));
    let old = old.transpose()?;
    args.check_the_reports_paths([&new].into_iter().chain(&old))?;

    interrupt::arm()?;
    let scratch = make_scratch()?;
    inherited::room_for(1)?;
    probe::check_own_health(scratch.path())?;
    let progress = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    progress.set_message("asking what it offers");
    let identify = |binary, dialect, folder| {
        Contender::identify(binary, dialect, &scratch.path().join(folder))
    };
    // Side by side, since a probe may have to wait out a timeout.
    let (new, old) = thread::scope(|scope| {
        let old = old.map(|binary| scope.spawn(|| identify(binary, old_dialect, "old")));
        let new = identify(new, new_dialect, "new");
        (
            new,
            old.map(|own| own.join().unwrap_or_else(|panic| resume_unwind(panic))),
        )
    });
    ensure!(!interrupt::requested(), "interrupted");
    let new = new?;
    let old = old.transpose().context(
        "the old build, whose options are --against-dialect, --against-arg and --against-env",
    )?;
    let contest = Contest {
        new: &new,
        old: old.as_ref(),
        benchmarks: &args.benchmarks(),
        transport: args.transport,
        most_ratio: 1.0 + args.threshold / 100.0,
        fewest_rounds: args.min_rounds,
        budget: Duration::from_secs(args.budget.into()),
    };
    let report = contest.run(scratch.path(), |round, open| {
        progress.set_message(format!("round {round}: {}", open.iter().join(", ")));
    })?;
    drop(progress);

    say(report.text());
    if let Some(path) = &args.json {
        write(path, &(serde_json::to_string_pretty(&report)? + "\n"))?;
    }
    if let Some(path) = &args.markdown {
        write(path, &report.markdown())?;
    }
    match report.no_verdict {
        Some(why) => bail!(why),
        None => Ok(report.passed),
    }
}

impl BenchArgs {
    fn binary(
        &self,
        path: &Path,
        args: &[String],
        env: &[(String, String)],
    ) -> anyhow::Result<Binary> {
        Ok(Binary {
            path: locate(path)?.executable,
            args: args.iter().map(|arg| Binary::anchored(arg)).collect(),
            env: env.into(),
            timeout_scale: self.timeout_scale,
        })
    }

    fn check_the_reports_paths<'b>(
        &self,
        binaries: impl Iterator<Item = &'b Binary>,
    ) -> anyhow::Result<()> {
        let programs = binaries.flat_map(|own| own.files().chain([own.path.as_path()]));
        let programs: Vec<_> = programs.map(PathBuf::from).collect();
        let dialects = self.dialect.iter().chain(&self.against_dialect);
        let reports = self.json.iter().chain(&self.markdown);
        check_all_writable(reports, dialects.chain(&programs))
    }

    fn benchmarks(&self) -> Vec<Benchmark> {
        match (&self.scenarios[..], &self.against) {
            ([], Some(_)) => Benchmark::value_variants().into(),
            ([], None) => vec![Benchmark::Validate],
            (chosen, _) => chosen.iter().copied().sorted().dedup().collect(),
        }
    }
}

fn transport(text: &str) -> Result<Form, &'static str> {
    let mut forms = [Form::Http, Form::Stdio].into_iter();
    (forms.find(|form| form.to_string() == text)).ok_or("expected http or stdio")
}

/// A fraction such as 0.1 is refused, since it is more likely to mean 10% than a thousandth.
fn percentage(text: &str) -> Result<f64, &'static str> {
    (text.trim().trim_end_matches('%').parse().ok())
        .filter(|percent| (1.0..=1e6).contains(percent))
        .ok_or("expected a percentage from 1 to 1000000, such as 10")
}
