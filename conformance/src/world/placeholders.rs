//! The `${placeholders}` of a fixture. `fixtures/README.md` describes each kind.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::mcp::Resource;
use super::sandbox::World;
use crate::dialect::Dialect;
use crate::mistake::did_you_mean;
use crate::process::Program;
use crate::types::{Form, Outcome, Stop};

/// Stands where no secret belongs. Quoting it is unwise rather than forbidden, so it is not one of
/// the secrets that every sandbox watches for.
pub const MISPLACED: &str = "sk-proj-9fK2mQx7LwR4tB8vZ1nC";

const KINDS: [&str; 11] = [
    "server",
    "command",
    "endpoint",
    "mcp",
    "subscription",
    "dir",
    "model-url",
    "secret",
    "secret-file",
    "misplaced",
    "exec",
];

/// `"${server}": "NAME"` as a whole, or `${KIND}`, or `${KIND:NAME}`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""\$\{(server)\}"\s*:\s*"([\w-]+)"|\$\{([a-z][a-z-]*)(?::([\w/-]+))?\}"#)
        .expect("a valid pattern")
});

/// Refuses a placeholder of no known kind.
pub fn check_placeholders(bytes: &[u8]) -> Result<(), String> {
    let unknown = placeholders_in(bytes).find(|[kind, _]| !KINDS.contains(&kind.as_str()));
    unknown.map_or(Ok(()), |[kind, _]| {
        let hint = did_you_mean(&kind, KINDS);
        Err(format!("unknown placeholder `${{{kind}}}`{hint}"))
    })
}

pub fn servers_in_placeholders(bytes: &[u8]) -> impl Iterator<Item = String> {
    placeholders_in(bytes)
        .filter_map(|[kind, name]| names_a_server(&kind).then(|| Resource::named(&name).server))
}

/// The name of each secret. One that has no name is an empty text.
pub fn secrets_in_placeholders(bytes: &[u8]) -> impl Iterator<Item = String> {
    placeholders_in(bytes).filter_map(|[kind, name]| kind.starts_with("secret").then_some(name))
}

impl World<'_> {
    pub fn fill(&self, bytes: &[u8]) -> Outcome<Vec<u8>> {
        let (mut filled, mut done) = (Vec::new(), 0);
        for found in PLACEHOLDER.captures_iter(bytes) {
            let [kind, name] = kind_and_name(&found);
            filled.extend(&bytes[done..found.get_match().start()]);
            filled.extend(value(self, &kind, &name)?.into_bytes());
            done = found.get_match().end();
        }
        filled.extend(&bytes[done..]);
        Ok(filled)
    }

    pub fn fill_text(&self, text: &str) -> Outcome<String> {
        Ok(String::from_utf8(self.fill(text.as_bytes())?)?)
    }
}

fn names_a_server(kind: &str) -> bool {
    ["server", "command", "endpoint", "mcp", "subscription"].contains(&kind)
}

fn placeholders_in(bytes: &[u8]) -> impl Iterator<Item = [String; 2]> {
    PLACEHOLDER
        .captures_iter(bytes)
        .map(|found| kind_and_name(&found))
}

fn kind_and_name(found: &regex::bytes::Captures) -> [String; 2] {
    [(1, 3), (2, 4)].map(|(whole, short)| {
        let bytes = found
            .get(whole)
            .or(found.get(short))
            .map_or(&[][..], |part| part.as_bytes());
        String::from_utf8_lossy(bytes).into()
    })
}

fn value(world: &World, kind: &str, name: &str) -> Outcome<String> {
    let server = || match name {
        "" => Err(Stop::Broken(format!(
            "the placeholder ${{{kind}}} needs a server's name"
        ))),
        name => world.server(name),
    };
    Ok(match kind {
        "server" => {
            format!(
                "{:?}: {:?}",
                Dialect::rfc().server_key(world.form().server_key())?,
                server()?.address(world.form())
            )
        }
        "command" => server()?.address(Form::Stdio),
        "endpoint" => server()?.address(Form::Http),
        "mcp" => server()?.flag(),
        "subscription" => server()?.subscription(),
        "dir" => world.dir().display().to_string(),
        "model-url" => world.model_url(),
        "secret" if name.is_empty() => world.secret("inline"),
        "secret" => world.secret(name),
        "secret-file" => world.write("secret", world.secret("file"))?,
        "exec" => {
            let file = format!("servers/harmless{}.exec", name.replace('/', "."));
            world.write_program(&file, &Program::Harmless)?
        }
        _ => MISPLACED.into(),
    })
}
