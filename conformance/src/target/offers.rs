//! What a target says that it offers, in `--capabilities`, `--config-schema` and `--help`.

use std::collections::BTreeSet;

use anyhow::{anyhow, bail};
use serde_json::Value;
use strum::IntoEnumIterator;

use super::{Capability, Form, Target};
use crate::check::Stop;
use crate::schema;
use crate::world::{Port, config};

#[derive(Default)]
pub struct Offers {
    pub manifest: Value,
    pub schema: Value,
    /// Set if `--capabilities` never ended, which is not worth waiting for twice.
    pub manifest_hang: Option<Stop>,
    /// Whether anything suggests that this is an agentd at all.
    pub recognised: bool,
    capabilities: BTreeSet<Capability>,
}

impl Offers {
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability) || capability.is_found_by_trying()
    }

    /// Whether the manifest says no, rather than nothing.
    pub fn denies(&self, capability: Capability) -> bool {
        !self.has(capability) && self.manifest["surfaces"][capability.to_string()] == false
    }

    pub fn names(&self) -> Vec<String> {
        self.capabilities.iter().map(Capability::to_string).collect()
    }

    pub fn usual_form(&self) -> Form {
        let only_http = self.has(Capability::Endpoint) && !self.has(Capability::Command);
        if only_http { Form::Http } else { Form::Stdio }
    }

    pub(super) fn learn(target: &Target, assumed: &[Capability]) -> anyhow::Result<Self> {
        let [manifest, schema, help] = std::thread::scope(|scope| {
            ["--capabilities", "--config-schema", "--help"]
                .map(|flag| scope.spawn(move || target.ask(flag)))
                .map(|probe| probe.join().unwrap_or(Err(Stop::Broken("a probe panicked".into()))))
        });
        let help = help.map(|help| help.stdout + &help.stderr.join("\n")).unwrap_or_default();
        let schema = schema.and_then(|printed| printed.json()).unwrap_or_default();
        let mut offers = Offers { schema, ..Offers::default() };
        match manifest {
            Ok(printed) => offers.manifest = printed.json().unwrap_or_default(),
            Err(Stop::Broken(why)) => return Err(anyhow!(why)),
            Err(hang) => offers.manifest_hang = Some(hang),
        }
        offers.refuse_other_contract()?;
        offers.recognised =
            offers.manifest["surfaces"].is_object() || lists(&help, "--intelligence") || !assumed.is_empty();
        let declared = Capability::iter().filter(|&capability| offers.recognised && offers.declares(capability, &help));
        offers.capabilities = declared.collect();
        offers.drop_unbuilt_flags(target);
        offers.capabilities.extend(assumed);
        Ok(offers)
    }

    fn refuse_other_contract(&self) -> anyhow::Result<()> {
        let version = self.manifest["contract_version"].as_str().unwrap_or_default();
        if schema::major(version).is_some_and(|major| major != 1) {
            bail!(
                "this binary speaks contract {}; the suite judges contract 1 (RFC 0017), so it has no verdict",
                version.escape_debug()
            );
        }
        Ok(())
    }

    fn declares(&self, capability: Capability, help: &str) -> bool {
        let (surfaces, name) = (&self.manifest["surfaces"], capability.to_string());
        let server_key = |form: Form| schema::has_server_key(&self.schema, form.key());
        match capability {
            // With no schema to tell, the RFC's own form is tried.
            Capability::Command => server_key(Form::Stdio) || !server_key(Form::Http),
            Capability::Endpoint => server_key(Form::Http),
            // `surfaces.metrics` is the configured address, so it is false in a bare probe.
            Capability::Metrics => lists(help, "--metrics-addr"),
            _ => surfaces[&name].as_bool().unwrap_or_else(|| {
                let methods = surfaces["operator_tools"].as_array();
                methods.is_some_and(|methods| methods.contains(&name.into()))
                    || capability.flag().is_some_and(|flag| lists(help, flag))
            }),
        }
    }

    /// `--help` may list a flag whose feature this build lacks, which the validator then refuses.
    fn drop_unbuilt_flags(&mut self, target: &Target) {
        if !self.has(Capability::ConfigValidate) {
            return;
        }
        let accepts = |name: &str, args: &[&str]| {
            let world = target.sandbox(name, None)?;
            let launch = args.iter().fold(world.periodic("loop", &config()), |l, arg| l.arg(arg));
            launch.validate()?.expect_exit(0)
        };
        let port = Port::reserve();
        let address = port.as_ref().map(|port| port.address.to_string()).unwrap_or_default();
        let probes: [(Capability, &[&str]); 2] =
            [(Capability::ConfigWatch, &["--watch-config"]), (Capability::Metrics, &["--metrics-addr", &address])];
        for (capability, args) in probes {
            let only_in_help = self.has(capability) && self.manifest["surfaces"][capability.to_string()] != true;
            if only_in_help && accepts(args[0], args).is_err() && accepts("--base", &[]).is_ok() {
                self.capabilities.remove(&capability);
            }
        }
    }
}

fn lists(help: &str, flag: &str) -> bool {
    help.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(|word| word == flag)
}
