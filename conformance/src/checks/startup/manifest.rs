//! What the binary says about itself.

use crate::check::Check;
use crate::types::{Command, Stop, ensure, ensure_none};

const SCHEMA: &str = include_str!("../../../golden/manifest.schema.json");

pub fn checks() -> Vec<Check> {
    vec![
        prints_a_manifest(),
        manifest_has_the_required_fields(),
        offers_what_is_required(),
        prints_help_and_version(),
    ]
}

fn prints_a_manifest() -> Check {
    Check::with_id("startup/prints-a-manifest")
        .requirement("MANIFEST")
        .description(
            "Run --capabilities alone. It exits 0 and prints JSON with contract_version 1.x and \
             surfaces.",
        )
        .uses(Command::Manifest)
        .body(|world| {
            if let Some(hang) = &world.target.offers.manifest_hang {
                world.log_action(
                    "asked for the manifest before the checks began, and had to kill the \
                         target",
                );
                return Err(hang.clone());
            }
            let manifest = world.ask(Command::Manifest)?.json()?;
            let version = manifest["contract_version"]
                .as_str()
                .and_then(crate::schema::major);
            ensure(
                version == Some(1) && manifest["surfaces"].is_object(),
                "contract_version 1.x and surfaces",
                manifest,
            )
        })
}

fn manifest_has_the_required_fields() -> Check {
    Check::with_id("startup/manifest-has-the-required-fields")
        .requirement("MANIFEST")
        .description(
            "Run --capabilities. Each field that a control plane relies on is there, with its \
             type.",
        )
        .after("startup/prints-a-manifest")
        .body(|world| {
            let manifest = world.ask(Command::Manifest)?.json()?;
            let validator = jsonschema::validator_for(&serde_json::from_str(SCHEMA)?)?;
            let errors = validator
                .iter_errors(&manifest)
                .map(|error| format!("manifest{}: {error}", error.instance_path()));
            ensure_none(
                "a manifest that fits the control contract (`export` writes its schema)",
                errors,
            )
        })
}

fn offers_what_is_required() -> Check {
    Check::with_id("startup/offers-what-is-required")
        .requirement("REQUIRED-CAPABILITIES")
        .description(
            "Compare what the target offers with --require. Every required capability is offered.",
        )
        .body(|world| {
            let required = &world.target.required;
            if required.is_empty() {
                return Err(Stop::Inapplicable("nothing is named by --require".into()));
            }
            let missing = required
                .iter()
                .filter(|&&capability| !world.offers(capability));
            ensure_none(
                "all that --require names",
                missing.map(|capability| format!("{capability} is not offered")),
            )
        })
}

fn prints_help_and_version() -> Check {
    Check::with_id("startup/prints-help-and-version")
        .requirement("HELP")
        .description("Run --help, then --version. Each exits 0 and prints something.")
        .body(|world| {
            let commands = [Command::Help, Command::Version];
            world.judge_each_expressible(commands.into_iter().map(|command| {
                let printed = world.ask(command)?;
                printed.expect_exit(0)?;
                ensure(
                    !printed.stdout.trim().is_empty(),
                    format!("its {command} on stdout"),
                    "nothing",
                )
            }))
        })
}
