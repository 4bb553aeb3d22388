//! Any change in what the config's path leads to is a reload.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::harness::{Daemon, Model};

const NEW: &str = r#"{"model": "new"}"#;

/// Watches `top/conf/a.json`, which is also `elsewhere.json`, while `change` works on their folder.
fn reloads_after<T>(change: impl FnOnce(&Path) -> T) {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("top/conf/a.json");
    fs::create_dir_all(config.parent().unwrap()).unwrap();
    fs::write(&config, r#"{"model": "old"}"#).unwrap();
    fs::hard_link(&config, folder.path().join("elsewhere.json")).unwrap();
    let mut command =
        Model::start().agentd(&["--mode=schedule", "--interval=1h", "--watch-config"]);
    let daemon = Daemon::start(command.arg("--config").arg(config));
    daemon.event("proc.ready");
    let _kept = change(folder.path());
    assert_eq!(daemon.event("config.loaded")["model"], "new");
}

/// To inotify this is what a host's edit of a file that is mounted alone looks like.
#[test]
fn a_write_through_another_folder() {
    reloads_after(|folder| fs::write(folder.join("elsewhere.json"), NEW).unwrap());
}

#[test]
fn a_write_by_a_program_that_keeps_the_file_open() {
    reloads_after(|folder| {
        let mut file = File::create(folder.join("top/conf/a.json")).unwrap();
        file.write_all(NEW.as_bytes()).unwrap();
        file
    });
}

#[test]
fn a_swap_of_a_folder_far_above() {
    reloads_after(|folder| {
        fs::create_dir_all(folder.join("next/conf")).unwrap();
        fs::write(folder.join("next/conf/a.json"), NEW).unwrap();
        fs::rename(folder.join("top"), folder.join("last")).unwrap();
        fs::rename(folder.join("next"), folder.join("top")).unwrap();
    });
}

#[test]
fn a_new_hard_link_in_the_files_place() {
    reloads_after(|folder| {
        fs::write(folder.join("next.json"), NEW).unwrap();
        fs::remove_file(folder.join("top/conf/a.json")).unwrap();
        fs::hard_link(folder.join("next.json"), folder.join("top/conf/a.json")).unwrap();
    });
}
