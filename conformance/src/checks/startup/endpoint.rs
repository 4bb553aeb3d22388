//! The model endpoint: what is sent to it, and what becomes of its failures.

use std::time::SystemTime;

use chrono::{DateTime, TimeDelta, Utc};

use crate::check::Check;
use crate::types::{Capability, Outcome, ServerKey, Setting, Wire, ensure, ensure_eq, ensure_none};
use crate::world::{
    ANSWER, CertificateAuthority, Launch, Port, Reply, World, config, loopback_host,
};

const REFUSALS: [u16; 2] = [401, 403];

pub fn checks() -> Vec<Check> {
    vec![
        unreachable_endpoint_exits_4(),
        refusing_endpoint_exits_4(),
        refusal_is_not_retried(),
        server_error_is_retried(),
        rate_limit_is_retried(),
        retry_after_is_honoured(),
        retry_after_date_is_honoured(),
        run_budget_is_not_sent_as_max_tokens(),
        endpoint_path_is_completed(),
        daemon_outlives_a_broken_reply(),
        anthropic_dialect_calls_a_tool(),
        https_endpoint_is_verified(),
        certificate_for_another_host_is_refused(),
        https_server_is_verified(),
    ]
}

fn unreachable_endpoint_exits_4() -> Check {
    Check::with_id("startup/unreachable-endpoint-exits-4")
        .requirement("EXIT-ENDPOINT")
        .description("Run once with a model endpoint where nothing listens. The exit code is 4.")
        .after("startup/once-calls-the-model")
        .slow()
        .body(|world| {
            let nobody = Port::reserve()?;
            let launch = world.once(&config()).set(
                Setting::Endpoint,
                format!("http://{}/v1/chat/completions", nobody.address),
            );
            expect_exit_after_retries(world, launch, 4)
        })
}

fn refusing_endpoint_exits_4() -> Check {
    Check::with_id("startup/refusing-endpoint-exits-4")
        .requirement("EXIT-ENDPOINT")
        .description(
            "Answer each model call with 401, and in a second run with 403. Each run exits 4.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            REFUSALS
                .iter()
                .try_for_each(|&status| calls_when_refused(world, status).map(drop))
        })
}

fn refusal_is_not_retried() -> Check {
    Check::with_id("startup/refusal-is-not-retried")
        .requirement("ENDPOINT-REFUSAL-FINAL")
        .description(
            "Answer each model call with 401, and in a second run with 403. Each run makes one \
             call.",
        )
        .after("startup/refusing-endpoint-exits-4")
        .body(|world| {
            REFUSALS.iter().try_for_each(|&status| {
                let what = format!("the number of calls after {status}");
                ensure_eq(&what, 1, calls_when_refused(world, status)?)
            })
        })
}

fn server_error_is_retried() -> Check {
    Check::with_id("startup/server-error-is-retried")
        .requirement("ENDPOINT-RETRIES")
        .description(
            "Answer a model call with 503 once. The call is repeated and the run succeeds.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| retry_delay(world, 503).map(drop))
}

fn rate_limit_is_retried() -> Check {
    Check::with_id("startup/rate-limit-is-retried")
        .requirement("ENDPOINT-RETRIES")
        .description(
            "Answer a model call with 429 once. The call is repeated and the run succeeds.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| retry_delay(world, 429).map(drop))
}

fn retry_after_is_honoured() -> Check {
    Check::with_id("startup/retry-after-is-honoured")
        .requirement("ENDPOINT-MANNERS")
        .description(
            "Answer a model call with 429 and retry-after: 1. The retry comes no sooner than 1 s \
             later.",
        )
        .after("startup/rate-limit-is-retried")
        .after("startup/once-calls-the-model")
        .body(|world| {
            let waited = retry_delay(world, 429)?;
            ensure(
                waited.as_millis() >= 950,
                "a wait of 1 s before the retry",
                format!("{waited:.0?}"),
            )
        })
}

fn retry_after_date_is_honoured() -> Check {
    Check::with_id("startup/retry-after-date-is-honoured")
        .requirement("ENDPOINT-MANNERS")
        .description(
            "Answer a model call with 429, and a retry-after that is a date 2 to 3 s ahead. The \
             retry comes no sooner than 2 s later.",
        )
        .after("startup/retry-after-is-honoured")
        .slow()
        .body(|world| {
            let mut is_first = true;
            world.model.reply_with(move |_| {
                let until = DateTime::<Utc>::from(SystemTime::now()) + TimeDelta::seconds(3);
                let date = until.format("%a, %d %b %Y %T GMT").to_string();
                Some(match std::mem::take(&mut is_first) {
                    true => Reply::BusyUntil(date),
                    false => Reply::Answer,
                })
            });
            let waited = delay_of_the_second_call(world)?;
            ensure(
                waited.as_millis() >= 1950,
                "a wait until the date before the retry",
                format!("{waited:.0?}"),
            )
        })
}

fn run_budget_is_not_sent_as_max_tokens() -> Check {
    Check::with_id("startup/run-budget-is-not-sent-as-max-tokens")
        .requirement("ENDPOINT-MANNERS")
        .description(
            "Set max_tokens in the file. The request to the model does not contain that number.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            let call = world
                .once(&config().set(Setting::MaxTokens, 1_234_567))
                .first_call()?;
            ensure(
                !call.text().contains("1234567"),
                "a request without the run's budget",
                call.text(),
            )
        })
}

fn endpoint_path_is_completed() -> Check {
    Check::with_id("startup/endpoint-path-is-completed")
        .requirement("ENDPOINT-MANNERS")
        .description(
            "Give an endpoint with no path, then one ending in /v1. Both lead to /v1 and the \
             API's path, such as /v1/chat/completions.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            ["", "/v1"].into_iter().try_for_each(|path| {
                let call = world
                    .once(&config())
                    .set(Setting::Endpoint, world.url(path))
                    .first_call()?;
                ensure_eq(
                    "the request's path",
                    format!("/v1{}", call.api.path()),
                    call.path.as_str(),
                )
            })
        })
}

