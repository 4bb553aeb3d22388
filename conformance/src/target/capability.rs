//! The things that a target may lawfully lack.

use strum::{Display, EnumIter, EnumString};

/// Named as in the manifest's `surfaces` and `operator_tools` wherever those have a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, EnumIter)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Capability {
    ConfigValidate,
    ConfigSchema,
    ConfigEffective,
    HotReload,
    ConfigWatch,
    ConfigYaml,
    ConfigPreflight,
    Tls,
    RuntimeLayers,
    /// Servers given by `command`.
    Command,
    /// Servers given by `endpoint`.
    Endpoint,
    Metrics,
    Anthropic,
    TlsCa,
    ServeBearer,
    ServeBearerFile,
    ServeMtls,
    #[strum(serialize = "a2a.Drain")]
    Drain,
    #[strum(serialize = "a2a.LameDuck")]
    LameDuck,
    #[strum(serialize = "a2a.Pause")]
    Pause,
    #[strum(serialize = "a2a.Cancel")]
    Cancel,
    #[strum(serialize = "a2a.Reload")]
    Reload,
    // Nothing declares the rest: a check finds out by trying.
    Subagents,
    #[strum(serialize = "mcp_2025")]
    Mcp2025,
    #[strum(serialize = "mcp_2026")]
    Mcp2026,
}

impl Capability {
    /// The flag by which `--help` shows it.
    pub fn flag(self) -> Option<&'static str> {
        Some(match self {
            Capability::ConfigValidate => "--validate-config",
            Capability::ConfigSchema => "--config-schema",
            Capability::ConfigWatch => "--watch-config",
            Capability::Metrics => "--metrics-addr",
            Capability::Anthropic => "--intelligence-dialect",
            Capability::TlsCa => "--tls-ca",
            Capability::ServeBearer => "--serve-bearer",
            Capability::ServeBearerFile => "--serve-bearer-file",
            Capability::ServeMtls => "--serve-client-ca",
            _ => return None,
        })
    }

    pub fn is_found_by_trying(self) -> bool {
        matches!(self, Capability::Subagents | Capability::Mcp2025 | Capability::Mcp2026)
    }
}

impl<'de> serde::Deserialize<'de> for Capability {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Capability::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl Capability {
    /// Takes `hot-reload`, the feature's spelling, as well as `hot_reload`.
    pub fn parse(name: &str) -> Result<Self, String> {
        name.trim().replace('-', "_").parse().map_err(|_| {
            let known: Vec<_> = <Self as strum::IntoEnumIterator>::iter().map(|c| c.to_string()).collect();
            format!("unknown capability {name:?}; the capabilities are {}", known.join(", "))
        })
    }
}
