//! What only an HTTP server has: headers.

use crate::check::Check;
use crate::types::{ServerKey, Wire, ensure_eq};

pub fn checks() -> Vec<Check> {
    vec![changed_header_reaches_the_server()]
}

fn changed_header_reaches_the_server() -> Check {
    Check::with_id("servers/changed-header-reaches-the-server")
        .requirement("SERVER-CHANGED-ACCESS")
        .description(
            "Change a header of an HTTP server by reload. The next tool call has the new value.",
        )
        .after("servers/added-server-is-used-over-http")
        .over(Wire::HTTP)
        .body(|world| {
            let search = world.server("search")?;
            let for_team = |team| {
                world.inbox_config().server_with(
                    &search,
                    ServerKey::Headers,
                    serde_json::json!({"x-team": team}),
                )
            };
            let daemon = world.reactive(&for_team("old")).start()?;
            daemon.reload(&for_team("new"))?;
            let since = world.mark();
            daemon.expect_tool_works(&search)?;
            let sent = world.timeline.collect(since, |fact| {
                search.request(fact, "tools/call")?.1.get("x-team").cloned()
            });
            ensure_eq("the tool call's x-team", ["new"], sent)
        })
}
