//! The `hooks_add` tool. The model chooses a hook's words, and never a path or a program.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::files::{GatedTool, HookArguments, HookFile, MAX_ENTRIES};
use super::folder::RuntimeFile;
use super::hook::Hook;
use super::resolved::Policy;
use super::{append, read};
use crate::config::Scope;
use crate::config::document::Source;
use crate::config::document::describe::{Defs, Describe};
use crate::tool::Tool;
use crate::util::wait::Deadline;

const MAX_HOOKS_FILE_BYTES: usize = 4 << 20;
const MAX_REPORTED_ERRORS: usize = 8;
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);
/// `flock` cannot wait with a time limit.
const LOCK_RETRY: Duration = Duration::from_millis(5);
/// No loader opens this name, so a crash leaves nothing that counts.
const DRAFT_NAME: &str = ".hooks.draft";

pub fn tool() -> Tool {
    let name = GatedTool::HooksAdd.as_str();
    let mut defs = Defs::new();
    HookArguments::schema(&mut defs);
    let input_schema = defs.remove(name).unwrap_or_default();
    Tool {
        name: name.into(),
        description: input_schema["description"].as_str().unwrap_or(name).into(),
        input_schema: input_schema.into(),
    }
}

/// Validates the arguments as a file's hook is validated. The error is for the model.
pub fn hook_from(arguments: &Value) -> Result<Hook, String> {
    let source = Source::new("arguments.json", Ok(arguments.to_string()));
    let parsed = read::parse(
        &source,
        |HookArguments {
             on,
             message,
             name,
             wake,
             push_when,
         },
         place,
         report| {
            let file = HookFile {
                on,
                message: Some(message?),
                name,
                wake,
                push_when,
                exec: None,
            };
            Hook::from_file(file, place, |_| false, report)
        },
    );
    let errors = match parsed {
        Ok(Some(hook)) => return Ok(hook),
        other => other.err().unwrap_or_default(),
    };
    let lines = errors.iter().take(MAX_REPORTED_ERRORS).map(|error| {
        let hint = error
            .problem
            .hint
            .as_ref()
            .map(|hint| format!(" ({hint})"))
            .unwrap_or_default();
        format!("\n{}: {}{hint}", error.path, error.problem.msg)
    });
    Err(format!("no hook was added:{}", lines.collect::<String>()))
}

/// Appends `hook` to the runtime hooks file. False if it is already there.
pub(super) fn store(hook: &Hook, policy: &Policy, deadline: &Deadline) -> Result<bool, String> {
    let refusal = |cause: &str| format!("no hook was added: {cause}");
    let unusable = || refusal("the hooks file is not valid, and an operator must mend it");
    let failure = |error: io::Error| refusal(&format!("the hooks file cannot be written: {error}"));
    let folder = policy
        .folder
        .as_ref()
        .ok_or_else(|| refusal("there is no runtime folder"))?;
    let locked = lock_folder(&folder.0, deadline).map_err(failure)?;

    let (path, source) = folder
        .read(RuntimeFile::Hooks)
        .map_err(|_| unusable())?
        .unwrap_or_else(|| {
            let [json, _] = folder.paths(RuntimeFile::Hooks);
            (json, Source::new("hooks.json", Ok("{}\n".into())))
        });
    let mut hooks = read::hooks_file(&source, policy, Scope::Pod).map_err(|_| unusable())?;
    if hooks.contains(hook) {
        return Ok(false);
    }
    if hooks.len() >= MAX_ENTRIES {
        return Err(refusal(&format!(
            "the hooks file is at its limit of {MAX_ENTRIES} hooks"
        )));
    }
    // Whoever made the link owns its target,
    // and would either lose this hook or have their edits ignored.
    if path.is_symlink() {
        return Err(refusal("the hooks file is a symbolic link"));
    }
    hooks.push(hook.clone());
    let is_yaml = path
        .extension()
        .is_some_and(|extension| extension == "yaml");
    let reads_back = |text: &String| {
        let draft = Source::new(&path.to_string_lossy(), Ok(text.clone()));
        read::hooks_file(&draft, policy, Scope::Pod).is_ok_and(|found| found == hooks)
    };
    let text = append::drafts(&source.content().unwrap_or_default(), is_yaml, &hooks)
        .into_iter()
        .find(reads_back);
    let text = text.ok_or_else(|| refusal("the hooks file's format cannot hold this hook"))?;
    if text.len() > MAX_HOOKS_FILE_BYTES {
        return Err(refusal(&format!(
            "the hooks file is at its limit of {MAX_HOOKS_FILE_BYTES} bytes"
        )));
    }
    replace(&path, &text)
        .and_then(|()| locked.sync_all())
        .map_err(failure)?;
    Ok(true)
}

