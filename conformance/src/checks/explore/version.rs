//! One edition of the config file, recognisable in every model call that uses it.

use std::collections::BTreeMap;

use crate::types::{Outcome, Setting, mismatch};
use crate::world::{Config, ModelCall, World};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    Typo,
    RestartOnly,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct ConfigVersion {
    /// Rises with each edit, and is both the model's name and a header's value.
    pub number: usize,
    pub has_second_server: bool,
    pub has_extra_header: bool,
    pub flaw: Option<Flaw>,
}

pub const SECOND_SERVER: &str = "guest";

const EXTRA_HEADER: &str = "x-extra";

impl ConfigVersion {
    pub fn random(number: usize, random: &mut fastrand::Rng) -> Self {
        let flaw = match random.u8(..6) {
            0 => Some(Flaw::Typo),
            1 => Some(Flaw::RestartOnly),
            _ => None,
        };
        ConfigVersion {
            number,
            has_second_server: random.bool(),
            has_extra_header: random.bool(),
            flaw,
        }
    }

    pub fn model(self) -> String {
        format!("v{}", self.number)
    }

    pub fn headers(self) -> BTreeMap<&'static str, String> {
        let extra = self.has_extra_header.then(|| (EXTRA_HEADER, "yes".into()));
        [("x-version", self.model())]
            .into_iter()
            .chain(extra)
            .collect()
    }

    /// The header that other versions have, and this one lacks.
    pub fn absent_header(self) -> Option<&'static str> {
        (!self.has_extra_header).then_some(EXTRA_HEADER)
    }

    pub fn config(self, world: &World) -> Outcome<Config> {
        let mut config = world.inbox_config().model(&self.model());
        for (name, value) in self.headers() {
            config = config.header(name, &value);
        }
        if self.has_second_server {
            config = config.server(&world.server(SECOND_SERVER)?);
        }
        Ok(match self.flaw {
            Some(Flaw::Typo) => config.with_typo(),
            Some(Flaw::RestartOnly)
                if world
                    .if_expressible(world.dialect().key(Setting::RunId))?
                    .is_none() =>
            {
                config.with_typo()
            }
            Some(Flaw::RestartOnly) => config.set(Setting::RunId, self.model()),
            None => config,
        })
    }

    /// The call matches one of `valid` in full.
    pub fn expect_one_of(valid: &[ConfigVersion], world: &World, call: &ModelCall) -> Outcome {
        let expected = || {
            format!(
                "a model among {:?}",
                valid
                    .iter()
                    .map(|version| version.model())
                    .collect::<Vec<_>>()
            )
        };
        let version = valid.iter().find(|version| version.model() == call.model());
        let version = version.ok_or_else(|| mismatch(expected(), call))?;
        for (name, value) in version.headers() {
            call.expect_header(name, &value)?;
        }
        (version.absent_header()).map_or(Ok(()), |name| call.expect_no_header(name))?;
        let tool = world.server(SECOND_SERVER)?.tool();
        match version.has_second_server {
            true => drop(call.expect_tool(&tool)?),
            false => call.expect_no_tool(&tool)?,
        }
        Ok(())
    }
}

impl std::fmt::Display for ConfigVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let traits = [
            (self.has_second_server, ", with a second server"),
            (self.has_extra_header, ", with a second header"),
            (self.flaw == Some(Flaw::Typo), ", with a typo"),
            (self.flaw == Some(Flaw::RestartOnly), ", with a new run_id"),
        ];
        f.write_str(&self.model())?;
        traits
            .into_iter()
            .filter(|(holds, _)| *holds)
            .try_for_each(|(_, text)| f.write_str(text))
    }
}
