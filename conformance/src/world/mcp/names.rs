//! What a mock server calls its tool, its resources and itself. Each name leads back to the mock.

use std::sync::LazyLock;

use regex::Regex;

/// Ends the second command or endpoint of a mock.
pub const OTHER_ADDRESS: &str = "-v2";

/// Ends the command that stays in place as a mock's parent.
pub const LAUNCHER: &str = "-launcher";

/// Begins the name of each mock's tool.
pub const TOOL: &str = "lookup_";

static CONTENTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"revision-([0-9]+)-of-([0-9A-Za-z_-]+)-(resource|second)").expect("a valid pattern")
});

/// One of the two resources of a mock.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Resource {
    pub server: String,
    pub is_second: bool,
}

impl Resource {
    /// Follows a server's name where its second resource is meant.
    pub const SECOND: &str = "/second";

    /// From `SERVER` or `SERVER/second`.
    pub fn named(name: &str) -> Self {
        let first = name.strip_suffix(Resource::SECOND);
        Resource {
            server: first.unwrap_or(name).into(),
            is_second: first.is_some(),
        }
    }

    pub fn at(uri: &str) -> Option<Self> {
        let path = uri.strip_prefix("file:///")?;
        let name = path.strip_suffix("/today");
        (name.or(path.ends_with(Resource::SECOND).then_some(path))).map(Resource::named)
    }

    /// The resource whose contents the text quotes, with their revision.
    pub fn quoted_in(text: &str) -> Option<(Self, u32)> {
        let (_, [revision, server, which]) = CONTENTS.captures(text)?.extract();
        let resource = Resource {
            server: server.into(),
            is_second: which == "second",
        };
        Some((resource, revision.parse().ok()?))
    }

    pub fn name(&self) -> String {
        let ending = if self.is_second { Resource::SECOND } else { "" };
        format!("{}{ending}", self.server)
    }

    pub fn uri(&self) -> String {
        let ending = if self.is_second {
            Resource::SECOND
        } else {
            "/today"
        };
        format!("file:///{}{ending}", self.server)
    }

    pub fn contents(&self, revision: u32) -> String {
        let which = if self.is_second { "second" } else { "resource" };
        format!("revision-{revision}-of-{}-{which}", self.server)
    }
}

pub fn tool_of(server: &str) -> String {
    format!("{TOOL}{server}")
}

/// What the tools of this mock return.
pub fn result_of(server: &str) -> String {
    format!("found-by-{server}-lookup")
}

/// The mock to which a command, an endpoint or a URL's path leads, and whether that is its second
/// address.
pub fn mock_at(address: &str) -> (&str, bool) {
    let last = address.rsplit('/').next().unwrap_or(address);
    let last = last.strip_suffix(LAUNCHER).unwrap_or(last);
    let first = last.strip_suffix(OTHER_ADDRESS);
    (first.unwrap_or(last), first.is_some())
}