/// Locks the folder itself, because a rename replaces the file.
/// It excludes threads and processes alike.
fn lock_folder(path: &Path, deadline: &Deadline) -> io::Result<File> {
    fs::create_dir_all(path)?;
    let folder = File::open(path)?;
    let deadline = deadline.within(LOCK_TIMEOUT);
    loop {
        match folder.try_lock() {
            Ok(()) => return Ok(folder),
            Err(TryLockError::WouldBlock) if deadline.remaining().is_ok() => {
                thread::sleep(LOCK_RETRY)
            }
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::other("another writer holds its lock"));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// At every moment, `path` holds all of its old text or all of the new.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft_path = path.with_file_name(DRAFT_NAME);
    // A leftover may be a link, so it is removed and never opened.
    let _ = fs::remove_file(&draft_path);
    let mut draft = File::create_new(&draft_path)?;
    let written = (|| {
        if let Ok(old) = path.metadata() {
            draft.set_permissions(old.permissions())?;
        }
        draft.write_all(text.as_bytes())?;
        draft.sync_all()?;
        fs::rename(&draft_path, path)
    })();
    written.inspect_err(|_| drop(fs::remove_file(&draft_path)))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::sync::atomic::{AtomicBool, Ordering};

    use serde_json::json;
    use tempfile::TempDir;

    use super::*;
    use crate::layers::folder::Folder;

    struct Fixture(TempDir, Policy);

    impl Fixture {
        fn with(files: &[(&str, &str)]) -> Self {
            let root = tempfile::tempdir().unwrap();
            files
                .iter()
                .for_each(|(name, text)| fs::write(root.path().join(name), text).unwrap());
            let policy = Policy {
                folder: Some(Folder(root.path().into())),
                ..Policy::default()
            };
            Self(root, policy)
        }

        fn add(&self, message: &str) -> Result<bool, String> {
            let hook = hook_from(&json!({"on": "turn_end", "message": message}))?;
            store(&hook, &self.1, &Deadline::after(Duration::from_secs(60)))
        }

        fn text(&self, name: &str) -> String {
            fs::read_to_string(self.0.path().join(name)).unwrap()
        }

        fn count(&self) -> usize {
            let (_, source) = Folder(self.0.path().into())
                .read(RuntimeFile::Hooks)
                .unwrap()
                .unwrap();
            read::hooks_file(&source, &self.1, Scope::Pod)
                .unwrap()
                .len()
        }
    }

    #[test]
    fn every_layout_keeps_its_entries_and_comments_and_takes_any_text() {
        for (name, text, entries) in [
            ("hooks.json", "{} // mine ]}", 0),
            ("hooks.json", "/* mine */ {\"hooks\": []}", 0),
            (
                "hooks.json",
                "{\"hooks\": [\r\n{\"on\": \"turn_end\", \"message\": \"]\"} // mine é]\r\n]}",
                1,
            ),
            ("hooks.yaml", "hooks: [] # mine", 0),
            ("hooks.yaml", "# mine\n{}", 0),
            (
                "hooks.yaml",
                "hooks:\n- on: turn_end # mine\n  message: |\n    a\n",
                1,
            ),
            (
                "hooks.yaml",
                "---\nhooks:\n    - {on: turn_end, message: a} # mine",
                1,
            ),
            (
                "hooks.yaml",
                "hooks: [{on: turn_end, message: a}] # mine\n",
                1,
            ),
            (
                "hooks.yaml",
                "# mine\nhooks:\n  - on: turn_end\n    message: a\n...\n",
                1,
            ),
        ] {
            let fixture = Fixture::with(&[(name, text)]);
            for message in [
                "\"]}\n- on: x # 語🦀\\",
                "\u{7f}\u{85}\u{2028}\u{feff}\t\r",
                "no",
            ] {
                assert_eq!(fixture.add(message), Ok(true), "{text}");
            }
            assert_eq!(fixture.count(), entries + 3, "{text}");
            assert!(fixture.text(name).contains("mine"), "{text}");
        }
    }

    #[test]
    fn writers_at_once_lose_nothing_and_a_reader_never_sees_half_a_file() {
        let (fixture, is_done) = (
            Fixture::with(&[("hooks.json", "{}")]),
            AtomicBool::new(false),
        );
        thread::scope(|scope| {
            let fixture = &fixture;
            let write = |writer| {
                scope.spawn(move || {
                    (0..8).all(|n| fixture.add(&format!("{writer}.{n}")) == Ok(true))
                })
            };
            let writers = [1, 2, 3, 4].map(write);
            scope.spawn(|| {
                let mut seen = 0;
                while !is_done.load(Ordering::Relaxed) {
                    assert!(std::mem::replace(&mut seen, fixture.count()) <= seen);
                }
            });
            let results = writers.map(|writer| writer.join().ok());
            is_done.store(true, Ordering::Relaxed);
            assert_eq!(results, [Some(true); 4]);
        });
        assert_eq!(fixture.count(), 32);
    }

    #[test]
    fn what_a_crash_left_behind_is_neither_read_nor_followed() {
        let fixture = Fixture::with(&[("hooks.json", "{}"), ("bystander", "{\"hoo")]);
        symlink("bystander", fixture.0.path().join(DRAFT_NAME)).unwrap();
        assert_eq!(fixture.add("a"), Ok(true));
        assert_eq!(
            (fixture.count(), fixture.text("bystander").as_str()),
            (1, "{\"hoo")
        );
        assert_eq!(fs::read_dir(fixture.0.path()).unwrap().count(), 2);
    }

    #[test]
    fn a_write_that_fails_leaves_the_file_and_one_that_works_keeps_its_mode() {
        let fixture = Fixture::with(&[("hooks.json", "{}")]);
        let (path, obstacle) = (
            fixture.0.path().join("hooks.json"),
            fixture.0.path().join(DRAFT_NAME),
        );
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        fs::create_dir(&obstacle).unwrap();
        assert!(fixture.add("a").unwrap_err().contains("cannot be written"));
        assert_eq!(fixture.text("hooks.json"), "{}");
        fs::remove_dir(obstacle).unwrap();
        assert_eq!([fixture.add("a"), fixture.add("a")], [Ok(true), Ok(false)]);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_broken_file_or_a_link_is_left_alone() {
        let broken = Fixture::with(&[("hooks.yaml", "hooks: [")]);
        assert!(broken.add("a").is_err());
        assert_eq!(broken.text("hooks.yaml"), "hooks: [");

        let linked = Fixture::with(&[("policy.json", "{}")]);
        symlink("policy.json", linked.0.path().join("hooks.json")).unwrap();
        assert!(linked.add("a").unwrap_err().contains("link"));
        assert_eq!(linked.text("policy.json"), "{}");
    }

    #[test]
    fn the_number_and_size_of_hooks_are_limited() {
        let hooks: Vec<_> = (1..MAX_ENTRIES)
            .map(|n| json!({"on": "turn_end", "message": n.to_string()}))
            .collect();
        let fixture = Fixture::with(&[("hooks.json", &json!({"hooks": hooks}).to_string())]);
        assert!(
            fixture
                .add(&"x".repeat(8193))
                .unwrap_err()
                .contains("8192 bytes")
        );
        assert_eq!(fixture.add(&"x".repeat(8192)), Ok(true));
        assert!(fixture.add("one more").unwrap_err().contains("256 hooks"));
        assert_eq!(fixture.count(), MAX_ENTRIES);
    }
}
