//! Optional features, which a conforming target may lack.

use strum::{Display, EnumIter, EnumString};

use super::part::Part;
use super::setting::{Command, ServerKey, Setting};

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
    /// The exec tool.
    Exec,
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
    /// Takes `hot-reload`, the feature's spelling, as well as `hot_reload`.
    pub fn parse(name: &str) -> Result<Self, String> {
        name.trim().replace('-', "_").parse().map_err(|_| {
            let known: Vec<_> = <Self as strum::IntoEnumIterator>::iter()
                .map(|c| c.to_string())
                .collect();
            format!(
                "unknown capability {name:?}; the capabilities are {}",
                known.join(", ")
            )
        })
    }

    /// The dialect entry that is needed to use it.
    pub fn part(self) -> Option<Part> {
        match self {
            Capability::Command => Some(ServerKey::Command.into()),
            Capability::Endpoint => Some(ServerKey::Endpoint.into()),
            _ => self
                .command()
                .map(Part::from)
                .or(self.setting().map(Part::from)),
        }
    }

    /// Whether a flag in the help counts where the manifest is silent.
    pub fn shows_in_help(self) -> bool {
        use Capability::*;
        let serves = matches!(self, ServeBearer | ServeBearerFile | ServeMtls);
        serves
            || matches!(
                self,
                ConfigValidate | ConfigSchema | ConfigWatch | Metrics | Anthropic | TlsCa | Exec
            )
    }

    pub fn is_a_method(self) -> bool {
        use Capability::*;
        matches!(self, Drain | LameDuck | Pause | Cancel | Reload)
    }

    pub fn command(self) -> Option<Command> {
        match self {
            Capability::ConfigValidate => Some(Command::Validate),
            Capability::ConfigSchema => Some(Command::Schema),
            _ => None,
        }
    }

    pub fn setting(self) -> Option<Setting> {
        Some(match self {
            Capability::ConfigEffective => Setting::Control,
            Capability::ConfigWatch => Setting::Watch,
            Capability::ConfigPreflight => Setting::Against,
            Capability::RuntimeLayers => Setting::Policy,
            Capability::Metrics => Setting::Metrics,
            Capability::Anthropic => Setting::ModelApi,
            Capability::TlsCa => Setting::TlsCa,
            Capability::ServeBearer => Setting::ControlBearer,
            Capability::ServeBearerFile => Setting::ControlBearerFile,
            Capability::ServeMtls => Setting::ControlClientCa,
            Capability::Exec => Setting::Exec,
            _ if self.is_a_method() => Setting::Control,
            _ => return None,
        })
    }

    pub fn is_found_by_trying(self) -> bool {
        matches!(
            self,
            Capability::Subagents | Capability::Mcp2025 | Capability::Mcp2026
        )
    }
}

impl<'de> serde::Deserialize<'de> for Capability {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Capability::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
