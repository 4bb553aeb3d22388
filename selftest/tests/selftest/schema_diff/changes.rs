//! The changes of `changes.toml`, each with all that must be said of it.

use conformance::schema::breaks;
use serde_json::Value;

#[test]
fn each_change_gets_its_verdict() {
    let changes: toml::Table = include_str!("changes.toml").parse().unwrap();
    assert!(changes.len() > 50);
    let mut wrong = Vec::new();
    for (name, change) in &changes {
        let text = |key| change.get(key).map(|it| it.as_str().unwrap());
        let schema = |key| serde_json::from_str::<Value>(text(key).unwrap()).expect(name);
        let [old, new] = ["old", "new"].map(schema);
        for (key, old, new) in [("forward", &old, &new), ("back", &new, &old)] {
            let Some(expected) = text(key) else { continue };
            let found = breaks(old, new).expect(name);
            for document in found.iter().filter_map(|it| it.document.as_ref()) {
                let document = serde_json::from_str(document).unwrap();
                let accepted = [old, new].map(|schema| jsonschema::is_valid(schema, &document));
                assert_eq!(accepted, [true, false], "{name}: {document}");
            }
            let reports = Vec::from_iter(found.iter().map(|it| it.report()));
            let lines = Vec::from_iter(reports.iter().filter_map(|it| it.lines().next()));
            let said = if found.is_empty() {
                "compatible".into()
            } else {
                lines.join("\n")
            };
            if said != expected.trim() {
                wrong.push(format!("{name}, {key}:\n{said}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n\n"));
}
