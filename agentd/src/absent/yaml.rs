//! Stands in for the YAML reader in a build without the `config-yaml` feature.

use super::{Malformed, Node, Position};
use crate::config::diagnostic::Problem;

pub(super) fn parse(_text: &str) -> Result<(Node<'_>, Vec<Position>), Malformed> {
    Err(Problem::lacking("a YAML file", "config-yaml").into())
}
