//! The page for implementers says all that the suite takes for granted.

use serde_json::Value;

use crate::support::{TestDir, assert_has, repository, with_status};

fn page() -> String {
    std::fs::read_to_string(repository().join("docs/specification.md")).unwrap()
}

#[test]
fn it_has_every_flag_variable_and_event_of_the_rfcs_dialect() {
    let dialect = std::fs::read_to_string(repository().join("dialects/rfc-0017.toml")).unwrap();
    let names = regex::Regex::new(r#""(--[a-z-]+|[A-Z_]+|[a-z]+\.[a-z._]+|agent_\w+)""#).unwrap();
    let page = page();
    let found: Vec<_> = names.captures_iter(&dialect).collect();
    assert!(found.len() > 80);
    found
        .iter()
        .for_each(|name| assert_has(&page, &format!("`{}", &name[1])));
}

#[test]
fn its_manifest_passes_and_fits_the_exported_schema_with_no_field_to_spare() {
    let page = page();
    let example = page
        .split("```json\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let dir = TestDir::new();
    dir.write("manifest.json", example);
    let target = dir.script(&format!("cat '{}'", dir.path("manifest.json").display()));
    let report = dir.report(&format!("{target} manifest-has-the-required-fields"), 0);
    assert_eq!(with_status(&report, "pass").len(), 1);

    dir.run("export out", 0);
    let schema: Value = serde_json::from_str(&dir.read("out/golden/manifest.schema.json")).unwrap();
    let manifest: Value = serde_json::from_str(example).unwrap();
    assert!(jsonschema::is_valid(&schema, &manifest));
    for key in manifest.as_object().unwrap().keys() {
        let mut less = manifest.clone();
        less.as_object_mut().unwrap().remove(key);
        assert!(!jsonschema::is_valid(&schema, &less), "{key}");
    }
}