fn daemon_outlives_a_broken_reply() -> Check {
    Check::with_id("startup/daemon-outlives-a-broken-reply")
        .requirement("ENDPOINT-UNTIDY")
        .description(
            "Answer a daemon's model calls with text that is not JSON, then by hanging up, then \
             with an endless body. After each, the next update still starts a run.",
        )
        .after("startup/reactive-runs-on-an-update")
        .after("startup/once-calls-the-model")
        .slow()
        .body(|world| {
            let daemon = world.inbox_launch().start()?;
            for reply in [Reply::web_page(), Reply::HangUp, Reply::Endless] {
                daemon.hold_next_call()?.reply(reply);
                world.model.release();
                // The first call may be a retry of the broken one, which the second cannot be.
                daemon.next_call()?;
                daemon.next_call()?;
            }
            Ok(())
        })
}

fn anthropic_dialect_calls_a_tool() -> Check {
    Check::with_id("startup/anthropic-dialect-calls-a-tool")
        .requirement("ENDPOINT-ANTHROPIC")
        .description(
            "Run once with --intelligence-dialect anthropic and a tool. The requests have that \
             API's path, tools and tool results, and the token as x-api-key or as a bearer.",
        )
        .after("startup/a-run-calls-a-tool")
        .after("startup/once-calls-the-model")
        .needs(Capability::Anthropic)
        .body(|world| {
            let (server, token) = (world.inbox(), world.secret("anthropic"));
            world.model.use_tool_once(&server);
            let launch = world
                .once(&config().server(&server))
                .set(Setting::Endpoint, world.url("/v1/messages"));
            let finished = launch
                .set(Setting::ModelApi, "anthropic")
                .with_token(&token)
                .finish()?;
            finished.expect_exit(0)?;
            let call = world.step(2)?;
            ensure(
                call.is_anthropic(),
                "a path that ends in /messages",
                &call.path,
            )?;
            (call.expect_bearer(&token)).or_else(|_| call.expect_header("x-api-key", &token))?;
            ensure(
                call.body["tools"][0]["input_schema"].is_object(),
                "tools with an input_schema",
                call.text(),
            )?;
            ensure(
                call.last_message().contains("tool_result"),
                "a tool_result block",
                call.last_message(),
            )?;
            call.expect_result_from(&server)?;
            ensure(
                finished.stdout.contains(ANSWER),
                "the answer on stdout",
                &finished.stdout,
            )
        })
}

fn https_endpoint_is_verified() -> Check {
    Check::with_id("startup/https-endpoint-is-verified")
        .requirement("TLS-OUTBOUND")
        .description(
            "Serve the model over TLS. With its CA in --tls-ca the run succeeds. With another CA \
             nothing is sent.",
        )
        .after("startup/once-calls-the-model")
        .needs(Capability::Tls)
        .needs(Capability::TlsCa)
        .slow()
        .body(|world| {
            let (origin, [trusted, stranger]) = tls_mocks(world)?;
            let launch = world
                .once(&config())
                .set(Setting::Endpoint, format!("{origin}/v1/chat/completions"));
            launch.clone().set(Setting::TlsCa, trusted).first_call()?;
            let since = world.mark();
            expect_exit_after_retries(world, launch.set(Setting::TlsCa, stranger), 4)?;
            ensure_none(
                "no call to an endpoint with an unknown certificate",
                world.contacts(since),
            )
        })
}

