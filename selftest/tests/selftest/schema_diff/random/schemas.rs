//! Random schemas, and random changes to any schema. The vocabulary is small, so that keywords
//! often meet.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::documents::{KEYS, any_value, pick};

pub const DRAFTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

const TYPES: &str = "null boolean integer number string array object";
const PATTERNS: &str = r"^a a b$ ^[ab]+$ ^.$ ^\w*$ \d ^(a|b)$ ^x- \s \ba ^(?!a) ^[^a]{2}$";

const OF_NUMBERS: &str = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf";
const OF_STRINGS: &str = "minLength maxLength pattern pattern format contentEncoding";
const OF_ARRAYS: &str = "items items prefixItems additionalItems unevaluatedItems minItems \
    maxItems uniqueItems contains minContains maxContains";
const OF_OBJECTS: &str = "properties properties properties required additionalProperties \
    patternProperties unevaluatedProperties propertyNames minProperties maxProperties \
    dependencies dependentRequired dependentSchemas";
const OF_ALL: &str = "type enum const allOf anyOf oneOf not if then else $ref $dynamicRef \
    $recursiveRef description";

fn word(rng: &mut Rng, words: &'static str) -> &'static str {
    pick(rng, &Vec::from_iter(words.split(' ')))
}

/// Keywords of other drafts are written too, since they must be ignored.
pub struct Writer<'r> {
    pub rng: &'r mut Rng,
    /// An index into [`DRAFTS`].
    pub draft: usize,
    references: Vec<String>,
    /// Those before it would make a circle, unless they are within a key or an item.
    first_reference: usize,
    /// The type of the schema that is being written. Its parts mostly agree, or it would accept
    /// nothing.
    of_type: &'static str,
}

impl<'r> Writer<'r> {
    pub fn new(rng: &'r mut Rng, draft: usize) -> Self {
        Writer {
            rng,
            draft,
            references: vec!["#".into()],
            first_reference: 0,
            of_type: "any",
        }
    }

