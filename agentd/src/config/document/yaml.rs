//! YAML 1.2, read into the same tree as JSON (feature `config-yaml`).

use std::collections::HashMap;

use saphyr::Scalar;
use saphyr_parser::{Event, Marker, Parser, StrInput};

use super::tree::{
    Data, MAX_FILE_BYTES, MAX_KEYS_AND_VALUES, MAX_NESTING, Malformed, Member, Node, empty,
    too_deep, too_many_tokens,
};
use crate::config::diagnostic::Position;
use crate::config::problem::{Code, Problem};

/// The parser reads a whole `[…]` ahead in case it is a key, which no limit below could stop.
const MAX_PUNCTUATION: usize = 300_000;

/// The tree, and the position of each mark.
pub(super) fn parse(text: &str) -> Result<(Node<'_>, Vec<Position>), Malformed> {
    if text.bytes().filter(|byte| b",:?[{".contains(byte)).count() > MAX_PUNCTUATION {
        let msg = format!(
            "the file is too large for YAML: the limit is {MAX_PUNCTUATION} \
             commas, colons and brackets"
        );
        return Err(Problem::new(Code::TooLarge, msg).hint("use JSON").into());
    }
    let mut reader = YamlReader {
        parser: Parser::new_from_str(text),
        at: Position { line: 1, column: 1 },
        positions: Vec::new(),
        anchors: HashMap::new(),
        tokens: 0,
        bytes: 0,
    };
    let root = reader.node(0)?.ok_or_else(empty)?;
    if reader.node(0)?.is_some() {
        return Err(reader.fail(syntax("the file holds more than one document")));
    }
    Ok((root, reader.positions))
}

struct YamlReader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    at: Position,
    positions: Vec<Position>,
    anchors: HashMap<usize, Data<'a>>,
    /// The size so far, with every copy that an anchor or an alias makes.
    tokens: u32,
    bytes: usize,
}

