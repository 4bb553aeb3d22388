//! What the integration tests share.
#![allow(dead_code, reason = "each test binary uses a part of this")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use agentd::config::{self, Inputs, Loaded, Scope};
use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, unless `PROPTEST_RNG_SEED` asks for others.
pub fn seeded() -> Config {
    let config = Config {
        failure_persistence: None,
        ..Config::default()
    };
    let rng_seed = if config.rng_seed == RngSeed::Random {
        RngSeed::Fixed(17)
    } else {
        config.rng_seed
    };
    Config { rng_seed, ..config }
}

/// The binary, with none of this process's variables but `PATH`.
pub fn agentd() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_agentd"));
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

pub fn stderr_of(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// A path from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Runs the pipeline in process on a file called `name`, as `--file-only --allow-trifecta` would.
pub fn load(name: &str, content: impl AsRef<[u8]>) -> Loaded {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    config::load(
        &Inputs::new(
            ["--allow-trifecta".into(), "--config".into(), path.into()],
            |_| None,
        ),
        Scope::FileOnly,
    )
}
