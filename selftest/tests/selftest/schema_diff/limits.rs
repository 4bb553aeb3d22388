//! Large schemas get their verdict, and those past a limit get a message.

use conformance::schema::breaks;
use serde_json::{Map, Value, json};

use super::between;
use crate::support::assert_has;

fn reference(index: usize) -> Value {
    json!({"$ref": format!("#/$defs/{index}")})
}

/// Definitions that each lead to the next, up to `last`.
fn chain(length: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let links = (0..length).map(|index| (index.to_string(), link(reference(index + 1))));
    let definitions = Map::from_iter(links.chain([(length.to_string(), last)]));
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

fn closed(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

#[test]
fn a_recursive_union_of_many_variants_is_compared_in_full() {
    let union = |count: usize, most: usize| {
        let variant = |index: usize| {
            let most = if index == 7 { most } else { 9 };
            let keys = json!({
                "kind": {"const": index},
                "steps": {"type": "array", "items": {"$ref": "#"}},
                format!("size{index}"): {"type": "integer", "maximum": most},
            });
            closed(keys, &["kind"])
        };
        json!({"oneOf": Vec::from_iter((0..count).map(variant))})
    };
    assert_eq!(between(&union(60, 9), &union(61, 10)), [""; 0]);
    assert_eq!(
        between(&union(60, 9), &union(59, 8)),
        [
            "kind: no longer accepts 59",
            "size7: the greatest value falls from 9 to 8"
        ]
    );
}

/// As schemars writes an enum that is flattened into a struct.
#[test]
fn many_flattened_variants_are_compared_in_full() {
    let flattened = |count: usize| {
        let variant = |index: usize| {
            let keys = json!({"kind": {"const": index}, format!("a{index}"): {"type": "string"}});
            json!({"properties": keys, "required": ["kind"]})
        };
        let variants = Vec::from_iter((0..count).map(variant));
        json!({"type": "object", "oneOf": variants, "unevaluatedProperties": false})
    };
    assert_eq!(between(&flattened(40), &flattened(41)), [""; 0]);
    assert_has(
        &between(&flattened(41), &flattened(40)).concat(),
        "kind: no longer accepts 40",
    );
}

#[test]
fn many_conditions_are_compared_one_by_one() {
    let conditions = |most: usize| {
        let condition = |index: usize| {
            let then = json!({"properties": {format!("n{index}"): {"maximum": most}}});
            json!({"if": {"required": [format!("k{index}")]}, "then": then})
        };
        json!({"allOf": Vec::from_iter((0..40).map(condition))})
    };
    assert_eq!(between(&conditions(1), &conditions(2)), [""; 0]);
    assert_eq!(between(&conditions(2), &conditions(1)).len(), 40);
}

#[test]
fn a_definition_with_a_billion_paths_is_reported_under_some() {
    let tree = |leaf: &str| {
        let link = |next: Value| closed(json!({"a": next, "b": next}), &[]);
        chain(30, link, json!({"type": leaf}))
    };
    assert_eq!(between(&tree("integer"), &tree("number")), [""; 0]);
    let found = breaks(&tree("number"), &tree("integer")).unwrap();
    assert!(found.iter().any(|it| it.document.is_some()));
}

#[test]
fn deep_nesting_ends_in_a_message() {
    let nested = |depth, leaf: &str| chain(depth, |it| json!({"items": it}), json!({"type": leaf}));
    assert_eq!(
        between(&nested(150, "integer"), &nested(150, "number")),
        [""; 0]
    );
    let found = breaks(&nested(900, "number"), &nested(900, "integer")).unwrap();
    assert_has(&found[0].report(), "cannot tell");
    assert_has(&found[0].what, "nest more than 200 deep");
    let error = breaks(&nested(3000, "number"), &json!({})).unwrap_err();
    assert_has(&error.to_string(), "nest more than 2000 deep");
    let layers = chain(
        500,
        |it| json!({"not": {"anyOf": [it, {"const": 1}]}, "minimum": 0}),
        json!({}),
    );
    assert_has(
        &breaks(&layers, &json!({})).unwrap_err().to_string(),
        "more than 64 deep",
    );
}

/// No object gives each of 12 keys its own one of 11 values, and there is no short proof of that.
#[test]
fn a_puzzle_ends_in_cannot_tell() {
    let holds = |key: usize, value: usize| json!({"required": [format!("{key}={value}")]});
    let mut rules = Vec::new();
    for key in 0..12 {
        rules.push(json!({"anyOf": Vec::from_iter((0..11).map(|value| holds(key, value)))}));
        for (other, value) in (0..key).flat_map(|other| (0..11).map(move |it| (other, it))) {
            rules.push(json!({"not": {"allOf": [holds(key, value), holds(other, value)]}}));
        }
    }
    let found = between(
        &json!({"type": "object", "allOf": rules}),
        &json!({"type": "null"}),
    );
    assert_eq!(
        found,
        ["$: the schemas combine in too many ways to go through"]
    );
}

#[test]
fn an_example_that_would_be_huge_is_not_built() {
    let lists = |leaf: &str| {
        let link = |it| json!({"type": "array", "minItems": 1000, "items": it});
        chain(5, link, json!({"type": leaf}))
    };
    for (old, new) in [
        (lists("string"), lists("null")),
        (json!({}), json!({"maxLength": 4_000_000_000_u64})),
        (json!({}), json!({"maxItems": 4_000_000_000_u64})),
        (json!({}), json!({"maxProperties": 4_000_000_000_u64})),
    ] {
        let found = breaks(&old, &new).unwrap();
        assert!(
            !found.is_empty() && found.iter().all(|it| !it.certain),
            "{found:?}"
        );
    }
}
