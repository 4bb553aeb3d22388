//! Secret files that change between a daemon's runs.

use super::support::{rotates_between_runs, start_with, with_reference, with_token_file};
use crate::check::Check;
use crate::types::Setting;
use crate::world::Volume;

pub fn checks() -> Vec<Check> {
    vec![
        token_rotates_between_runs(),
        header_reference_rotates_between_runs(),
        token_rotates_in_a_kubernetes_volume(),
        token_rotates_in_place(),
    ]
}

fn token_rotates_between_runs() -> Check {
    Check::with_id("secrets/token-rotates-between-runs")
        .requirement("SECRET-ROTATES")
        .description(
            "Replace a daemon's token file twice, with no signal. Each next run has the new token.",
        )
        .after("secrets/token-file-is-sent")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| rotates_between_runs(world, with_token_file))
}

fn header_reference_rotates_between_runs() -> Check {
    Check::with_id("secrets/header-reference-rotates-between-runs")
        .requirement("SECRET-ROTATES")
        .description(
            "Replace a daemon's {{secret-file:PATH}} file twice, with no signal. Each next run has \
             the new value.",
        )
        .after("secrets/header-file-reference-is-resolved")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| rotates_between_runs(world, with_reference))
}

fn token_rotates_in_a_kubernetes_volume() -> Check {
    Check::with_id("secrets/token-rotates-in-a-kubernetes-volume")
        .requirement("SECRET-ROTATES")
        .description(
            "Swap a Secret volume's ..data link three times. Each next run has the new token.",
        )
        .after("secrets/token-rotates-between-runs")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let volume = Volume::mount(world, &world.secret("first"))?;
            let daemon = world
                .inbox_launch()
                .set(Setting::TokenFile, volume.path())
                .start()?;
            ["second", "third", "fourth"]
                .into_iter()
                .try_for_each(|label| {
                    volume.swap(&world.secret(label))?;
                    daemon.next_call()?.expect_bearer(&world.secret(label))
                })
        })
}

fn token_rotates_in_place() -> Check {
    Check::with_id("secrets/token-rotates-in-place")
        .requirement("SECRET-ROTATES")
        .description(
            "Overwrite the token file with one of the same size and modification time. The next \
             run has the new token.",
        )
        .after("secrets/token-rotates-between-runs")
        .after("startup/reactive-runs-on-an-update")
        .body(|world| {
            let daemon = start_with(world, with_token_file)?;
            let (path, token) = (world.path("token"), world.secret("other"));
            let modified = std::fs::metadata(&path)?.modified()?;
            world.overwrite(&path, &token)?;
            std::fs::File::open(&path)?.set_modified(modified)?;
            daemon.next_call()?.expect_bearer(&token)
        })
}
