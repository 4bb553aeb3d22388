//! Keeps code that was written against release 0.1 compiling. Nothing in the crate uses it.
//!
//! The deprecated methods are here. A deprecated path must stand in its own module, and comes last
//! in that module's file. `selftest/tests/selftest/released_paths.rs` names them all.

use std::path::Path;

use crate::check::Check;
use crate::corpus::{Case, Corpus};
use crate::dialect::Dialect;
use crate::probe;
use crate::target::{Binary, McpBehaviour, Target};
use crate::types::{Capability, Era, Form, Outcome, Wire};
use crate::world::{self, Finished, Invariant, World};

impl Check {
    #[deprecated = "use `Check::with_id`"]
    pub fn new(
        id: &str,
        requirement: &str,
        description: &str,
        body: impl Fn(&World) -> Outcome + Send + Sync + 'static,
    ) -> Self {
        Check::with_id(id)
            .requirement(requirement)
            .description(description)
            .body(body)
    }

    #[deprecated = "use `Check::with_id`"]
    pub fn needs(mut self, capability: Capability) -> Self {
        self.needs.push(capability);
        self
    }

    #[deprecated = "use `Check::with_id`"]
    pub fn after(mut self, id: &str) -> Self {
        self.after.push(id.into());
        self
    }

    #[deprecated = "use `Check::with_id`"]
    pub fn watches(mut self, invariant: Invariant) -> Self {
        self.invariant = Some(invariant);
        self
    }

    #[deprecated = "use `Check::with_id`"]
    pub fn slow(mut self) -> Self {
        self.slow = true;
        self
    }

    #[deprecated = "use `Check::with_id`"]
    pub fn on(mut self, wire: Wire) -> Self {
        self.wire = Some(wire);
        self.needs.push(wire.form.capability());
        self
    }
}

impl Case {
    #[deprecated = "use `Check::with_id` and `Case::describe`"]
    pub fn check(
        &self,
        procedure: &str,
        body: impl Fn(&World) -> Outcome + Send + Sync + 'static,
    ) -> Check {
        Check::with_id(&self.id)
            .requirement(&self.expect.requirement)
            .description(self.describe(procedure))
            .needs_all(&self.expect.needs)
            .body(body)
    }
}

impl Corpus {
    #[deprecated = "use the builder's `body_with`"]
    pub fn body(&self, body: fn(&World, &Corpus) -> Outcome) -> impl Fn(&World) -> Outcome + use<> {
        let corpus = self.clone();
        move |world| body(world, &corpus)
    }
}

impl Capability {
    #[deprecated = "use `Dialect::flag_for`"]
    pub fn flag(self) -> Option<&'static str> {
        Dialect::rfc()
            .flag_for(self)
            .filter(|_| self.shows_in_help())
    }
}

impl Form {
    #[deprecated = "use `Form::server_key`"]
    pub fn key(self) -> &'static str {
        Dialect::rfc()
            .server_key(self.server_key())
            .unwrap_or_default()
    }
}

impl Target {
    #[deprecated = "use the command line"]
    pub fn meet(binary: Binary, assumed: &[Capability], scratch: &Path) -> anyhow::Result<Self> {
        probe::identify(binary, Some(Dialect::rfc()), assumed, scratch)
    }

    #[deprecated = "use `Target::new`"]
    pub fn unasked(binary: Binary, scratch: &Path) -> Self {
        Target::new(binary, Dialect::rfc(), scratch)
    }

    #[deprecated = "use `World::ask`"]
    pub fn ask(&self, flag: &str) -> Outcome<Finished> {
        World::for_probe(self, flag, None)?.run_with_args(vec![flag.into()])
    }

    #[deprecated = "use `World::mcp_behaviour`"]
    pub fn habits(&self) -> McpBehaviour {
        world::behaviour_of(self)
    }

    #[deprecated = "use `World::usual_era`"]
    pub fn era_over(&self, form: Form) -> Era {
        world::era_over(self, form)
    }
}
