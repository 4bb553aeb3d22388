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
    let mut name = "";
    for (index, argument) in arguments.iter().map(AsRef::as_ref).enumerate() {
        let mut note = |secret: &str| {
            let start = secret.as_ptr().addr() - argument.as_ptr().addr();
            found.extend(is_literal(secret).then_some((index, start..start + secret.len())));
        };
        if let Some(secret) = whole_value(name, argument) {
            note(secret);
            name = "";
            continue;
        }
        // An argument may be a whole script.
        for word in argument.split_whitespace() {
            let word = word.trim_matches(['"', '\'']);
            if is_scheme(word) && is_secret(name, word) {
                continue;
            }
            match whole_value(name, word) {
                Some(secret) => note(secret),
                None => in_word(word).into_iter().for_each(&mut note),
            }
            let is_name = word.starts_with('-') || word.ends_with(':') || word.ends_with("Bearer");
            name = if is_name && !word.contains('=') {
                word
            } else {
                ""
            };
        }
    }
    found
}

/// The credential that runs to the end of `text`: after the flag `before`, in `--flag=value`, or in
/// a header.
fn whole_value<'a>(before: &str, text: &'a str) -> Option<&'a str> {
    if is_secret(before, text) && !text.starts_with('-') {
        return Some(text);
    }
    let (name, value) = text.split_once(if text.starts_with('-') { '=' } else { ':' })?;
    let is_plain = name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let value = value.trim().trim_matches(['"', '\'']);
    (is_plain && !value.starts_with("//") && is_secret(name, value)).then(|| without_scheme(value))
}

/// A header's value as it may be shown.
pub fn masked_header(name: &str, value: &str) -> String {
    let secret = without_scheme(value);
    if is_secret(name, value) && is_literal(secret) && !value.contains(MASK) {
        value.replace(secret, MASK)
    } else {
        value.into()
    }
}

fn without_scheme(value: &str) -> &str {
    let split = value.split_once(' ').filter(|(first, _)| is_scheme(first));
    split.map_or(value, |(_, rest)| rest.trim())
}

fn is_scheme(word: &str) -> bool {
    let schemes = ["bearer", "basic", "token", "apikey"];
    schemes
        .iter()
        .any(|scheme| word.eq_ignore_ascii_case(scheme))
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
            if is_secret(name, value) && !name.starts_with("//") {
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

/// Some names, such as `--sort-key`, count only with a value that is no plain word.
fn is_secret(name: &str, value: &str) -> bool {
    if name.is_empty() {
        return false;
    }
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    let plain = letters.collect::<String>().to_ascii_lowercase();
    let mut words = name.rsplit(|c: char| !c.is_ascii_alphanumeric());
    let last = words.find(|word| !word.is_empty()).unwrap_or_default();
    let is_last = |words: &[&str]| words.iter().any(|word| last.eq_ignore_ascii_case(word));
    let is_odd = value.len() >= MIN_PREFIXED_KEY_BYTES
        || (value.len() >= 8 && value.contains(|c: char| c.is_ascii_digit()));
    let is_login = is_last(&["u", "user"])
        && (value.split_once(':')).is_some_and(|(user, word)| user != word && !is_number(word));
    matches!(plain.as_str(), "key" | "sig")
        || name.ends_with("_KEY")
        || is_last(&["pass", "pat", "cookie", "bearer", "credentials"])
        || SECRET_ENDINGS.iter().any(|end| plain.ends_with(end))
        || (is_last(&["key", "auth"]) && is_odd && !is_identifier(value))
        || is_login
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_identifier(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

/// Not the path of a file that holds the credential, nor a variable for a shell to fill in.
fn is_literal(value: &str) -> bool {
    let is_elsewhere = ["/", "./", "../", "~/", "$"]
        .iter()
        .any(|start| value.starts_with(start))
        || [".json", ".pem"].iter().any(|end| value.ends_with(end));
    !value.is_empty() && !is_scheme(value) && !is_elsewhere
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
            ("--password=a,b c&d", "--password=***"),
            ("-H|Authorization:Basic abc", "-H|Authorization:Basic ***"),
            ("-H|Authorization: Other abc", "-H|Authorization: ***"),
            ("-H|Cookie: session=abc", "-H|Cookie: ***"),
            (
                "--db-pass|abc|--openai-key|abc12345",
                "--db-pass|***|--openai-key|***",
            ),
            ("-u|admin:abc|--auth=abc12345", "-u|***|--auth=***"),
            (
                "-c|curl -H 'Authorization: Bearer abc' a",
                "-c|curl -H 'Authorization: Bearer ***' a",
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
            "--auth|oauth|-u|1000:1000|--credentials|gcp.json|--partition-key|customer_account_id",
            "--key|/etc/tls/key.pem|--password|--verbose",
            "ssh://git@host:22/a|http://host:80/@scope/a|http://secret:8080",
            "-c|exec server --token \"$TOKEN\"",
        ] {
            let arguments: Vec<_> = typed.split('|').collect();
            assert_eq!(find(&arguments), [], "{typed}");
        }
    }

    #[test]
    fn a_header_is_masked_by_its_name() {
        assert_eq!(masked_header("x-auth-token", "Bearer abc"), "Bearer ***");
        assert_eq!(masked_header("x-auth-token", "v1 ***"), "v1 ***");
        assert_eq!(masked_header("x-team", "abc12345"), "abc12345");
    }
}
