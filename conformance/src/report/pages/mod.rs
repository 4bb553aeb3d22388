//! What the report's page and the matrix's share: a style, a script, and a policy that allows
//! those two and nothing else.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use minijinja::{Environment, Value};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::json::Report;
use super::row::Status;

const STYLE: &str = include_str!("style.css");
const SCRIPT: &str = include_str!("filters.js");

/// A report's closing line, in two parts.
#[derive(Serialize)]
pub struct Headline {
    verdict: String,
    particulars: String,
    /// The status whose colour it takes. That of a pass is for a whole run with nothing excused.
    colour: Status,
}

impl Headline {
    pub fn of(report: &Report) -> Self {
        let line = report.closing_line();
        let (verdict, particulars) = line.split_once(": ").unwrap_or((&line, ""));
        let has = |status| report.with_status(status).next().is_some();
        let colour = match report.succeeds() {
            false if report.no_verdict.is_some() && !has(Status::Fail) => Status::Skip,
            false => Status::Fail,
            true if has(Status::Known) => Status::Known,
            true if report.partial.is_some() => Status::Skip,
            true => Status::Pass,
        };
        Headline {
            verdict: verdict.into(),
            particulars: particulars.into(),
            colour,
        }
    }
}

/// The template can use the macros of `parts.html`.
pub fn render(template: &str, context: Value) -> anyhow::Result<String> {
    let hash = |source: &str| STANDARD.encode(Sha256::digest(source));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'; \
         form-action 'none'",
        hash(STYLE),
        hash(SCRIPT)
    );
    let mut environment = Environment::new();
    for (name, text) in [("policy", &*policy), ("style", STYLE), ("script", SCRIPT)] {
        environment.add_global(name, Value::from_safe_string(text.into()));
    }
    let source = [include_str!("parts.html"), template].concat();
    // The `.html` name turns on escaping for everything else that the template prints.
    Ok(environment.render_named_str("page.html", &source, context)?)
}
