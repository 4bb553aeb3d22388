//! What the validator says, judged apart from its verdicts.

use std::ops::RangeBounds;

use itertools::Itertools;

use super::errors::{each_has_a_diagnostic, each_is_mentioned, path_in_dialect};
use super::support::validated_fixtures;
use crate::check::Check;
use crate::corpus::{Case, Corpus, Kind, MISPLACED};
use crate::process::Exit;
use crate::requirements::Level;
use crate::types::{Capability, EventKind, Field, Outcome, Setting, Stop, ensure, ensure_none};
use crate::world::{Event, Finished, World, config};

const ARE_EVENTS: &str = "validate/diagnostics-are-json-events";

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    vec![
        valid_config_logs_config_valid(),
        diagnostics_are_json_events(corpus),
        diagnostics_name_the_key(corpus),
        diagnostics_use_the_fixed_codes(corpus),
        a_typo_is_not_called_a_secret(),
        every_error_is_reported_in_one_pass(corpus),
        restart_only_keys_draw_a_warning(corpus),
        long_drain_draws_a_warning(),
        misplaced_values_are_not_echoed(corpus),
    ]
}

fn valid_config_logs_config_valid() -> Check {
    Check::with_id("validate/valid-config-logs-config-valid")
        .requirement("VALIDATE-SAYS-VALID")
        .description("Validate the smallest config. Stderr holds one config.valid event.")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(EventKind::ConfigValid)
        .body(|world| {
            let finished = world.once(&config()).validate()?;
            let count = finished.logged(EventKind::ConfigValid).count();
            let expected = format!(
                "one {} event on stderr",
                world.dialect().event(EventKind::ConfigValid)?
            );
            ensure(
                count == 1,
                expected,
                format!("{count}, in {:?}", finished.stderr),
            )
        })
}

