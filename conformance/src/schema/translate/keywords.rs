//! The meaning of each keyword.

use anyhow::Context;
use referencing::Draft;
use serde_json::Value;

use super::subschema::{Destination, Subschema};
use super::{Reading, SchemaTranslator};
use crate::schema::formula::{
    ANYTHING, Constraint, Exact, Measure, NOTHING, NumberLimit, Remark, Scalar, Term, TextRule,
    ValueKinds,
};

type Terms = anyhow::Result<Vec<Term>>;

impl SchemaTranslator<'_> {
    pub fn keywords(&mut self, schema: &Subschema) -> anyhow::Result<Term> {
        let parts = [
            self.type_and_values(schema)?,
            self.bounds(schema)?,
            self.text(schema)?,
            self.object(schema)?,
            self.array(schema)?,
            self.combinators(schema)?,
            self.cross_rules(schema)?,
            self.unevaluated(schema)?,
            self.remarks(schema),
        ];
        Ok(self.formulas.all(parts.concat()))
    }

    fn type_and_values(&mut self, schema: &Subschema) -> Terms {
        let mut parts = Vec::new();
        if let Some(kinds) = schema.read("type", |stated| kinds_of(stated, schema.draft))? {
            parts.push(self.formulas.kinds(kinds));
        }
        if let Some(value) = schema.get("const") {
            parts.push(self.formulas.equal_to(value));
        }
        if let Some(values) = schema.read("enum", Value::as_array)? {
            let scalars = values.iter().filter_map(Scalar::of);
            let mut options = vec![self.formulas.among(scalars)];
            let others = values.iter().filter(|it| it.is_array() || it.is_object());
            options.extend(others.map(|value| self.formulas.equal_to(value)));
            parts.push(self.formulas.any(options));
        }
        Ok(parts)
    }

    fn bounds(&mut self, schema: &Subschema) -> Terms {
        let mut limits = Vec::new();
        for (measure, lower, upper) in [
            (Measure::Value, "minimum", "maximum"),
            (Measure::Value, "exclusiveMinimum", "exclusiveMaximum"),
            (Measure::Characters, "minLength", "maxLength"),
            (Measure::Items, "minItems", "maxItems"),
            (Measure::Keys, "minProperties", "maxProperties"),
        ] {
            for (keyword, is_upper) in [(lower, false), (upper, true)] {
                let is_exclusive = match (schema.draft, keyword) {
                    (Draft::Draft4, "minimum") => schema.value["exclusiveMinimum"] == true,
                    (Draft::Draft4, "maximum") => schema.value["exclusiveMaximum"] == true,
                    (Draft::Draft4, "exclusiveMinimum" | "exclusiveMaximum") => continue,
                    _ => keyword.starts_with("exclusive"),
                };
                limits.extend(schema.read(keyword, Exact::of)?.map(|at| {
                    Constraint::Bound(NumberLimit {
                        measure,
                        is_upper,
                        is_exclusive,
                        at,
                    })
                }));
            }
        }
        let positive = |value| Exact::of(value).filter(|divisor| divisor.nearest > 0.0);
        let divisor = schema.read("multipleOf", positive)?;
        limits.extend(divisor.map(Constraint::MultipleOf));
        Ok(Vec::from_iter(
            limits.into_iter().map(|it| self.formulas.term(it)),
        ))
    }

    fn text(&mut self, schema: &Subschema) -> Terms {
        let mut parts = Vec::new();
        for keyword in ["pattern", "format", "contentEncoding", "contentMediaType"] {
            let asserts = |argument: &&str| match keyword {
                "pattern" => true,
                _ if schema.draft > Draft::Draft7 => false,
                "format" => is_defined_format(argument, schema.draft),
                _ => true,
            };
            let Some(argument) = schema.read(keyword, Value::as_str)?.filter(asserts) else {
                continue;
            };
            // The media type of an encoded string is not that of its own characters.
            let is_encoded = schema.get("contentEncoding").is_some();
            parts.push(if keyword == "contentMediaType" && is_encoded {
                self.formulas.unread(keyword)
            } else {
                let argument = argument.into();
                let rule = TextRule { keyword, argument };
                self.formulas.term(Constraint::Text(rule))
            });
        }
        Ok(parts)
    }

    fn object(&mut self, schema: &Subschema) -> Terms {
        let mut parts = Vec::new();
        if let Some(keys) = schema.get("required") {
            parts.push(self.required(keys)?);
        }
        let properties = schema.map("properties")?;
        for (key, value) in &properties {
            let property = Constraint::Property((*key).into(), self.term(value)?);
            parts.push(self.formulas.term(property));
        }
        let mut others = vec![!self.formulas.among_keys(properties.iter().map(|it| it.0))];
        for (pattern, value) in schema.map("patternProperties")? {
            let (names, value) = (self.pattern(pattern), self.term(&value)?);
            others.push(!names);
            if self.reading == Reading::Whole {
                parts.push(self.formulas.values(names, value));
            }
        }
        if let Some(value) = self.term_under(schema, "additionalProperties")? {
            let others = self.formulas.all(others);
            parts.push(self.formulas.values(others, value));
            parts.push(self.closed_by(value));
        }
        Ok(parts)
    }

    fn required(&mut self, keys: &Value) -> anyhow::Result<Term> {
        let mistake = || format!("{keys} is not a list of keys");
        let mut parts = Vec::new();
        for key in keys.as_array().with_context(mistake)? {
            let key = key.as_str().with_context(mistake)?;
            parts.push(self.formulas.term(Constraint::Required(key.into())));
        }
        Ok(self.formulas.all(parts))
    }

    pub fn pattern(&mut self, pattern: &str) -> Term {
        let rule = TextRule::pattern(pattern);
        self.formulas.term(Constraint::Text(rule))
    }

    pub fn closed_by(&mut self, other_keys: Term) -> Term {
        match other_keys {
            NOTHING => self.formulas.term(Constraint::Note(Remark::Closed)),
            _ => ANYTHING,
        }
    }

    /// An object that has this key.
    pub fn has_key(&mut self, key: &str) -> Term {
        let object = self.formulas.kinds(ValueKinds::OBJECT);
        let required = self.formulas.term(Constraint::Required(key.into()));
        self.formulas.all([object, required])
    }

    fn array(&mut self, schema: &Subschema) -> Terms {
        let mut parts = Vec::new();
        let (first, rest) = schema.items()?;
        if self.reading == Reading::Whole {
            for (index, item) in first.iter().enumerate() {
                let item = Constraint::Item(index, self.term(item)?);
                parts.push(self.formulas.term(item));
            }
        }
        if let Some(rest) = rest {
            let rest = self.term(&rest)?;
            parts.push(self.formulas.items_from(first.len(), rest));
        }
        if schema.read("uniqueItems", Value::as_bool)? == Some(true) {
            parts.push(self.formulas.term(Constraint::Unique));
        }
        Ok(parts)
    }

    fn combinators(&mut self, schema: &Subschema) -> Terms {
        let mut parts = self.terms_under(schema, "allOf")?;
        for destination in schema.references(self.root)? {
            parts.push(match destination {
                Destination::Fixed(target) => self.term(&target)?,
                Destination::Dynamic(keyword) => self.formulas.unread(keyword),
            });
        }
        for keyword in ["anyOf", "oneOf"] {
            if schema.get(keyword).is_some() {
                let options = self.terms_under(schema, keyword)?;
                parts.push(self.formulas.any(options));
            }
        }
        Ok(parts)
    }

    fn cross_rules(&mut self, schema: &Subschema) -> Terms {
        let options = self.terms_under(schema, "oneOf")?;
        let mut parts = vec![self.formulas.at_most_one(&options)];
        parts.extend(self.term_under(schema, "not")?.map(|term| !term));
        if let Some(condition) = self.term_under(schema, "if")? {
            for (keyword, escape) in [("then", !condition), ("else", condition)] {
                let outcome = self.term_under(schema, keyword)?.unwrap_or(ANYTHING);
                parts.push(self.formulas.any([escape, outcome]));
            }
        }
        for (key, rules) in schema.dependencies()? {
            let rules = match rules.value {
                Value::Array(_) => self.required(rules.value)?,
                _ => self.term(&rules)?,
            };
            let has_key = self.has_key(key);
            parts.push(self.formulas.any([!has_key, rules]));
        }
        if let Some(names) = self.term_under(schema, "propertyNames")? {
            parts.push(self.formulas.values(!names, NOTHING));
        }
        parts.extend(self.contains(schema)?);
        if self.reading == Reading::WithoutCrossRules {
            let rules = self.formulas.all(parts);
            let container = self.formulas.kinds(ValueKinds::OBJECT | ValueKinds::ARRAY);
            return Ok(vec![self.formulas.any([container, rules])]);
        }
        Ok(parts)
    }

    fn contains(&mut self, schema: &Subschema) -> Terms {
        let Some(item) = self.term_under(schema, "contains")? else {
            return Ok(Vec::new());
        };
        let count = |value: &Value| value.as_f64().map(|count| count as usize);
        let least = schema.read("minContains", count)?.unwrap_or(1);
        let mut parts = vec![self.at_least(least, item)];
        if let Some(most) = schema.read("maxContains", count)? {
            parts.push(!self.at_least(most.saturating_add(1), item));
        }
        let (counts, array) = (self.formulas.all(parts), ValueKinds::ARRAY);
        let array = self.formulas.kinds(array);
        Ok(vec![self.formulas.any([!array, counts])])
    }

    /// Of an array only.
    fn at_least(&mut self, count: usize, item: Term) -> Term {
        match count {
            0 => ANYTHING,
            1 => !self.formulas.items_from(0, !item),
            _ => self.formulas.term(Constraint::Contains(count, item)),
        }
    }

    fn remarks(&mut self, schema: &Subschema) -> Vec<Term> {
        let free = one_or_many(&schema.value["x-free"]).iter();
        let free = free.filter_map(|what| match what.as_str()? {
            "range" => Some(Remark::FreeRange),
            "required" => Some(Remark::FreeRequired),
            _ => None,
        });
        let sibling = schema.value["x-only-with"].as_str();
        free.chain(sibling.map(|key| Remark::OnlyWith(key.into())))
            .map(|remark| self.formulas.term(Constraint::Note(remark)))
            .collect()
    }
}

