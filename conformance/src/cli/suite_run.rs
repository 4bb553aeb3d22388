//! A suite run, from the first start of the target to the report.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, ensure};

use super::args::RunArgs;
use super::choice::ChosenChecks;
use super::rerun_failed::EarlierRun;
use super::verdict::{self, Extent, INTERRUPTED};
use crate::check::Check;
use crate::dialect::Dialect;
use crate::process::{inherited, interrupt};
use crate::report::terminal::{self, Progress};
use crate::report::{self, DialectUsed, OwnRequirements, Report, Row, TargetSummary};
use crate::runner::{KnownFailures, Runner, Shard};
use crate::schema::golden::Golden;
use crate::target::{Binary, Pace, Target};
use crate::types::Capability;
use crate::{checks, probe};

pub struct SuiteRun<'r> {
    pub args: &'r RunArgs,
    pub all: &'r [Check],
    pub choice: ChosenChecks<'r>,
    pub known: &'r KnownFailures,
    pub earlier: Option<&'r EarlierRun>,
    /// The command that reruns a check, up to its id.
    pub rerun: String,
}

impl SuiteRun<'_> {
    pub fn check_arguments(&self) -> anyhow::Result<()> {
        let count = self.choice.checks.len();
        ensure!(
            count == 1 || !self.args.wait_for_debugger,
            "--wait-for-debugger takes one check, not {count}; give its id after --exact"
        );
        let is_compared = self
            .choice
            .checks
            .iter()
            .any(|own| own.id == checks::GOLDEN);
        if let Some(path) = self
            .args
            .golden
            .as_ref()
            .filter(|_| is_compared && !self.args.update_golden)
        {
            Golden::read(path)?;
        }
        self.choice.check_required_profiles()
    }

    pub fn judge(
        &self,
        binary: Binary,
        dialect: Option<&'static Dialect>,
        golden: Option<PathBuf>,
        scratch: &Path,
    ) -> anyhow::Result<Report> {
        let args = self.args;
        let room = Pace::default().room();
        // The queue never runs twice as many, and each job is tried out with real threads.
        let wanted = args.jobs.map_or(room, usize::from).min(room * 2);
        let most_jobs = inherited::room_for(wanted)?;
        probe::check_own_health(scratch)?;

        let began = Instant::now();
        let mut target = probe::identify(binary, dialect, &args.assume, scratch)?;
        let version = probe::version(&target);
        // What the target seems to offer would be down to the interrupt.
        ensure!(!interrupt::was_signalled(), INTERRUPTED);
        let chosen = self.choice.checks_for(&target);
        (target.golden, target.waits_for_cron) = (golden, args.wait_for_cron);
        target.required = args.required_capabilities().collect();
        if args.shard.is_none_or(Shard::is_first) {
            target.required_profiles = args.required_profiles().collect();
        }
        target.debugged_check = args.wait_for_debugger.then(|| chosen[0].id.clone());
        if target.offers.has(Capability::ConfigWatch) {
            inherited::try_a_file_watch().context(
                "on this machine no file can be watched; see fs.inotify.max_user_instances",
            )?;
        }
        let mut subject = TargetSummary::new(&target, &version)?;
        let jobs = (args.jobs.map_or(target.pace().room(), usize::from)).min(most_jobs);
        terminal::print_header(&subject, &target.dialect.name);
        let runner = Runner {
            target: &target,
            all: self.all,
            jobs,
            strict: args.strict,
            fail_fast: args.fail_fast,
            is_one_test_of_many: is_under_nextest(),
            known: self.known,
            also_reported: self.choice.passed_over(),
            scratch,
            keep: args.keep.as_deref(),
        };
        let progress = match args.reports.verbose || self.choice.is_one_check() {
            true => Progress::new(chosen.len(), args.quiet),
            false => Progress::brief(chosen.len(), args.quiet),
        };
        if args.wait_for_debugger {
            progress.hide_the_bar();
        }
        let rows = runner.run(&chosen, |row| progress.finished(row))?;
        drop(progress);
        subject.complete(&target, jobs);
        Ok(self.report(&target, subject, rows, began.elapsed().as_secs_f64()))
    }

    pub fn report(
        &self,
        target: &Target,
        subject: TargetSummary,
        rows: Vec<Row>,
        seconds: f64,
    ) -> Report {
        let declared = self.all.iter().filter_map(|check| check.own_requirement);
        let doubt = self.earlier.and_then(|own| own.doubt_about(&rows));
        let mut report = Report {
            format_version: report::FORMAT_VERSION,
            suite_version: env!("CARGO_PKG_VERSION").into(),
            target: subject,
            dialect: Some(DialectUsed::new(target.dialect, &rows)),
            conforms: false,
            no_verdict: None,
            partial: None,
            interrupted: interrupt::was_signalled(),
            profiles: Vec::new(),
            own_requirements: OwnRequirements::judge(declared, &rows),
            strict: self.args.strict,
            seconds: (seconds * 10.0).round() / 10.0,
            rerun: self.rerun.clone(),
            stale_known_failures: self.known.stale(self.all, &rows),
            coverage: checks::coverage(target, &rows, self.args.thorough),
            shard: self.choice.shard_summary(self.known, &rows),
            checks: rows,
        };
        verdict::conclude(
            &mut report,
            &Extent::of(self.all),
            doubt,
            is_under_nextest(),
        );
        report
    }
}

fn is_under_nextest() -> bool {
    std::env::var_os("NEXTEST").is_some()
}
