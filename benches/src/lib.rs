//! What `agentd-conformance bench` cannot measure: the reference in process, and a daemon with many
//! servers. The `timings`, `figures` and `scale` benchmarks share it.
//!
//! `AGENTD_BIN` names the binary to measure. Without it, `ci/build` makes the reference.

pub mod daemon;
mod peers;
pub mod relay;
mod rig;
pub mod scale;
pub mod validate;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};

use rig::Carrier;

/// Something that can be timed again and again.
pub type Scenario<'a> = Box<dyn FnMut() -> Result<Duration> + 'a>;

/// The binary under test.
pub struct Target {
    pub path: PathBuf,
    /// Whether it was built from this tree, so that in-process figures say something about it.
    pub is_reference: bool,
    /// Whether its servers can have a `command`. If not, they have an `endpoint`.
    pub offers_stdio: bool,
}

impl Target {
    pub fn find() -> Result<Self> {
        let given = std::env::var_os("AGENTD_BIN").filter(|path| !path.is_empty());
        let is_reference = given.is_none();
        let path = match given {
            Some(path) => path.into(),
            None => PathBuf::from(
                stdout_of(&mut Command::new(
                    Path::new(env!("CARGO_MANIFEST_DIR")).join("../ci/build"),
                ))?
                .trim(),
            ),
        };
        let offers_stdio =
            stdout_of(Command::new(&path).arg("--config-schema"))?.contains("\"command\"");
        Ok(Self {
            path,
            is_reference,
            offers_stdio,
        })
    }

    fn carrier(&self) -> Carrier {
        if self.offers_stdio {
            Carrier::Stdio
        } else {
            Carrier::Http
        }
    }
}

/// The median of each scenario. They take turns, so that a noisy moment slows them all alike.
pub fn medians_in_turn<const N: usize>(
    rounds: usize,
    mut scenarios: [Scenario<'_>; N],
) -> Result<[Duration; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (scenario, samples) in scenarios.iter_mut().zip(&mut samples) {
            samples.push(scenario()?);
        }
    }
    Ok(samples.map(|mut samples| *samples.select_nth_unstable(rounds / 2).1))
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(
        output.status.success(),
        "{command:?} ended with {}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}