fn diagnostics_are_json_events(corpus: &Corpus) -> Check {
    Check::with_id("validate/diagnostics-are-json-events")
        .requirement("DIAGNOSTIC-SHAPE")
        .description(
            "Validate each invalid fixture. Each refusal has a config.invalid line with ts, path, \
             code and msg.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(EventKind::ConfigInvalid)
        .following_fixtures(corpus, |case| has_errors(case, 1..))
        .body_with(corpus, |world, corpus| {
            let (dialect, mut fields, mut names) = (world.dialect(), Vec::new(), Vec::new());
            for field in [Field::Time, Field::Path, Field::Code, Field::Message] {
                if let Some(own_names) = world.if_expressible(dialect.field(field))? {
                    fields.push(field);
                    names.push(own_names[0].as_str());
                }
            }
            let is_whole = |event: &Event| {
                fields.iter().all(|&field| match field {
                    Field::Time => event.has_utc_timestamp(),
                    _ => {
                        !event.text(field).is_empty()
                            || (field == Field::Path && event.says(field, "$"))
                    }
                })
            };
            let offenders = refusals(world, corpus, |case| has_errors(case, 1..))?
                .into_iter()
                .filter(|(_, finished)| {
                    finished.logged(EventKind::ConfigInvalid).next().is_none()
                        || !finished.logged(EventKind::ConfigInvalid).all(is_whole)
                });
            let expected = format!(
                "{} lines with {}",
                dialect.event(EventKind::ConfigInvalid)?,
                names.join(", ")
            );
            ensure_none(
                &expected,
                offenders.map(|(case, finished)| quote_stderr(case, &finished)),
            )
        })
}

fn diagnostics_name_the_key(corpus: &Corpus) -> Check {
    Check::with_id("validate/diagnostics-name-the-key")
        .requirement("DIAGNOSTIC-PATH")
        .description(
            "Validate each fixture that has one error. A diagnostic's path is the offending key. \
             It may instead be an ancestor of the key or $, if the diagnostic names the unknown \
             key or tag.",
        )
        .after(ARE_EVENTS)
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(Field::Path)
        .following_fixtures(corpus, |case| has_errors(case, 1..=1))
        .body_with(corpus, |world, corpus| {
            errors_are_reported(
                world,
                refusals(world, corpus, |case| has_errors(case, 1..=1))?,
            )
        })
}

fn diagnostics_use_the_fixed_codes(corpus: &Corpus) -> Check {
    Check::with_id("validate/diagnostics-use-the-fixed-codes")
        .requirement("DIAGNOSTIC-CODES")
        .description(
            "Validate each fixture whose one error has a code that the RFC fixes. A diagnostic has \
             that code.",
        )
        .after(ARE_EVENTS)
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(Field::Code)
        .following_fixtures(corpus, |case| fixed_code(case).is_some())
        .body_with(corpus, |world, corpus| {
            let offenders = refusals(world, corpus, |case| fixed_code(case).is_some())?
                .into_iter()
                .filter_map(|(case, finished)| {
                    let code = fixed_code(case)?;
                    let has_it = finished
                        .logged(EventKind::ConfigInvalid)
                        .any(|event| event.says(Field::Code, code));
                    (!has_it).then(|| format!("for {code}, {}", quote_stderr(case, &finished)))
                });
            ensure_none(
                "the codes unknown_tag, missing and secret_in_file where they apply",
                offenders,
            )
        })
}

fn a_typo_is_not_called_a_secret() -> Check {
    Check::with_id("validate/a-typo-is-not-called-a-secret")
        .requirement("DIAGNOSTIC-CODES")
        .description(
            "Validate a config with the key modle. No diagnostic has the code secret_in_file.",
        )
        .after(ARE_EVENTS)
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(Field::Code)
        .body(|world| {
            let finished = world
                .once(&config().with_unknown_key("modle", "m"))
                .validate()?;
            let offenders = finished
                .logged(EventKind::ConfigInvalid)
                .filter(|event| event.says(Field::Code, "secret_in_file"));
            ensure_none(
                "a code other than secret_in_file",
                offenders.map(Event::line),
            )
        })
}

fn every_error_is_reported_in_one_pass(corpus: &Corpus) -> Check {
    Check::with_id("validate/every-error-is-reported-in-one-pass")
        .requirement("DIAGNOSTIC-ALL")
        .description(
            "Validate each fixture with several errors. Each error has a diagnostic of its own. If \
             the diagnostics are not the events that they should be, the output names each \
             unknown key, unknown tag and inline credential.",
        )
        .following(ARE_EVENTS)
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .following_fixtures(corpus, |case| has_errors(case, 2..))
        .body_with(corpus, |world, corpus| {
            errors_are_reported(
                world,
                refusals(world, corpus, |case| has_errors(case, 2..))?,
            )
        })
}

fn restart_only_keys_draw_a_warning(corpus: &Corpus) -> Check {
    Check::with_id("validate/restart-only-keys-draw-a-warning")
        .requirement("RESTART-KEY-WARNS")
        .description(
            "Validate each fixture that sets a restart-only key. A config.warn event names the \
             key.",
        )
        .after("validate/accepts-mode-in-the-file")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(EventKind::RestartKeyWarning)
        .following_fixtures(corpus, must_warn)
        .body_with(corpus, |world, corpus| {
            let offenders = validated_fixtures(world, corpus, must_warn)?
                .into_iter()
                .filter(|(case, finished)| {
                    let mut keys = case
                        .expect
                        .warnings
                        .iter()
                        .map(|key| world.dialect().key_for(key).unwrap_or(key));
                    !keys.all(|key| {
                        finished
                            .logged(EventKind::RestartKeyWarning)
                            .any(|event| event.line().contains(key))
                    })
                });
            ensure_none(
                "a warning that names the key",
                offenders.map(|(case, finished)| quote_stderr(case, &finished)),
            )
        })
}

fn long_drain_draws_a_warning() -> Check {
    Check::with_id("validate/long-drain-draws-a-warning")
        .requirement("SETTINGS-LONG-DRAIN")
        .description(
            "With no known pod grace period, validate a drain timeout of 25 s and then of 30 s. \
             The second logs one more config.warn than the first.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(EventKind::ConfigWarning)
        .body(|world| {
            let warnings = |timeout| -> Outcome<usize> {
                Ok(world
                    .once(&config())
                    .set(Setting::DrainTimeout, timeout)
                    .validate()?
                    .logged(EventKind::ConfigWarning)
                    .count())
            };
            let (short, long) = (warnings("25s")?, warnings("30s")?);
            ensure(
                long > short,
                "more warnings at 30 s than at 25 s",
                format!("{long} at 30 s, {short} at 25 s"),
            )
        })
}

fn misplaced_values_are_not_echoed(corpus: &Corpus) -> Check {
    Check::with_id("validate/misplaced-values-are-not-echoed")
        .requirement("DIAGNOSTIC-DISCREET")
        .description(
            "Validate each fixture that has a key pasted into the wrong place. The output never \
             repeats it.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .following_fixtures(corpus, has_a_misplaced_key)
        .body_with(corpus, |world, corpus| {
            let offenders = validated_fixtures(world, corpus, has_a_misplaced_key)?
                .into_iter()
                .filter(|(_, finished)| {
                    finished
                        .stderr
                        .iter()
                        .chain([&finished.stdout])
                        .any(|text| text.contains(MISPLACED))
                });
            ensure_none(
                "output that never quotes the value",
                offenders.map(|(case, finished)| quote_stderr(case, &finished)),
            )
        })
}

/// A fixture that every target must refuse, with this many errors.
fn has_errors(case: &Case, count: impl RangeBounds<usize>) -> bool {
    case.kind == Kind::Invalid
        && case.level == Level::Must
        && count.contains(&case.expect.errors.len())
}

fn fixed_code(case: &Case) -> Option<&str> {
    let only = case
        .expect
        .errors
        .first()
        .filter(|_| has_errors(case, 1..=1));
    only?.code.as_deref()
}

fn must_warn(case: &Case) -> bool {
    case.kind == Kind::Valid && case.level == Level::Must && !case.expect.warnings.is_empty()
}

fn has_a_misplaced_key(case: &Case) -> bool {
    case.mentions("${misplaced}")
}

/// The fixtures that were refused for their faults. Whether they are is their own checks' business.
fn refusals<'c>(
    world: &World,
    corpus: &'c Corpus,
    is_wanted: impl Fn(&Case) -> bool,
) -> Outcome<Vec<(&'c Case, Finished)>> {
    let is_refused = |finished: &Finished| finished.exit == Exit::Code(2);
    let mut results = validated_fixtures(world, corpus, is_wanted)?;
    results.retain(|(case, finished)| {
        let twin = case.twin.as_ref().and_then(|twin| twin.validated.get());
        is_refused(finished) && !twin.is_some_and(|said| said.as_ref().is_ok_and(is_refused))
    });
    let why = "the target refused none of the configs whose diagnostics this would read";
    match results.is_empty() {
        true => Err(Stop::Inapplicable(why.into())),
        false => Ok(results),
    }
}

fn errors_are_reported(world: &World, refusals: Vec<(&Case, Finished)>) -> Outcome {
    let (dialect, has_events) = (world.dialect(), world.target.has_passed(ARE_EVENTS));
    let mut offenders = Vec::new();
    for (case, finished) in refusals {
        let errors = &case.expect.errors;
        let is_reported = if has_events {
            let diagnostics: Vec<&Event> = finished.logged(EventKind::ConfigInvalid).collect();
            each_has_a_diagnostic(dialect, errors, &diagnostics)
        } else {
            each_is_mentioned(dialect, errors, &finished)
        };
        if !is_reported {
            let mut paths = errors.iter().map(|own| path_in_dialect(dialect, &own.path));
            let said = quote_stderr(case, &finished);
            offenders.push(format!("for {}, {said}", paths.join(" and ")));
        }
    }
    ensure_none("a diagnostic for each offending key", offenders)
}

fn quote_stderr(case: &Case, finished: &Finished) -> String {
    format!("{} says: {}", case.id, finished.stderr.join(" "))
}
