//! Where a setting may come from, and which source wins.

use serde_json::json;

use super::{REACTS, RUNS};
use crate::check::{Check, Outcome, ensure};
use crate::checks::after;
use crate::dialect::{Mode, Setting};
use crate::world::{INSTRUCTION, Launch, World, config};

pub const SENDS_HEADERS: &str = "startup/declared-header-is-sent";
pub const FLAGS_ADD: &str = "startup/subscribe-flag-adds-to-the-file";

pub fn checks() -> Vec<Check> {
    after(
        RUNS,
        [
            Check::new(
                "startup/variable-outranks-the-file",
                "PRECEDENCE",
                "Name a model in the file and in AGENT_MODEL. The variable's is called.",
                |world| expect_model(world.once(&config()).variable(Setting::Model, "chosen")),
            ),
            Check::new(
                "startup/flag-outranks-the-variable",
                "PRECEDENCE",
                "Name a model in the file, in AGENT_MODEL and in --model. The flag's is called.",
                |world| expect_model(world.once(&config()).variable(Setting::Model, "other").flag(Setting::Model, "chosen")),
            ),
            Check::new(
                "startup/runs-without-a-file",
                "PRECEDENCE",
                "Give every setting by flag, and no --config. The run uses them.",
                |world| expect_model(world.plain().without(Setting::Config).flag(Setting::Model, "chosen")),
            ),
            Check::new(
                "startup/config-path-comes-from-a-variable",
                "FILE-SOURCE",
                "Name the file in AGENT_CONFIG. Its model is called.",
                |world| {
                    expect_model(
                        world
                            .once(&config().model("chosen"))

                            .variable(Setting::Config, world.config_path()),
                    )
                },
            ),
            Check::new(
                "startup/config-path-may-be-relative",
                "FILE-SOURCE",
                "Name the file by a relative path. Its model is called.",
                |world| expect_model(world.once(&config().model("chosen")).set(Setting::Config, "config/config.json")),
            ),
            Check::new(
                "startup/empty-variable-is-unset",
                "SETTINGS-SPELLING",
                "Set AGENT_MODEL to nothing. The file's model is called.",
                |world| expect_model(world.once(&config().model("chosen")).variable(Setting::Model, "")),
            ),
            Check::new(
                "startup/bare-instruction-variable-is-read",
                "SETTINGS-VARIABLES",
                "Give the instruction in INSTRUCTION. It reaches the model.",
                |world| expect_instruction(uninstructed(world).variable(Setting::Instruction, INSTRUCTION)),
            ),
            Check::new(
                "startup/endpoint-comes-from-a-variable",
                "SETTINGS-VARIABLES",
                "Give the endpoint in AGENT_INTELLIGENCE. It is called.",
                |world| {
                    expect_instruction(
                        world.once(&config()).variable(Setting::Endpoint, world.model_url()),
                    )
                },
            ),
            Check::new("startup/mode-and-subscriptions-come-from-variables", "SETTINGS-VARIABLES", "Set AGENT_MODE to reactive and list two subscriptions in AGENT_SUBSCRIBE. An update of either starts a run.", subscriptions_come_from_a_variable).after(REACTS),
            Check::new(
                "startup/instruction-comes-from-a-file",
                "SETTINGS-SPELLING",
                "Give the instruction by --instruction-file. It reaches the model.",
                |world| {
                    expect_instruction(
                        uninstructed(world).set(Setting::InstructionFile, world.write("instruction.txt", INSTRUCTION)?),
                    )
                },
            ),
            Check::new(
                SENDS_HEADERS,
                "HEADERS-SENT",
                "Declare a header in the file. The model call carries it.",
                |world| {
                    world
                        .once(&config().header("x-team", "preserves"))
                        .first_call()?
                        .expect_header("x-team", "preserves")
                },
            ),
            Check::new(
                "startup/header-flag-is-sent",
                "SETTINGS-SPELLING",
                "Pass --intelligence-header NAME=VALUE. The model call carries it.",
                |world| {
                    world
                        .once(&config())
                        .flag(Setting::Headers, "x-team=a=b")
                        .first_call()?
                        .expect_header("x-team", "a=b")
                },
            ),
            Check::new("startup/header-flag-replaces-its-namesake", "SETTINGS-SPELLING", "Declare two headers in the file, and one of them again by flag in another case. The call has the flag's value and the other header.", header_flag_replaces).after("startup/header-flag-is-sent"),
            Check::new("startup/instruction-flag-outranks-either-variable", "SETTINGS-SPELLING", "Set --instruction against AGENT_INSTRUCTION_FILE, then --instruction-file against INSTRUCTION. The flag's text reaches the model.", instruction_flag_outranks).after("startup/instruction-comes-from-a-file"),
            Check::new(
                "startup/mcp-flag-adds-to-the-file",
                "LISTS-ADD",
                "Declare one server in the file and one by --mcp. The model is offered the tools of both.",
                mcp_flag_adds,
            ),
            Check::new(
                FLAGS_ADD,
                "LISTS-ADD",
                "Give one server and subscription in the file and one by flags. An update of either starts a run.",
                subscribe_flag_adds,
            )
            .after(REACTS),
            Check::new(
                "startup/mcp-flag-replaces-its-namesake",
                "SETTINGS-SPELLING",
                "Declare a server in the file and another of the same name by --mcp. Only the flag's is used.",
                mcp_flag_replaces,
            ),
            Check::new(
                "startup/server-list-comes-from-a-variable",
                "FILE-SERVER-LIST",
                "Name a file of servers in AGENT_MCP_CONFIG, bare and then under mcp_servers. At least one layout gives the model their tools.",
                server_list_is_read,
            )
            .about_the_rfcs_spelling(),
        ],
    )
}

