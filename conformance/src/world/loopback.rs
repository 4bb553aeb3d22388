//! The host by which a target reaches a mock over TLS.

use std::sync::LazyLock;

/// A name where the machine has one, since certificates are mostly for names. An image that is run
/// without a container engine may have no hosts file, and then no target could look it up.
///
/// The resolver is not asked: in a static binary it would load the machine's own libraries.
pub fn loopback_host() -> &'static str {
    static HAS_A_NAME: LazyLock<bool> = LazyLock::new(|| {
        let hosts = std::fs::read("/etc/hosts").unwrap_or_default();
        String::from_utf8_lossy(&hosts).lines().any(|line| {
            let entry = line.split('#').next().unwrap_or_default();
            let mut words = entry.split_whitespace();
            words.next() == Some("127.0.0.1") && words.any(|name| name == "localhost")
        })
    });
    match *HAS_A_NAME {
        true => "localhost",
        false => "127.0.0.1",
    }
}
