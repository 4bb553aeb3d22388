//! Puts a fixture into a sandbox, with its placeholders filled in for the target at hand.

use std::sync::LazyLock;

use anyhow::ensure;
use regex::bytes::Regex;

use super::{Case, Files, Kind, Verdict};
use crate::check::{Outcome, Stop};
use crate::dialect::{Dialect, Original};
use crate::target::Form;
use crate::world::{Launch, World};

/// Stands where no secret belongs. Quoting it is unwise rather than forbidden, so it is not one of
/// the secrets that every sandbox watches for.
pub const MISPLACED: &str = "sk-proj-9fK2mQx7LwR4tB8vZ1nC";

/// A variable that every fixture can refer to as a secret.
const SECRET_VARIABLE: &str = "FIXTURE_KEY";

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

impl Case {
    /// Writes the case's files, with `stem` as the config, and returns its command line.
    pub fn stage<'w>(&self, world: &'w World, stem: &str, base: Launch<'w>) -> Outcome<Launch<'w>> {
        let is_extra = |name: &&String| {
            !["case.", "config.", "before.", "after."]
                .iter()
                .any(|s| name.starts_with(s))
        };
        for name in self.files.keys().filter(is_extra) {
            world.write(name, self.fill(world, &self.files[name])?)?;
        }
        let (name, original) = self.original(world, stem)?;
        let omitted = self
            .expect
            .omit
            .iter()
            .filter_map(|flag| Dialect::rfc_flag(flag));
        let launch = omitted.fold(
            with_secret(world, base).with_file(&name, original),
            Launch::without,
        );
        let args = self
            .expect
            .args
            .iter()
            .map(|arg| self.fill_text(world, arg));
        let env = self
            .expect
            .env
            .iter()
            .map(|(name, value)| Ok((name.clone(), self.fill_text(world, value)?)));
        launch.with_rfc_command_line(args.collect::<Outcome<_>>()?, env.collect::<Outcome<_>>()?)
    }

    /// Makes the file with this stem the config, and returns its path.
    pub fn write_config(&self, world: &World, stem: &str) -> Outcome<String> {
        let (name, original) = self.original(world, stem)?;
        world.write(&name, world.translate(&original)?)
    }

    /// The file with this stem, and its name as the config.
    pub fn original(&self, world: &World, stem: &str) -> Outcome<(String, Original)> {
        let name = self.file(stem).unwrap_or_default();
        let is_yaml = [".yaml", ".yml"]
            .iter()
            .any(|ending| name.to_lowercase().ends_with(ending));
        let may_be_invalid = self.kind == Kind::Invalid
            || (stem == "after" && self.expect.outcome == Some(Verdict::Invalid));
        let original = Original {
            bytes: self.contents(world, name)?,
            is_yaml,
            may_be_invalid,
        };
        Ok((name.replacen(stem, "config/config", 1), original))
    }

    fn contents(&self, world: &World, name: &str) -> Outcome<Vec<u8>> {
        let mut bytes = self.files.get(name).cloned().unwrap_or_default();
        for (from, to) in &self.expect.rewrite {
            let to = regex::bytes::NoExpand(to.as_bytes());
            bytes = Regex::new(&regex::escape(from))?
                .replace_all(&bytes, to)
                .into();
        }
        self.fill(world, &bytes)
    }

    pub fn fill_text(&self, world: &World, text: &str) -> Outcome<String> {
        Ok(String::from_utf8(self.fill(world, text.as_bytes())?)?)
    }

    fn fill(&self, world: &World, bytes: &[u8]) -> Outcome<Vec<u8>> {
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
}

/// Sets the variable that fixtures refer to as `{{secret:FIXTURE_KEY}}`.
pub fn with_secret<'w>(world: &World, launch: Launch<'w>) -> Launch<'w> {
    launch.env(SECRET_VARIABLE, world.secret("variable"))
}

pub(super) fn check_placeholders(files: &Files) -> anyhow::Result<()> {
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
                Dialect::rfc().server_key(world.form().key())?,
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