    fn a_type(&mut self, among: &'static str) -> &'static str {
        match self.of_type {
            name if name != "any" && self.rng.u8(..8) > 0 => name,
            _ => word(self.rng, among),
        }
    }

    fn a_value(&mut self) -> Value {
        let name = self.a_type(TYPES);
        let mut values = std::iter::repeat_with(|| any_value(self.rng, 1));
        let fits = |value: &Value| match value {
            Value::Null => name == "null",
            Value::Bool(_) => name == "boolean",
            Value::Number(_) => name == "number" || name == "integer",
            Value::String(_) => name == "string",
            Value::Array(_) => name == "array",
            Value::Object(_) => name == "object",
        };
        values.find(fits).unwrap()
    }

    pub fn file(&mut self) -> Value {
        let holder = if self.draft < 3 {
            "definitions"
        } else {
            "$defs"
        };
        let of = |name| format!("#/{holder}/{name}");
        self.references = vec!["#".into(), of("A"), "#b".into(), of("C%3CT%3E")];
        let [mut root, first, mut second] = [(2, 1), (1, 2), (1, 3)].map(|(depth, first)| {
            self.first_reference = first;
            self.object(depth)
        });
        second.as_object_mut().unwrap().remove("$ref");
        match self.draft {
            0 => second["id"] = "#b".into(),
            1 | 2 => second["$id"] = "#b".into(),
            _ => second["$anchor"] = "b".into(),
        }
        if self.rng.bool() {
            let uses = [1, 2].map(|index| json!({"$ref": self.references[index]}));
            match root["type"].as_str() {
                Some("array") => root["items"] = pick(self.rng, &uses),
                Some("object") => root["properties"]["c"] = pick(self.rng, &uses),
                Some(_) => {}
                None => root["anyOf"] = uses.into(),
            }
        }
        root[holder] = json!({"A": first, "B": second, "C<T>": {"type": self.value_of("type", 0)}});
        root["$schema"] = DRAFTS[self.draft].into();
        root
    }

    fn schema(&mut self, depth: usize) -> Value {
        match self.rng.u8(..16) {
            0 if self.draft > 0 => self.rng.bool().into(),
            1 => json!({"$ref": self.value_of("$ref", 0)}),
            2..5 => json!({"type": self.a_type(TYPES)}),
            _ if depth == 0 => {
                let plain = "type enum const minimum maxLength pattern required";
                let keyword = word(self.rng, plain);
                json!({keyword: self.value_of(keyword, 0)})
            }
            _ => self.object(depth - 1),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        let name = self.a_type("integer number string array array object object object any");
        let mut schema = json!({});
        if name != "any" && self.rng.u8(..4) > 0 {
            schema["type"] = name.into();
        }
        for _ in 0..self.rng.u8(1..=4) {
            self.add_keyword(&mut schema, name, depth);
        }
        schema
    }

    fn add_keyword(&mut self, schema: &mut Value, of_type: &'static str, depth: usize) {
        let around = std::mem::replace(&mut self.of_type, of_type);
        let keywords = match of_type {
            _ if self.rng.u8(..4) == 0 => OF_ALL,
            "integer" | "number" => OF_NUMBERS,
            "string" => OF_STRINGS,
            "array" => OF_ARRAYS,
            "object" => OF_OBJECTS,
            _ => OF_ALL,
        };
        let keyword = word(self.rng, keywords);
        let companion = match keyword {
            "then" | "else" => "if",
            "if" => "then",
            "minContains" | "maxContains" => "contains",
            "exclusiveMinimum" if self.draft == 0 => "minimum",
            "exclusiveMaximum" if self.draft == 0 => "maximum",
            "unevaluatedProperties" | "unevaluatedItems" => word(self.rng, "allOf anyOf oneOf if"),
            _ => keyword,
        };
        for keyword in [companion, keyword] {
            schema[keyword] = self.value_of(keyword, depth);
        }
        self.of_type = around;
    }

    fn value_of(&mut self, keyword: &str, depth: usize) -> Value {
        let around = (self.first_reference, self.of_type);
        if keyword.ends_with("roperties") || keyword.ends_with("tems") || keyword == "contains" {
            (self.first_reference, self.of_type) = (0, "any");
        } else if keyword == "propertyNames" {
            self.of_type = "string";
        }
        let value = self.write(keyword, depth);
        (self.first_reference, self.of_type) = around;
        value
    }

    fn write(&mut self, keyword: &str, depth: usize) -> Value {
        let rng = &mut *self.rng;
        match keyword {
            "type" if rng.bool() => self.a_type(TYPES).into(),
            "type" => self.distinct(|it| it.a_type(TYPES).into()),
            "enum" => self.distinct(Self::a_value),
            "const" => self.a_value(),
            "required" => self.distinct(|it| pick(it.rng, &KEYS[..3]).into()),
            "exclusiveMinimum" | "exclusiveMaximum" if self.draft == 0 => rng.bool().into(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => {
                let bounds = json!([-1, 0, 0.5, 1, 1.5, 2, 2.0, 3, 6, u64::MAX]);
                pick(rng, bounds.as_array().unwrap())
            }
            "multipleOf" => pick(rng, json!([0.1, 0.5, 1, 1.5, 2, 3]).as_array().unwrap()),
            _ if keyword.starts_with("min") || keyword.starts_with("max") => rng.u8(..4).into(),
            "pattern" => word(rng, PATTERNS).into(),
            "format" => word(rng, "date ipv4 email uuid uint8").into(),
            "contentEncoding" => "base64".into(),
            "description" => pick(rng, &KEYS).into(),
            "uniqueItems" => (rng.u8(..4) > 0).into(),
            "$ref" | "$dynamicRef" => pick(rng, &self.references[self.first_reference..]).into(),
            "$recursiveRef" => "#".into(),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => self.schemas(depth),
            "items" if self.draft < 4 && rng.bool() => self.schemas(depth),
            "properties" | "dependentSchemas" => self.map(&KEYS[..3], |it| it.schema(depth)),
            "patternProperties" => {
                self.map(&Vec::from_iter(PATTERNS.split(' ')), |it| it.schema(depth))
            }
            "dependencies" if rng.bool() => self.value_of("dependentSchemas", depth),
            "dependencies" | "dependentRequired" => {
                self.map(&KEYS[..3], |it| it.value_of("required", 0))
            }
            _ if keyword.starts_with("additional") && rng.bool() => false.into(),
            _ if keyword.starts_with("unevaluated") && rng.bool() => false.into(),
            _ => self.schema(depth),
        }
    }

    fn schemas(&mut self, depth: usize) -> Value {
        (0..self.rng.u8(1..=3))
            .map(|_| self.schema(depth))
            .collect()
    }

    fn map(&mut self, keys: &[&str], value: impl Fn(&mut Self) -> Value) -> Value {
        let members = (0..self.rng.u8(1..=2)).map(|_| (pick(self.rng, keys).into(), value(self)));
        Map::from_iter(members).into()
    }

    fn distinct(&mut self, value: impl Fn(&mut Self) -> Value) -> Value {
        let mut values = Vec::new();
        for _ in 0..self.rng.u8(1..=3) {
            let value = value(self);
            if !values.contains(&value) {
                values.push(value);
            }
        }
        values.into()
    }

    /// Changes one subschema, and returns the pointer to it.
    pub fn change(&mut self, root: &mut Value) -> String {
        // A change to a definition that nothing uses would show nothing.
        let mut pointers = subschemas(root, "");
        let is_definition = |it: &str| it.starts_with("/$defs") || it.starts_with("/definitions");
        let refers = |it: &str| root.pointer(it).unwrap().get("$ref").is_some();
        if !pointers.iter().any(|it| !is_definition(it) && refers(it)) {
            pointers.retain(|it| !is_definition(it));
        }
        let pointer = pick(self.rng, &pointers);
        let schema = root.pointer_mut(&pointer).unwrap();
        let of_type = TYPES
            .split(' ')
            .find(|&name| schema["type"] == name)
            .unwrap_or("any");
        self.of_type = of_type;
        let all = [OF_NUMBERS, OF_STRINGS, OF_ARRAYS, OF_OBJECTS, OF_ALL].join(" ");
        let present = all.split(' ').filter(|it| schema.get(it).is_some());
        let Some(keyword) = self.rng.choice(Vec::from_iter(present)) else {
            self.add_keyword(schema, of_type, 1);
            return pointer;
        };
        let value = schema.as_object_mut().unwrap().remove(keyword).unwrap();
        match (self.rng.u8(..8), keyword) {
            (0, _) => {}
            (1, _) => schema[keyword] = self.value_of(keyword, 1),
            (2, _) => schema["allOf"] = json!([{keyword: value}]),
            (3, _) => schema["not"] = json!({"not": {keyword: value}}),
            (4, "$ref" | "const") => {
                (schema[keyword], schema["$schema"]) = (value, pick(self.rng, &DRAFTS).into());
            }
            (4, "anyOf") => schema["oneOf"] = value,
            (4, "oneOf" | "allOf") => schema["anyOf"] = value,
            (4..=6, _) => schema[keyword] = self.nudged(keyword, value),
            _ => {
                schema[keyword] = value;
                self.add_keyword(schema, of_type, 1);
            }
        }
        pointer
    }

    /// With one entry more or fewer, or off by one.
    fn nudged(&mut self, keyword: &str, value: Value) -> Value {
        match (value, self.value_of(keyword, 1), self.rng.bool()) {
            (Value::Array(mut list), _, true) if list.len() > 1 => {
                list.remove(self.rng.usize(..list.len()));
                list.into()
            }
            (Value::Array(mut list), Value::Array(more), _) => {
                list.extend(more.first().filter(|it| !list.contains(it)).cloned());
                list.into()
            }
            (Value::Object(mut map), _, true) if !map.is_empty() => {
                let key = pick(self.rng, &Vec::from_iter(map.keys().cloned()));
                map.remove(&key);
                map.into()
            }
            (Value::Object(mut map), Value::Object(more), _) => {
                map.extend(more);
                map.into()
            }
            (Value::Number(number), other, up) => match number.as_i64() {
                Some(whole) if up || whole > 1 => (whole + if up { 1 } else { -1 }).into(),
                _ => other,
            },
            (_, other, _) => other,
        }
    }
}

/// The pointers to all subschemas that are objects.
pub fn subschemas(schema: &Value, pointer: &str) -> Vec<String> {
    const MAPS: &str =
        "properties patternProperties dependentSchemas dependencies $defs definitions";
    const OTHERS: &str = "allOf anyOf oneOf not if then else items prefixItems additionalItems \
        unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames";
    let Some(members) = schema.as_object() else {
        return Vec::new();
    };
    let mut found = vec![pointer.to_owned()];
    for (keyword, value) in members {
        let is_in = |list: &str| list.split(' ').any(|it| it == keyword);
        let below = |rest: &str| format!("{pointer}/{keyword}{rest}");
        match value {
            Value::Object(map) if is_in(MAPS) => {
                for (key, part) in map {
                    let key = key.replace('~', "~0").replace('/', "~1");
                    found.extend(subschemas(part, &below(&format!("/{key}"))));
                }
            }
            Value::Array(list) if is_in(OTHERS) => {
                for (index, part) in list.iter().enumerate() {
                    found.extend(subschemas(part, &below(&format!("/{index}"))));
                }
            }
            _ if is_in(OTHERS) => found.extend(subschemas(value, &below(""))),
            _ => {}
        }
    }
    found
}
