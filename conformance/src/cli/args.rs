//! The arguments. Their doc comments are the text of `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Args, Parser, Subcommand};
use itertools::{Either, Itertools};
use strum::IntoEnumIterator;

use super::bench::BenchArgs;
use super::matrix::MatrixArgs;
use super::merge::MergeArgs;
use super::reports::ReportArgs;
use crate::requirements::Profile;
use crate::runner::Shard;
use crate::scenario::check_server_name;
use crate::types::Capability;

/// Tests whether an agentd binary follows RFC 0017.
///
/// Exit 0: it conforms. Exit 1: it does not. Exit 2: the suite could not run, or
/// showed nothing.
#[derive(Parser)]
#[command(
    name = "agentd-conformance",
    version,
    args_conflicts_with_subcommands = true,
    args_override_self = true
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<CliCommand>,
    #[command(flatten)]
    pub run: RunArgs,
}

#[derive(Subcommand)]
pub enum CliCommand {
    /// Print what a check does and the requirement behind it
    Explain {
        /// A check's id, or a requirement's
        id: String,
        /// A folder of your own fixtures
        #[arg(long, value_name = "DIR")]
        fixtures: Vec<PathBuf>,
    },
    /// Take random actions, such as config edits and signals, and save a failure as a scenario
    Explore {
        /// The seed for the random actions [default: a new one, which is printed]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// How many actions to take
        #[arg(long, value_name = "N", default_value_t = 500)]
        #[arg(value_parser = clap::value_parser!(u16).range(1..=3000))]
        steps: u16,
        /// The folder of fixtures in which to save a failure as a scenario
        #[arg(long, value_name = "DIR", default_value = "scenarios")]
        save: PathBuf,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Reload repeatedly during runs and secret rotations, and look for lost runs and leaks
    Soak {
        /// How many reloads to make
        #[arg(long, value_name = "N", default_value_t = 10_000)]
        reloads: usize,
        #[command(flatten)]
        run: RunArgs,
    },
    /// Compare the speed and memory of two builds, or hold validation to under 1 ms
    ///
    /// Exit 0: nothing is past its limit. Exit 1: something is, or the binary fails a scenario or
    /// has lost one. Exit 2: it could not run, or the result is inconclusive.
    Bench(BenchArgs),
    /// Run the mock model and mock MCP servers alone, and log what reaches them
    Mock {
        /// The name of a server to run
        #[arg(long = "server", value_name = "NAME", default_value = "inbox")]
        #[arg(value_delimiter = ',', value_parser = server_name)]
        servers: Vec<String>,
        /// The MCP era that the servers speak
        #[arg(long, value_name = "YEAR", default_value = "2025", value_parser = ["2025", "2026"])]
        era: String,
    },
    /// Print the JSON Schema of a scenario's case.toml
    ScenarioSchema,
    /// Write out the built-in fixtures, goldens and dialects
    Export {
        /// The folder to write them to
        dir: PathBuf,
    },
    /// Join the JSON reports of a suite run's shards into one report, with one verdict
    Merge(MergeArgs),
    /// Show the regressions and fixes between two JSON reports; exit 1 on a regression
    Compare {
        /// The earlier report, as written by --json
        before: PathBuf,
        /// The later report
        after: PathBuf,
    },
    /// Put JSON reports side by side, in Markdown or HTML
    Matrix(MatrixArgs),
    /// List the breaking changes from one config schema to another, each with a config that it
    /// breaks; exit 1 unless they are shown to be compatible
    SchemaDiff {
        /// The earlier schema, as JSON or an insta snapshot
        old: PathBuf,
        /// The later schema
        new: PathBuf,
    },
}

#[derive(Args)]
pub struct RunArgs {
    /// Run only the checks whose ids contain one of these
    pub filters: Vec<String>,
    /// The binary to test, or a folder with a Cargo.toml to build [default: ./agentd]
    #[arg(long, value_name = "PATH", env = "AGENTD_CONFORMANCE_BIN")]
    pub bin: Option<PathBuf>,
    /// Print the ids of the checks and run none
    #[arg(long)]
    pub list: bool,
    /// Filters must equal the whole id
    #[arg(long)]
    pub exact: bool,
    /// Leave out the checks whose ids contain this
    #[arg(long, value_name = "FILTER")]
    pub skip: Vec<String>,
    /// Run one check for each `must` requirement, which takes seconds
    #[arg(long, conflicts_with_all = ["thorough", "rerun_failed", "shard"])]
    pub quick: bool,
    /// Run the checks that failed or warned in this JSON report, and those that they blocked
    #[arg(long, value_name = "REPORT")]
    pub rerun_failed: Option<PathBuf>,
    /// Run one of N equal parts of the checks; `merge` joins their JSON reports
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// How many checks run at once at most [default: up to 24 for each core, and fewer if the
    /// target is costly to start]
    #[arg(long, short, value_name = "N", alias = "test-threads")]
    pub jobs: Option<NonZeroUsize>,
    /// Also run the checks that wait up to a minute for a cron tick
    #[arg(long, env = "AGENTD_CONFORMANCE_WAIT_FOR_CRON", value_parser = FalseyValueParser::new())]
    pub wait_for_cron: bool,
    /// Add generated cases until every triple of values is covered, not only every pair
    #[arg(long, env = "AGENTD_CONFORMANCE_THOROUGH", value_parser = FalseyValueParser::new())]
    pub thorough: bool,
    /// Stop at the first failure
    #[arg(long)]
    pub fail_fast: bool,
    /// Print no progress lines, and with --verbose no line for a check that passes
    #[arg(long, short)]
    pub quiet: bool,

