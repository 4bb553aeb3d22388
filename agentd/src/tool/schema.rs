//! Fits a tool's JSON Schema to what model endpoints accept. They refuse a whole request over one
//! tool. Fitting only ever allows more, and the server still checks the arguments that it gets.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

const TYPES: [&str; 7] = [
    "object", "array", "string", "number", "integer", "boolean", "null",
];
/// Bounds the references that are followed, which may form a loop.
const MAX_FLATTENED: usize = 256;

/// A schema as it is kept. As a tree it would take twenty times the memory.
#[derive(Debug, PartialEq, Hash)]
pub struct SchemaText(Box<str>);

impl SchemaText {
    /// One that fitting made too deep to be read again takes any object.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_else(|_| fit(Value::Null))
    }
}

impl From<Value> for SchemaText {
    fn from(schema: Value) -> Self {
        Self(schema.to_string().as_str().into())
    }
}

impl Serialize for SchemaText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

/// An object's schema with `properties`, and with no choice or reference at its top.
pub fn fit(mut schema: Value) -> Value {
    mend(&mut schema);
    let (whole, mut budget) = (schema.clone(), MAX_FLATTENED);
    let mut top = flatten(schema, &whole, &mut budget);
    for keyword in ["not", "enum", "const"] {
        top.remove(keyword);
    }
    top.insert("type".into(), "object".into());
    top.entry("properties").or_insert(json!({}));
    let mut fitted = Value::from(top);
    let whole = fitted.clone();
    drop_dangling(&mut fitted, &whole);
    fitted
}

/// Fitting may have moved what a reference points to.
fn drop_dangling(part: &mut Value, whole: &Value) {
    match part {
        Value::Object(members) => members.retain(|key, member| {
            drop_dangling(member, whole);
            let pointer = member.as_str().and_then(|target| target.strip_prefix('#'));
            let is_plain = |pointer: &&str| pointer.starts_with('/') && !pointer.contains('%');
            key != "$ref"
                || pointer
                    .filter(is_plain)
                    .is_none_or(|at| whole.pointer(at).is_some())
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| drop_dangling(item, whole)),
        _ => {}
    }
}

/// Takes the arguments of each branch into one list. An argument stays required if it always is.
fn flatten(schema: Value, whole: &Value, budget: &mut usize) -> Schema {
    let Value::Object(mut top) = schema else {
        return Schema::new();
    };
    for keyword in ["$ref", "allOf", "anyOf", "oneOf"] {
        let branches = match top.remove(keyword) {
            Some(Value::Array(branches)) => branches,
            Some(Value::String(reference)) if *budget > 0 => {
                *budget -= 1;
                Vec::from_iter(whole.pointer(reference.trim_start_matches('#')).cloned())
            }
            _ => continue,
        };
        let branches: Vec<_> = (branches.into_iter())
            .map(|branch| Value::from(flatten(branch, whole, budget)))
            .collect();
        let is_choice = matches!(keyword, "anyOf" | "oneOf");
        for branch in &branches {
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                add_property(&mut top, name, property);
            }
            let is_always = |name: &&Value| {
                !is_choice || branches.iter().all(|other| required(other).contains(name))
            };
            for name in required(branch).iter().filter(is_always) {
                let names = top.entry("required").or_insert(json!([])).as_array_mut();
                if let Some(names) = names.filter(|names| !names.contains(name)) {
                    names.push(name.clone());
                }
            }
        }
    }
    top
}

fn required(schema: &Value) -> &[Value] {
    schema["required"].as_array().map_or(&[], Vec::as_slice)
}

/// An argument that differs between the branches may take either form.
fn add_property(top: &mut Schema, name: &str, property: &Value) {
    let properties = top.entry("properties").or_insert(json!({})).as_object_mut();
    let Some(known) = properties.map(|properties| properties.entry(name).or_insert(Value::Null))
    else {
        return;
    };
    if known.is_null() || known == property {
        *known = property.clone();
    } else if let Some(forms) = known.get_mut("anyOf").and_then(Value::as_array_mut) {
        forms.push(property.clone());
    } else {
        *known = json!({"anyOf": [known.take(), property]});
    }
}

