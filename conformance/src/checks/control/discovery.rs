//! How a client learns what the daemon serves: its schema, its manifest and its MCP eras.

use serde_json::json;

use super::support::start;
use crate::check::Check;
use crate::types::{Capability, Command, ensure, ensure_eq};
use crate::world::Client;

const SCHEMA: &str = "agent://config/schema";

pub fn checks() -> Vec<Check> {
    vec![
        schema_resource_is_the_exported_schema(),
        capabilities_resource_is_a_manifest(),
        serves_both_eras(),
    ]
}

fn schema_resource_is_the_exported_schema() -> Check {
    Check::with_id("control/schema-resource-is-the-exported-schema")
        .requirement("CONTROL-SCHEMA")
        .description(
            "Read agent://config/schema. It is what --config-schema prints, as \
             application/schema+json.",
        )
        .after("control/surface-answers")
        .needs(Capability::ConfigSchema)
        .body(|world| {
            let (_daemon, control) = start(world)?;
            ensure(
                control.read(SCHEMA)? == world.target.offers.schema,
                "the schema that --config-schema prints",
                "another document",
            )?;
            let result = control
                .call("resources/read", json!({"uri": SCHEMA}))?
                .result()?;
            ensure_eq(
                "its mimeType",
                Some("application/schema+json"),
                result["contents"][0]["mimeType"].as_str(),
            )
        })
}

fn capabilities_resource_is_a_manifest() -> Check {
    Check::with_id("control/capabilities-resource-is-a-manifest")
        .requirement("CONTROL-SCHEMA")
        .description(
            "Read agent://capabilities. It has the manifest's contract_version and surfaces.",
        )
        .after("control/surface-answers")
        .uses(Command::Manifest)
        .body(|world| {
            let (_daemon, control) = start(world)?;
            let served = control.read("agent://capabilities")?;
            let is_manifest = served["contract_version"]
                == world.target.offers.manifest["contract_version"]
                && served["surfaces"].is_object();
            ensure(
                is_manifest,
                "a manifest with the same contract_version as --capabilities",
                served,
            )
        })
}

fn serves_both_eras() -> Check {
    Check::with_id("control/serves-both-eras")
        .requirement("CONTROL-LAYOUT")
        .description(
            "On the control API, call server/discover, then initialize, then list the resources \
             without a session. Each works.",
        )
        .after("control/surface-answers")
        .body(|world| {
            let (_daemon, mut control) = start(world)?;
            control.call("server/discover", json!({}))?.result()?;
            control.initialize()?;
            control.expect_an_answer()?;
            control
                .call_as(&Client::default(), "resources/list", json!({}))?
                .result()
                .map(drop)
        })
}
