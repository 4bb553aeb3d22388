//! The flags that print something and exit, and those that modify them.

use super::setting::Setting;

pub static VALIDATE_CONFIG: Setting = Setting {
    flag: "--validate-config",
    operand: "",
    variables: &[],
    help: "Check the config and exit: 0 if it is valid, 2 if not.",
    file: None,
};

pub static FILE_ONLY: Setting = Setting {
    flag: "--file-only",
    operand: "",
    variables: &[],
    help: "With --validate-config: skip what needs the pod (instruction, endpoint, secrets, \
        exec paths).",
    file: None,
};

pub static AGAINST: Setting = Setting {
    flag: "--against",
    operand: "OLD",
    variables: &[],
    help: "With --validate-config: dry-run a reload from the file OLD.",
    file: None,
};

pub static CONFIG_SCHEMA: Setting = Setting {
    flag: "--config-schema",
    operand: "",
    variables: &[],
    help: "Print the config file's JSON Schema and exit.",
    file: None,
};

pub static POLICY_SCHEMA: Setting = Setting {
    flag: "--policy-schema",
    operand: "",
    variables: &[],
    help: "Print the policy's JSON Schema and exit (feature runtime-layers).",
    file: None,
};

pub static RUNTIME_SCHEMA: Setting = Setting {
    flag: "--runtime-schema",
    operand: "",
    variables: &[],
    help: "Print the runtime files' JSON Schema and exit (feature runtime-layers).",
    file: None,
};

pub static CAPABILITIES: Setting = Setting {
    flag: "--capabilities",
    operand: "",
    variables: &[],
    help: "Print the capabilities manifest and exit.",
    file: None,
};

pub static HELP: Setting = Setting {
    flag: "--help",
    operand: "",
    variables: &[],
    help: "Print this help and exit.",
    file: None,
};

pub static VERSION: Setting = Setting {
    flag: "--version",
    operand: "",
    variables: &[],
    help: "Print the version and exit.",
    file: None,
};
