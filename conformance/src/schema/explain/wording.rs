//! The words for what is no longer accepted.

use serde_json::Value;

use crate::escape::shorten;
use crate::schema::formula::{Constraint, Measure, NumberLimit, Span, Term, ValueKinds};
use crate::schema::solve::Solver;

pub fn lost_value(value: &Value) -> String {
    format!("no longer accepts {}", shorten(&value.to_string(), 80))
}

pub fn lost_type(value: &Value) -> String {
    let name = match ValueKinds::of(value) {
        ValueKinds::NULL => "null",
        ValueKinds::BOOLEAN => "boolean",
        ValueKinds::INTEGER => "integer",
        ValueKinds::FRACTION => "number",
        ValueKinds::STRING => "string",
        ValueKinds::ARRAY => "array",
        ValueKinds::OBJECT => "object",
        _ => return lost_value(value),
    };
    format!("no longer accepts type {name}")
}

pub fn narrower(solver: &mut Solver, old: Term, new: NumberLimit) -> String {
    let mut span = Span::default();
    for constraint in solver.formulas.demands(old) {
        match *constraint {
            Constraint::Bound(limit) if limit.measure == new.measure => span.narrow(limit),
            _ => {}
        }
    }
    let is_value = new.measure == Measure::Value;
    let fraction = solver.formulas.kinds(ValueKinds::FRACTION);
    let is_whole = !is_value || solver.ask(&[old, fraction]).is_impossible();
    let end = |limit: NumberLimit| match limit.last_whole() {
        Some(whole) if is_whole && limit.at.ratio().is_some() => whole.to_string(),
        _ if !limit.is_exclusive => limit.at.to_string(),
        _ if limit.is_upper => format!("below {}", limit.at),
        _ => format!("above {}", limit.at),
    };
    let measure = if is_value { "value" } else { "length" };
    let (which, moves, old_end, unbounded) = match (new.is_upper, is_value) {
        (true, _) => ("greatest", "falls", span.upper, "inf"),
        (false, true) => ("least", "rises", span.lower, "-inf"),
        (false, false) => ("least", "rises", span.lower, "0"),
    };
    let was = old_end.map_or(unbounded.into(), end);
    format!("the {which} {measure} {moves} from {was} to {}", end(new))
}
