//! The everyday ways to run the suite, and what it prints by default.

mod findings;
mod interrupts;
mod output_paths;
mod quick;
mod rerun_failed;
mod shards;

use serde_json::Value;

fn statuses(report: &Value) -> Vec<(&str, &str)> {
    let rows = report["checks"].as_array().unwrap().iter();
    rows.map(|row| (row["id"].as_str().unwrap(), row["status"].as_str().unwrap()))
        .collect()
}
