//! Who may use the control surface, and clients that would hold it up.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use super::support::start;
use crate::check::Check;
use crate::types::{Capability, Outcome, Setting, Stop, ensure, ensure_eq, mismatch};
use crate::world::{CertificateAuthority, Client, Control, Daemon, EFFECTIVE, Launch, World};

pub fn checks() -> Vec<Check> {
    vec![
        foreign_origin_is_refused(),
        idle_clients_delay_nothing(),
        missing_or_wrong_bearer_is_refused(),
        missing_or_foreign_certificate_is_refused(),
        serving_off_loopback_needs_a_credential(),
        bearer_rotates(),
        certificate_rotates(),
    ]
}

fn foreign_origin_is_refused() -> Check {
    Check::with_id("control/foreign-origin-is-refused")
        .requirement("CONTROL-ORIGIN")
        .description(
            "Send a control request with the Origin header of another site. The status is 403.",
        )
        .after("control/surface-answers")
        .body(|world| {
            let (_daemon, control) = start(world)?;
            [
                "https://attacker.example",
                "http://localhost.attacker.example",
            ]
            .into_iter()
            .try_for_each(|origin| {
                let client = control.client.with_header("origin", origin);
                ensure_eq(
                    &format!("the status for {origin}"),
                    403,
                    status(&control, &client, "resources/read")?,
                )
            })
        })
}

fn idle_clients_delay_nothing() -> Check {
    Check::with_id("control/idle-clients-delay-nothing")
        .requirement("CONTROL-RESPONSIVE")
        .description(
            "Open 20 control connections that each send half a request. A request, a reload and a \
             drain still complete.",
        )
        .after("control/surface-answers")
        .after("reload/sighup-applies-a-new-model")
        .after("drain/sigterm-ends-an-idle-daemon")
        .body(|world| {
            let (daemon, control) = start(world)?;
            world.log_action("opens 20 connections and leaves each in the middle of a request");
            let send_half_a_request = |_| {
                let mut stream =
                    TcpStream::connect_timeout(&control.port.address, world.timeout())?;
                stream
                    .write_all(b"POST /mcp HTTP/1.1\r\ncontent-length: 100\r\n")
                    .map(|()| stream)
            };
            let idlers = (0..20)
                .map(send_half_a_request)
                .collect::<Result<Vec<_>, _>>();
            let _idlers = idlers.map_err(|error| mismatch("room for 20 connections", error))?;
            daemon.reload(&world.inbox_config().model("new"))?;
            control.expect_an_answer()?;
            daemon.stop()
        })
}

fn missing_or_wrong_bearer_is_refused() -> Check {
    Check::with_id("control/missing-or-wrong-bearer-is-refused")
        .requirement("CONTROL-CREDENTIALS")
        .description(
            "Serve control over HTTPS with a bearer token. Send no token, a wrong one, the right \
             one with letters changed, swapped or in capitals, a prefix of it and a longer one. \
             Each gets 401, and an a2a.Drain among them does nothing.",
        )
        .after("startup/reactive-runs-on-an-update")
        .after_unless_skipped("control/surface-answers")
        .needs(Capability::ConfigEffective)
        .needs(Capability::Tls)
        .needs(Capability::ServeBearer)
        .body(|world| {
            let (daemon, control, anonymous) = start_with_bearer(world)?;
            let near_misses = ["operatov", "opertaor", "OPERATOR"].map(|label| world.secret(label));
            let wrong = near_misses.into_iter().chain([
                "wrong".into(),
                "sk-operator".into(),
                world.secret("operator") + "x",
            ]);
            for client in wrong
                .map(|bearer| anonymous.with_bearer(&bearer))
                .chain([anonymous.clone()])
            {
                for method in ["resources/read", "a2a.Drain"] {
                    ensure_eq(
                        &format!("the status of {method} with {:?}", client.headers),
                        401,
                        status(&control, &client, method)?,
                    )?;
                }
            }
            daemon.next_call().map(drop)
        })
}

fn missing_or_foreign_certificate_is_refused() -> Check {
    Check::with_id("control/missing-or-foreign-certificate-is-refused")
        .requirement("CONTROL-CREDENTIALS")
        .description(
            "Serve control over HTTPS with a CA for client certificates. A client with no \
             certificate, or one from another CA, gets no result.",
        )
        .after("startup/reactive-runs-on-an-update")
        .after_unless_skipped("control/surface-answers")
        .needs(Capability::ConfigEffective)
        .needs(Capability::Tls)
        .needs(Capability::ServeMtls)
        .body(|world| {
            let authority = CertificateAuthority::new("control")?;
            let stranger = CertificateAuthority::new("stranger")?;
            let launch = with_certificate(world, &authority)?.set(
                Setting::ControlClientCa,
                world.write("clients.pem", authority.pem())?,
            );
            let (_daemon, control) = Control::start(
                world,
                launch,
                Client::over_tls(&authority, Some(&authority.issue()?))?,
            )?;
            for identity in [None, Some(stranger.issue()?)] {
                // Refusing the TLS handshake is as good as a 401.
                match status(
                    &control,
                    &Client::over_tls(&authority, identity.as_ref())?,
                    "resources/read",
                ) {
                    Ok(status) => ensure(
                        [401, 403].contains(&status),
                        "a refusal",
                        format!("HTTP {status}"),
                    )?,
                    Err(Stop::Mismatch { .. }) => {}
                    Err(stop) => return Err(stop),
                }
            }
            control.expect_an_answer()
        })
}

