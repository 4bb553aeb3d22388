//! Turns `--bin` into a file that can be run: a folder with a `Cargo.toml` is built first.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use cargo_metadata::{Message, MetadataCommand, Package};
use serde::Deserialize;

pub struct Located {
    pub executable: PathBuf,
    /// The schema golden that the package names.
    pub golden: Option<PathBuf>,
}

/// `[package.metadata.agentd-conformance]` in the target's `Cargo.toml`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct PackageMetadata {
    all_features: bool,
    golden: Option<PathBuf>,
}

pub fn locate(path: &Path) -> anyhow::Result<Located> {
    let shown = path.display();
    if path.is_dir() {
        let manifest = path.join("Cargo.toml");
        ensure!(
            manifest.is_file(),
            "{shown} is a folder with no Cargo.toml; name the binary itself"
        );
        return build(&manifest.canonicalize()?);
    }
    // Not canonicalized: a link's name can matter to the program behind it.
    let executable = if path.exists() {
        std::path::absolute(path)?
    } else {
        let here = std::env::current_dir()?;
        which::which(path).ok().with_context(|| {
            format!(
                "{shown} does not exist (the current folder is {})",
                here.display()
            )
        })?
    };
    ensure!(
        which::which(&executable).is_ok(),
        "{shown} is not executable"
    );
    Ok(Located {
        executable,
        golden: None,
    })
}

fn build(manifest: &Path) -> anyhow::Result<Located> {
    let metadata = MetadataCommand::new()
        .manifest_path(manifest)
        .no_deps()
        .exec()?;
    let package = choose_package(&metadata.packages, manifest)?;
    let wanted: Option<PackageMetadata> =
        serde_json::from_value(package.metadata["agentd-conformance"].clone())
            .context("in [package.metadata.agentd-conformance]")?;
    let wanted = wanted.unwrap_or_default();

    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    // Its own target folder, so that other features do not rebuild what `cargo test` just built.
    cargo.args([
        "build",
        "--bins",
        "--message-format=json-render-diagnostics",
        "--manifest-path",
    ]);
    cargo
        .arg(&package.manifest_path)
        .arg("--target-dir")
        .arg(metadata.target_directory.join("conformance"));
    cargo
        .args(wanted.all_features.then_some("--all-features"))
        .stderr(Stdio::inherit());
    // Build scripts watch these, and under `cargo test` they describe the suite.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]
            .iter()
            .any(|p| name.to_string_lossy().starts_with(p))
        {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "{} does not build", package.name);

    let built: Vec<_> = Message::parse_stream(&output.stdout[..])
        .filter_map(|message| match message {
            Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
            _ => None,
        })
        .collect();
    let executable = match &built[..] {
        [only] => only,
        several => several
            .iter()
            .find(|path| path.ends_with("agentd"))
            .with_context(|| {
                format!(
                    "{} has {} binaries and none is agentd; name the file",
                    package.name,
                    several.len()
                )
            })?,
    };
    let golden = wanted
        .golden
        .map(|file| package.manifest_path.as_std_path().with_file_name(file));
    Ok(Located {
        executable: executable.into(),
        golden,
    })
}

/// The package in that folder or, at a workspace's root, the one with an `agentd` binary.
fn choose_package<'p>(packages: &'p [Package], manifest: &Path) -> anyhow::Result<&'p Package> {
    let has_agentd = |package: &&Package| {
        package
            .targets
            .iter()
            .any(|t| t.is_bin() && t.name == "agentd")
    };
    let own = packages
        .iter()
        .find(|package| package.manifest_path == manifest);
    match own.or_else(|| packages.iter().find(has_agentd)) {
        Some(package) => Ok(package),
        None => bail!(
            "no package of {} has a binary named agentd",
            manifest.display()
        ),
    }
}