/// Mends, at any depth, what older drafts and careless generators write.
fn mend(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        if !schema.is_boolean() {
            *schema = json!({});
        }
        return;
    };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "properties" => value.is_object(),
        "required" => value.is_array(),
        "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "type" => value.is_array() || TYPES.iter().any(|kind| value == kind),
        // OpenAI's regular expressions cannot look around.
        "pattern" => value.as_str().is_some_and(|pattern| {
            !["(?=", "(?!", "(?<"]
                .iter()
                .any(|look| pattern.contains(look))
        }),
        "default" | "const" => true,
        _ => !value.is_null(),
    });
    if let Some(Value::Array(forms)) = keywords.get_mut("items") {
        let forms = std::mem::take(forms);
        let items = if forms.is_empty() {
            json!({})
        } else {
            json!({"anyOf": forms})
        };
        keywords.insert("items".into(), items);
    }
    let is_array = |kind: &Value| kind == "array";
    if keywords.get("type").is_some_and(|kind| {
        is_array(kind)
            || kind
                .as_array()
                .is_some_and(|kinds| kinds.iter().any(is_array))
    }) {
        keywords.entry("items").or_insert(json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => {
                named.values_mut().for_each(mend);
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(mend);
            }
            ("items" | "additionalProperties", inner) => mend(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_that_is_accepted_is_not_changed() {
        let property = json!({"anyOf": [{"type": "string"}, {"type": "null"}], "default": null});
        let schema = json!({"type": "object", "properties": {"items": property}, "required": []});
        assert_eq!(fit(schema.clone()), schema);
    }

    #[test]
    fn a_tool_without_a_usable_schema_takes_an_object() {
        for schema in [
            json!(true),
            Value::Null,
            json!({"type": "object"}),
            json!({"properties": null, "required": null}),
            json!({"$ref": "#", "not": {}}),
        ] {
            assert_eq!(fit(schema), json!({"type": "object", "properties": {}}));
        }
    }

    #[test]
    fn a_choice_at_the_top_becomes_one_list_of_arguments() {
        let by = |kind: &str| {
            let properties = json!({"by": {"const": kind}, kind: {}});
            json!({"properties": properties, "required": ["by", kind]})
        };
        let fitted =
            fit(json!({"oneOf": [by("id"), {"$ref": "#/$defs/a"}], "$defs": {"a": by("url")}}));
        let either = json!({"anyOf": [{"const": "id"}, {"const": "url"}]});
        assert_eq!(
            fitted["properties"],
            json!({"by": either, "id": {}, "url": {}})
        );
        assert_eq!(
            (&fitted["required"], fitted.get("oneOf")),
            (&json!(["by"]), None)
        );
    }

    #[test]
    fn every_array_gets_one_schema_for_its_items() {
        let inner = json!({"type": ["array", "null"], "required": true});
        let fitted = fit(json!({"properties": {"a": {"type": "array", "items": [inner]}}}));
        let inner = json!({"type": ["array", "null"], "items": {}});
        assert_eq!(
            fitted["properties"]["a"]["items"],
            json!({"anyOf": [inner]})
        );
    }

    #[test]
    fn what_a_provider_cannot_follow_or_compile_is_dropped() {
        let properties = json!({
            "a": {"$ref": "#/anyOf/0/properties/b", "description": "kept"},
            "b": {"type": "int", "pattern": "^(?!-)"},
            "c": {"$ref": "#/properties/b"},
        });
        assert_eq!(
            fit(json!({"anyOf": [{"properties": properties}]}))["properties"],
            json!({"a": {"description": "kept"}, "b": {}, "c": {"$ref": "#/properties/b"}})
        );
    }
}
