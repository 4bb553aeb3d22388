//! Picks a dialect by the shape of what the target prints, never by its name or its version.

use anyhow::bail;
use serde_json::Value;

use super::self_description::SelfDescription;
use crate::dialect::Dialect;
use crate::schema;
use crate::target::Target;
use crate::types::{Command, Outcome, Setting};
use crate::world::{World, config};

/// `printed` is what the target answered to the RFC's commands, which the built-in dialects share.
pub fn recognise(target: &Target, printed: &SelfDescription) -> anyhow::Result<&'static Dialect> {
    // A target that describes itself in none of these ways is tested in the RFC's dialect, and
    // fails.
    if !printed.describes_itself() {
        return Ok(Dialect::rfc());
    }
    let share = |dialect: &Dialect| share_of_keys(dialect, &printed.schema);
    let mut candidates: Vec<&'static Dialect> = Dialect::built_in().iter().collect();
    candidates.sort_by(|one, other| share(other).total_cmp(&share(one)));
    let has_the_flags = |dialect: &Dialect| {
        !printed.has_flags() || basic_flags(dialect).all(|flag| printed.lists(flag))
    };

    let closest = candidates[0];
    if share(closest) > 0.5 && has_the_flags(closest) {
        return Ok(closest);
    }
    // A wrong schema or a short help is a defect to report, and no reason to give no verdict.
    if let Some(dialect) = candidates
        .into_iter()
        .find(|dialect| is_understood(target, dialect))
    {
        return Ok(dialect);
    }
    let claims_the_rfc = printed.has_flags() || printed.manifest["surfaces"].is_object();
    if !printed.has_keys() && claims_the_rfc && has_the_flags(Dialect::rfc()) {
        return Ok(Dialect::rfc());
    }
    printed.refuse_other_contract()?;
    let names: Vec<&str> = Dialect::built_in()
        .iter()
        .map(|dialect| dialect.name.as_str())
        .collect();
    bail!(
        "this binary's keys and flags fit no built-in dialect ({}), so it cannot be tested. \
         Describe them in a dialect file and pass --dialect FILE; `export DIR` writes two to start \
         from. To test it against the RFC's own names, pass --dialect {}",
        names.join(", "),
        Dialect::rfc().name,
    )
}

fn share_of_keys(dialect: &Dialect, schema: &Value) -> f64 {
    // A schema need not list the keys that only a restart can change.
    let keys: Vec<&str> = dialect
        .keys()
        .filter(|(setting, _)| setting.reloads())
        .map(|(_, key)| key)
        .collect();
    let found = keys
        .iter()
        .filter(|key| schema::has_key(schema, &key.split('.').collect::<Vec<_>>()));
    found.count() as f64 / keys.len() as f64
}

/// The flags that every check passes.
fn basic_flags(dialect: &Dialect) -> impl Iterator<Item = &str> {
    [Setting::Config, Setting::Instruction, Setting::Endpoint]
        .into_iter()
        .filter_map(|setting| dialect.flag(setting))
}

/// Whether the smallest config in this dialect gets as far as its model, or else validates.
fn is_understood(target: &Target, dialect: &'static Dialect) -> bool {
    let trial = Target::new(target.binary.clone(), dialect, &target.scratch);
    *trial.pace.lock() = target.pace();
    let attempt = || -> Outcome {
        let world = World::for_probe(&trial, &dialect.name, None)?;
        let process = world.once(&config()).spawn()?;
        process.expect_call(process.started).map(drop).or_else(|_| {
            dialect.require(Command::Validate)?;
            world
                .once(&config().with_typo())
                .validate()?
                .expect_exit(2)?;
            world.once(&config()).validate()?.expect_exit(0)
        })
    };
    attempt().is_ok()
}
