//! Tries one capability, in a sandbox of its own.

use std::io::Read;
use std::time::{Duration, Instant};

use crate::dialect::{Dialect, RfcFile};
use crate::process::Exit;
use crate::target::Target;
use crate::types::{Capability, Era, Outcome, Setting, Wire};
use crate::world::{
    CertificateAuthority, Client, Control, EFFECTIVE, Launch, Port, World, config, loopback_host,
};

/// The first byte of a TLS client's greeting.
const HANDSHAKE: u8 = 0x16;

const POLL_PAUSE: Duration = Duration::from_millis(5);

/// Whether the target has it, or `None` if the trial shows neither.
pub fn find(target: &Target, capability: Capability) -> Option<bool> {
    let wire = match capability {
        Capability::Command => Some(Wire::STDIO.in_era(Era::Old)),
        Capability::Endpoint => Some(Wire::HTTP.in_era(Era::Old)),
        _ => None,
    };
    let world = World::for_probe(target, &capability.to_string(), wire).ok()?;
    let found = match capability {
        Capability::ConfigValidate => validates(&world),
        Capability::HotReload => reloads(&world),
        Capability::ConfigEffective => serves_its_config(&world),
        Capability::Tls => speaks_tls(&world),
        Capability::Exec => offers_exec(&world),
        _ => takes_its_setting(&world, capability),
    };
    found.ok()?
}

/// A target that overlooks the flag would do a run instead.
fn validates(world: &World) -> Outcome<Option<bool>> {
    let since = world.mark();
    let said = world.once(&config()).validate()?;
    Ok(Some(
        said.exit == Exit::Code(0) && world.calls(since).is_empty(),
    ))
}

/// A build without hot reload leaves the signal at its default (RFC 0017 §5.2).
fn reloads(world: &World) -> Outcome<Option<bool>> {
    let daemon = world.inbox_launch().start()?;
    let since = daemon.request_reload()?;
    let has_begun = world.timeline.find(since, world.timeout(), |fact| {
        let has_begun = fact.event().is_some_and(|event| event.is_about_a_reload());
        (has_begun || daemon.exit_in(fact).is_some()).then_some(has_begun)
    })?;
    Ok(match has_begun {
        Some(false) => {
            daemon.finish()?.expect_death_by_the_reload_signal()?;
            // A watch reloads too, so the checks must show that the signal does not.
            let is_only_a_guess = world.target.offers.manifest.is_null();
            (!is_only_a_guess || !world.offers(Capability::ConfigWatch)).then_some(false)
        }
        other => other,
    })
}

fn serves_its_config(world: &World) -> Outcome<Option<bool>> {
    let started = Control::start(world, world.inbox_launch(), Client::default());
    let read = started.and_then(|(_daemon, control)| control.read(EFFECTIVE));
    Ok(Some(read.is_ok()))
}

/// A validator may take an `https` URL that the build cannot use, so only a greeting counts.
fn speaks_tls(world: &World) -> Outcome<Option<bool>> {
    let port = Port::reserve()?;
    let listener = port.occupy()?;
    listener.set_nonblocking(true)?;
    let endpoint = format!(
        "https://{}:{}/v1/chat/completions",
        loopback_host(),
        port.address.port()
    );
    let process = world
        .once(&config())
        .set(Setting::Endpoint, endpoint)
        .spawn()?;
    let due = Instant::now() + world.timeout();
    while Instant::now() < due {
        let has_ended = process.exit().is_some();
        if let Ok((mut stream, _)) = listener.accept() {
            let mut first = [0];
            stream.set_read_timeout(Some(world.timeout()))?;
            // It may only have looked whether the port is open.
            if stream.read(&mut first)? == 1 {
                return Ok(Some(first == [HANDSHAKE]));
            }
        } else if has_ended {
            return world.once(&config()).first_call().map(|_| Some(false));
        }
        std::thread::sleep(POLL_PAUSE);
    }
    Ok(None)
}