/// Only validated, so nothing listens off loopback.
fn serving_off_loopback_needs_a_credential() -> Check {
    Check::with_id("control/serving-off-loopback-needs-a-credential")
        .requirement("SETTINGS-SCHEMES")
        .description(
            "Validate an HTTPS --serve-mcp on a non-loopback address with a bearer token, and then \
             without. The exit codes are 0 and 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::Tls)
        .needs(Capability::ServeBearer)
        .needs(Capability::ConfigEffective)
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let open = with_certificate(world, &CertificateAuthority::new("control")?)?
                .set(Setting::Control, "https://0.0.0.0:8443");
            with_bearer(world, open.clone())?
                .validate()?
                .expect_exit(0)?;
            open.validate()?.expect_exit(2)
        })
}

fn bearer_rotates() -> Check {
    Check::with_id("control/bearer-rotates")
        .requirement("CONTROL-ROTATES")
        .description(
            "Replace the file that holds the control API's bearer token. The new token works and \
             the old one gets 401.",
        )
        .after("control/missing-or-wrong-bearer-is-refused")
        .needs(Capability::ServeBearerFile)
        .body(|world| {
            let (daemon, control, anonymous) = start_with_bearer(world)?;
            world.write("bearer", world.secret("rotated"))?;
            let rotated = anonymous.with_bearer(&world.secret("rotated"));
            daemon.eventually(|| {
                ensure(
                    status(&control, &rotated, "resources/read")? != 401,
                    "the new bearer to work",
                    "HTTP 401",
                )
            })?;
            ensure_eq(
                "the status with the old bearer",
                401,
                status(&control, &control.client, "resources/read")?,
            )
        })
}

fn certificate_rotates() -> Check {
    Check::with_id("control/certificate-rotates")
        .requirement("CONTROL-ROTATES")
        .description(
            "Replace the control API's certificate and key with ones from another CA. A client \
             that trusts only that CA can connect.",
        )
        .after("startup/reactive-runs-on-an-update")
        .after_unless_skipped("control/surface-answers")
        .needs(Capability::ConfigEffective)
        .needs(Capability::Tls)
        .needs(Capability::ServeBearer)
        .body(|world| {
            let (daemon, control, _) = start_with_bearer(world)?;
            let successor = CertificateAuthority::new("successor")?;
            drop(with_certificate(world, &successor)?);
            let client = Client::over_tls(&successor, None)?.with_bearer(&world.secret("operator"));
            daemon.eventually(|| status(&control, &client, "resources/read").map(drop))
        })
}

fn status(control: &Control, client: &Client, method: &str) -> Outcome<u16> {
    Ok(control
        .call_as(client, method, json!({"uri": EFFECTIVE}))?
        .status)
}

/// Writes a server certificate from this authority, and returns the command line that uses it.
fn with_certificate<'w>(world: &'w World, authority: &CertificateAuthority) -> Outcome<Launch<'w>> {
    let identity = authority.issue()?;
    let key = world.write("tls.key", identity.key_pem())?;
    let certificate = world.write("tls.crt", identity.certificate_pem())?;
    Ok(world
        .inbox_launch()
        .set(Setting::ControlCert, certificate)
        .set(Setting::ControlKey, key))
}

fn with_bearer<'w>(world: &World, launch: Launch<'w>) -> Outcome<Launch<'w>> {
    let bearer = world.secret("operator");
    Ok(if world.offers(Capability::ServeBearerFile) {
        launch.set(Setting::ControlBearerFile, world.write("bearer", &bearer)?)
    } else {
        launch.set(Setting::ControlBearer, &bearer)
    })
}

/// Also returns a client that trusts the daemon but has no bearer.
pub fn start_with_bearer<'w>(world: &'w World) -> Outcome<(Daemon<'w>, Control<'w>, Client)> {
    let authority = CertificateAuthority::new("control")?;
    let bearer = world.secret("operator");
    let launch = with_bearer(world, with_certificate(world, &authority)?)?;
    let anonymous = Client::over_tls(&authority, None)?;
    let (daemon, control) = Control::start(world, launch, anonymous.with_bearer(&bearer))?;
    control.expect_an_answer()?;
    Ok((daemon, control, anonymous))
}
