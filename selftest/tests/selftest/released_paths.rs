//! Every public path of release 0.1, the hidden ones included. This file compiling is the test.

#![allow(deprecated, unused_imports)]

use conformance::check::{Check, Outcome, Stop, ensure, ensure_eq, ensure_none, mismatch};
use conformance::checks::explore::{checks, exploration, soak};
use conformance::checks::{MANIFEST, REQUIRED, all};
use conformance::corpus::{
    Case, Corpus, Expectation, ExpectedError, Kind, MISPLACED, Verdict, export, read_bounded,
    read_text, with_secret,
};
use conformance::report::compare::Comparison;
use conformance::report::html::render as _;
use conformance::report::junit::render as _;
use conformance::report::markdown::render as _;
use conformance::report::terminal::{Progress, conclusion, introduce, say};
use conformance::report::{FORMAT_VERSION, Group, Moment, Report, Row, Status, Subject, printable};
use conformance::requirements::{ALL, Level, Requirement, find};
use conformance::runner::{KnownFailures, Runner, Selection};
use conformance::schema::golden::{Drift, Golden};
use conformance::schema::{Break, baseline, breaks, has_server_key, major};
use conformance::target::{
    Binary, Capability, Era, Form, Habits, Located, Offers, Target, Wire, locate,
};
use conformance::{Door, main};

mod variants {
    use conformance::Door::{Binary, CargoTest};
    use conformance::check::Stop::{Broken, Inapplicable, Mismatch, NotOffered};
    use conformance::corpus::Kind::{Invalid as _, Reload as _, Restart, Valid};
    use conformance::corpus::Verdict::{Applied, Invalid as _, RestartRequired};
    use conformance::report::Status::{Blocked, Fail, Known, Pass, Skip, Warn};
    use conformance::requirements::Level::{Must, Should};
    use conformance::target::Capability::{
        Anthropic, Cancel, Command, ConfigEffective, ConfigPreflight, ConfigSchema, ConfigValidate,
        ConfigWatch, ConfigYaml, Drain, Endpoint, HotReload, LameDuck, Mcp2025, Mcp2026, Metrics,
        Pause, Reload as _, RuntimeLayers, ServeBearer, ServeBearerFile, ServeMtls, Subagents, Tls,
        TlsCa,
    };
    use conformance::target::Era::{New, Old};
    use conformance::target::Form::{Http, Stdio};
}

#[test]
fn every_released_method_is_still_there() {
    let _ = || Check::new("", "", "", |_| Ok(()));
    let _ = Check::needs;
    let _ = Check::after;
    let _ = Check::watches;
    let _ = Check::slow;
    let _ = Check::on;
    let _ = |case: &Case| case.check("", |_| Ok(()));
    let _ = Case::suits;
    let _ = Case::mentions;
    let _ = Case::file;
    let _ = Case::is_self_contained;
    let _ = Case::stage;
    let _ = Case::write_config;
    let _ = Case::contents;
    let _ = Case::fill_text;
    let _ = Corpus::load;
    let _ = Corpus::of;
    let _ = Corpus::body;
    let _ = Corpus::configs;
    let _ = Comparison::between;
    let _ = Progress::new;
    let _ = Progress::finished;
    let _ = Report::read;
    let _ = Report::with_status;
    let _ = Report::groups;
    let _ = Report::reasons;
    let _ = Report::rerun_command;
    let _ = Report::evidence;
    let _ = Report::closing_line;
    let _ = Row::headline;
    let _ = Status::is_defect;
    let _ = KnownFailures::read;
    let _ = KnownFailures::parse;
    let _ = KnownFailures::excuses;
    let _ = KnownFailures::stale;
    let _ = KnownFailures::updated;
    let _ = Selection::choose;
    let _ = Runner::plan;
    let _ = |runner: &Runner| runner.run(&[], |_| {});
    let _ = Golden::read;
    let _ = Golden::drift;
    let _ = Golden::write;
    let _ = Capability::flag;
    let _ = Capability::is_found_by_trying;
    let _ = Capability::parse;
    let _ = Offers::has;
    let _ = Offers::denies;
    let _ = Offers::names;
    let _ = Offers::usual_form;
    let _ = Era::capability;
    let _ = Form::key;
    let _ = Form::capability;
    let _ = Wire::STDIO;
    let _ = Wire::HTTP;
    let _ = Wire::in_era;
    let _ = Binary::scaled;
    let _ = Target::meet;
    let _ = Target::unasked;
    let _ = Target::ask;
    let _ = Target::habits;
    let _ = Target::era_over;
}

