//! Unknown keys in the objects that only a dialect's file has.

use crate::check::Check;
use crate::types::{Capability, Stop};
use crate::world::config;

pub fn checks() -> Vec<Check> {
    vec![each_of_the_dialects_sections_refuses_an_unknown_key()]
}

/// The fixtures reach only the objects that the RFC's file has.
fn each_of_the_dialects_sections_refuses_an_unknown_key() -> Check {
    Check::with_id("validate/each-of-the-dialects-sections-refuses-an-unknown-key")
        .requirement("FILE-UNKNOWN-KEY")
        .description(
            "Put an unknown key into each object of the dialect's own layout, in turn. Each exit \
             code is 2.",
        )
        .after("validate/accepts-the-smallest-config")
        .needs(Capability::ConfigValidate)
        .body(|world| {
            let sections = world.dialect().sections();
            if world.dialect().is_rfc() || sections.is_empty() {
                return Err(Stop::Inapplicable(
                    "the dialect's file has no sections of its own".into(),
                ));
            }
            sections.iter().try_for_each(|section| {
                world
                    .once(&config().set_own(&format!("{section}.no_such_key"), &5.into()))
                    .validate()?
                    .expect_exit(2)
            })
        })
}
