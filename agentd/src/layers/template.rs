//! Jinja templates, with bounded work and output. They see their facts and nothing else.

use std::sync::LazyLock;
use std::thread;

use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Value, json};

use crate::config::document::describe::{FromText, Textual};
use crate::config::problem::{Code, Problem};
use crate::config::values::NonEmpty;
use crate::log::Field;

const MAX_SOURCE_BYTES: usize = 8 << 10;
const MAX_RENDERED_BYTES: usize = 16 << 10;
/// The engine charges one for each instruction and for each 64 bytes that it allocates.
const FUEL: u64 = 20_000;
const MAX_RECURSION: usize = 50;
/// The engine recurses once for each link of a chain such as `1+1+…`,
/// and for each level of a value.
const STACK_BYTES: usize = 64 << 20;

/// It has no loader, and no function that reaches outside.
static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    engine.set_fuel(Some(FUEL));
    engine.set_recursion_limit(MAX_RECURSION);
    // A namespace can hold itself, and printing or comparing that one never ends.
    engine.remove_global("namespace");
    engine
});

/// Source that is known to compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JinjaTemplate(String);

/// A template that answers yes or no.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition(pub JinjaTemplate);

impl JinjaTemplate {
    pub fn source(&self) -> &str {
        &self.0
    }

    /// The error is fit for the log: it quotes nothing of the template.
    pub fn render(&self, facts: &[Field]) -> Result<String, String> {
        let context = facts.iter().filter_map(|(name, value)| match value {
            Value::String(text) => Some((*name, minijinja::Value::from(text.as_str()))),
            Value::Bool(truth) => Some((*name, minijinja::Value::from(*truth))),
            _ => None,
        });
        let context = minijinja::Value::from(context.collect::<std::collections::BTreeMap<_, _>>());
        let text = on_large_stack(|| ENGINE.render_str(&self.0, context))
            .map_err(|error| summary(&error))?;
        if text.len() > MAX_RENDERED_BYTES {
            return Err(format!(
                "the template's output is over {MAX_RENDERED_BYTES} bytes"
            ));
        }
        Ok(text)
    }
}

impl Condition {
    pub fn holds(&self, facts: &[Field]) -> Result<bool, String> {
        let answer = self.0.render(facts)?.trim().to_ascii_lowercase();
        Ok(!matches!(answer.as_str(), "" | "none") && bool::from_text(&answer) != Ok(false))
    }
}

impl FromText for JinjaTemplate {
    fn from_text(text: &str) -> Result<Self, Problem> {
        if text.len() > MAX_SOURCE_BYTES {
            return Err(Problem::new(
                Code::TooLarge,
                format!("too long: the limit is {MAX_SOURCE_BYTES} bytes"),
            ));
        }
        let NonEmpty(source) = NonEmpty::from_text(text)?;
        on_large_stack(|| ENGINE.template_from_str(&source).map(drop)).map_err(|error| {
            let problem = Problem::invalid(format!("not a valid template: {}", summary(&error)));
            Problem {
                hint: error.detail().map(String::from),
                ..problem
            }
        })?;
        Ok(Self(source))
    }
}

impl FromText for Condition {
    fn from_text(text: &str) -> Result<Self, Problem> {
        let template = JinjaTemplate::from_text(text)?;
        // An expression without its braces is plain text, and would always hold.
        if !text.contains('{') && bool::from_text(text).is_err() {
            return Err(Problem::invalid("expected a template")
                .hint("put the expression between {{ and }}"));
        }
        Ok(Self(template))
    }
}

impl Textual for JinjaTemplate {
    fn schema() -> Value {
        json!({"type": "string", "minLength": 1, "maxLength": MAX_SOURCE_BYTES})
    }
}

impl Textual for Condition {
    fn schema() -> Value {
        <JinjaTemplate as Textual>::schema()
    }
}

fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let thread = thread::Builder::new()
            .name("template".into())
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work);
        thread
            .ok()
            .and_then(|thread| thread.join().ok())
            .unwrap_or_else(|| Err(ErrorKind::InvalidOperation.into()))
    })
}

fn summary(error: &Error) -> String {
    format!("{} on line {}", error.kind(), error.line().unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(source: &str) -> Result<String, String> {
        JinjaTemplate::from_text(source)
            .map_err(|problem| problem.msg)?
            .render(&[("tool", json!("<{{ 1 }}>"))])
    }

    #[test]
    fn a_fact_stays_text() {
        assert_eq!(render("{{ tool }}").unwrap(), "<{{ 1 }}>");
    }

    #[test]
    fn work_memory_and_output_are_bounded() {
        for greedy in [
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            &format!("{{% set s = 'x' %}}{}", "{% set s = s ~ s %}".repeat(60)),
            "{% set s = 'x' * 99999999 %}",
            "{{ 'x' * 20000 }}",
            "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
        ] {
            assert!(
                JinjaTemplate::from_text(greedy)
                    .unwrap()
                    .render(&[])
                    .is_err(),
                "{greedy}"
            );
        }
    }

    #[test]
    fn no_depth_of_source_or_value_overflows_the_stack() {
        let mut deep: Vec<_> = [
            "+1", ".a", "|e", "()", "[0]", "~1", " or 1", " if 1", " is odd",
        ]
        .iter()
        .map(|link| format!("{{{{ tool{} }}}}", link.repeat(8000 / link.len())))
        .collect();
        deep.extend(
            ["(", "[", "-", "not "]
                .map(|open| format!("{{{{ {}1 }}}}", open.repeat(8000 / open.len()))),
        );
        deep.push(format!(
            "{{% if 0 %}}{}{{% endif %}}",
            "{%elif 0%}".repeat(800)
        ));
        let nest = format!("{{% set v = {}v{} %}}", "[".repeat(40), "]".repeat(40));
        deep.push(format!(
            "{}{{{{ v == v|list }}}}{{{{ v }}}}",
            nest.repeat(80)
        ));
        deep.push(
            "{% for _ in [1, 2] %}{{ loop.changed(loop) }}{{ loop }}{{ loop == loop }}{% endfor %}"
                .into(),
        );
        deep.push(
            "{% set n = namespace() %}{% set n.v = n %}{{ n }}{{ n == n.v }}{{ [n, n]|sort }}"
                .into(),
        );
        for source in deep {
            assert!(render(&source).unwrap_or_default().len() <= MAX_RENDERED_BYTES);
        }
    }

    #[test]
    fn files_and_secrets_are_out_of_reach() {
        for source in [
            "{% include 'Cargo.toml' %}",
            "{{secret:HOME}}",
            "{{ env.HOME }}",
        ] {
            assert!(render(source).is_err(), "{source}");
        }
    }

    #[test]
    fn a_condition_fails_on_false_or_nothing_and_needs_its_braces() {
        let holds = |source| Condition::from_text(source).unwrap().holds(&[]).unwrap();
        assert_eq!(
            ["{{ 1 < 2 }}", "true", "{{ 'word' }}"].map(holds),
            [true; 3]
        );
        assert_eq!(
            [
                "{{ 1 > 2 }}",
                "False",
                "{{ unknown }}",
                "{{ none }}",
                "{{ 0 }}"
            ]
            .map(holds),
            [false; 5]
        );
        assert!(Condition::from_text("tool == 'exec'").is_err());
    }
}
