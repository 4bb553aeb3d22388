//! YAML, with its aliases unexpanded and its plain words unquoted. It is written in block style.

use std::collections::HashSet;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use super::node::{Body, Key, MAX_DEPTH, Member, Node};

pub fn read(text: &str) -> Option<Vec<Node>> {
    let events = Parser::new_from_str(text).map(|parsed| parsed.ok().map(|(event, _)| event));
    let mut events = events.map_while(|event| event);
    let mut roots = Vec::new();
    loop {
        match events.next()? {
            Event::StreamEnd => return Some(roots),
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
            first => roots.push(node(first, &mut events, 0)?),
        }
    }
}

/// `None` for tags and for keys that are no scalars, which no config has a use for.
fn node<'t>(
    first: Event<'t>,
    events: &mut impl Iterator<Item = Event<'t>>,
    depth: usize,
) -> Option<Node> {
    let mut next = |end: Event| -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        loop {
            match events.next().filter(|_| depth < MAX_DEPTH)? {
                event if event == end => return Some(nodes),
                event => nodes.push(node(event, events, depth + 1)?),
            }
        }
    };
    let (body, anchor) = match first {
        Event::Alias(anchor) => (Body::Alias(anchor), 0),
        Event::Scalar(text, ScalarStyle::Plain, anchor, None) if !text.contains('\n') => {
            let value = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(&*text));
            (
                Body::Scalar {
                    raw: text.into(),
                    value: Some(value),
                },
                anchor,
            )
        }
        Event::Scalar(text, _, anchor, None) => (Node::from(&Value::from(text)).body, anchor),
        Event::SequenceStart(anchor, None) => (Body::List(next(Event::SequenceEnd)?), anchor),
        Event::MappingStart(anchor, None) => {
            (Body::Map(members(next(Event::MappingEnd)?)?), anchor)
        }
        _ => return None,
    };
    Some(Node {
        anchor: (anchor > 0).then_some(anchor),
        ..Node::new(body)
    })
}

fn members(keys_and_values: Vec<Node>) -> Option<Vec<Member>> {
    let (mut nodes, mut members) = (keys_and_values.into_iter(), Vec::new());
    while let Some(key) = nodes.next() {
        let text = key.text().map(String::from);
        let Body::Scalar { raw, .. } = key.body else {
            return None;
        };
        members.push(Member {
            key: Key {
                text: text.unwrap_or(raw.clone()),
                raw,
            },
            ..Member::new(nodes.next()?)
        });
    }
    Some(members)
}

/// `None` if an alias has come to stand before its anchor.
pub fn write(roots: &[Node]) -> Option<String> {
    let document = |root| {
        Some(
            lines(root, &mut HashSet::new())?
                .join("\n")
                .trim_start()
                .to_owned()
                + "\n",
        )
    };
    Some(
        roots
            .iter()
            .map(document)
            .collect::<Option<Vec<_>>>()?
            .join("---\n"),
    )
}

/// The first line is what follows the node's key or dash, and may be empty.
fn lines(node: &Node, anchors: &mut HashSet<usize>) -> Option<Vec<String>> {
    anchors.extend(node.anchor);
    let anchor = node
        .anchor
        .map(|number| format!(" &a{number}"))
        .unwrap_or_default();
    let parts: Vec<(String, &Node)> = match &node.body {
        Body::Scalar { raw, .. } => return Some(vec![format!("{anchor} {raw}")]),
        Body::Alias(number) => {
            return anchors
                .contains(number)
                .then(|| vec![format!(" *a{number}")]);
        }
        Body::List(items) if items.is_empty() => return Some(vec![format!("{anchor} []")]),
        Body::Map(members) if members.is_empty() => return Some(vec![format!("{anchor} {{}}")]),
        Body::List(items) => items.iter().map(|item| ("-".into(), item)).collect(),
        Body::Map(members) => members
            .iter()
            .map(|member| (format!("{}:", member.key.raw), &member.value))
            .collect(),
    };
    let mut all = vec![anchor];
    for (head, part) in parts {
        let mut below = lines(part, anchors)?.into_iter();
        let mut first = below.next()?;
        // An item's first key shares the dash's line, as people write it.
        if head == "-" && first.is_empty() {
            first = format!(" {}", below.next()?);
        }
        all.push(head + &first);
        all.extend(below.map(|line| format!("  {line}")));
    }
    Some(all)
}
