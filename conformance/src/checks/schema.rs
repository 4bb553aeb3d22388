//! `--config-schema`.

use serde_json::Value;

use super::validate::support::validated_fixtures;
use crate::check::Check;
use crate::corpus::{Case, Corpus, Kind};
use crate::process::Exit;
use crate::requirements::Level;
use crate::schema;
use crate::schema::golden::Golden;
use crate::types::{
    Capability, Command, Outcome, Setting, Stop, ensure, ensure_eq, ensure_none, mismatch,
};
use crate::world::World;

const NULL_CASE: &str = "validate/rejects-a-null-value";

pub fn checks(corpus: &Corpus) -> Vec<Check> {
    vec![
        is_draft_2020_12(),
        is_the_same_every_time(),
        carries_the_contract_version(),
        keeps_the_baseline(),
        matches_the_golden(),
        accepts_what_the_validator_accepts(corpus),
        marks_restart_only_keys(),
    ]
}

fn is_draft_2020_12() -> Check {
    Check::with_id("schema/is-draft-2020-12")
        .requirement("SCHEMA-EXPORT")
        .description(
            "Run --config-schema alone. It exits 0 and prints a schema that declares Draft 2020-12 \
             and is valid under it.",
        )
        .needs(Capability::ConfigSchema)
        .body(|world| {
            let schema = export(world)?;
            let draft = schema["$schema"]
                .as_str()
                .unwrap_or_default()
                .trim_end_matches('#');
            ensure_eq(
                "$schema",
                "https://json-schema.org/draft/2020-12/schema",
                draft,
            )?;
            compile(&schema).map(drop)
        })
}

fn is_the_same_every_time() -> Check {
    Check::with_id("schema/is-the-same-every-time")
        .requirement("SCHEMA-EXPORT")
        .description("Run --config-schema twice. The bytes are the same.")
        .after("schema/is-draft-2020-12")
        .body(|world| {
            let print = || Outcome::Ok(world.ask(Command::Schema)?.stdout);
            ensure(
                print()? == print()?,
                "the same bytes both times",
                "they differ",
            )
        })
}

fn carries_the_contract_version() -> Check {
    Check::with_id("schema/carries-the-contract-version")
        .requirement("SCHEMA-VERSION")
        .description(
            "Run --config-schema. Its x-agent-contract-version equals the manifest's \
             contract_version, and its $id holds the major version.",
        )
        .after("startup/prints-a-manifest")
        .after("schema/is-draft-2020-12")
        .only_in_the_rfc_dialect()
        .body(|world| {
            let schema = export(world)?;
            let version = &world.target.offers.manifest["contract_version"];
            ensure_eq(
                "x-agent-contract-version",
                version.to_string(),
                schema["x-agent-contract-version"].to_string(),
            )?;
            let id = schema["$id"].as_str().unwrap_or_default();
            let pins_major_1 = regex::Regex::new(r"[/:v_-]1(\.\d+)?([^\d.]|\.\D|$)")?.is_match(id);
            ensure(
                pins_major_1,
                "an $id that holds the major version, as in …/config/1.0",
                format!("{id:?}"),
            )
        })
}

fn keeps_the_baseline() -> Check {
    Check::with_id("schema/keeps-the-baseline")
        .requirement("SCHEMA-FROZEN")
        .description(
            "Compare what the schema accepts with what the 1.0 baseline does. Additions pass. A \
             removed key, a narrower value, a new required key or an object that now allows \
             unknown keys fails.",
        )
        .after("schema/is-draft-2020-12")
        .only_in_the_rfc_dialect()
        .body(|world| {
            // The rules that this leaves out are tried on the fixtures by another check.
            let broken = schema::broken_promises(&export(world)?).map_err(incomparable)?;
            ensure_none(
                "a schema that keeps all that RFC 0017 promises",
                broken.iter().map(|found| match &found.document {
                    Some(document) => format!("{found}, as in {document}"),
                    None => found.to_string(),
                }),
            )
        })
}

