//! Cron jobs. Each check waits for the next whole minute, so they run only on request.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::files::{CRON, LayerFiles, POLICY, with_key};
use crate::check::Check;
use crate::types::{Outcome, Stop, ensure_eq};
use crate::world::{Daemon, ModelCall, World};

const MINUTE: Duration = Duration::from_secs(60);

pub fn checks() -> Vec<Check> {
    vec![
        cron_jobs_follow_the_file(),
        cron_policy_job_stays(),
        cron_job_runs_as_its_agent(),
    ]
}

fn cron_jobs_follow_the_file() -> Check {
    Check::with_id("layers/cron-jobs-follow-the-file")
        .requirement("CRON-RELOADS")
        .description(
            "Reload the cron jobs: keep one, and replace, remove, disable and add others. At the \
             next minute exactly the jobs on disk run, once each.",
        )
        .after("layers/reload-replaces-the-hooks")
        .slow()
        .body(|world| {
            let layers = layers(world)?;
            let before = [
                job("a", "kept"),
                job("b", "replaced"),
                job("c", "removed"),
                job("d", "disabled"),
            ];
            layers.put(CRON, json!({"cron": before}))?;
            let daemon = layers.launch().start()?;
            let disabled = with_key(job("d", "disabled"), "enabled", false);
            let not_due = with_key(job("f", "not-due"), "schedule", "0 0 29 2 *");
            let after = [
                job("a", "kept"),
                job("b", "replacement"),
                disabled,
                job("e", "added"),
                not_due,
            ];
            layers.put(CRON, json!({"cron": after}))?;
            daemon.reload_in_place()?;
            expect_at_next_minute(world, &daemon, &["kept", "replacement", "added"]).map(drop)
        })
}

fn cron_policy_job_stays() -> Check {
    Check::with_id("layers/cron-policy-job-stays")
        .requirement("CRON-POLICY")
        .description(
            "Start with a cron job in the policy. Reload with a runtime job, then with none, then \
             with a disabled one that has the policy job's name. At the next minute the policy job \
             runs.",
        )
        .after("layers/reload-replaces-the-hooks")
        .slow()
        .body(|world| {
            let layers = layers(world)?;
            layers.put(POLICY, json!({"cron": [job("audit", "policy")]}))?;
            let daemon = layers.launch().start()?;
            for jobs in [
                json!([job("other", "runtime")]),
                json!([]),
                json!([with_key(job("audit", "shadow"), "enabled", false)]),
            ] {
                layers.put(CRON, json!({"cron": jobs}))?;
                daemon.await_reload_outcome(daemon.request_reload()?)?;
            }
            expect_at_next_minute(world, &daemon, &["policy"]).map(drop)
        })
}

fn cron_job_runs_as_its_agent() -> Check {
    Check::with_id("layers/cron-job-runs-as-its-agent")
        .requirement("CRON-RELOADS")
        .description(
            "Give a cron job an agent whose profile allows one of two servers. The job's run has \
             only that server.",
        )
        .after("layers/allowed-mcp-hides-and-refuses-a-server")
        .after("layers/reload-replaces-the-hooks")
        .slow()
        .body(|world| {
            let (layers, archive) = (layers(world)?, world.server("archive")?);
            layers.put(
                "runtime/agents/clerk/profile.json",
                json!({"allowed_mcp": ["archive"]}),
            )?;
            layers.put(
                CRON,
                json!({"cron": [with_key(job("filing", "file"), "agent", "clerk")]}),
            )?;
            let daemon = layers
                .launch_with(&world.inbox_config().server(&archive))
                .start()?;
            expect_at_next_minute(world, &daemon, &["file"])?
                .iter()
                .try_for_each(|call| {
                    call.expect_tool(&archive.tool())?;
                    call.expect_no_tool(&world.inbox().tool())
                })
        })
}

fn layers<'w>(world: &'w World) -> Outcome<LayerFiles<'w>> {
    if !world.target.waits_for_cron {
        return Err(Stop::Inapplicable(
            "the check waits up to a minute for cron; pass --wait-for-cron".into(),
        ));
    }
    LayerFiles::new(world)
}

fn job(name: &str, task: &str) -> Value {
    json!({"name": name, "schedule": "* * * * *", "message": format!("<errand {task}>")})
}

/// The runs of the next minute, by task. Nothing but the expected tasks may run, and each once.
fn expect_at_next_minute(
    world: &World,
    daemon: &Daemon,
    tasks: &[&str],
) -> Outcome<Vec<Arc<ModelCall>>> {
    let into_minute = Duration::from_millis(
        (SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() % 60_000) as u64,
    );
    let since = world.log_action("waits for the next minute");
    let wait = MINUTE - into_minute;
    // A run of the minute before may still be on its way, and a timer may be a little early.
    let earliest = Instant::now() + wait - Duration::from_secs(1);
    let task_of = |call: &ModelCall| {
        let (task, _) = call.text().split_once("<errand ")?.1.split_once('>')?;
        (call.arrived >= earliest).then(|| task.to_string())
    };
    let mut runs = 0;
    daemon.look_for(
        wait + world.timeout(),
        since,
        "a daemon that stays up",
        |fact| {
            runs += usize::from(fact.call().and_then(|call| task_of(&call)).is_some());
            (runs == tasks.len()).then_some(())
        },
    )?;
    daemon.expect_alive()?;
    let calls: Vec<_> = world
        .calls(since)
        .into_iter()
        .filter(|call| task_of(call).is_some())
        .collect();
    let mut seen = BTreeMap::new();
    calls
        .iter()
        .filter_map(|call| task_of(call))
        .for_each(|task| *seen.entry(task).or_default() += 1);
    let expected: BTreeMap<String, usize> =
        tasks.iter().map(|task| (task.to_string(), 1)).collect();
    ensure_eq("the runs of that minute", expected, seen)?;
    Ok(calls)
}
