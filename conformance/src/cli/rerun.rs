//! The command that runs one check again.

use super::args::RunArgs;

/// Repeats what can change a check's result. A variable is given by name alone, as its
/// value may be secret.
pub fn rerun_arguments(args: &RunArgs) -> anyhow::Result<String> {
    let mut words: Vec<String> = Vec::new();
    let mut add = |flag: &str, values: Vec<String>| {
        words.extend(values.into_iter().flat_map(|value| [flag.into(), value]))
    };
    let shown = |path: &std::path::PathBuf| path.display().to_string();
    add("--bin", args.bin.iter().map(shown).collect());
    add("--dialect", args.dialect.iter().map(shown).collect());
    add("--arg", args.args.clone());
    add(
        "--env",
        args.env.iter().map(|(name, _)| name.clone()).collect(),
    );
    add(
        "--assume",
        args.assume.iter().map(ToString::to_string).collect(),
    );
    add(
        "--require",
        args.required_capabilities()
            .map(|own| own.to_string())
            .collect(),
    );
    add("--fixtures", args.fixtures.iter().map(shown).collect());
    add("--golden", args.golden.iter().map(shown).collect());
    add(
        "--timeout-scale",
        Vec::from_iter((args.timeout_scale != 1.0).then(|| args.timeout_scale.to_string())),
    );
    words.extend(args.strict.then(|| "--strict".into()));
    words.extend(args.wait_for_cron.then(|| "--wait-for-cron".into()));
    words.extend(args.thorough.then(|| "--thorough".into()));
    words.push("--exact".into());
    Ok(shlex::try_join(words.iter().map(String::as_str))?)
}
