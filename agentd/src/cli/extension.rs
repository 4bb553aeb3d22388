//! Chooses this build's [`Extension`]: the runtime layers, or none.

use serde_json::Value;

use crate::config::problem::Problem;
use crate::config::settings::{self, Setting};
use crate::extension::Extension;

pub use build::{extension, schema};

#[cfg(feature = "runtime-layers")]
mod build {
    use super::*;
    use crate::layers;

    pub fn extension() -> Box<dyn Extension> {
        Box::new(layers::RuntimeLayers::default())
    }

    /// What `--policy-schema` or `--runtime-schema` prints.
    pub fn schema(command: &Setting) -> Result<Value, Problem> {
        if command.flag == settings::POLICY_SCHEMA.flag {
            Ok(layers::policy_schema())
        } else {
            Ok(layers::runtime_schema())
        }
    }
}

#[cfg(not(feature = "runtime-layers"))]
mod build {
    use super::*;
    use crate::config::{Config, Diagnostic, Loaded};
    use crate::extension::{Role, Stage};

    /// Does nothing, except to refuse what only the layers could honour.
    struct NoExtension;

    impl Extension for NoExtension {
        fn load(&self, stage: Stage<'_>, loaded: &mut Loaded) -> Vec<Diagnostic> {
            if let Stage::Start { inputs, .. } = stage {
                for setting in [&settings::POLICY, &settings::RUNTIME_DIR, &settings::AGENT] {
                    let refusal = inputs
                        .winner(setting)
                        .map(|given| given.place().diagnose(needs_layers(setting.flag)));
                    loaded.diagnostics.extend(refusal);
                }
            }
            Vec::new()
        }

        fn choose_agent(
            &self,
            _config: &Config,
            _parent: Option<&Role>,
            name: Option<&str>,
        ) -> Result<Role, String> {
            match name {
                Some(_) => Err(needs_layers("'agent'").msg),
                None => Ok(Role::default()),
            }
        }
    }

    pub fn extension() -> Box<dyn Extension> {
        Box::new(NoExtension)
    }

    pub fn schema(command: &Setting) -> Result<Value, Problem> {
        Err(needs_layers(command.flag))
    }

    fn needs_layers(what: &str) -> Problem {
        Problem::lacking(what, "runtime-layers")
    }
}
