//! The laws, by subject. A file starts with the list of its laws, and each is one function.

mod calls;
mod drain;
mod limits;
mod logs;
mod operator;
mod reloads;
mod secrets;
mod servers;
mod subscriptions;
mod surfaces;
mod work;

use std::sync::LazyLock;

use super::law::Law;

/// Of two findings at one place, the earlier law's is taken for the cause.
pub static ALL: LazyLock<Vec<Law>> = LazyLock::new(|| {
    let subjects = [
        reloads::laws(),
        calls::laws(),
        secrets::laws(),
        drain::laws(),
        servers::laws(),
        subscriptions::laws(),
        limits::laws(),
        work::laws(),
        operator::laws(),
        surfaces::laws(),
        logs::laws(),
    ];
    subjects.into_iter().flatten().collect()
});

pub fn find(id: &str) -> Option<&'static Law> {
    ALL.iter().find(|law| law.id == id)
}
