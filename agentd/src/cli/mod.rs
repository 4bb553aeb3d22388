//! The command line: the daemon, and the commands that print something and exit.

mod extension;
mod help;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};

use serde_json::json;

pub use crate::exit::Exit;

use crate::config::document::Place;
use crate::config::settings::{
    AGAINST, CAPABILITIES, CONFIG_SCHEMA, FILE_ONLY, HELP, POLICY_SCHEMA, RUNTIME_SCHEMA,
    VALIDATE_CONFIG, VERSION,
};
use crate::config::{self, Diagnostic, Inputs, Scope};
use crate::control::manifest;
use crate::extension::Stage;
use crate::log::{self, Level, LogFormat};
use crate::supervisor;
use crate::util::clock;

/// Does what the arguments, without the program's name, and the environment ask.
pub fn run(args: impl IntoIterator<Item = OsString>) -> Exit {
    let inputs = Inputs::new(args, |name| env::var_os(name));
    let format = inputs.log_format().unwrap_or_else(|| {
        if io::stderr().is_terminal() {
            LogFormat::Text
        } else {
            LogFormat::Json
        }
    });
    if inputs.is_on(&HELP) {
        return print(&help::text());
    }
    if inputs.is_on(&VALIDATE_CONFIG) {
        return validate(&inputs, format);
    }
    if let Some(error) = inputs.usage_errors().first() {
        return refuse(error, format);
    }
    if inputs.is_on(&VERSION) {
        return print(concat!("agentd ", env!("CARGO_PKG_VERSION")));
    }
    if inputs.is_on(&CONFIG_SCHEMA) {
        return print(&format!("{:#}", config::schema()));
    }
    let mut extension_schemas = [&POLICY_SCHEMA, &RUNTIME_SCHEMA].into_iter();
    if let Some(command) = extension_schemas.find(|command| inputs.is_on(command)) {
        return match extension::schema(command) {
            Ok(schema) => print(&format!("{schema:#}")),
            Err(problem) => refuse(&Place::NOWHERE.diagnose(problem), format),
        };
    }
    if inputs.is_on(&CAPABILITIES) {
        // A control plane asks before it has a config,
        // so what is missing or wrong takes its default.
        let config = config::load(&inputs, Scope::FileOnly).config;
        return print(&format!(
            "{:#}",
            manifest::build(&config, &config.run_id.clone().unwrap_or_else(clock::ulid))
        ));
    }
    supervisor::start(inputs, format, extension::extension())
        .unwrap_or_else(|error| refuse(&error, format))
}

/// `--validate-config` (RFC 0017 §4.1).
fn validate(inputs: &Inputs, format: LogFormat) -> Exit {
    let scope = if inputs.is_on(&FILE_ONLY) {
        Scope::FileOnly
    } else {
        Scope::Pod
    };
    let (mut loaded, changed) = match inputs.text(&AGAINST) {
        Some(old) => config::load_against(inputs, scope, old),
        None => (config::load(inputs, scope), None),
    };
    // A start would go on without a bad runtime file, but a reload would not.
    let runtime_errors = extension::extension().load(Stage::Start { inputs, scope }, &mut loaded);
    loaded.diagnostics.extend(runtime_errors);
    let mut report: String = loaded
        .diagnostics
        .iter()
        .map(|diagnostic| render_diagnostic(diagnostic, format))
        .collect();
    if loaded.is_valid() {
        report += &match (format, changed) {
            (LogFormat::Json, changed) => {
                log::json_line(Level::Info, "config.valid", &[("changed", json!(changed))])
            }
            (LogFormat::Text, None) => "the config is valid\n".into(),
            (LogFormat::Text, Some(changed)) if changed.is_empty() => {
                "the config is valid; a reload changes nothing\n".into()
            }
            (LogFormat::Text, Some(changed)) => {
                format!(
                    "the config is valid; a reload changes {}\n",
                    changed.join(", ")
                )
            }
        };
    }
    // The exit code carries the verdict even if stderr is closed.
    let _ = io::stderr().write_all(report.as_bytes());
    if loaded.is_valid() {
        Exit::Done
    } else {
        Exit::Config
    }
}

fn refuse(error: &Diagnostic, format: LogFormat) -> Exit {
    let _ = io::stderr().write_all(render_diagnostic(error, format).as_bytes());
    Exit::Config
}

fn render_diagnostic(diagnostic: &Diagnostic, format: LogFormat) -> String {
    match format {
        LogFormat::Text => format!("{diagnostic}\n"),
        LogFormat::Json if diagnostic.is_error() => {
            log::json_line(Level::Error, "config.invalid", &diagnostic.fields())
        }
        LogFormat::Json => log::json_line(Level::Warn, "config.warn", &diagnostic.fields()),
    }
}

fn print(text: &str) -> Exit {
    match io::stdout().write_all(format!("{text}\n").as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Exit::Failure,
        _ => Exit::Done,
    }
}