fn matches_the_golden() -> Check {
    Check::with_id(super::GOLDEN)
        .requirement("SCHEMA-GOLDEN")
        .description(
            "Compare the schema with the file named by --golden or by the target's Cargo.toml. \
             They are the same JSON.",
        )
        .after("schema/is-draft-2020-12")
        .body(|world| {
            let path = world
                .target
                .golden
                .as_ref()
                .ok_or(Stop::Inapplicable("no golden is named by --golden".into()))?;
            let golden = Golden::read(path).map_err(|error| Stop::Broken(format!("{error:#}")))?;
            let drift = golden.drift(&export(world)?).map_err(incomparable)?;
            let Some(drift) = drift else { return Ok(()) };
            let breaks: String = drift
                .breaks
                .iter()
                .map(|found| found.report() + "\n")
                .collect();
            let expected = format!(
                "the schema in {} (--update-golden rewrites it)",
                path.display()
            );
            Err(mismatch(expected, breaks + &drift.diff))
        })
}

fn accepts_what_the_validator_accepts(corpus: &Corpus) -> Check {
    Check::with_id("schema/accepts-what-the-validator-accepts")
        .requirement("SCHEMA-AGREES")
        .description(
            "Run each fixture through the validator and through the schema. Nothing that the \
             validator accepts is refused by the schema.",
        )
        .after("validate/accepts-the-smallest-config")
        .after("schema/is-draft-2020-12")
        .following_fixtures(corpus, binds_the_schema)
        .body_with(corpus, |world, corpus| {
            let validator = compile(&export(world)?)?;
            let mut offenders = Vec::new();
            for (case, finished) in validated_fixtures(world, corpus, binds_the_schema)? {
                // A schema judges JSON values, so a file with comments or broken syntax is left
                // out.
                drop(
                    case.stage(world, "config", world.base_launch())?
                        .prepare()?,
                );
                let (_, original) = case.original(world, "config")?;
                let (Ok(config), false) = (
                    serde_json::from_slice(&world.translate(&original)?),
                    original.is_yaml,
                ) else {
                    continue;
                };
                if let (Exit::Code(0), Err(error)) = (finished.exit, validator.validate(&config)) {
                    offenders.push(format!("{}: exit 0, but the schema says {error}", case.id));
                }
            }
            ensure_none(
                "the validator to refuse whatever its schema refuses",
                offenders,
            )
        })
}

fn marks_restart_only_keys() -> Check {
    Check::with_id("schema/marks-restart-only-keys")
        .requirement("SCHEMA-RESTART-KEYS")
        .description(
            "Run --config-schema. mode and run_id are in the schema and marked x-restart-only, and \
             model is not marked.",
        )
        .after("schema/is-draft-2020-12")
        .only_in_the_rfc_dialect()
        .body(|world| {
            let schema = export(world)?;
            let marked = [Setting::Mode, Setting::RunId, Setting::Model].map(|setting| {
                let key = world.dialect().key(setting).unwrap_or_default();
                schema["properties"][key]["x-restart-only"] == true
            });
            ensure_eq(
                "x-restart-only on mode, run_id and model",
                [true, true, false],
                marked,
            )
        })
}

/// Restart-only keys may be missing from a schema: listing them there is this project's rule. So
/// is the refusal of a null, which the RFC's own types accept and its schema does not.
fn binds_the_schema(case: &Case) -> bool {
    let is_binding =
        case.level == Level::Must || (case.kind == Kind::Invalid && case.id != NULL_CASE);
    case.expect.warnings.is_empty() && is_binding
}

fn incomparable(error: anyhow::Error) -> Stop {
    mismatch("a schema that can be compared", error)
}

fn export(world: &World) -> Outcome<Value> {
    world.ask(Command::Schema)?.json()
}

fn compile(schema: &Value) -> Outcome<jsonschema::Validator> {
    jsonschema::draft202012::new(schema)
        .map_err(|error| mismatch("a valid, self-contained schema", error))
}
