//! A value of a type that only its maker knows, so that a lower floor can hold it.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// Any one value, or by default none.
#[derive(Default)]
pub struct Opaque(Option<Box<dyn Any + Send + Sync + UnwindSafe + RefUnwindSafe>>);

impl Opaque {
    pub fn new(value: impl Any + Send + Sync + UnwindSafe + RefUnwindSafe) -> Self {
        Self(Some(Box::new(value)))
    }

    /// The value, if there is one and it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        let value: &dyn Any = self.0.as_deref()?;
        value.downcast_ref()
    }
}

impl fmt::Debug for Opaque {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Opaque").finish_non_exhaustive()
    }
}
