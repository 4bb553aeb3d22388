//! What an operator, a server or the model can do to a daemon. Any sequence of these makes sense,
//! so shrinking may drop any of them.

use std::fmt;

use super::version::ConfigVersion;

#[derive(Debug, Clone, Copy)]
pub enum Action {
    /// Replaces the file, by the kubelet's link swap or by a rename.
    Edit {
        version: ConfigVersion,
        by_swap: bool,
    },
    Sighup {
        times: u8,
    },
    Rotate,
    Update,
    /// Starts a run and leaves its model call unanswered.
    Hold,
    /// Lets that run take another step, and then end.
    Release,
    KillServer,
}

pub fn generate(seed: u64, steps: usize) -> Vec<Action> {
    let mut random = fastrand::Rng::with_seed(seed);
    let action = |number| match random.u8(..40) {
        0..10 => Action::Edit {
            version: ConfigVersion::random(number, &mut random),
            by_swap: random.bool(),
        },
        10..19 => Action::Sighup { times: 1 },
        19..21 => Action::Sighup {
            times: random.u8(2..10),
        },
        21..25 => Action::Rotate,
        25..31 => Action::Update,
        31..34 => Action::Hold,
        34..39 => Action::Release,
        _ => Action::KillServer,
    };
    (1..=steps).map(action).collect()
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Action::Edit {
                version,
                by_swap: true,
            } => write!(f, "swap in {version}"),
            Action::Edit {
                version,
                by_swap: false,
            } => write!(f, "rename in {version}"),
            Action::Sighup { times: 1 } => f.write_str("send SIGHUP"),
            Action::Sighup { times } => write!(f, "send SIGHUP {times} times"),
            Action::Rotate => f.write_str("rotate the token"),
            Action::Update => f.write_str("update the resource"),
            Action::Hold => f.write_str("hold a model call"),
            Action::Release => f.write_str("release the held call"),
            Action::KillServer => f.write_str("kill the second server"),
        }
    }
}
