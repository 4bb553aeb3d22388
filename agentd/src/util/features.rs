//! What this build can do.

pub const HOT_RELOAD: bool = cfg!(feature = "hot-reload");
pub const CONFIG_WATCH: bool = cfg!(feature = "config-watch");
pub const CONFIG_YAML: bool = cfg!(feature = "config-yaml");
pub const CRON: bool = cfg!(feature = "cron");
pub const RUNTIME_LAYERS: bool = cfg!(feature = "runtime-layers");
pub const TLS: bool = cfg!(feature = "tls");

/// The names of the cargo features that are on.
pub fn names() -> Vec<&'static str> {
    let all = [
        ("hot-reload", HOT_RELOAD),
        ("config-watch", CONFIG_WATCH),
        ("config-yaml", CONFIG_YAML),
        ("cron", CRON),
        ("tls", TLS),
        ("runtime-layers", RUNTIME_LAYERS),
    ];
    all.into_iter()
        .filter_map(|(name, on)| on.then_some(name))
        .collect()
}

/// The message for a use of a feature that is off.
pub fn lacking(what: &str, feature: &str) -> String {
    format!("{what} needs the `{feature}` feature, which this build does not have")
}
