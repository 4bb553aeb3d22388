//! A check for each law. It has no sandbox of its own: the runner fails it for what the law finds
//! in the others.

use crate::check::Check;
use crate::laws::{ALL, Law};

/// `others` are the checks among which the laws have their prerequisites.
pub fn checks(others: &[Check]) -> Vec<Check> {
    ALL.iter().map(|law| check(law, others)).collect()
}

fn check(law: &Law, others: &[Check]) -> Check {
    let description = format!("In every sandbox of the suite run: {}", law.says);
    let mut check = Check::with_id(law.id)
        .requirement(law.requirement)
        .description(description);
    for id in law.after {
        let Some(stem) = id.strip_suffix('*') else {
            check = check.after(*id);
            continue;
        };
        let mut editions: Vec<&str> = others.iter().map(|own| own.id.as_str()).collect();
        editions.retain(|own| own.starts_with(stem));
        // An id that matches nothing is then reported like any other.
        editions.extend(editions.is_empty().then_some(id));
        check = (editions.into_iter()).fold(check, |check, own| check.after_unless_skipped(own));
    }
    check.body(|_| Ok(()))
}
