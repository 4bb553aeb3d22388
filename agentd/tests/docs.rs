//! Keeps the manual and the examples true.

mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use agentd::config::settings::{self, OnReload};
use agentd::config::{self, Code, Word};
use serde_json::Value;
use support::{agentd, in_repository, stderr_of};

fn page(name: &str) -> String {
    fs::read_to_string(in_repository("docs").join(name)).unwrap()
}

/// The cells of each table row under a second-level heading.
fn rows(page: &str, heading: &str) -> Vec<Vec<String>> {
    let section = page
        .split("\n## ")
        .find(|section| section.lines().next() == Some(heading))
        .unwrap();
    let rows = section.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| {
        row.split('|')
            .skip(1)
            .map(|cell| cell.trim().to_owned())
            .collect()
    })
    .collect()
}

fn code_spans(cell: &str) -> Vec<&str> {
    cell.split('`').skip(1).step_by(2).collect()
}

fn first_column(page: &str, heading: &str) -> BTreeSet<String> {
    rows(page, heading)
        .iter()
        .flat_map(|row| code_spans(&row[0]))
        .map(String::from)
        .collect()
}

fn sources(folder: &Path) -> String {
    let read = |path: &Path| {
        if path.is_dir() {
            sources(path)
        } else {
            fs::read_to_string(path).unwrap()
        }
    };
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| read(&entry.unwrap().path()))
        .collect()
}

#[test]
fn every_setting_has_one_true_row() {
    let page = page("configuration.md");
    let rows = [
        "Settings in the file",
        "Settings outside the file",
        "Commands",
    ]
    .map(|heading| rows(&page, heading))
    .concat();
    assert_eq!(rows.len(), settings::ALL.len());
    for setting in settings::ALL {
        let flag = setting.flag;
        let row = rows
            .iter()
            .find(|row| code_spans(&row[0]) == [flag])
            .unwrap_or_else(|| panic!("no row for {flag}"));
        assert_eq!(
            row[0].ends_with("..."),
            setting.operand.ends_with("..."),
            "{flag}"
        );
        let variables: Vec<_> = code_spans(&row[1])
            .into_iter()
            .filter(|span| span.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
            .collect();
        assert_eq!(variables, setting.variables, "{flag}");
        let Some(file) = &setting.file else { continue };
        let default = match setting.default_value() {
            Value::String(word) => word,
            Value::Number(number) => number.to_string(),
            _ => String::new(),
        };
        assert_eq!(
            [row[2].trim_matches('`'), row[3].trim_matches('`')],
            [file.key, &default]
        );
        assert_eq!(
            row[4] == "restart",
            file.on_reload == OnReload::Restart,
            "{flag}"
        );
    }
}

#[test]
fn every_setting_is_in_the_list_of_all() {
    let source = sources(&in_repository("agentd/src/config/settings"));
    assert_eq!(source.matches(": Setting =").count(), settings::ALL.len());
}

#[test]
fn every_key_of_the_schema_is_documented() {
    let (page, schema) = (page("configuration.md"), config::schema());
    let keys = |object: &Value| {
        object["properties"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<BTreeSet<_>>()
    };
    let documented: Vec<_> = first_column(&page, "Servers").into_iter().collect();
    assert_eq!(
        documented,
        Vec::from_iter(keys(&schema["$defs"]["McpServer"]))
    );
    for key in keys(&schema) {
        assert!(
            page.contains(&format!("`{key}`")) || page.contains(&format!("`{key}.")),
            "{key}"
        );
    }
}

#[test]
fn the_diagnostic_codes_are_exactly_those_documented() {
    assert_eq!(
        first_column(&page("configuration.md"), "Diagnostics"),
        Code::WORDS.iter().map(|&code| code.into()).collect()
    );
}

#[test]
fn the_events_and_metrics_are_those_documented() {
    let source = sources(&in_repository("agentd/src"));
    let events = first_column(&page("daemon.md"), "Events");
    for event in &events {
        assert!(
            source.contains(&format!("\"{event}\"")),
            "{event} is never logged"
        );
    }
    for event in source
        .split(" event!(")
        .skip(1)
        .filter_map(|call| call.split('"').nth(1))
    {
        assert!(events.contains(event), "{event} is not documented");
    }
    let table = fs::read_to_string(in_repository("agentd/src/metrics.rs")).unwrap();
    let metrics: BTreeSet<_> = table
        .split('"')
        .filter(|text| text.starts_with("agent_"))
        .map(String::from)
        .collect();
    let documented = first_column(&page("operations.md"), "Metrics and probes");
    assert_eq!(
        metrics,
        documented
            .into_iter()
            .filter(|name| !name.starts_with('/'))
            .collect()
    );
}

#[test]
fn the_example_config_is_valid() {
    let output = agentd()
        .args(["--validate-config", "--file-only", "--config"])
        .arg(in_repository("examples/config.json"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr_of(&output));
}

#[cfg(feature = "hot-reload")]
#[test]
fn the_reload_example_shows_each_outcome() {
    let output = std::process::Command::new(in_repository("examples/reload.sh"))
        .arg(agentd().get_program())
        .output()
        .unwrap();
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{shown}{}", stderr_of(&output));
    for outcome in [
        r#"changed=["model"]"#,
        r#"reason="invalid""#,
        r#"reason="restart_required""#,
    ] {
        assert!(shown.contains(outcome), "{shown}");
    }
}

#[cfg(all(feature = "config-watch", feature = "runtime-layers", feature = "tls"))]
mod with_every_feature {
    use super::*;

    #[test]
    fn the_runtime_layers_example_is_valid() {
        let example = in_repository("examples/layers");
        let args = [
            "--validate-config",
            "--file-only",
            "--policy",
            "policy.yaml",
            "--runtime-dir",
            "runtime",
        ];
        let output = agentd().current_dir(&example).args(args).output().unwrap();
        assert!(output.status.success(), "{}", stderr_of(&output));
        for block in page("runtime-layers.md")
            .split("```")
            .filter_map(|block| block.strip_prefix("yaml\n# "))
        {
            let (file, text) = block.split_once('\n').unwrap();
            assert_eq!(fs::read_to_string(example.join(file)).unwrap(), text);
        }
    }

    #[test]
    fn the_help_matches_its_golden() {
        let help = String::from_utf8(agentd().arg("--help").output().unwrap().stdout).unwrap();
        insta::with_settings!({
            snapshot_path => "../../golden/agentd",
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            insta::assert_snapshot!("help", help);
        });
    }
}
