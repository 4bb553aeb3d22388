//! Sets of the kinds of JSON value.

use std::ops::{BitAnd, BitOr, Not};

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ValueKinds(u8);

impl ValueKinds {
    // In the order in which they make a telling example.
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(1 << 1);
    pub const FRACTION: Self = Self(1 << 2);
    pub const BOOLEAN: Self = Self(1 << 3);
    pub const OBJECT: Self = Self(1 << 4);
    pub const ARRAY: Self = Self(1 << 5);
    pub const NULL: Self = Self(1 << 6);
    /// Such as `1.0`, which is an integer in every draft but the fourth.
    pub const WHOLE_FLOAT: Self = Self(1 << 7);

    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u8::MAX);
    pub const NUMBER: Self = Self(Self::INTEGER.0 | Self::FRACTION.0 | Self::WHOLE_FLOAT.0);

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
                Some(float) if float.fract() != 0.0 => Self::FRACTION,
                // An integer that is too large for 64 bits is read as a float.
                Some(float) if float.abs() < i64::MAX as f64 => Self::WHOLE_FLOAT,
                _ => Self::INTEGER,
            },
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn meets(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub fn each(self) -> impl Iterator<Item = Self> {
        let kinds = (0..u8::BITS).map(|bit| Self(1 << bit));
        kinds.filter(move |kind| kind.meets(self))
    }
}

impl BitAnd for ValueKinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for ValueKinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for ValueKinds {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}