#[test]
fn every_released_field_is_still_there() {
    let _ = |it: Check| {
        let _ = (it.id, it.requirement, it.steps, it.needs);
        let _ = (it.after, it.wire, it.invariant, it.slow);
        let _ = it.body;
    };
    let _ = |it: Case| {
        let _ = (it.id, it.kind, it.level, it.expect);
        let _ = (it.files, it.validated);
    };
    let _ = |it: Expectation| {
        let _ = (it.requirement, it.about, it.base, it.needs);
        let _ = (it.args, it.omit, it.env, it.rewrite);
        let _ = (it.validate_only, it.errors, it.warnings, it.outcome);
        let _ = (it.field, it.changed, it.wire);
    };
    let _ = |it: ExpectedError| {
        let _ = (it.path, it.code, it.names);
    };
    let _ = |it: Comparison| {
        let _ = (it.regressions, it.fixes, it.others);
    };
    let _ = |it: Report| {
        let _ = (it.format_version, it.suite_version, it.target, it.conforms);
        let _ = (it.strict, it.seconds, it.rerun, it.stale_known_failures);
        let _ = it.checks;
    };
    let _ = |it: Subject| {
        let _ = (it.path, it.sha256, it.version, it.capabilities);
    };
    let _ = |it: Row| {
        let _ = (it.id, it.requirement, it.level, it.status);
        let _ = (it.detail, it.blocked_by, it.seen_in, it.seconds);
        let _ = it.timeline;
    };
    let _ = |it: Moment| {
        let _ = (it.ms, it.lane, it.text);
    };
    let _ = |it: Group| {
        let _ = (it.requirement, it.status, it.rows);
    };
    let _ = |it: Requirement| {
        let _ = (it.id, it.level, it.section, it.text);
    };
    let _ = |it: Selection| {
        let _ = (it.filters, it.skip, it.exact);
    };
    let _ = |it: Runner| {
        let _ = (it.target, it.all, it.jobs, it.strict);
        let _ = (it.fail_fast, it.known, it.scratch, it.keep);
    };
    let _ = |it: Golden| {
        let _ = it.schema;
    };
    let _ = |it: Drift| {
        let _ = (it.diff, it.breaks, it.same_major);
    };
    let _ = |it: Break| {
        let _ = (it.path, it.what, it.certain);
    };
    let _ = |it: Habits| {
        let _ = (it.era, it.prefixes, it.runs_at_start, it.passes_contents);
    };
    let _ = |it: Located| {
        let _ = (it.executable, it.golden);
    };
    let _ = |it: Offers| {
        let _ = (it.manifest, it.schema, it.manifest_hang, it.recognised);
    };
    let _ = |it: Wire| {
        let _ = (it.form, it.era);
    };
    let _ = |it: Binary| {
        let _ = (it.path, it.args, it.env, it.timeout_scale);
    };
    let _ = |it: Target| {
        let _ = (it.binary, it.offers, it.golden, it.required);
        let _ = it.waits_for_cron;
    };
}

/// These have counterparts that take a dialect, under other names.
#[test]
fn the_deprecated_lookups_answer_in_the_rfcs_spelling() {
    assert_eq!(Form::Http.key(), "endpoint");
    assert_eq!(Capability::ConfigSchema.flag(), Some("--config-schema"));
    assert_eq!(Capability::ServeMtls.flag(), Some("--serve-client-ca"));
    assert_eq!(Capability::ConfigEffective.flag(), None);
}
