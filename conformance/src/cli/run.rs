//! A suite run, from the arguments to the reports.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};

use super::args::RunArgs;
use super::entry_point::EntryPoint;
use super::tools;
use crate::check::Check;
use crate::corpus::Corpus;
use crate::dialect::Dialect;
use crate::escape::printable;
use crate::laws;
use crate::process::interrupt;
use crate::report::terminal::{self, Progress, say};
use crate::report::{self, DialectUsed, OwnRequirements, Report, Status, TargetSummary};
use crate::runner::{KnownFailures, Runner, Selection, default_jobs};
use crate::target::{Binary, Target, locate};
use crate::user_file::read_text;
use crate::{checks, probe};

type Render = fn(&Report) -> anyhow::Result<String>;

/// A check that exists only when its subcommand asks for it, and then runs alone.
pub struct CommandCheck {
    pub command: String,
    pub check: Check,
}

pub fn run(
    entry_point: EntryPoint,
    args: &RunArgs,
    command_check: Option<CommandCheck>,
) -> anyhow::Result<bool> {
    // No check is ever ignored, so `--ignored` selects none.
    if args.libtest.ignored {
        return Ok(true);
    }
    let mut all = checks::all_to_depth(&Corpus::load(&args.fixtures)?, args.thorough)?;
    let known = args
        .known_failures
        .as_deref()
        .map(KnownFailures::read)
        .transpose()?
        .unwrap_or_default();
    let rewritten = args
        .write_known_failures
        .as_deref()
        .filter(|path| path.is_file());
    let previous = rewritten
        .map(KnownFailures::read)
        .transpose()?
        .unwrap_or_default();
    let filters = args.filters.iter().map(String::as_str);
    checks::add_cases_named(&mut all, filters.chain(known.ids()).chain(previous.ids()));
    let mut selection = Selection {
        filters: args.filters.clone(),
        skip: args.skip.clone(),
        exact: args.exact,
    };
    let mut command = entry_point.command().to_string();
    if let Some(command_check) = command_check {
        say(&command_check.command);
        command = format!("{command} {}", command_check.command);
        selection.filters.push(command_check.check.id.clone());
        all.push(command_check.check);
    }
    let chosen = selection.choose(&all)?;
    if args.list {
        for Check { id, .. } in &chosen {
            match args.libtest.format {
                None => say(id),
                // As a test of its own it would repeat every case, and those fail by it anyway.
                Some(_) if laws::find(id).is_some() => {}
                Some(_) => say(format_args!("{id}: test")),
            }
        }
        return Ok(true);
    }
    ensure!(
        chosen.len() == 1 || !args.wait_for_debugger,
        "--wait-for-debugger takes one check, not {}; give its id after --exact",
        chosen.len()
    );
    let dialect = args.dialect.as_deref().map(chosen_dialect).transpose()?;
    prepare_folders(args)?;

    let located = locate(
        &args
            .bin
            .clone()
            .map_or_else(|| entry_point.default_target(), Ok)?,
    )?;
    let golden = args.golden.clone().or(located.golden);
    let (extra, env) = (args.args.clone(), args.env.clone());
    let binary = Binary {
        path: located.executable,
        args: extra,
        env,
        timeout_scale: args.timeout_scale,
    };
    interrupt::arm()?;
    let scratch = tempfile::Builder::new()
        .prefix("agentd-conformance-")
        .tempdir()?;
    if args.update_golden {
        let golden =
            golden.context("--update-golden needs --golden FILE, as the target names no golden")?;
        return tools::update_golden(
            &Target::new(binary, dialect.unwrap_or(Dialect::rfc()), scratch.path()),
            &golden,
        );
    }

    let began = Instant::now();
    let mut target = probe::identify(binary, dialect, &args.assume, scratch.path())?;
    (target.golden, target.required, target.waits_for_cron) =
        (golden, args.require.clone(), args.wait_for_cron);
    target.debugged_check = args.wait_for_debugger.then(|| chosen[0].id.clone());
    let subject = describe(&target)?;
    terminal::print_header(&subject, &target.dialect.name);
    let runner = Runner {
        target: &target,
        all: &all,
        jobs: (args.jobs.map_or_else(default_jobs, usize::from)).min(all.len()),
        strict: args.strict,
        fail_fast: args.fail_fast,
        is_one_test_of_many: std::env::var_os("NEXTEST").is_some(),
        known: &known,
        scratch: scratch.path(),
        keep: args.keep.as_deref(),
    };
    let progress = Progress::new(chosen.len(), args.quiet);
    if args.wait_for_debugger {
        progress.hide_the_bar();
    }
    let rows = runner.run(&chosen, |row| progress.finished(row))?;
    drop(progress);

    let stale_known_failures = known.stale(&all, &rows);
    let declared = all.iter().filter_map(|check| check.own_requirement);
    let own_requirements = OwnRequirements::judge(declared, &rows);
    let is_own = |row| own_requirements.as_ref().is_some_and(|own| own.covers(row));
    let report = Report {
        format_version: report::FORMAT_VERSION,
        suite_version: env!("CARGO_PKG_VERSION").into(),
        target: subject,
        dialect: Some(DialectUsed::new(target.dialect, &rows)),
        // A blocked check's failed prerequisite is among the rows, and decides the verdict.
        conforms: stale_known_failures.is_empty()
            && rows
                .iter()
                .all(|row| row.status != Status::Fail || is_own(row)),
        own_requirements,
        strict: args.strict,
        seconds: (began.elapsed().as_secs_f64() * 10.0).round() / 10.0,
        rerun: format!("{command} {}", rerun_arguments(args)?),
        stale_known_failures,
        coverage: checks::coverage(&target, &rows, args.thorough),
        checks: rows,
    };
    say(terminal::conclusion(&report)?);
    write_reports(args, &report)?;
    if let Some(path) = &args.write_known_failures {
        write(path, &previous.updated(&all, &report.checks))?;
    }
    Ok(report.succeeds())
}

