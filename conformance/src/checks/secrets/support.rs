//! The two ways to send a secret file: as the token file, and by a reference in a header.

use crate::types::{Outcome, Setting};
use crate::world::{Daemon, Launch, World, secret_in_file};

/// Writes the token file, and returns its path.
pub fn put_token(world: &World, label: &str) -> Outcome<String> {
    world.write("token", world.secret(label))
}

pub fn with_token_file<'w>(world: &World, launch: Launch<'w>) -> Outcome<Launch<'w>> {
    Ok(launch.set(Setting::TokenFile, put_token(world, "first")?))
}

pub fn bearer_reference(world: &World) -> Outcome<String> {
    Ok(format!(
        "Bearer {}",
        secret_in_file(&put_token(world, "first")?)
    ))
}

/// Makes a launch send the file `token` as its bearer.
pub type SecretSource = for<'w> fn(&World, Launch<'w>) -> Outcome<Launch<'w>>;

pub fn with_reference<'w>(world: &World, launch: Launch<'w>) -> Outcome<Launch<'w>> {
    let reference = bearer_reference(world)?;
    Ok(launch.edit_config(|config| config.header("authorization", &reference)))
}

pub fn start_with<'w>(world: &'w World, source: SecretSource) -> Outcome<Daemon<'w>> {
    let daemon = source(world, world.inbox_launch())?.start()?;
    daemon.next_call()?.expect_bearer(&world.secret("first"))?;
    Ok(daemon)
}

pub fn rotates_between_runs(world: &World, source: SecretSource) -> Outcome {
    let daemon = start_with(world, source)?;
    ["second", "third"].into_iter().try_for_each(|label| {
        put_token(world, label)?;
        daemon.next_call()?.expect_bearer(&world.secret(label))
    })
}