impl<'a> YamlReader<'a> {
    /// The next node, or `None` at the end of its collection or of the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node<'a>>, Malformed> {
        let event = self.event()?;
        let mark = self.positions.len() as u32;
        if let Event::SequenceEnd | Event::MappingEnd | Event::StreamEnd = event {
            return Ok(None);
        }
        self.positions.push(self.at);
        self.spend(0)?;
        let (data, anchor) = match event {
            Event::SequenceStart(..) | Event::MappingStart(..) if depth == MAX_NESTING => {
                return Err(self.fail(too_deep()));
            }
            Event::SequenceStart(anchor, _) => (self.sequence(depth + 1)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(depth + 1)?, anchor),
            Event::Scalar(text, style, anchor, tag) => {
                let is_known = tag.as_ref().is_none_or(|tag| tag.is_yaml_core_schema());
                let scalar = Scalar::parse_from_cow_and_metadata(text, style, tag.as_ref())
                    .filter(|_| is_known);
                let Some(scalar) = scalar else {
                    return Err(self.fail(syntax("a tag is unknown or does not fit its value")));
                };
                (data_of(scalar), anchor)
            }
            Event::Alias(anchor) => {
                let data = self.anchors.get(&anchor).cloned();
                let data = data.ok_or_else(|| self.fail(syntax("an alias refers to itself")))?;
                self.spend_on_copy(&data, depth)?;
                (data, 0)
            }
            _ => return Err(self.fail(syntax("expected a value"))),
        };
        if anchor != 0 {
            self.spend_on_copy(&data, depth)?;
            self.anchors.insert(anchor, data.clone());
        }
        Ok(Some(Node { mark, data }))
    }

    fn sequence(&mut self, depth: usize) -> Result<Data<'a>, Malformed> {
        let mut items = Vec::new();
        while let Some(item) = self.node(depth)? {
            items.push(item);
        }
        Ok(Data::Array(items))
    }

    fn mapping(&mut self, depth: usize) -> Result<Data<'a>, Malformed> {
        let mut members = Vec::new();
        while let Some(key) = self.node(depth)? {
            let Data::String(key) = key.data else {
                return Err(self.fail(syntax("a key must be a string")));
            };
            let value = self
                .node(depth)?
                .ok_or_else(|| self.fail(syntax("a key has no value")))?;
            members.push(Member { key, value });
        }
        Ok(Data::Object(members))
    }

    fn event(&mut self) -> Result<Event<'a>, Malformed> {
        loop {
            match self.parser.next() {
                None => return Ok(Event::StreamEnd),
                Some(Ok((
                    Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd,
                    _,
                ))) => {}
                Some(Ok((event, span))) => {
                    self.at = position(&span.start);
                    return Ok(event);
                }
                Some(Err(error)) => {
                    self.at = position(error.marker());
                    let too_nested = error.info().contains("recursion limit");
                    return Err(self.fail(if too_nested {
                        too_deep()
                    } else {
                        syntax(error.info())
                    }));
                }
            }
        }
    }

    /// Holds the expanded document to the limits of a JSON file, which defuses alias bombs.
    fn spend_on_copy(&mut self, data: &Data<'_>, depth: usize) -> Result<(), Malformed> {
        match data {
            Data::Array(_) | Data::Object(_) if depth == MAX_NESTING => Err(self.fail(too_deep())),
            Data::Array(items) => {
                self.spend(0)?;
                items
                    .iter()
                    .try_for_each(|item| self.spend_on_copy(&item.data, depth + 1))
            }
            Data::Object(members) => {
                self.spend(0)?;
                members.iter().try_for_each(|Member { key, value }| {
                    self.spend(key.len())?;
                    self.spend_on_copy(&value.data, depth + 1)
                })
            }
            Data::String(text) => self.spend(text.len()),
            _ => self.spend(0),
        }
    }

    /// Counts one token, with `bytes` of copied text.
    fn spend(&mut self, bytes: usize) -> Result<(), Malformed> {
        self.tokens += 1;
        self.bytes += bytes;
        if self.bytes > MAX_FILE_BYTES {
            let msg = format!("aliases expand to more than {} MiB", MAX_FILE_BYTES >> 20);
            return Err(self.fail(Problem::new(Code::TooLarge, msg)));
        }
        if self.tokens > MAX_KEYS_AND_VALUES {
            return Err(
                self.fail(too_many_tokens().hint("each alias counts as a copy of its anchor"))
            );
        }
        Ok(())
    }

    fn fail(&self, problem: Problem) -> Malformed {
        Malformed {
            problem,
            position: Some(self.at),
        }
    }
}

fn data_of(scalar: Scalar<'_>) -> Data<'_> {
    match scalar {
        Scalar::Null => Data::Null,
        Scalar::Boolean(value) => Data::Bool(value),
        Scalar::Integer(value) => {
            u64::try_from(value).map_or(Data::Real(value as f64), Data::Integer)
        }
        Scalar::FloatingPoint(value) => Data::Real(*value),
        Scalar::String(text) => Data::String(text),
    }
}

fn position(marker: &Marker) -> Position {
    Position {
        line: marker.line() as u32,
        column: marker.col() as u32 + 1,
    }
}

fn syntax(cause: &str) -> Problem {
    Problem::new(Code::Syntax, format!("not valid YAML: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> Option<Code> {
        parse(text).err().map(|malformed| malformed.problem.code)
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let mut bomb = String::from("a0: &a0 [x, x, x, x, x, x, x, x]\n");
        for level in 1..12 {
            bomb += &format!(
                "a{level}: &a{level} [{}]\n",
                vec![format!("*a{}", level - 1); 8].join(", ")
            );
        }
        assert_eq!(refusal(&bomb), Some(Code::TooLarge));
    }

    #[test]
    fn aliases_cannot_nest_past_the_limit() {
        let (open, close) = ("[".repeat(40), "]".repeat(40));
        assert_eq!(
            refusal(&format!("a: &a {open}{close}\nb: {open}*a{close}")),
            Some(Code::TooDeep)
        );
    }

    #[test]
    fn a_file_must_hold_exactly_one_document() {
        assert_eq!(refusal("# nothing\n"), Some(Code::Empty));
        assert_eq!(refusal("---\na: 1\n...\n"), None);
        assert_eq!(refusal("a: 1\n---\nb: 2\n"), Some(Code::Syntax));
    }
}