fn chosen_dialect(name_or_file: &Path) -> anyhow::Result<&'static Dialect> {
    if let Some(built_in) = Dialect::built_in()
        .iter()
        .find(|dialect| name_or_file.as_os_str() == dialect.name.as_str())
    {
        return Ok(built_in);
    }
    let names: Vec<&str> = Dialect::built_in()
        .iter()
        .map(|dialect| dialect.name.as_str())
        .collect();
    ensure!(
        name_or_file.exists(),
        "--dialect takes {} or a file, and there is no file {}",
        names.join(", "),
        name_or_file.display()
    );
    Ok(Box::leak(Box::new(Dialect::parse(
        name_or_file,
        &read_text(name_or_file)?,
    )?)))
}

fn describe(target: &Target) -> anyhow::Result<TargetSummary> {
    let path = &target.binary.path;
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(TargetSummary {
        path: printable(&path.to_string_lossy()),
        sha256: hex::encode(Sha256::digest(bytes)),
        version: printable(&probe::version(target)),
        capabilities: target.offers.names(),
    })
}

/// Repeats what can change a check's result. A variable that is passed on is given by name, as its
/// value may be secret.
fn rerun_arguments(args: &RunArgs) -> anyhow::Result<String> {
    let mut words: Vec<String> = Vec::new();
    let mut add = |flag: &str, values: Vec<String>| {
        words.extend(values.into_iter().flat_map(|value| [flag.into(), value]))
    };
    let shown = |path: &std::path::PathBuf| path.display().to_string();
    add("--bin", args.bin.iter().map(shown).collect());
    add("--dialect", args.dialect.iter().map(shown).collect());
    add("--arg", args.args.clone());
    add(
        "--env",
        args.env
            .iter()
            .map(|(name, value)| variable_for_rerun(name, value))
            .collect(),
    );
    add(
        "--assume",
        args.assume.iter().map(ToString::to_string).collect(),
    );
    add(
        "--require",
        args.require.iter().map(ToString::to_string).collect(),
    );
    add("--fixtures", args.fixtures.iter().map(shown).collect());
    add("--golden", args.golden.iter().map(shown).collect());
    add(
        "--timeout-scale",
        Vec::from_iter((args.timeout_scale != 1.0).then(|| args.timeout_scale.to_string())),
    );
    words.extend(args.strict.then(|| "--strict".into()));
    words.extend(args.wait_for_cron.then(|| "--wait-for-cron".into()));
    words.extend(args.thorough.then(|| "--thorough".into()));
    words.push("--exact".into());
    Ok(shlex::try_join(words.iter().map(String::as_str))?)
}

fn variable_for_rerun(name: &str, value: &str) -> String {
    if std::env::var(name).is_ok_and(|own| own == value) {
        name.into()
    } else {
        format!("{name}={value}")
    }
}

/// So that a path that cannot be written is found before the checks run, not after.
fn prepare_folders(args: &RunArgs) -> anyhow::Result<()> {
    let files = [
        &args.json,
        &args.junit,
        &args.markdown,
        &args.html,
        &args.write_known_failures,
    ];
    let folders = files.into_iter().flatten().filter_map(|file| file.parent());
    folders.chain(args.keep.as_deref()).try_for_each(|folder| {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))
    })
}

fn write_reports(args: &RunArgs, report: &Report) -> anyhow::Result<()> {
    let formats: [(_, Render); 4] = [
        (&args.json, |report| {
            Ok(serde_json::to_string_pretty(report)? + "\n")
        }),
        (&args.junit, report::junit::render),
        (&args.markdown, report::markdown::render),
        (&args.html, report::html::render),
    ];
    formats.into_iter().try_for_each(|(path, render)| {
        path.iter()
            .try_for_each(|path| write(path, &render(report)?))
    })
}

fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