/// Any other, such as `uint32`, is an annotation. The validator is built without the `idn-` ones.
fn is_defined_format(format: &str, draft: Draft) -> bool {
    jsonschema::options().is_known_format(draft, format)
        || (draft == Draft::Draft7 && ["idn-email", "idn-hostname"].contains(&format))
}

fn kinds_of(stated: &Value, draft: Draft) -> Option<ValueKinds> {
    let add = |so_far: ValueKinds, name: &Value| {
        let kinds = match name.as_str()? {
            "null" => ValueKinds::NULL,
            "boolean" => ValueKinds::BOOLEAN,
            "integer" if draft == Draft::Draft4 => ValueKinds::INTEGER,
            "integer" => ValueKinds::INTEGER | ValueKinds::WHOLE_FLOAT,
            "number" => ValueKinds::NUMBER,
            "string" => ValueKinds::STRING,
            "array" => ValueKinds::ARRAY,
            "object" => ValueKinds::OBJECT,
            _ => return None,
        };
        Some(so_far | kinds)
    };
    one_or_many(stated).iter().try_fold(ValueKinds::NONE, add)
}

fn one_or_many(value: &Value) -> &[Value] {
    let many = value.as_array();
    many.map_or(std::slice::from_ref(value), Vec::as_slice)
}
