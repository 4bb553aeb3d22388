//! Warnings about values that are valid, and probably not what was meant.

use super::problem::{Code, Problem};
use super::servers::Transport;
use crate::secret::{Template, inline};

/// The warnings about a server, each with its key in the file.
pub fn about_server(transport: &Transport) -> Vec<(&'static str, Problem)> {
    let launch = match transport {
        Transport::Stdio(launch) => launch,
        Transport::Http { endpoint, .. } => {
            let query = endpoint.query.as_ref().map(|query| query.expose());
            let mut parts = query.into_iter().chain([endpoint.path.as_str()]);
            let found = parts.any(has_variable).then(not_expanded);
            return Vec::from_iter(found.map(|problem| ("endpoint", problem)));
        }
    };
    let mut found = Vec::new();
    if !inline::find(&launch.argv).is_empty() {
        let msg = "an argument looks like a credential, which anyone on the host can see in ps";
        let hint = "have the server read a variable, and name that in env_passthrough";
        found.push((
            "argv",
            Problem::new(Code::SecretInArguments, msg).hint(hint),
        ));
    }
    if has_variable(&launch.command) {
        found.push(("command", not_expanded()));
    }
    // A shell fills its variables in, and so may a server that is passed them.
    let is_passed = |text: &str| {
        launch
            .env_passthrough
            .iter()
            .any(|name| text.contains(name))
    };
    let is_stray = |text: &String| has_variable(text) && !is_passed(text);
    if launch.argv.iter().any(is_stray) && !launch.command.ends_with("sh") {
        found.push(("argv", not_expanded()));
    }
    found
}

pub fn about_header(value: &str) -> Option<Problem> {
    // What a template shows is its text without the references.
    let text = Template::parse(value).ok()?.to_string();
    let word = text.rsplit([' ', '=']).next().unwrap_or_default();
    let name = (word.strip_prefix('$')).or_else(|| word.strip_prefix('%')?.strip_suffix('%'));
    let is_name = name.is_some_and(|name| name.starts_with(char::is_alphabetic));
    (has_variable(&text) || text.contains("{{") || is_name).then(not_expanded)
}

/// For a model's name. A URI may well hold a `$`.
pub fn about_model(name: &str) -> Option<Problem> {
    has_variable(name).then(not_expanded)
}

/// A variable as shells, Compose, Kubernetes and editors write it.
fn has_variable(text: &str) -> bool {
    // Most text has none of these, and is spared the searches below.
    if !text.bytes().any(|byte| b"${/".contains(&byte)) {
        return false;
    }
    let names_one = |rest: &str| match rest.as_bytes() {
        [b'{' | b'(', first, ..] => first.is_ascii_alphabetic() || b"_{".contains(first),
        [first, second, ..] => {
            first.is_ascii_uppercase() && matches!(second, b'A'..=b'Z' | b'0'..=b'9' | b'_')
        }
        _ => false,
    };
    text.split('$').skip(1).any(names_one)
        || ["{env:", "{file:", "{secret:", "os.environ/"]
            .iter()
            .any(|start| text.contains(start))
}

fn not_expanded() -> Problem {
    let msg = "this looks like a variable, but it is used as it is written";
    Problem::new(Code::NotExpanded, msg)
        .hint("only {{secret:NAME}} and {{secret-file:PATH}} are filled in, and only in a header")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_of_other_tools_are_told_from_text() {
        for value in [
            "${TEAM}",
            "a ${env:TEAM}",
            "$TEAM",
            "$(TEAM)",
            "Bearer $team",
            "$K8S_TEAM",
            "%TEAM%",
            "$env:TEAM",
            "{secret:TEAM}",
            "{env:TEAM}",
            "${{ secrets.TEAM }}",
            "{{ secret:TEAM }}",
            "{{secret:A}}-${B}",
        ] {
            assert!(about_header(value).is_some(), "{value}");
        }
        for value in ["{{secret:TEAM}}", "US$ 5", "$5", r#"{"a":{"b":1}}"#] {
            assert_eq!(about_header(value), None, "{value}");
        }
    }
}
