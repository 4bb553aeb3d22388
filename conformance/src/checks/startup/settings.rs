//! Where a setting may come from, and which source wins.

use super::support::{expect_instruction, expect_model, without_instruction};
use crate::check::Check;
use crate::types::{Mode, Setting};
use crate::world::{INSTRUCTION, config};

pub fn checks() -> Vec<Check> {
    vec![
        variable_outranks_the_file(),
        flag_outranks_the_variable(),
        runs_without_a_file(),
        config_path_comes_from_a_variable(),
        config_path_may_be_relative(),
        empty_variable_is_unset(),
        bare_instruction_variable_is_read(),
        endpoint_comes_from_a_variable(),
        mode_and_subscriptions_come_from_variables(),
        instruction_comes_from_a_file(),
    ]
}

fn variable_outranks_the_file() -> Check {
    Check::with_id("startup/variable-outranks-the-file")
        .requirement("PRECEDENCE")
        .description(
            "Name a model in the file and another in AGENT_MODEL. The variable's model is called.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| expect_model(world.once(&config()).variable(Setting::Model, "chosen")))
}

fn flag_outranks_the_variable() -> Check {
    Check::with_id("startup/flag-outranks-the-variable")
        .requirement("PRECEDENCE")
        .description(
            "Name different models in the file, in AGENT_MODEL and in --model. The flag's model is \
             called.",
        )
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_model(
                world
                    .once(&config())
                    .variable(Setting::Model, "other")
                    .flag(Setting::Model, "chosen"),
            )
        })
}

fn runs_without_a_file() -> Check {
    Check::with_id("startup/runs-without-a-file")
        .requirement("PRECEDENCE")
        .description("Give every setting by flag, and no --config. The run uses them.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_model(
                world
                    .base_launch()
                    .without(Setting::Config)
                    .flag(Setting::Model, "chosen"),
            )
        })
}

fn config_path_comes_from_a_variable() -> Check {
    Check::with_id("startup/config-path-comes-from-a-variable")
        .requirement("FILE-SOURCE")
        .description("Name the config file in AGENT_CONFIG. Its model is called.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_model(
                world
                    .once(&config().model("chosen"))
                    .variable(Setting::Config, world.config_path()),
            )
        })
}

fn config_path_may_be_relative() -> Check {
    Check::with_id("startup/config-path-may-be-relative")
        .requirement("FILE-SOURCE")
        .description("Name the config file by a relative path. Its model is called.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_model(
                world
                    .once(&config().model("chosen"))
                    .set(Setting::Config, "config/config.json"),
            )
        })
}

fn empty_variable_is_unset() -> Check {
    Check::with_id("startup/empty-variable-is-unset")
        .requirement("SETTINGS-SPELLING")
        .description("Set AGENT_MODEL to the empty string. The file's model is called.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_model(
                world
                    .once(&config().model("chosen"))
                    .variable(Setting::Model, ""),
            )
        })
}

fn bare_instruction_variable_is_read() -> Check {
    Check::with_id("startup/bare-instruction-variable-is-read")
        .requirement("SETTINGS-VARIABLES")
        .description("Give the instruction in INSTRUCTION. It reaches the model.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_instruction(
                without_instruction(world).variable(Setting::Instruction, INSTRUCTION),
            )
        })
}

fn endpoint_comes_from_a_variable() -> Check {
    Check::with_id("startup/endpoint-comes-from-a-variable")
        .requirement("SETTINGS-VARIABLES")
        .description("Give the endpoint in AGENT_INTELLIGENCE. It is called.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_instruction(
                world
                    .once(&config())
                    .variable(Setting::Endpoint, world.model_url()),
            )
        })
}

fn mode_and_subscriptions_come_from_variables() -> Check {
    Check::with_id("startup/mode-and-subscriptions-come-from-variables")
        .requirement("SETTINGS-VARIABLES")
        .description(
            "Set AGENT_MODE to reactive and list two subscriptions in AGENT_SUBSCRIBE. An update \
             of either starts a run.",
        )
        .after("startup/reactive-runs-on-an-update")
        .after("startup/once-calls-the-model")
        .body(|world| {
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
            daemon.await_idle(servers.len())?;
            servers
                .iter()
                .try_for_each(|server| daemon.trigger_run(server).map(drop))
        })
}

fn instruction_comes_from_a_file() -> Check {
    Check::with_id("startup/instruction-comes-from-a-file")
        .requirement("SETTINGS-SPELLING")
        .description("Give the instruction by --instruction-file. It reaches the model.")
        .after("startup/once-calls-the-model")
        .body(|world| {
            expect_instruction(without_instruction(world).set(
                Setting::InstructionFile,
                world.write("instruction.txt", INSTRUCTION)?,
            ))
        })
}
