//! JSON with comments, and with the mistakes that people make in it.

use std::sync::LazyLock;

use regex::Regex;

use super::node::{Body, Commas, Key, MAX_DEPTH, Member, Node};

static FILLER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?s:[\s\u{feff}]|//[^\r\n]*|/\*.*?(\*/|$))*").expect("a valid pattern")
});

/// A string in any quotes, perhaps cut off, or a bare word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?s:"(\\.|[^"\\])*\\?("|$)|'[^']*'|“[^”]*”|[^\s,:\[\]{}/]+)"#)
        .expect("a valid pattern")
});

/// What holds of the text as a whole.
pub struct Outline {
    /// What follows the last value.
    filler: String,
    is_cut_off: bool,
    pub has_comments: bool,
}

pub fn read(text: &str) -> Option<(Vec<Node>, Outline)> {
    let mut reader = Reader {
        rest: text,
        is_cut_off: false,
        has_comments: false,
    };
    let mut roots = Vec::new();
    loop {
        let lead = reader.filler();
        if reader.rest.is_empty() {
            let Reader {
                is_cut_off,
                has_comments,
                ..
            } = reader;
            return Some((
                roots,
                Outline {
                    filler: lead,
                    is_cut_off,
                    has_comments,
                },
            ));
        }
        roots.push(reader.node(lead, 0)?);
    }
}

/// `None` if a flaw of the original has no place to show.
pub fn write(roots: &[Node], outline: &Outline) -> Option<String> {
    let mut text = roots.iter().map(write_node).collect::<Option<String>>()?;
    if outline.is_cut_off {
        text.pop();
    }
    Some(text + &outline.filler)
}

fn write_node(node: &Node) -> Option<String> {
    let member = |member: &Member| {
        Some(format!(
            "{}{}:{}",
            member.lead,
            member.key.raw,
            write_node(&member.value)?
        ))
    };
    let (open, parts, close) = match &node.body {
        Body::Scalar { raw, .. } => return Some(format!("{}{raw}", node.lead)),
        Body::Alias(_) => return None,
        Body::List(items) => (
            '[',
            items.iter().map(write_node).collect::<Option<Vec<_>>>()?,
            ']',
        ),
        Body::Map(members) => ('{', members.iter().map(member).collect::<Option<_>>()?, '}'),
    };
    let inside = match (node.commas, &parts[..]) {
        (Commas::Sound, _) => parts.join(","),
        (Commas::OneTrailing, [_, ..]) => parts.join(",") + ",",
        (Commas::OneMissing, [first, rest @ ..]) if !rest.is_empty() => {
            format!("{first} {}", rest.join(","))
        }
        _ => return None,
    };
    Some(format!("{}{open}{inside}{}{close}", node.lead, node.tail))
}

#[derive(Clone)]
struct Reader<'t> {
    rest: &'t str,
    is_cut_off: bool,
    has_comments: bool,
}

impl<'t> Reader<'t> {
    fn node(&mut self, lead: String, depth: usize) -> Option<Node> {
        let node = if depth > MAX_DEPTH {
            return None;
        } else if self.eat('[') {
            self.container(']', Body::List, |reader, lead| reader.node(lead, depth + 1))?
        } else if self.eat('{') {
            self.container('}', Body::Map, |reader, lead| {
                reader.member(lead, depth + 1)
            })?
        } else {
            self.scalar()?
        };
        Some(Node { lead, ..node })
    }

    fn container<T>(
        &mut self,
        close: char,
        body: fn(Vec<T>) -> Body,
        part: impl Fn(&mut Self, String) -> Option<T>,
    ) -> Option<Node> {
        let (mut parts, mut commas) = (Vec::new(), Commas::Sound);
        loop {
            let mut filler = self.filler();
            let has_comma = !parts.is_empty() && self.eat(',');
            filler += &self.filler();
            self.is_cut_off |= self.rest.is_empty();
            if self.is_cut_off || self.eat(close) {
                let commas = if has_comma && !self.is_cut_off {
                    Commas::OneTrailing
                } else {
                    commas
                };
                return Some(Node {
                    tail: filler,
                    commas,
                    ..Node::new(body(parts))
                });
            }
            if !has_comma && !parts.is_empty() {
                commas = Commas::OneMissing;
            }
            match part(self, filler) {
                Some(part) => parts.push(part),
                // The text ends inside this part, which is left out.
                None if self.rest.is_empty() => {}
                None => return None,
            }
        }
    }

    fn member(&mut self, lead: String, depth: usize) -> Option<Member> {
        let raw = self.word()?;
        let before_colon = self.filler();
        self.eat(':').then_some(())?;
        let value_lead = before_colon + &self.filler();
        let text = serde_json::from_str(raw)
            .unwrap_or_else(|_| raw.trim_matches(['"', '\'', '“', '”']).into());
        Some(Member {
            lead,
            key: Key {
                text,
                raw: raw.into(),
            },
            value: self.node(value_lead, depth)?,
        })
    }

    /// Bare words with only a comment or a space between them are one malformed value, as in
    /// `1/**/0`.
    fn scalar(&mut self) -> Option<Node> {
        let mut raw = String::from(self.word()?);
        loop {
            let mut ahead = self.clone();
            let (filler, word) = (ahead.filler(), ahead.word());
            let is_key = ahead.clone().key_follows();
            match word.filter(|word| !is_key && word.starts_with(char::is_alphanumeric)) {
                Some(word) => (*self, raw) = (ahead, raw + &filler + word),
                None => {
                    return Some(Node::new(Body::Scalar {
                        value: serde_json::from_str(&raw).ok(),
                        raw,
                    }));
                }
            }
        }
    }

    fn key_follows(mut self) -> bool {
        self.filler();
        self.eat(':')
    }

    fn filler(&mut self) -> String {
        let filler = self.take(&FILLER).unwrap_or_default();
        self.has_comments |= filler.contains('/');
        filler.into()
    }

    fn word(&mut self) -> Option<&'t str> {
        self.take(&WORD)
    }

    fn take(&mut self, pattern: &Regex) -> Option<&'t str> {
        let taken;
        (taken, self.rest) = self.rest.split_at(pattern.find(self.rest)?.end());
        Some(taken)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest
            .strip_prefix(mark)
            .map(|rest| self.rest = rest)
            .is_some()
    }
}
