//! Learns what a target offers: what it declares or, where nothing can declare it, what it accepts.

use strum::IntoEnumIterator;

use super::self_description::SelfDescription;
use crate::dialect::{Dialect, RfcFile};
use crate::schema;
use crate::target::{Offers, Target};
use crate::types::{Capability, Command, Form, Outcome, Setting};
use crate::world::{Launch, Port, World, config};

pub fn learn(target: &mut Target, printed: SelfDescription, assumed: &[Capability]) {
    let dialect = target.dialect;
    let has_manifest = dialect.has(Command::Manifest);
    let is_complete = !has_manifest || printed.manifest["surfaces"].is_object();
    let lists_the_endpoint = dialect
        .flag(Setting::Endpoint)
        .is_some_and(|flag| printed.lists(flag));
    let recognised = is_complete || lists_the_endpoint || !assumed.is_empty();
    let in_the_dialect = Capability::iter()
        .filter(|capability| capability.part().is_none_or(|part| dialect.has(part)));
    let capabilities = in_the_dialect
        .filter(|&capability| recognised && declares(dialect, &printed, capability))
        .collect();
    let SelfDescription {
        manifest,
        schema,
        manifest_hang,
        ..
    } = printed;
    target.offers = Offers {
        manifest,
        schema,
        manifest_hang,
        recognised,
        is_complete,
        capabilities,
        ..Offers::default()
    };

    let refused = refused_when_tried(target);
    target
        .offers
        .capabilities
        .retain(|capability| !refused.contains(capability));
    target.offers.capabilities.extend(assumed);
    let may_lack_reload =
        !target.offers.has(Capability::ConfigWatch) && !assumed.contains(&Capability::HotReload);
    if !has_manifest && may_lack_reload && dies_of_a_reload(target).unwrap_or(false) {
        target.offers.capabilities.remove(&Capability::HotReload);
    }
}

fn declares(dialect: &Dialect, printed: &SelfDescription, capability: Capability) -> bool {
    let (surfaces, name) = (&printed.manifest["surfaces"], capability.to_string());
    let in_the_schema = |form: Form| {
        dialect
            .server_key(form.server_key())
            .is_ok_and(|key| schema::has_key(&printed.schema, &dialect.path_in_server(key)))
    };
    let in_the_help = || {
        capability.shows_in_help()
            && dialect
                .flag_for(capability)
                .is_none_or(|flag| printed.lists(flag))
    };
    match capability {
        // With no schema to tell, the RFC's own form is tried.
        Capability::Command => in_the_schema(Form::Stdio) || !in_the_schema(Form::Http),
        Capability::Endpoint => in_the_schema(Form::Http) || !dialect.has(Form::Stdio.server_key()),
        // The dialect is trusted until a trial shows otherwise.
        _ if !dialect.has(Command::Manifest) => {
            !capability.is_found_by_trying() && !capability.is_a_method()
        }
        // `surfaces.metrics` is the configured address, so it is false in a bare probe.
        Capability::Metrics => in_the_help(),
        _ => surfaces[&name].as_bool().unwrap_or_else(|| {
            surfaces["operator_tools"]
                .as_array()
                .is_some_and(|methods| methods.contains(&name.into()))
                || in_the_help()
        }),
    }
}

/// A help or a dialect may suggest a feature that this build lacks, and then refuses.
fn refused_when_tried(target: &Target) -> Vec<Capability> {
    use Capability::{Anthropic, ConfigValidate, ConfigWatch, ConfigYaml, Metrics, Tls};
    let offers = &target.offers;
    let doubtful: &[Capability] = match (
        target.dialect.has(Command::Manifest),
        offers.has(ConfigValidate),
    ) {
        (true, true) => &[ConfigWatch, Metrics],
        (true, false) => &[],
        (false, true) => &[ConfigWatch, Metrics, Anthropic, Tls, ConfigYaml],
        // No entry of a dialect declares it, and one start in `once` mode shows it.
        (false, false) => &[ConfigYaml],
    };
    let is_refused = |&capability: &Capability| {
        let is_declared = offers.manifest["surfaces"][capability.to_string()] == true;
        offers.has(capability)
            && !is_declared
            && is_refused_only_with(target, capability).unwrap_or(false)
    };
    doubtful.iter().copied().filter(is_refused).collect()
}

/// Whether a start that needs this capability is refused, and the same start without it is not.
fn is_refused_only_with(target: &Target, capability: Capability) -> Outcome<bool> {
    let world = World::for_probe(target, &capability.to_string(), None)?;
    let port = Port::reserve()?;
    let needs_a_daemon = matches!(capability, Capability::ConfigWatch | Capability::Metrics);
    let without = if needs_a_daemon {
        world.long_lived()
    } else {
        world.once(&config())
    };
    let with = match capability {
        Capability::ConfigWatch => without.clone().switch_on(Setting::Watch),
        Capability::Metrics => without.clone().set(Setting::Metrics, port.address),
        Capability::Anthropic => without.clone().set(Setting::ModelApi, "anthropic"),
        Capability::Tls => without
            .clone()
            .set(Setting::Endpoint, format!("https://{}/v1", port.address)),
        Capability::ConfigYaml => {
            let bytes = format!("{}: old\n", Dialect::rfc().key(Setting::Model)?).into();
            world.base_launch().with_file(
                "config/config.yaml",
                RfcFile {
                    bytes,
                    is_yaml: true,
                    may_be_invalid: false,
                },
            )
        }
        _ => return Ok(false),
    };
    let validates = target.offers.has(Capability::ConfigValidate);
    let attempt = |launch: Launch| {
        if validates {
            launch.validate()?.expect_exit(0)
        } else {
            launch.first_call().map(drop)
        }
    };
    Ok(attempt(with).is_err() && attempt(without).is_ok())
}

/// A build without hot reload leaves the signal at its default (RFC 0017 §5.2).
fn dies_of_a_reload(target: &Target) -> Outcome<bool> {
    let world = World::for_probe(target, "reload", None)?;
    let daemon = world.inbox_launch().start()?;
    let since = daemon.request_reload()?;
    world.timeline.find(since, world.short_timeout(), |fact| {
        (daemon.exit_in(fact).is_some()
            || fact.event().is_some_and(|event| event.is_about_a_reload()))
        .then_some(())
    })?;
    Ok(daemon.exit().is_some() && daemon.finish()?.expect_death_by_the_reload_signal().is_ok())
}