    /// The target's names for its settings and events: rfc-0017, nested or a dialect file [default:
    /// detected]
    #[arg(long, value_name = "NAME|FILE")]
    #[arg(env = "AGENTD_CONFORMANCE_DIALECT", help_heading = "Target")]
    pub dialect: Option<PathBuf>,
    /// An argument that the target always needs, put before the suite's own
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    #[arg(help_heading = "Target")]
    pub args: Vec<String>,
    /// An environment variable for the target; NAME alone passes on your own value
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable, help_heading = "Target")]
    pub env: Vec<(String, String)>,
    /// Test this capability even though the target does not declare it
    #[arg(long, value_name = "CAPABILITY", value_delimiter = ',', value_parser = Capability::parse)]
    #[arg(env = "AGENTD_CONFORMANCE_ASSUME", help_heading = "Target")]
    pub assume: Vec<Capability>,
    /// Fail if the target does not offer this capability, or cannot be judged on this profile:
    /// core, admission, reload, secrets, control or extensions
    #[arg(long, value_name = "CAPABILITY|PROFILE", value_delimiter = ',', value_parser = demand)]
    #[arg(env = "AGENTD_CONFORMANCE_REQUIRE", help_heading = "Target")]
    require: Vec<Either<Capability, Profile>>,
    /// Multiply every timeout, for a slow target or machine
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0, value_parser = scale)]
    #[arg(env = "AGENTD_CONFORMANCE_TIMEOUT_SCALE", help_heading = "Target")]
    pub timeout_scale: f64,
    /// Print one check's command and environment, and wait for you to start the target yourself
    #[arg(long, help_heading = "Target")]
    pub wait_for_debugger: bool,

    /// Treat a broken `should` requirement as a failure, not a warning
    #[arg(long, value_parser = FalseyValueParser::new())]
    #[arg(env = "AGENTD_CONFORMANCE_STRICT", help_heading = "Verdict")]
    pub strict: bool,
    /// A list of checks that are expected to fail; they and the checks that they block do not count
    /// as failures
    #[arg(long, value_name = "FILE")]
    #[arg(env = "AGENTD_CONFORMANCE_KNOWN_FAILURES", help_heading = "Verdict")]
    pub known_failures: Option<PathBuf>,
    /// Write or update a known-failure list, keeping the reasons already in the file
    #[arg(long, value_name = "FILE", help_heading = "Verdict")]
    pub write_known_failures: Option<PathBuf>,
    /// Add a folder of your own fixtures and scenarios, laid out as `export` writes them
    #[arg(long, value_name = "DIR")]
    #[arg(env = "AGENTD_CONFORMANCE_FIXTURES", help_heading = "Verdict")]
    pub fixtures: Vec<PathBuf>,
    /// A saved config schema that the target's schema must equal [default: the one named in the
    /// target's Cargo.toml]
    #[arg(long, value_name = "FILE", help_heading = "Verdict")]
    pub golden: Option<PathBuf>,
    /// Show how the schema differs from the golden, and rewrite the golden instead of running
    /// checks; a change that is not shown to be compatible is refused unless the major version
    /// changes
    #[arg(long, help_heading = "Verdict")]
    pub update_golden: bool,

    #[command(flatten)]
    pub reports: ReportArgs,
    /// Save each check's sandbox with its timeline
    #[arg(long, value_name = "DIR", help_heading = "Reports")]
    pub keep: Option<PathBuf>,

    #[command(flatten)]
    pub libtest: LibtestArgs,
}

impl RunArgs {
    pub fn required_capabilities(&self) -> impl Iterator<Item = Capability> {
        self.require.iter().filter_map(|own| own.left())
    }

    pub fn required_profiles(&self) -> impl Iterator<Item = Profile> {
        self.require.iter().filter_map(|own| own.right())
    }
}

/// What cargo-nextest, editors and `cargo test --workspace -- …` hand to every test target.
#[derive(Args)]
pub struct LibtestArgs {
    #[arg(long, hide = true)]
    pub format: Option<String>,
    #[arg(long, hide = true)]
    pub ignored: bool,
    #[arg(long, hide = true, aliases = ["no-capture", "show-output", "include-ignored"])]
    nocapture: bool,
    #[arg(long, hide = true)]
    color: Option<String>,
}

pub(super) fn variable(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some(("", _)) => Err("the name is empty".into()),
        Some((name, value)) => Ok((name.into(), value.into())),
        None => std::env::var(text)
            .map(|value| (text.into(), value))
            .map_err(|error| format!("{error}; export it, or give NAME=VALUE")),
    }
}

fn demand(text: &str) -> Result<Either<Capability, Profile>, String> {
    let profiles = Profile::iter().join(", ");
    (text.trim().parse().map(Either::Right))
        .or_else(|_| Capability::parse(text).map(Either::Left))
        .map_err(|why| format!("{why}; the profiles are {profiles}"))
}

fn server_name(text: &str) -> Result<String, String> {
    check_server_name(text).map(|()| text.into())
}

pub(super) fn scale(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|factor| (0.1..=100.0).contains(factor))
        .ok_or("expected a number from 0.1 to 100")
}
