//! Each kind of edit, tried as a dry run. Its verdict and its list of changes are a real reload's.

use serde_json::{Value, json};

use super::support::{Change, Name, has, named};
use crate::checks::tables::Table;
use crate::types::{Field, Outcome, Setting, ensure};
use crate::world::{World, config, secret_in_file};

pub fn table() -> Table<Change<()>> {
    let edits = [
        "nothing-changed",
        "old-secret-is-gone",
        "server-added",
        "limit-deleted",
        "model-under-a-flag",
        "run-id-added",
        "run-id-deleted",
        "run-id-under-a-flag",
    ];
    let scopes = vec![
        named("for-the-deployment"),
        named("for-the-file-only").after(&["validate/accepts-a-file-alone"]),
    ];
    Table::new(
        "routes/previews",
        "PREFLIGHT",
        vec![edits.map(named).into(), scopes],
        play,
    )
    .words("Validate the edit {0} against the old file, {1}. The outcome is that of a reload.")
    .after(&[
        "validate/against-lists-what-would-change",
        "validate/against-refuses-each-restart-only-change",
    ])
}

fn play(world: &World, choices: &[&Name]) -> Outcome {
    let (plain, with_an_id) = (config(), config().set(Setting::RunId, "first"));
    let gone = plain.header("x-api-key", &secret_in_file(&world.path("gone")));
    // `None` stands for a refusal.
    let (old, new, changes): (_, _, Option<&[Setting]>) = match choices[0].name {
        "old-secret-is-gone" => (gone, plain, Some(&[Setting::Headers])),
        "server-added" => (
            config(),
            plain.server(&world.inbox()),
            Some(&[Setting::Servers]),
        ),
        "limit-deleted" => (
            plain.set(Setting::Deadline, 99),
            plain,
            Some(&[Setting::Deadline]),
        ),
        "model-under-a-flag" => (config(), plain.model("new"), Some(&[])),
        "run-id-added" => (plain, with_an_id, None),
        "run-id-deleted" => (with_an_id, plain, None),
        "run-id-under-a-flag" => (with_an_id, plain, Some(&[])),
        _ => (with_an_id.clone(), with_an_id, Some(&[])),
    };
    let mut launch = match choices[0].name {
        "model-under-a-flag" => world.once(&new).flag(Setting::Model, "flagged"),
        "run-id-under-a-flag" => world.once(&new).flag(Setting::RunId, "flagged"),
        _ => world.once(&new),
    };
    if has(choices, "for-the-file-only") {
        launch = launch.switch_on(Setting::FileOnly);
    }
    let launch = launch
        .set(Setting::Against, world.path("old.json"))
        .prepare()?;
    world.write("old.json", world.render_config(&old)?)?;
    let finished = launch.validate()?;
    let Some(changes) = changes else {
        return finished.expect_exit(2);
    };
    finished.expect_exit(0)?;
    let (field, groups) = (
        &world.dialect().field(Field::Changed)?[0],
        world.dialect().groups(changes)?,
    );
    let on_stdout = finished.json().map(|printed| printed[field].clone());
    let logged = finished
        .events
        .iter()
        .map(|own| own.get(Field::Changed).clone());
    let lists: Vec<Value> = logged.chain(on_stdout).filter(Value::is_array).collect();
    // A nested key may be listed by itself or by its section.
    let fits = |list: &Value| {
        let is_listed = |setting: &Setting| {
            let names = world
                .dialect()
                .names_of_a_change(*setting)
                .unwrap_or_default();
            names.iter().any(|own| list.to_string().contains(own))
        };
        list.as_array().map(Vec::len) == Some(groups.len()) && changes.iter().all(is_listed)
    };
    let is_right = lists.iter().any(fits) || (lists.is_empty() && changes.is_empty());
    ensure(is_right, format!("{field}: {}", json!(groups)), &finished)
}
