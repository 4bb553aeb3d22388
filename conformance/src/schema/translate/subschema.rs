//! A part of a schema, with the draft and the base address that apply there.

use anyhow::Context;
use referencing::{Draft, Resolver};
use serde_json::Value;

use crate::schema::draft;

#[derive(Clone)]
pub struct Subschema<'r> {
    pub value: &'r Value,
    pub draft: Draft,
    resolver: Resolver<'r>,
}

/// Where a reference leads.
pub enum Destination<'r> {
    Fixed(Subschema<'r>),
    /// It depends on the way by which this keyword was reached.
    Dynamic(&'static str),
}

impl<'r> Subschema<'r> {
    pub fn new(value: &'r Value, resolver: &Resolver<'r>, around: Draft) -> anyhow::Result<Self> {
        let draft = draft::declared(value, around)?;
        Ok(Subschema {
            value,
            draft,
            resolver: resolver.in_subresource(draft.create_resource_ref(value))?,
        })
    }

    pub fn child(&self, value: &'r Value) -> anyhow::Result<Self> {
        Self::new(value, &self.resolver, self.draft)
    }

    /// `None` also if the draft gives the keyword no meaning here.
    pub fn get(&self, keyword: &str) -> Option<&'r Value> {
        let value = self.value.get(keyword)?;
        let is_beside_a_ref = keyword != "$ref" && self.value.get("$ref").is_some();
        let is_ignored = (is_beside_a_ref && self.draft <= Draft::Draft7)
            || (keyword == "$recursiveRef" && self.draft != Draft::Draft201909);
        (self.draft.is_known_keyword(keyword) && !is_ignored).then_some(value)
    }

    /// A reference can lead to a part of the file that no meta-schema has checked.
    pub fn read<T>(
        &self,
        keyword: &str,
        parse: impl FnOnce(&'r Value) -> Option<T>,
    ) -> anyhow::Result<Option<T>> {
        let parsed = |value| parse(value).with_context(|| format!("{keyword} cannot be {value}"));
        self.get(keyword).map(parsed).transpose()
    }

    pub fn under(&self, keyword: &str) -> anyhow::Result<Option<Self>> {
        self.get(keyword).map(|it| self.child(it)).transpose()
    }

    pub fn list(&self, keyword: &str) -> anyhow::Result<Vec<Self>> {
        let list = self.read(keyword, Value::as_array)?.into_iter().flatten();
        list.map(|it| self.child(it)).collect()
    }

    pub fn map(&self, keyword: &str) -> anyhow::Result<Vec<(&'r str, Self)>> {
        let map = self.read(keyword, Value::as_object)?.into_iter().flatten();
        map.map(|(key, it)| Ok((key.as_str(), self.child(it)?)))
            .collect()
    }

    /// The schemas of the first items, and that of the rest.
    pub fn items(&self) -> anyhow::Result<(Vec<Self>, Option<Self>)> {
        if self.draft < Draft::Draft202012 && self.value["items"].is_array() {
            Ok((self.list("items")?, self.under("additionalItems")?))
        } else {
            Ok((self.list("prefixItems")?, self.under("items")?))
        }
    }

    /// The keys that bring further rules with them, which are a list of keys or a schema.
    pub fn dependencies(&self) -> anyhow::Result<Vec<(&'r str, Self)>> {
        let keywords = ["dependencies", "dependentRequired", "dependentSchemas"];
        let mut all = Vec::new();
        for keyword in keywords {
            all.extend(self.map(keyword)?);
        }
        Ok(all)
    }

    pub fn references(&self, root: &Value) -> anyhow::Result<Vec<Destination<'r>>> {
        let mut found = Vec::new();
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = self.read(keyword, Value::as_str)? else {
                continue;
            };
            // Only a file of several resources has more than one place to offer.
            let is_fixed = keyword == "$ref" || (holds(root, self.value) && !embeds_an_id(root));
            if !is_fixed {
                found.push(Destination::Dynamic(keyword));
                continue;
            }
            let target = self.resolver.lookup(reference);
            let (value, resolver, draft) = target
                .with_context(|| format!("cannot follow {keyword} {reference:?}"))?
                .into_inner();
            found.push(Destination::Fixed(Subschema {
                value,
                draft: draft::declared(value, draft)?,
                resolver,
            }));
        }
        Ok(found)
    }
}

/// A reference may also lead to one of the drafts' own meta-schemas.
fn holds(whole: &Value, part: &Value) -> bool {
    std::ptr::eq(whole, part) || members(whole).any(|member| holds(member, part))
}

fn embeds_an_id(value: &Value) -> bool {
    members(value).any(|member| member["$id"].is_string() || embeds_an_id(member))
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    let of_object = value.as_object().into_iter().flat_map(|map| map.values());
    of_object.chain(value.as_array().into_iter().flatten())
}
