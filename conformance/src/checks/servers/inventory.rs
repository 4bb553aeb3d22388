//! What a reload keeps of the servers, and what many reloads must not pile up.

use crate::check::Check;
use crate::types::{Outcome, Wire};
use crate::world::config;

pub fn checks(wire: Wire) -> Vec<Check> {
    vec![unchanged_servers_are_kept(wire), reloads_do_not_leak(wire)]
}

fn unchanged_servers_are_kept(wire: Wire) -> Check {
    Check::with_id(format!("servers/unchanged-servers-are-kept-{wire}"))
        .requirement("SERVER-UNCHANGED")
        .description(
            "Of eight subscribed servers, remove the first, add one and reverse the rest. Each of \
             the rest keeps its connection and its subscription, and its tool still reaches it.",
        )
        .after(format!("servers/tool-call-round-trip-{wire}"))
        .after("reload/sighup-applies-a-new-model")
        .over(wire)
        .body(|world| {
            let kept: Vec<_> = (1..=6)
                .map(|number| world.server(&format!("kept{number}")))
                .chain([Ok(world.inbox())])
                .collect::<Outcome<_>>()?;
            let before = kept.iter().fold(
                config().watching(&world.server("first")?),
                |config, server| config.watching(server),
            );
            let after = kept.iter().rev().fold(
                config().server(&world.server("added")?),
                |config, server| config.watching(server),
            );
            let daemon = world.reactive(&before).start()?;
            let sessions: Vec<_> = kept
                .iter()
                .map(|server| daemon.await_subscriber(server))
                .collect::<Outcome<_>>()?;
            let since = daemon.request_reload_with(&after)?;
            daemon.expect_applied(since)?;
            daemon.expect_tool_works(&kept[0])?;
            daemon.trigger_run(&kept[1])?;
            kept.iter()
                .zip(sessions)
                .try_for_each(|(server, session)| server.expect_same_subscription(since, session))
        })
}

fn reloads_do_not_leak(wire: Wire) -> Check {
    Check::with_id(format!("servers/reloads-do-not-leak-{wire}"))
        .requirement("RELOAD-NO-LEAK")
        .description(
            "Add and remove a server up to 100 times. The numbers of file descriptors, threads and \
             child processes return to what they were.",
        )
        .after(format!("servers/added-server-is-contacted-{wire}"))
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
