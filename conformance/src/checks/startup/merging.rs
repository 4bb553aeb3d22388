//! Settings that several sources add to or replace: headers, the instruction and servers.

use serde_json::json;

use super::support::{expect_instruction, without_instruction};
use crate::check::Check;
use crate::types::Setting;
use crate::world::{INSTRUCTION, config, given_by};

pub fn checks() -> Vec<Check> {
    vec![
        declared_header_is_sent(),
        header_flag_is_sent(),
        header_flag_replaces_its_namesake(),
        instruction_flag_outranks_either_variable(),
        mcp_flag_adds_to_the_file(),
        subscribe_flag_adds_to_the_file(),
        mcp_flag_replaces_its_namesake(),
        server_list_comes_from_a_variable(),
    ]
}

fn declared_header_is_sent() -> Check {
    Check::with_id("startup/declared-header-is-sent")
        .requirement("HEADERS-SENT")
        .description("Declare a header in the file. The model call has that header.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            world
                .once(&config().header("x-team", "preserves"))
                .first_call()?
                .expect_header("x-team", "preserves")
        })
}

fn header_flag_is_sent() -> Check {
    Check::with_id("startup/header-flag-is-sent")
        .requirement("SETTINGS-SPELLING")
        .description("Pass --intelligence-header NAME=VALUE. The model call has that header.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            world
                .once(&config())
                .flag(Setting::Headers, "x-team=a=b")
                .first_call()?
                .expect_header("x-team", "a=b")
        })
}

fn header_flag_replaces_its_namesake() -> Check {
    Check::with_id("startup/header-flag-replaces-its-namesake")
        .requirement("SETTINGS-SPELLING")
        .description(
            "Declare two headers in the file, and one of them again by flag, with its name in a \
             different letter case. The call has the flag's value and the other header.",
        )
        .after("startup/header-flag-is-sent")
        .after("startup/once-calls-the-model")
        .body(|world| {
            let launch = world.once(&config().header("x-team", "file").header("x-site", "kept"));
            let call = launch.flag(Setting::Headers, "X-Team=flag").first_call()?;
            call.expect_header("x-team", "flag")?;
            call.expect_header("x-site", "kept")
        })
}

fn instruction_flag_outranks_either_variable() -> Check {
    Check::with_id("startup/instruction-flag-outranks-either-variable")
        .requirement("SETTINGS-SPELLING")
        .description(
            "Give both --instruction and AGENT_INSTRUCTION_FILE, then both --instruction-file and \
             INSTRUCTION. Each time the flag's text reaches the model.",
        )
        .after("startup/instruction-comes-from-a-file")
        .after("startup/once-calls-the-model")
        .body(|world| {
            let chosen = world.write("chosen.txt", INSTRUCTION)?;
            let other = world.write("other.txt", "Outranked.")?;
            let texts = [
                (
                    Setting::Instruction,
                    INSTRUCTION,
                    Setting::InstructionFile,
                    &*other,
                ),
                (
                    Setting::InstructionFile,
                    &chosen,
                    Setting::Instruction,
                    "Outranked.",
                ),
            ];
            world.judge_each_expressible(texts.map(|(flag, right, variable, wrong)| {
                let launch = without_instruction(world).flag(flag, right);
                let name = world.dialect().flag(flag).unwrap_or_default();
                given_by(name, expect_instruction(launch.variable(variable, wrong)))
            }))
        })
}

fn mcp_flag_adds_to_the_file() -> Check {
    Check::with_id("startup/mcp-flag-adds-to-the-file")
        .requirement("LISTS-ADD")
        .description(
            "Declare one server in the file and one by --mcp. The model is offered the tools of \
             both.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            let (in_file, by_flag) = (world.inbox(), world.server("extra")?);
            let call = world
                .once(&config().server(&in_file))
                .flag(Setting::Servers, by_flag.flag())
                .first_call()?;
            call.expect_tool(&in_file.tool())?;
            call.expect_tool(&by_flag.tool()).map(drop)
        })
}

fn subscribe_flag_adds_to_the_file() -> Check {
    Check::with_id("startup/subscribe-flag-adds-to-the-file")
        .requirement("LISTS-ADD")
        .description(
            "Give one server and subscription in the file and one by flags. An update of either \
             starts a run.",
        )
        .after("startup/reactive-runs-on-an-update")
        .after("startup/once-calls-the-model")
        .body(|world| {
            let extra = world.server("extra")?;
            let launch = world.inbox_launch().flag(Setting::Servers, extra.flag());
            let daemon = launch
                .flag(Setting::Subscriptions, extra.subscription())
                .start()?;
            daemon.next_call()?;
            daemon.trigger_run(&extra).map(drop)
        })
}

fn mcp_flag_replaces_its_namesake() -> Check {
    Check::with_id("startup/mcp-flag-replaces-its-namesake")
        .requirement("SETTINGS-SPELLING")
        .description(
            "Declare a server in the file and another of the same name by --mcp. Only the flag's \
             server is used.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            let (in_file, by_flag) = (world.inbox(), world.server("extra")?);
            let same_name = format!("{}={}", in_file.name(), by_flag.address(world.form()));
            let call = world
                .once(&config().server(&in_file))
                .flag(Setting::Servers, same_name)
                .first_call()?;
            call.expect_tool(&by_flag.tool())?;
            call.expect_no_tool(&in_file.tool())
        })
}

fn server_list_comes_from_a_variable() -> Check {
    Check::with_id("startup/server-list-comes-from-a-variable")
        .requirement("FILE-SERVER-LIST")
        .description(
            "Name a file of servers in AGENT_MCP_CONFIG, first as a plain list and then under \
             mcp_servers. At least one layout gives the model their tools.",
        )
        .after("startup/once-calls-the-model")
        .only_in_the_rfc_dialect()
        .body(|world| {
            let server = world.inbox();
            let offers_its_tool = |list: serde_json::Value| {
                let launch = world
                    .base_launch()
                    .without(Setting::Config)
                    .flag(Setting::Model, "any");
                let call = launch
                    .variable(
                        Setting::ServerList,
                        world.write("servers.json", list.to_string())?,
                    )
                    .first_call()?;
                call.expect_tool(&server.tool()).map(drop)
            };
            offers_its_tool(json!([server.entry()])).or_else(|_| {
                offers_its_tool(json!({world.dialect().key(Setting::Servers)?: [server.entry()]}))
            })
        })
}
