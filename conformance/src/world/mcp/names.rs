//! What a mock server calls its tool, its resources and itself. Each name leads back to the mock.

use std::sync::LazyLock;

use regex::Regex;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

/// Ends the second command or endpoint of a mock.
pub const OTHER_ADDRESS: &str = "-v2";

/// Ends the command that stays in place as a mock's parent.
pub const LAUNCHER: &str = "-launcher";

/// Begins the name of each mock's tool.
pub const TOOL: &str = "lookup_";

/// Begins what each mock's tool returns.
pub const RESULT: &str = "found-by-";

/// Stands for [`LONE_SURROGATE`] in a message, since no Rust string can hold that.
pub const HALF_A_CHARACTER: char = '\u{fdd0}';

/// What JavaScript writes for an emoji that `slice` has cut in two.
pub const LONE_SURROGATE: &str = r"\ud83d";

static CONTENTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"revision-([0-9]+)-of-([0-9A-Za-z_-]+)-(resource|second|shared)")
        .expect("a valid pattern")
});

/// One of the resources of a mock.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub server: String,
    pub kind: ResourceKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ResourceKind {
    #[strum(serialize = "resource")]
    First,
    Second,
    /// It has the same URI on every mock.
    Shared,
}

impl Resource {
    /// From `SERVER`, `SERVER/second` or `SERVER/shared`.
    pub fn named(name: &str) -> Self {
        let split = name.rsplit_once('/');
        let split = split.and_then(|(server, kind)| Some((server, kind.parse().ok()?)));
        let (server, kind) = split.unwrap_or((name, ResourceKind::First));
        Resource {
            server: server.into(),
            kind,
        }
    }

    pub fn all_of(server: &str) -> impl Iterator<Item = Self> {
        ResourceKind::iter().map(move |kind| Resource {
            server: server.into(),
            kind,
        })
    }

    /// The one that this mock has at the URI.
    pub fn at(server: &str, uri: &str) -> Option<Self> {
        Resource::all_of(server).find(|own| own.uri() == uri)
    }

    /// The one that only one mock has at the URI.
    pub fn alone_at(uri: &str) -> Option<Self> {
        let (server, _) = uri.strip_prefix("file:///")?.split_once('/')?;
        Resource::at(server, uri).filter(|own| own.kind != ResourceKind::Shared)
    }

    /// The resource whose contents the text quotes, with their revision.
    pub fn quoted_in(text: &str) -> Option<(Self, u32)> {
        let (_, [revision, server, kind]) = CONTENTS.captures(text)?.extract();
        let (server, kind) = (server.into(), kind.parse().ok()?);
        Some((Resource { server, kind }, revision.parse().ok()?))
    }

    pub fn name(&self) -> String {
        match self.kind {
            ResourceKind::First => self.server.clone(),
            kind => format!("{}/{kind}", self.server),
        }
    }

    pub fn uri(&self) -> String {
        match self.kind {
            ResourceKind::First => format!("file:///{}/today", self.server),
            ResourceKind::Second => format!("file:///{}/second", self.server),
            ResourceKind::Shared => "file:///everywhere/news".into(),
        }
    }

    pub fn contents(&self, revision: u32) -> String {
        format!("revision-{revision}-of-{}-{}", self.server, self.kind)
    }
}

pub fn tool_of(server: &str) -> String {
    format!("{TOOL}{server}")
}

/// What the tools of this mock return.
pub fn result_of(server: &str) -> String {
    format!("{RESULT}{server}-lookup")
}

/// The mock to which a command, an endpoint or a URL's path leads, and whether that is its second
/// address.
pub fn mock_at(address: &str) -> (&str, bool) {
    let last = address.rsplit('/').next().unwrap_or(address);
    let last = last.split('?').next().unwrap_or(last);
    let last = last.strip_suffix(LAUNCHER).unwrap_or(last);
    let first = last.strip_suffix(OTHER_ADDRESS);
    (first.unwrap_or(last), first.is_some())
}
