//! Finds credentials that were typed into a command's arguments or a URI. It goes by their shape.

use std::ops::Range;

use super::MASK;
use super::redact::{has_key_prefix, looks_like_credential};

/// What a name ends in, without its case and punctuation, if its value is a credential.
const SECRET_ENDINGS: [&str; 13] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "apikey",
    "accesskey",
    "accountkey",
    "secretkey",
    "privatekey",
    "credential",
    "authorization",
];
const MIN_PREFIXED_KEY_BYTES: usize = 16;

/// Each credential, as the index of its argument and its place in that.
pub fn find(arguments: &[impl AsRef<str>]) -> Vec<(usize, Range<usize>)> {
    let mut found = Vec::new();
    let mut follows_name = false;
    for (index, argument) in arguments.iter().map(AsRef::as_ref).enumerate() {
        // An argument may be a whole script, or a header. One that follows a flag is a value.
        let is_one_value = follows_name;
        for word in argument.split(|c: char| c.is_whitespace() && !is_one_value) {
            let word = word.trim_matches(['"', '\'']);
            if word.is_empty() {
                continue;
            }
            let is_scheme = ["bearer", "basic", "token"]
                .iter()
                .any(|scheme| word.eq_ignore_ascii_case(scheme));
            let secrets = if follows_name && !is_scheme && !word.starts_with('-') {
                vec![word]
            } else {
                in_word(word)
            };
            for secret in secrets.into_iter().filter(|secret| is_literal(secret)) {
                let start = secret.as_ptr().addr() - argument.as_ptr().addr();
                found.push((index, start..start + secret.len()));
            }
            let is_name = word.starts_with('-') || word.ends_with(':');
            follows_name = (is_name && !word.contains('=') && is_secret_name(word))
                || (follows_name && is_scheme)
                || word.ends_with("Bearer");
        }
    }
    found
}

/// The arguments with `***` for each credential.
pub fn masked(arguments: &[impl AsRef<str>]) -> Vec<String> {
    let found = find(arguments);
    let mask = |(index, argument): (usize, &str)| {
        let mut places: Vec<_> = found.iter().filter(|(of, _)| *of == index).collect();
        places.sort_by_key(|(_, place)| place.start);
        let (mut shown, mut done) = (String::new(), 0);
        for (_, place) in places {
            if place.start >= done {
                shown = shown + &argument[done..place.start] + MASK;
            }
            done = done.max(place.end);
        }
        shown + &argument[done..]
    };
    let arguments = arguments.iter().map(AsRef::as_ref);
    arguments.enumerate().map(mask).collect()
}

pub fn masked_uri(uri: &str) -> String {
    masked(&[uri]).concat()
}

/// A URL's password, the value of each `name=value` with a telling name, and well-known keys.
fn in_word(word: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    if let Some((before, host)) = word.rsplit_once('@') {
        let user = before.split_once("://").map(|(_, user)| user);
        // Go's MySQL driver takes `user:password@tcp(host)`.
        let user = user.or(host.starts_with("tcp(").then_some(before));
        secrets.extend(user.and_then(|user| match user.split_once(':') {
            Some((_, password)) => Some(password).filter(|_| !is_host_and_path(user)),
            None => Some(user).filter(|user| !user.contains('/') && looks_like_credential(user)),
        }));
    }
    for mut pair in word.split(['?', '&', ';', ',']) {
        loop {
            let value = pair.trim_matches(['"', '\'', '{', '}']);
            if has_key_prefix(value) && value.len() >= MIN_PREFIXED_KEY_BYTES {
                secrets.push(value);
            }
            let Some((name, value)) = pair.split_once(['=', ':']) else {
                break;
            };
            // In a URL, what stands before a colon is a host or a user.
            if is_secret_name(name) && !name.starts_with("//") {
                secrets.push(value.trim_matches(['"', '\'']).trim_end_matches(['"', '}']));
                break;
            }
            pair = value;
        }
    }
    secrets
}

/// `host:8080/path`, where the `@` belongs to the path.
fn is_host_and_path(text: &str) -> bool {
    let authority = text.split_once('/').map(|(authority, _)| authority);
    authority.is_some_and(|authority| {
        (authority.rsplit_once(':')).is_none_or(|(_, port)| port.parse::<u16>().is_ok())
    })
}

fn is_secret_name(name: &str) -> bool {
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    let plain = letters.collect::<String>().to_ascii_lowercase();
    matches!(plain.as_str(), "key" | "pass" | "pat" | "sig")
        || ["_KEY", "_PASS", "_PAT"]
            .iter()
            .any(|end| name.ends_with(end))
        || SECRET_ENDINGS.iter().any(|end| plain.ends_with(end))
}

/// Not the path of a file that holds the credential, nor a variable for a shell to fill in.
fn is_literal(value: &str) -> bool {
    !value.is_empty()
        && value != "Bearer"
        && !["/", "./", "../", "~/", "$"]
            .iter()
            .any(|start| value.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_and_the_rest_of_the_argument_stays() {
        for (typed, shown) in [
            ("postgres://app:app@db/app", "postgres://app:***@db/app"),
            ("--dsn=redis://:p@s/s@db:1", "--dsn=redis://:***@db:1"),
            ("root:pw@tcp(db)/a", "root:***@tcp(db)/a"),
            ("--api-key|two words|next", "--api-key|***|next"),
            ("--accessToken=a=b", "--accessToken=***"),
            ("-e|SERVICE_KEY=abc", "-e|SERVICE_KEY=***"),
            ("--env=GITHUB_TOKEN=abc", "--env=GITHUB_TOKEN=***"),
            (
                "-H|Authorization: Bearer abc",
                "-H|Authorization: Bearer ***",
            ),
            ("-H|Authorization:Bearer abc", "-H|Authorization:Bearer ***"),
            ("-H|X-Api-Key:abc", "-H|X-Api-Key:***"),
            ("https://a/b?v=1&api_key=abc", "https://a/b?v=1&api_key=***"),
            ("Host=db;Password=abc;Port=1", "Host=db;Password=***;Port=1"),
            (r#"{"a":1,"apiKey":"abc"}"#, r#"{"a":1,"apiKey":"***"}"#),
            (
                "-c|exec a --password 'abc' -v",
                "-c|exec a --password '***' -v",
            ),
            ("ghp_abcdefghijklmnop", "***"),
        ] {
            let arguments: Vec<_> = typed.split('|').collect();
            assert_eq!(masked(&arguments).join("|"), shown);
        }
    }

    #[test]
    fn ordinary_arguments_hold_none() {
        for typed in [
            "-y|@scope/server@1.2.3|sk-learn",
            "--max-tokens|100|--sort-key|name|--token-file|token.txt",
            "--key|/etc/tls/key.pem|--password|--verbose",
            "ssh://git@host:22/a|http://host:80/@scope/a|http://secret:8080",
            "-c|exec server --token \"$TOKEN\"",
        ] {
            let arguments: Vec<_> = typed.split('|').collect();
            assert_eq!(find(&arguments), [], "{typed}");
        }
    }
}
