//! Numbers and bounds, without the rounding that takes 2⁶⁴ − 1 for 2⁶⁴.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde_json::Value;

use super::ValueKinds;

/// A JSON number, by its value: `1` and `1.0` are the same.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Exact {
    pub nearest: f64,
    /// Tells apart the integers that have the same nearest float.
    floor: i128,
}

/// Whole numbers are counted up to here, well past 64 bits and well short of an overflow.
const FAR: i128 = 1 << 100;

impl Exact {
    pub fn of(value: &Value) -> Option<Self> {
        let number = value.as_number()?;
        let whole = number.as_i128().map(Self::whole);
        whole.or(number.as_f64().map(Self::float))
    }

    pub fn whole(number: i128) -> Self {
        Exact {
            nearest: number as f64,
            floor: number,
        }
    }

    fn float(number: f64) -> Self {
        Exact {
            // The sum has no negative zero.
            nearest: number + 0.0,
            floor: (number.floor() as i128).clamp(-FAR, FAR),
        }
    }

    pub fn is_whole(self) -> bool {
        self.nearest.fract() == 0.0
    }

    /// An integer if one can hold it, unless `kind` asks for a float.
    pub fn written_as(self, kind: ValueKinds) -> Value {
        let integer = serde_json::Number::from_i128(self.floor)
            .filter(|_| self.is_whole() && kind != ValueKinds::WHOLE_FLOAT);
        integer.map_or(self.nearest.into(), Value::Number)
    }

    /// The decimal that it is written as. `None` if that has too many digits.
    pub fn ratio(self) -> Option<Ratio> {
        if self.is_whole() {
            return (self.floor.abs() < 1 << 64).then_some(Ratio(self.floor, 1));
        }
        let text = self.nearest.to_string();
        let (whole, decimals) = text.split_once('.')?;
        let above: i128 = format!("{whole}{decimals}").parse().ok()?;
        let below = 10_i128.checked_pow(decimals.len().try_into().ok()?)?;
        let common = greatest_common_divisor(above.abs(), below);
        Some(Ratio(above / common, below / common))
    }
}

impl From<usize> for Exact {
    fn from(count: usize) -> Self {
        Self::whole(count as i128)
    }
}

impl Eq for Exact {}

impl Ord for Exact {
    fn cmp(&self, other: &Self) -> Ordering {
        let roughly = self.nearest.total_cmp(&other.nearest);
        roughly.then(self.floor.cmp(&other.floor))
    }
}

impl PartialOrd for Exact {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Exact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nearest.to_bits().hash(state);
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written_as(ValueKinds::INTEGER).fmt(f)
    }
}

/// A numerator and a denominator, in lowest terms. Each method gives `None` on an overflow.
#[derive(Clone, Copy)]
pub struct Ratio(pub i128, pub i128);

impl Ratio {
    pub fn is_multiple_of(self, divisor: Ratio) -> Option<bool> {
        let (above, below) = (
            self.0.checked_mul(divisor.1)?,
            self.1.checked_mul(divisor.0)?,
        );
        Some(above.checked_rem(below)? == 0)
    }

    pub fn least_common_multiple(self, other: Ratio) -> Option<Ratio> {
        let above = (self.0 / greatest_common_divisor(self.0, other.0)).checked_mul(other.0)?;
        (above < FAR).then_some(Ratio(above, greatest_common_divisor(self.1, other.1)))
    }
}

fn greatest_common_divisor(a: i128, b: i128) -> i128 {
    match b {
        0 => a,
        _ => greatest_common_divisor(b, a % b),
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Measure {
    Value,
    Characters,
    Items,
    Keys,
}

impl Measure {
    pub fn kinds(self) -> ValueKinds {
        match self {
            Measure::Value => ValueKinds::NUMBER,
            Measure::Characters => ValueKinds::STRING,
            Measure::Items => ValueKinds::ARRAY,
            Measure::Keys => ValueKinds::OBJECT,
        }
    }
}

/// A bound on a number, or on the size of a string, an array or an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NumberLimit {
    pub measure: Measure,
    pub is_upper: bool,
    pub is_exclusive: bool,
    pub at: Exact,
}

impl NumberLimit {
    pub fn at_least(measure: Measure, at: Exact) -> Self {
        NumberLimit {
            measure,
            is_upper: false,
            is_exclusive: false,
            at,
        }
    }

    pub fn opposite(self) -> Self {
        NumberLimit {
            is_upper: !self.is_upper,
            is_exclusive: !self.is_exclusive,
            ..self
        }
    }

    pub fn admits(self, amount: Exact) -> bool {
        match amount.cmp(&self.at) {
            Ordering::Equal => !self.is_exclusive,
            order => order.is_lt() == self.is_upper,
        }
    }

    /// The last whole number that it admits, or one further out. `None` if that is out of reach.
    pub fn last_whole(self) -> Option<i128> {
        let (floor, inward) = (self.at.floor, if self.is_upper { -1 } else { 1 });
        let is_admitted = self.admits(Exact::whole(floor));
        (floor != -inward * FAR).then_some(if is_admitted { floor } else { floor + inward })
    }
}

/// What is left between bounds.
#[derive(Clone, Copy, Default)]
pub struct Span {
    pub lower: Option<NumberLimit>,
    pub upper: Option<NumberLimit>,
}

impl Span {
    pub fn narrow(&mut self, limit: NumberLimit) {
        let end = if limit.is_upper {
            &mut self.upper
        } else {
            &mut self.lower
        };
        if end.is_none_or(|end| !limit.admits(end.at)) {
            *end = Some(limit);
        }
    }

    pub fn is_empty(self) -> bool {
        let ends = self.lower.zip(self.upper);
        ends.is_some_and(|(lower, upper)| !lower.admits(upper.at) || !upper.admits(lower.at))
    }

    /// The least and the greatest size within it. The greatest is `usize::MAX` if there is none.
    pub fn sizes(self) -> Option<(usize, usize)> {
        let least = self
            .lower
            .and_then(NumberLimit::last_whole)
            .unwrap_or(0)
            .max(0);
        let greatest = self
            .upper
            .and_then(NumberLimit::last_whole)
            .unwrap_or(FAR + 1);
        let size = |count| usize::try_from(count).unwrap_or(usize::MAX);
        (least <= greatest).then(|| (size(least), size(greatest)))
    }
}