/// A target that no longer has the tool may still put up with the flag.
fn offers_exec(world: &World) -> Outcome<Option<bool>> {
    let without = world.once(&config());
    let program = world.fill_text("${exec}")?;
    let process = without.clone().set(Setting::Exec, program).spawn()?;
    let call = process.expect(process.started, "a model call or an exit", |fact| {
        fact.call()
            .map(Some)
            .or(process.exit_in(fact).map(|_| None))
    })?;
    let tools = call.as_ref().map(|call| call.tools()).unwrap_or_default();
    if tools.iter().any(|name| name.contains("exec")) {
        return Ok(Some(true));
    }
    if call.is_none() {
        process.expect_exit(2)?;
    }
    drop(process);
    let usual = without.first_call()?;
    Ok(Some(tools.iter().any(|name| !usual.tools().contains(name))))
}

/// Whether a start that needs the capability is admitted, if the same start without it is.
fn takes_its_setting(world: &World, capability: Capability) -> Outcome<Option<bool>> {
    let port = Port::reserve()?;
    let (without, with) = starts_for(world, capability, &port)?;
    let is_admitted = |launch: Launch| {
        if world.offers(Capability::ConfigValidate) {
            return Outcome::Ok(launch.validate()?.exit == Exit::Code(0));
        }
        let process = launch.spawn()?;
        process.expect(process.started, "a model call or an exit", |fact| {
            let exit = process.exit_in(fact).map(|exit| exit != Exit::Code(2));
            exit.or(fact.call().map(|_| true))
        })
    };
    if !is_admitted(with)? {
        return Ok(is_admitted(without)?.then_some(false));
    }
    // Where nothing suggests the flag, the target may be one that takes any.
    let takes_any_flag = capability.setting().is_some()
        && !world.offers(capability)
        && is_admitted(without.arg("--no-such-flag"))?;
    Ok((!takes_any_flag).then_some(true))
}

/// A start without the capability, and one with it.
fn starts_for<'w>(
    world: &'w World,
    capability: Capability,
    port: &Port,
) -> Outcome<(Launch<'w>, Launch<'w>)> {
    let (once, address) = (world.once(&config()), port.address);
    let (without, setting, value) = match capability {
        Capability::ConfigWatch => (world.long_lived(), Setting::Watch, true.to_string()),
        Capability::Metrics => (world.long_lived(), Setting::Metrics, address.to_string()),
        Capability::Anthropic => (once, Setting::ModelApi, "anthropic".into()),
        Capability::TlsCa => (once, Setting::TlsCa, write_an_authority(world)?),
        Capability::ServeBearer => (serving(world, port)?, Setting::ControlBearer, "any".into()),
        Capability::ServeBearerFile => {
            let path = world.write("bearer", "any")?;
            (serving(world, port)?, Setting::ControlBearerFile, path)
        }
        Capability::ServeMtls => {
            let path = write_an_authority(world)?;
            (serving(world, port)?, Setting::ControlClientCa, path)
        }
        Capability::ConfigYaml => {
            let file = RfcFile {
                bytes: format!("{}: old\n", Dialect::rfc().key(Setting::Model)?).into(),
                is_yaml: true,
                may_be_invalid: false,
            };
            return Ok((
                once,
                world.base_launch().with_file("config/config.yaml", file),
            ));
        }
        // The sandbox's servers have the form that is tried.
        _ => return Ok((once, world.once(&config().server(&world.inbox())))),
    };
    Ok((without.clone(), without.set(setting, value)))
}

fn serving<'w>(world: &'w World, port: &Port) -> Outcome<Launch<'w>> {
    let identity = CertificateAuthority::new("control")?.issue()?;
    let certificate = world.write("control.pem", identity.certificate_pem())?;
    Ok(world
        .inbox_launch()
        .set(Setting::Control, format!("https://{}", port.address))
        .set(Setting::ControlCert, certificate)
        .set(
            Setting::ControlKey,
            world.write("control.key", identity.key_pem())?,
        ))
}

fn write_an_authority(world: &World) -> Outcome<String> {
    world.write("authority.pem", CertificateAuthority::new("trusted")?.pem())
}