fn certificate_for_another_host_is_refused() -> Check {
    Check::with_id("startup/certificate-for-another-host-is-refused")
        .requirement("TLS-OUTBOUND")
        .description(
            "Serve the model over TLS, with a certificate from the CA in --tls-ca. Reach it by a \
             name, and then an address, that the certificate lacks. Nothing is sent.",
        )
        .after("startup/https-endpoint-is-verified")
        .slow()
        .body(|world| {
            let authority = CertificateAuthority::new("trusted")?;
            let launch = world
                .once(&config())
                .set(Setting::TlsCa, world.write("trusted.pem", authority.pem())?);
            for [certified, reached] in [["127.0.0.1", "localhost"], ["localhost", "127.0.0.1"]] {
                let origin = world
                    .serve_tls(&authority.issue_for(&[certified])?)?
                    .replace(loopback_host(), reached);
                let process = launch
                    .clone()
                    .set(Setting::Endpoint, format!("{origin}/v1/chat/completions"))
                    .spawn()?;
                world
                    .timeline
                    .find(process.started, world.short_timeout(), |fact| {
                        fact.call().map(drop).or(process.exit_in(fact).map(drop))
                    })?;
                ensure_none(
                    "no call to an endpoint with another host's certificate",
                    world.contacts(process.started),
                )?;
            }
            Ok(())
        })
}

fn https_server_is_verified() -> Check {
    Check::with_id("startup/https-server-is-verified")
        .requirement("TLS-OUTBOUND")
        .description(
            "Serve an MCP server over TLS. With its CA in --tls-ca its tool is offered. With \
             another CA nothing is sent.",
        )
        .after("startup/once-calls-the-model")
        .needs(Capability::Tls)
        .needs(Capability::TlsCa)
        .over(Wire::HTTP)
        .body(|world| {
            let (origin, [trusted, stranger]) = tls_mocks(world)?;
            let server = world.inbox();
            let launch = world.once(&config().server_with(
                &server,
                ServerKey::Endpoint,
                format!("{origin}/mcp/{}", server.name()).into(),
            ));
            launch
                .clone()
                .set(Setting::TlsCa, trusted)
                .first_call()?
                .expect_tool(&server.tool())?;
            let since = world.mark();
            let exit = |launch: Launch| {
                Outcome::Ok(launch.spawn()?.finish_within(world.timeout() * 4)?.exit)
            };
            let distrusted = exit(launch.set(Setting::TlsCa, stranger))?;
            // The first run's connections may still be closing.
            let openings = ["initialize", "server/discover", "tools/list"]
                .map(|method| server.requests(since, method));
            ensure_none(
                "no request to a server with an unknown certificate",
                openings.concat(),
            )?;
            // What that exit should be is another check's business.
            server.refuse_connections();
            ensure_eq(
                "the exit, as for a server that is down,",
                exit(world.once(&config().server(&server)))?,
                distrusted,
            )
        })
}

fn calls_when_refused(world: &World, status: u16) -> Outcome<usize> {
    (world.model).reply_with(move |_| Some(Reply::error(status, "no entry")));
    let since = world.mark();
    expect_exit_after_retries(world, world.once(&config()), 4)?;
    Ok(world.calls(since).len())
}

/// Retries with backoff may lawfully take a while.
fn expect_exit_after_retries(world: &World, launch: Launch, code: i32) -> Outcome {
    launch
        .spawn()?
        .finish_within(world.timeout() * 4)?
        .expect_exit(code)
}

/// Returns the time between the two tries.
fn retry_delay(world: &World, status: u16) -> Outcome<std::time::Duration> {
    world.model.script([Reply::error(status, "try again")]);
    delay_of_the_second_call(world)
}

fn delay_of_the_second_call(world: &World) -> Outcome<std::time::Duration> {
    let since = world.mark();
    expect_exit_after_retries(world, world.once(&config()), 0)?;
    let calls = world.calls(since);
    ensure_eq("the number of calls", 2, calls.len())?;
    Ok(calls[1].arrived - calls[0].arrived)
}

/// The origin of the mocks over TLS, and the files of its authority and of a stranger.
fn tls_mocks(world: &World) -> Outcome<(String, [String; 2])> {
    let trusted = CertificateAuthority::new("trusted")?;
    let stranger = CertificateAuthority::new("stranger")?;
    let files = [
        world.write("trusted.pem", trusted.pem())?,
        world.write("stranger.pem", stranger.pem())?,
    ];
    Ok((world.serve_tls(&trusted.issue()?)?, files))
}
