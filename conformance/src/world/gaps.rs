//! Lets a check go on without the parts of it that the dialect cannot express.

use super::sandbox::World;
use crate::types::{Outcome, Stop};

impl World<'_> {
    /// `None` if the dialect cannot express this part. The report then lists the gap.
    pub fn if_expressible<T>(&self, part: Result<T, impl Into<Stop>>) -> Outcome<Option<T>> {
        match part.map_err(Into::into) {
            Err(Stop::Inexpressible(why)) => {
                self.gaps.lock().insert(why);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Like `if_expressible`, for a part that returns no value.
    pub fn judge_if_expressible(&self, part: Outcome) -> Outcome {
        self.if_expressible(part).map(drop)
    }

    /// Like `judge_if_expressible` for several parts, of which at least one must be expressible.
    pub fn judge_each_expressible(&self, parts: impl IntoIterator<Item = Outcome>) -> Outcome {
        let mut verdict = None;
        for part in parts {
            self.if_expressible(part.clone())?;
            if verdict.is_none() || part.is_ok() {
                verdict = Some(part);
            }
        }
        verdict.unwrap_or(Ok(()))
    }

    pub fn gaps(&self) -> Vec<String> {
        self.gaps.lock().iter().cloned().collect()
    }
}
