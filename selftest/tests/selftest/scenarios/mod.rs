//! Scenarios as a user writes them.

mod expectations;
mod manual;
mod mistakes;
mod own_requirements;

use crate::support::TestDir;

/// Two lines, so that what follows it begins on line 3.
const HEADER: &str = "requirement = \"ANY-ORDER\"\nabout = \"Ours.\"\n";

/// Writes `ours/acme/NAME`. `top` is one more line of keys, and the steps begin on line 5.
fn write_scenario(dir: &TestDir, name: &str, top: &str, steps: &[&str]) {
    let steps: String = steps
        .iter()
        .map(|step| format!("{{ {step} }},\n"))
        .collect();
    dir.write(
        &format!("ours/acme/{name}/case.toml"),
        format!("{HEADER}{top}\nsteps = [\n{steps}]\n"),
    );
}
