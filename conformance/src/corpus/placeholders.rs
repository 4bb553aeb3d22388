//! The `${placeholders}` of a fixture. `fixtures/README.md` describes each kind.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::ensure;
use regex::bytes::Regex;

use crate::dialect::Dialect;
use crate::types::{Form, Outcome, Stop};
use crate::world::World;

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
    Regex::new(r#""\$\{(server)\}"\s*:\s*"([\w-]+)"|\$\{([a-z][a-z-]*)(?::([\w-]+))?\}"#)
        .expect("a valid pattern")
});

/// Refuses a placeholder of no known kind, in any of a case's files.
pub fn check(files: &BTreeMap<String, Vec<u8>>) -> anyhow::Result<()> {
    for (file, bytes) in files {
        for [kind, _] in PLACEHOLDER
            .captures_iter(bytes)
            .map(|found| kind_and_name(&found))
        {
            ensure!(
                KINDS.contains(&kind.as_str()),
                "{file} has the unknown placeholder ${{{kind}}}"
            );
        }
    }
    Ok(())
}

pub fn fill(world: &World, bytes: &[u8]) -> Outcome<Vec<u8>> {
    let (mut filled, mut done) = (Vec::new(), 0);
    for found in PLACEHOLDER.captures_iter(bytes) {
        let [kind, name] = kind_and_name(&found);
        filled.extend(&bytes[done..found.get_match().start()]);
        filled.extend(value(world, &kind, &name)?.into_bytes());
        done = found.get_match().end();
    }
    filled.extend(&bytes[done..]);
    Ok(filled)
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
        "secret" => world.secret("inline"),
        "secret-file" => world.write("secret", world.secret("file"))?,
        "exec" => which::which("true")?.display().to_string(),
        _ => MISPLACED.into(),
    })
}
