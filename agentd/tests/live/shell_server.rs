//! A daemon with one stdio server, `s`, whose replies a test writes in shell.

use std::fs;

use tempfile::TempDir;

use crate::harness::{Daemon, Model};

/// A session-era server in shell. `cases` come first, and `$id` is the request's.
pub fn start(cases: &str, args: &[&str]) -> (Daemon, Model, TempDir) {
    let script = format!(
        r#"reply() {{ printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\n' "$id" "$1"; }}
        while read -r line; do
            id=${{line#*'"id":'}}; id=${{id%%[!0-9]*}}
            case $line in
                {cases}
                *server/discover*)
                    error='{{"code":-32601,"message":"no"}}'
                    echo '{{"jsonrpc":"2.0","id":'$id',"error":'$error'}}' ;;
                *'"initialize"'*)
                    reply '{{"protocolVersion":"2025-06-18","capabilities":{{"tools":{{}}}}}}' ;;
                *tools/list*) reply '{{"tools":[{{"name":"t"}}]}}' ;;
                *resources/*) reply '{{}}' ;;
            esac
        done"#
    );
    let (folder, model) = (TempDir::new().unwrap(), Model::start());
    fs::write(folder.path().join("server.sh"), script).unwrap();
    (
        Daemon::start(
            model
                .agentd(args)
                .arg("--mcp=s=/bin/sh server.sh")
                .current_dir(&folder),
        ),
        model,
        folder,
    )
}
