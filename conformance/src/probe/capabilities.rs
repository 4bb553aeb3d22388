//! Learns what a target offers: what its manifest declares or, where that is silent, what a trial
//! shows. Its help, its schema and its dialect decide only where a trial tells nothing.

use serde_json::Value;
use strum::IntoEnumIterator;

use super::self_description::SelfDescription;
use super::trials;
use crate::dialect::Dialect;
use crate::schema;
use crate::target::{Offers, Target};
use crate::types::{Capability, Command, Form, Setting};

pub fn learn(target: &mut Target, printed: SelfDescription, assumed: &[Capability]) {
    let dialect = target.dialect;
    let is_complete = !dialect.has(Command::Manifest) || printed.manifest["surfaces"].is_object();
    let lists_the_endpoint = dialect
        .flag(Setting::Endpoint)
        .is_some_and(|flag| printed.lists(flag));
    let recognised = is_complete || lists_the_endpoint || !assumed.is_empty();
    let in_the_dialect = Capability::iter()
        .filter(|capability| recognised && capability.part().is_none_or(|part| dialect.has(part)));
    let (mut capabilities, mut doubtful) = (Vec::from(assumed), Vec::new());
    for capability in in_the_dialect.filter(|capability| !assumed.contains(capability)) {
        let declared = declared(&printed.manifest, capability);
        let is_offered = declared.unwrap_or_else(|| is_suggested(dialect, &printed, capability));
        capabilities.extend(is_offered.then_some(capability));
        // Without the manifest that it should have, its silence on one capability says nothing.
        let is_open = declared.is_none() && (is_complete || is_offered);
        if is_open && is_worth_a_trial(dialect, &printed, capability, is_offered) {
            doubtful.push(capability);
        }
    }
    target.offers = Offers {
        manifest: printed.manifest,
        schema: printed.schema,
        manifest_hang: printed.manifest_hang,
        recognised,
        is_complete,
        capabilities: capabilities.into_iter().collect(),
        ..Offers::default()
    };
    // Later trials use the validator, and then servers.
    for first in [Capability::ConfigValidate, Capability::Endpoint] {
        let now: Vec<_> = doubtful.extract_if(.., |own| *own == first).collect();
        settle(target, &now);
    }
    // Where nothing else reaches a server, the checks must show why the RFC's own form does not.
    let has_no_other_form = !target.offers.has(Capability::Endpoint);
    let command = doubtful.extract_if(.., |own| *own == Capability::Command);
    let now: Vec<_> = command.filter(|_| !has_no_other_form).collect();
    settle(target, &now);
    settle(target, &doubtful);
}

fn settle(target: &mut Target, capabilities: &[Capability]) {
    let results: Vec<_> = std::thread::scope(|scope| {
        let target = &*target;
        let each = capabilities.iter().map(|&capability| {
            scope.spawn(move || Some((capability, trials::find(target, capability)?)))
        });
        let threads: Vec<_> = each.collect();
        let results = threads.into_iter().filter_map(|own| own.join().ok()?);
        results.collect()
    });
    for (capability, is_found) in results {
        target.offers.note_tried(capability, is_found);
        match is_found {
            true => target.offers.capabilities.insert(capability),
            false => target.offers.capabilities.remove(&capability),
        };
    }
}

/// `None` if the manifest is silent.
fn declared(manifest: &Value, capability: Capability) -> Option<bool> {
    let (surfaces, name) = (&manifest["surfaces"], capability.to_string());
    match (capability, &surfaces[&name]) {
        // `surfaces.metrics` is the configured address, so it is false in a bare probe.
        (Capability::Metrics | Capability::Command | Capability::Endpoint, _) => None,
        (Capability::ConfigSchema, Value::String(_version)) => Some(true),
        (_, Value::Bool(said)) => Some(*said),
        _ => (surfaces["operator_tools"].as_array())
            .is_some_and(|methods| methods.contains(&name.into()))
            .then_some(true),
    }
}

fn is_suggested(dialect: &Dialect, printed: &SelfDescription, capability: Capability) -> bool {
    let has = |form| is_in_the_schema(dialect, printed, form);
    match capability {
        // With no schema to tell, the RFC's own form is the likelier.
        Capability::Command => has(Form::Stdio) || !has(Form::Http),
        Capability::Endpoint => has(Form::Http) || !dialect.has(Form::Stdio.server_key()),
        Capability::ConfigSchema if printed.has_keys() => true,
        _ if !dialect.has(Command::Manifest) => {
            !capability.is_found_by_trying() && !capability.is_a_method()
        }
        _ => {
            let flag = dialect.flag_for(capability);
            capability.shows_in_help() && flag.is_none_or(|flag| printed.lists(flag))
        }
    }
}

fn is_worth_a_trial(
    dialect: &Dialect,
    printed: &SelfDescription,
    capability: Capability,
    is_suggested: bool,
) -> bool {
    let has_a_manifest = dialect.has(Command::Manifest);
    let has = |form| is_in_the_schema(dialect, printed, form);
    match capability {
        // A help or a dialect may suggest one of these, and this build lack it.
        Capability::ConfigWatch
        | Capability::Metrics
        | Capability::Exec
        | Capability::ConfigYaml
        | Capability::Tls
        | Capability::HotReload => true,
        Capability::Anthropic => !is_suggested || !has_a_manifest,
        Capability::ConfigValidate
        | Capability::ConfigEffective
        | Capability::TlsCa
        | Capability::ServeBearer
        | Capability::ServeBearerFile
        | Capability::ServeMtls => !is_suggested,
        Capability::Command | Capability::Endpoint => {
            let forms = [Form::Stdio, Form::Http];
            (forms.into_iter()).all(|form| dialect.has(form.server_key()) && !has(form))
        }
        // These bind only a target that declares them, or else a check tries them.
        _ => false,
    }
}

fn is_in_the_schema(dialect: &Dialect, printed: &SelfDescription, form: Form) -> bool {
    dialect
        .server_key(form.server_key())
        .is_ok_and(|key| schema::has_key(&printed.schema, &dialect.path_in_server(key)))
}
