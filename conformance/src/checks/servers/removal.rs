//! What outlives the removal of a server, and what must not.

use crate::check::Check;
use crate::types::Wire;

pub fn checks(wire: Wire) -> Vec<Check> {
    vec![
        call_in_flight_outlives_removal(wire),
        step_in_flight_keeps_its_servers(wire),
        reloads_do_not_leak(wire),
    ]
}

fn call_in_flight_outlives_removal(wire: Wire) -> Check {
    Check::with_id(format!("servers/call-in-flight-outlives-removal-{wire}"))
        .requirement("SERVER-CALL-COMPLETES")
        .description(
            "Hold a tool call, remove its server by reload, and wait out the quiesce timeout. The \
             server is left alone until it replies, and the model gets the result.",
        )
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .after("reload/applies-at-the-quiesce-timeout")
        .over(wire)
        .body(|world| {
            let doomed = world.server("doomed")?;
            let daemon = world
                .reactive(&world.inbox_config().server(&doomed))
                .short_quiesce()
                .start()?;
            let session = daemon.hold_tool_call(&doomed)?;
            daemon.reload(&world.inbox_config())?;
            daemon.expect_alive()?;
            doomed.expect_undisturbed(session)?;
            daemon
                .expect_step(doomed.release(), 2)?
                .expect_result_from(&doomed)
        })
}

fn step_in_flight_keeps_its_servers(wire: Wire) -> Check {
    Check::with_id(format!("servers/step-in-flight-keeps-its-servers-{wire}"))
        .requirement("SERVER-CALL-COMPLETES")
        .description(
            "Hold a model call, remove a server by reload, and wait out the quiesce timeout. That \
             step can still call the server's tool, and the next step is not offered it.",
        )
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .after("reload/applies-at-the-quiesce-timeout")
        .over(wire)
        .body(|world| {
            let doomed = world.server("doomed")?;
            let daemon = world
                .reactive(&world.inbox_config().server(&doomed))
                .short_quiesce()
                .start()?;
            let call = daemon.hold_next_call()?;
            daemon.reload(&world.inbox_config())?;
            let next = daemon.next_step(&call, &doomed)?;
            next.expect_result_from(&doomed)?;
            next.expect_no_tool(&doomed.tool())
        })
}

fn reloads_do_not_leak(wire: Wire) -> Check {
    Check::with_id(format!("servers/reloads-do-not-leak-{wire}"))
        .requirement("RELOAD-NO-LEAK")
        .description(
            "Add and remove a server up to 100 times. The numbers of file descriptors, threads and \
             child processes return to what they were.",
        )
        .after(format!("servers/added-server-is-used-{wire}"))
        .after(format!("servers/removed-server-is-let-go-{wire}"))
        .over(wire)
        .slow()
        .body(|world| {
            let guest = world.server("guest")?;
            let daemon = world.inbox_launch().start()?;
            let cycle = || {
                daemon.reload(&world.inbox_config().watching(&guest))?;
                let session = daemon.await_subscriber(&guest)?;
                daemon.reload(&world.inbox_config())?;
                daemon.expect_disconnect(&guest, session)
            };
            cycle()?;
            let (before, began) = (daemon.footprint(), std::time::Instant::now());
            (0..100)
                .take_while(|&done| done < 20 || began.elapsed() < world.timeout())
                .try_for_each(|_| cycle())?;
            daemon.expect_no_growth_from(before).map(drop)
        })
}
