//! The flags that print something and exit, and those that modify them.

use super::setting::Setting;

pub static VALIDATE_CONFIG: Setting = Setting::switch("--validate-config")
    .help("Check the config and exit: 0 if it is valid, 2 if not.");

pub static FILE_ONLY: Setting = Setting::switch("--file-only").help(
    "With --validate-config: skip what needs the pod (instruction, endpoint, secrets, \
        exec paths).",
);

pub static AGAINST: Setting = Setting::with_operand("--against", "OLD")
    .help("With --validate-config: dry-run a reload from the file OLD.");

pub static CONFIG_SCHEMA: Setting =
    Setting::switch("--config-schema").help("Print the config file's JSON Schema and exit.");

pub static POLICY_SCHEMA: Setting = Setting::switch("--policy-schema")
    .help("Print the policy's JSON Schema and exit (feature runtime-layers).");

pub static RUNTIME_SCHEMA: Setting = Setting::switch("--runtime-schema")
    .help("Print the runtime files' JSON Schema and exit (feature runtime-layers).");

pub static CAPABILITIES: Setting =
    Setting::switch("--capabilities").help("Print the capabilities manifest and exit.");

pub static HELP: Setting = Setting::switch("--help").help("Print this help and exit.");

pub static VERSION: Setting = Setting::switch("--version").help("Print the version and exit.");
