//! The three entry points give one verdict, whether or not it is the right one.

use sha2::{Digest, Sha256};

use super::support::{validate, validated_fixtures};
use crate::check::Check;
use crate::corpus::{Case, Corpus, with_secret};
use crate::process::Exit;
use crate::types::{Capability, EventKind, Outcome, Setting, Stop, ensure_none, mismatch};
use crate::world::{Daemon, World, config};

/// The check that shows that the target starts at all.
pub const STARTS: &str = "startup/once-calls-the-model";

/// After this many offenders, the target is not started for any more.
const ENOUGH: usize = 3;

/// How many daemons share the fixtures that are reloaded.
const PARTS: u8 = 6;

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    let parts = (1..=PARTS).map(|part| reload_agrees_on_every_fixture(corpus, part));
    [startup_agrees_on_every_fixture(corpus)]
        .into_iter()
        .chain(parts)
        .collect()
}

/// Each fixture's own check makes the start, so that no one check has to make them all.
pub fn note_a_startup(world: &World, case: &Case) {
    if !case.expect.validate_only && world.target.has_passed(STARTS) {
        let _ = case
            .refused_at_startup
            .set(is_refused_at_startup(world, case));
    }
}

fn startup_agrees_on_every_fixture(corpus: &Corpus) -> Check {
    let is_started = |case: &Case| !case.expect.validate_only;
    Check::with_id("validate/startup-agrees-on-every-fixture")
        .requirement("ONE-PIPELINE")
        .description(
            "Each fixture's own check starts it and validates it. Start-up exited 2 exactly \
             when the validator did. A fixture where it did not is tried again here.",
        )
        .after(STARTS)
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .following_each(corpus.configs().filter(|case| is_started(case)))
        .body_with(corpus, |world, corpus| {
            let mut offenders = Vec::new();
            for case in corpus.configs() {
                let (Some(Ok(said)), Some(refused)) =
                    (case.validated.get(), case.refused_at_startup.get())
                else {
                    continue;
                };
                let mut offence = startup_offence(case, said.exit, refused.clone())?;
                if offence.is_some() && offenders.len() < ENOUGH {
                    let refused = is_refused_at_startup(world, case);
                    offence = startup_offence(case, validate(world, case)?.exit, refused)?;
                }
                offenders.extend(offence);
            }
            ensure_none("start-up to agree with the validator", offenders)
        })
}

fn reload_agrees_on_every_fixture(corpus: &Corpus, part: u8) -> Check {
    // By its id alone, so that a new fixture moves no other.
    let is_in_it = move |case: &Case| {
        case.is_self_contained() && Sha256::digest(&case.id)[0] % PARTS + 1 == part
    };
    let suffix = if part == 1 {
        String::new()
    } else {
        format!("-{part}")
    };
    Check::with_id(format!("validate/reload-agrees-on-every-fixture{suffix}"))
        .requirement("ONE-PIPELINE")
        .description(
            "Start one daemon, and reload it with a sixth of the fixtures that are a file alone. \
             The reload is rejected as invalid exactly when the validator exits 2, given that \
             daemon's flags.",
        )
        .after("reload/invalid-file-changes-nothing")
        .after("startup/subscribe-flag-adds-to-the-file")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .following_fixtures(corpus, is_in_it)
        .body_with(corpus, move |world, corpus| {
            let inbox = world.inbox();
            // By flag, so that the file is free to be any fixture.
            let launch = with_secret(world, world.reactive(&config()));
            // A fixture's own level could hide the verdict.
            let launch = if world.dialect().has(Setting::LogLevel) {
                launch.flag(Setting::LogLevel, "info")
            } else {
                launch
            };
            let launch = launch
                .flag(Setting::Servers, inbox.flag())
                .flag(Setting::Subscriptions, inbox.subscription());
            let prepared = launch.clone().prepare()?;
            let mut daemon = launch.clone().start()?;
            let mut offenders = Vec::new();
            for (case, said) in validated_fixtures(world, corpus, is_in_it)? {
                match is_refused_at_a_reload(world, &daemon, case) {
                    // The daemon's flags can change a verdict, so the validator gets them too.
                    Ok(refused) if disagreement(case, said.exit, refused).is_some() => {
                        let exit = prepared.clone().validate()?.exit;
                        offenders.extend(disagreement(case, exit, refused));
                    }
                    Ok(_) | Err(Stop::Inexpressible(_)) => {}
                    Err(stop @ Stop::Mismatch { .. }) => {
                        offenders.push(format!("{}: {stop}", case.id));
                        drop(daemon);
                        daemon = launch.clone().start()?;
                    }
                    Err(stop) => return Err(stop),
                }
                if offenders.len() == ENOUGH {
                    break;
                }
            }
            ensure_none("a reload to agree with the validator", offenders)
        })
}

fn is_refused_at_a_reload(world: &World, daemon: &Daemon, case: &Case) -> Outcome<bool> {
    case.write_config(world, "config")?;
    let verdict = daemon.await_reload_outcome(daemon.request_reload()?)?;
    Ok(verdict.is_rejection() && !verdict.is(EventKind::RestartRequired))
}

fn is_refused_at_startup(world: &World, case: &Case) -> Outcome<bool> {
    // The fixture before was killed, and a call of its own may still be on its way to the model.
    let instruction = format!("Start {}.", case.id);
    let process = case
        .stage(
            world,
            "config",
            world.base_launch().set(Setting::Instruction, &instruction),
        )?
        .spawn()?;
    let expected = format!("{} to start or be refused", case.id);
    let exit = process.expect(process.started, expected, |fact| {
        let has_called = fact
            .call()
            .is_some_and(|call| call.text().contains(&instruction));
        let is_up = has_called
            || process
                .event_in(fact)
                .is_some_and(|event| event.is(EventKind::Ready));
        process.exit_in(fact).map(Some).or(is_up.then_some(None))
    })?;
    match exit {
        None | Some(Exit::Code(0 | 3 | 4 | 6 | 7 | 124)) => Ok(false),
        Some(Exit::Code(2)) => Ok(true),
        Some(crash) => Err(mismatch(
            format!("{} to start or be refused", case.id),
            crash,
        )),
    }
}

fn startup_offence(case: &Case, exit: Exit, refused: Outcome<bool>) -> Outcome<Option<String>> {
    match refused {
        Ok(refused) => Ok(disagreement(case, exit, refused)),
        Err(Stop::Mismatch { seen, .. }) => Ok(Some(format!("{}: {seen}", case.id))),
        Err(Stop::Inexpressible(_)) => Ok(None),
        Err(stop) => Err(stop),
    }
}

fn disagreement(case: &Case, validated: Exit, refused: bool) -> Option<String> {
    let verdict = if refused { "refused" } else { "accepted" };
    ((validated == Exit::Code(2)) != refused).then(|| {
        format!(
            "{}: {verdict}, after {validated} from the validator",
            case.id
        )
    })
}
