//! Each kind of awkward text, in each place of a config from which it reaches the wire.

use super::support::{Change, apply, arrivals, change, daemon_with, has, named};
use crate::checks::tables::{Choice, Table};
use crate::types::{Outcome, ServerKey, Setting, Wire, ensure, ensure_eq, mismatch};
use crate::world::{World, secret_in_file};

type Row = Choice<Change<&'static str>>;

pub fn table() -> Table<Change<&'static str>> {
    macro_rules! text {
        ($name:literal, $text:literal) => {
            change($name, |text, _| Ok(*text = $text))
        };
    }
    let texts = vec![
        // A header holds only ASCII.
        text!("accents", "modèle-été-ß").not_with(&["header", "server-name"]),
        text!("other-scripts", "模型-🫙").not_with(&["header", "server-name"]),
        text!("comment-marks", "a//b/*c*/#d").not_with(&["server-name"]),
        // A reader of comments must not take the escaped quote, or the last backslash, for an end.
        text!("quotes-and-backslashes", r#"a"//b\"#).not_with(&["server-name"]),
        text!("shell-marks", "a $b `c` %s; d=e,f").not_with(&["server-name"]),
        // Each means something in a replacement text.
        text!("replacement-marks", r"A$&b$1\1{0}+/==").not_with(&["server-name"]),
        text!("constructor", "constructor"),
    ];
    let places = vec![
        named("model-key"),
        named("model-flag")
            .citing("PRECEDENCE")
            .after(&["reload/flag-still-outranks-the-file"]),
        named("model-variable")
            .citing("PRECEDENCE")
            .after(&["reload/variable-still-outranks-the-file"]),
        named("secret")
            .citing("SECRET-REFERENCES")
            .after(&[
                "secrets/header-file-reference-is-resolved",
                "reload/added-reference-is-resolved",
            ])
            .is(&["header"]),
        named("instruction").citing("MODE-ONCE"),
        named("header")
            .citing("HEADERS-SENT")
            .after(&["reload/added-header-is-sent"]),
        named("argument")
            .citing("SERVER-ARGV")
            .after(&["servers/argv-arrives-intact"]),
        named("server-name")
            .citing("RUN-TOOLS")
            .after(&["startup/a-run-calls-a-tool"]),
    ];
    Table::new(
        "routes/texts",
        "FILE-SHAPE",
        vec![texts, places, arrivals()],
        play,
    )
    .words("Put a text with {0} in the place {1}. It reaches the wire as it is.")
    .after(&["startup/reactive-runs-on-an-update"])
}

fn play(world: &World, choices: &[&Row]) -> Outcome {
    let text = apply("", world, choices)?;
    if has(choices, "argument") {
        world.choose_wire(Wire::STDIO);
    }
    let (base, second) = (world.inbox_config(), world.server("second")?);
    let mut launch = world.inbox_launch();
    let config = match choices[1].name {
        "model-key" => base.model(text),
        "model-flag" | "model-variable" => {
            let [by_flag, by_variable] = launch.by_flag_and_variable(Setting::Model, text);
            launch = if has(choices, "model-flag") {
                by_flag
            } else {
                by_variable
            };
            base
        }
        "secret" => base.header("x-note", &secret_in_file(&world.write("note", text)?)),
        "header" => base.header("x-note", text),
        "argument" => base.server_with(&second, ServerKey::Argv, vec!["", text].into()),
        "server-name" => base.server_with(&second, ServerKey::Name, text.into()),
        _ => {
            launch = world
                .once(&crate::world::config())
                .set(Setting::Instruction, text);
            let call = launch.first_call()?;
            return ensure(
                call.holds(text),
                format!("{text:?} in the prompt"),
                call.last_message(),
            );
        }
    };
    let daemon = daemon_with(launch, &config, choices)?;
    let daemon = daemon
        .ok_or_else(|| mismatch(format!("a file with {text:?} to be accepted"), "a refusal"))?;
    match choices[1].name {
        "model-key" | "model-flag" | "model-variable" => daemon.next_call()?.expect_model(text),
        "header" | "secret" => daemon.next_call()?.expect_header("x-note", text),
        "argument" => {
            daemon.expect_tool_works(&second)?;
            let mut starts = second.starts(daemon.started).into_iter();
            starts.try_for_each(|start| ensure_eq("the server's arguments", ["", text], start.argv))
        }
        _ => daemon.expect_tool_works(&second),
    }
}