pub(super) fn uninstructed<'w>(world: &'w World) -> Launch<'w> {
    world.once(&config()).without(Setting::Instruction)
}

pub(super) fn expect_model(launch: Launch) -> Outcome {
    launch.first_call()?.expect_model("chosen")
}

pub(super) fn expect_instruction(launch: Launch) -> Outcome {
    let call = launch.first_call()?;
    ensure(
        call.text().contains(INSTRUCTION),
        "the instruction in the request",
        call.text(),
    )
}

fn header_flag_replaces(world: &World) -> Outcome {
    let launch = world.once(&config().header("x-team", "file").header("x-site", "kept"));
    let call = launch.flag(Setting::Headers, "X-Team=flag").first_call()?;
    call.expect_header("x-team", "flag")?;
    call.expect_header("x-site", "kept")
}

fn instruction_flag_outranks(world: &World) -> Outcome {
    let (chosen, other) = (
        world.write("chosen.txt", INSTRUCTION)?,
        world.write("other.txt", "Outranked.")?,
    );
    world.each_spelt([
        expect_instruction(
            world
                .once(&config())
                .flag(Setting::Instruction, INSTRUCTION)
                .variable(Setting::InstructionFile, other),
        ),
        expect_instruction(
            uninstructed(world)
                .flag(Setting::InstructionFile, chosen)
                .variable(Setting::Instruction, "Outranked."),
        ),
    ])
}

fn mcp_flag_adds(world: &World) -> Outcome {
    let (in_file, by_flag) = (world.inbox(), world.server("extra")?);
    let call = world
        .once(&config().server(&in_file))
        .flag(Setting::Servers, by_flag.flag())
        .first_call()?;
    call.expect_tool(&in_file.tool())?;
    call.expect_tool(&by_flag.tool()).map(drop)
}

fn subscribe_flag_adds(world: &World) -> Outcome {
    let extra = world.server("extra")?;
    let launch = world
        .reactive(&world.inbox_config())
        .flag(Setting::Servers, extra.flag());
    let daemon = launch
        .flag(Setting::Subscriptions, extra.subscription())
        .start()?;
    daemon.next_call()?;
    daemon.wake(&extra).map(drop)
}

fn subscriptions_come_from_a_variable(world: &World) -> Outcome {
    let servers = [world.inbox(), world.server("extra")?];
    let list = servers
        .each_ref()
        .map(|server| server.subscription())
        .join(",");
    let launch = world.once(&config().server(&servers[0]).server(&servers[1]));
    let daemon = launch
        .variable(Setting::Mode, Mode::Reactive)
        .variable(Setting::Subscriptions, list)
        .spawn()?;
    daemon.settle(servers.len())?;
    servers
        .iter()
        .try_for_each(|server| daemon.wake(server).map(drop))
}

fn mcp_flag_replaces(world: &World) -> Outcome {
    let (in_file, by_flag) = (world.inbox(), world.server("extra")?);
    let namesake = format!("{}={}", in_file.name(), by_flag.address(world.form()));
    let call = world
        .once(&config().server(&in_file))
        .flag(Setting::Servers, namesake)
        .first_call()?;
    call.expect_tool(&by_flag.tool())?;
    call.expect_no_tool(&in_file.tool())
}

fn server_list_is_read(world: &World) -> Outcome {
    let server = world.inbox();
    let offers_its_tool = |list: serde_json::Value| {
        let launch = world
            .plain()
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
}
