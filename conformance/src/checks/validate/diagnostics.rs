//! What the validator says, judged apart from its verdicts.

use super::support::validate_each;
use crate::check::Check;
use crate::corpus::{Case, Corpus, ExpectedError, Kind, MISPLACED};
use crate::dialect::Dialect;
use crate::process::Exit;
use crate::requirements::Level;
use crate::types::{Capability, EventKind, Field, Outcome, Setting, ensure, ensure_none};
use crate::world::{Event, Finished, World, config};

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
            let offenders = refusals(world, corpus, |case| !case.expect.errors.is_empty())?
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
        .after("validate/diagnostics-are-json-events")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(Field::Path)
        .body_with(corpus, |world, corpus| {
            errors_are_reported(world, corpus, |errors| errors == 1)
        })
}

fn diagnostics_use_the_fixed_codes(corpus: &Corpus) -> Check {
    Check::with_id("validate/diagnostics-use-the-fixed-codes")
        .requirement("DIAGNOSTIC-CODES")
        .description(
            "Validate each fixture whose one error has a code that the RFC fixes. A diagnostic has \
             that code.",
        )
        .after("validate/diagnostics-are-json-events")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(Field::Code)
        .body_with(corpus, |world, corpus| {
            let code = |case: &Case| match &case.expect.errors[..] {
                [only] => only.code.clone(),
                _ => None,
            };
            let offenders = refusals(world, corpus, |case| code(case).is_some())?
                .into_iter()
                .filter_map(|(case, finished)| {
                    let code = code(case)?;
                    let has_it = finished
                        .logged(EventKind::ConfigInvalid)
                        .any(|event| event.says(Field::Code, &code));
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
        .after("validate/diagnostics-are-json-events")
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
            "Validate each fixture with several errors. Each error has a diagnostic of its own.",
        )
        .after("validate/diagnostics-are-json-events")
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .uses(EventKind::ConfigInvalid)
        .body_with(corpus, |world, corpus| {
            errors_are_reported(world, corpus, |errors| errors > 1)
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
        .body_with(corpus, |world, corpus| {
            let cases = corpus
                .of(Kind::Valid)
                .filter(|case| case.level == Level::Must && !case.expect.warnings.is_empty());
            let offenders = validate_each(world, cases)?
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
            "With no known pod grace period, validate a drain timeout of 29 s and then of 30 s. \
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
            let (short, long) = (warnings("29s")?, warnings("30s")?);
            ensure(
                long > short,
                "more warnings at 30 s than at 29 s",
                format!("{long} at 30 s, {short} at 29 s"),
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
        .body_with(corpus, |world, corpus| {
            let cases = corpus
                .configs()
                .filter(|case| case.mentions("${misplaced}"));
            let offenders = validate_each(world, cases)?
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

/// The refusals that every target must make. The fixture's own check tests whether it refuses at
/// all.
fn refusals<'c>(
    world: &World,
    corpus: &'c Corpus,
    wanted: impl Fn(&Case) -> bool,
) -> Outcome<Vec<(&'c Case, Finished)>> {
    let cases = corpus
        .of(Kind::Invalid)
        .filter(|case| case.level == Level::Must && wanted(case));
    let mut results = validate_each(world, cases)?;
    results.retain(|(_, finished)| finished.exit == Exit::Code(2));
    ensure(
        !results.is_empty(),
        "at least one of these fixtures to be refused",
        "none",
    )?;
    Ok(results)
}

fn errors_are_reported(world: &World, corpus: &Corpus, counts: fn(usize) -> bool) -> Outcome {
    let mut offenders = Vec::new();
    for (case, finished) in refusals(world, corpus, |case| counts(case.expect.errors.len()))? {
        let diagnostics: Vec<&Event> = finished.logged(EventKind::ConfigInvalid).collect();
        if !each_has_a_diagnostic(world.dialect(), &case.expect.errors, &diagnostics) {
            let paths: Vec<String> = case
                .expect
                .errors
                .iter()
                .map(|error| path_in_dialect(world.dialect(), &error.path))
                .collect();
            offenders.push(format!(
                "for {}, {}",
                paths.join(" and "),
                quote_stderr(case, &finished)
            ));
        }
    }
    ensure_none("a diagnostic for each offending key", offenders)
}

fn path_in_dialect(dialect: &Dialect, rfc_path: &str) -> String {
    let own: Vec<&str> = dialect
        .path_for(&segments(rfc_path))
        .iter()
        .map(|segment| segment.unwrap_or("*"))
        .collect();
    if dialect.is_rfc() || own.is_empty() {
        rfc_path.into()
    } else {
        own.join(".")
    }
}

/// Tries every pairing, because a path of `$` could stand for any of the errors.
fn each_has_a_diagnostic(
    dialect: &Dialect,
    errors: &[ExpectedError],
    diagnostics: &[&Event],
) -> bool {
    let Some((error, rest)) = errors.split_first() else {
        return true;
    };
    let mut candidates =
        (0..diagnostics.len()).filter(|&index| describes_error(dialect, diagnostics[index], error));
    diagnostics.len() >= errors.len()
        && candidates.any(|index| {
            each_has_a_diagnostic(
                dialect,
                rest,
                &[&diagnostics[..index], &diagnostics[index + 1..]].concat(),
            )
        })
}

fn describes_error(dialect: &Dialect, diagnostic: &Event, error: &ExpectedError) -> bool {
    let path = if diagnostic.says(Field::Path, "$") {
        "$"
    } else {
        diagnostic.text(Field::Path)
    };
    let pointer = path.strip_prefix('/').filter(|_| !dialect.is_rfc());
    let said = pointer.map_or_else(
        || segments(path),
        |pointer| pointer.split_terminator('/').collect(),
    );
    let meant = dialect.path_for(&segments(&error.path));
    let on_the_path = said
        .iter()
        .zip(&meant)
        .all(|(said, meant)| meant.is_none_or(|meant| meant == *said));
    // An exact path needs no quotation, which a target may withhold in case it is a secret.
    let is_exact = said.len() >= meant.len();
    on_the_path
        && (is_exact
            || error.names.as_ref().is_none_or(|word| {
                [word, dialect.key_for(word).unwrap_or(word)]
                    .iter()
                    .any(|word| diagnostic.line().contains(word))
            }))
}

/// `$` has none, so it is everything's ancestor.
fn segments(path: &str) -> Vec<&str> {
    path.split(['$', '.', '[', ']', '"', '\''])
        .filter(|segment| !segment.is_empty())
        .collect()
}

fn quote_stderr(case: &Case, finished: &Finished) -> String {
    format!("{} says: {}", case.id, finished.stderr.join(" "))
}
