//! Keeps a config file in the reference's spelling in step with the shim's settings.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Mutex;

use json_comments::CommentSettings;
use serde_json::{Map, Value, json};

use crate::words::{
    self, KEYS, PEER_KEYS, SEVERITIES, STRAY, STYLES, TRAITS, Table, theirs, theirs_or_stray,
};

/// The reference's own limit.
const MAX_BYTES: u64 = 16 << 20;

pub struct Mirror {
    source: String,
    copy: PathBuf,
    /// The source as it was last read, if it could be.
    last: Mutex<Option<Vec<u8>>>,
}

impl Mirror {
    pub fn new(source: String, copy: PathBuf) -> Self {
        Mirror {
            source,
            copy,
            last: Mutex::default(),
        }
    }

    /// Returns the flags that lead the reference to the copy, and to what the copy cannot hold.
    pub fn start(&self) -> io::Result<Vec<String>> {
        let mut last = self.last.lock().expect("no panic");
        *last = self.read().ok();
        Ok([
            self.write(last.as_deref())?,
            vec!["--config".into(), self.copy.display().to_string()],
        ]
        .concat())
    }

    pub fn refresh(&self) -> io::Result<()> {
        let mut last = self.last.lock().expect("no panic");
        // A pipe would block.
        let now = fs::metadata(&self.source)
            .is_ok_and(|file| file.is_file())
            .then(|| self.read().ok())
            .flatten();
        if now != *last {
            self.write(now.as_deref())?;
            *last = now;
        }
        Ok(())
    }

    /// In the order of the copy's list.
    pub fn peers(&self) -> Vec<String> {
        let settings = self
            .last
            .lock()
            .expect("no panic")
            .as_deref()
            .and_then(parse)
            .unwrap_or_default();
        settings
            .get("peers")
            .and_then(Value::as_object)
            .into_iter()
            .flat_map(Map::keys)
            .cloned()
            .collect()
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        fs::File::open(&self.source)?
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write(&self, source: Option<&[u8]>) -> io::Result<Vec<String>> {
        let Some(source) = source else {
            let _ = fs::remove_file(&self.copy);
            return Ok(Vec::new());
        };
        let mut flags = Vec::new();
        let translated = parse(source).map(|settings| {
            let mut config = translate(KEYS, "", settings, json!({}));
            for (_, flag) in KEYS.iter().filter(|(_, theirs)| theirs.starts_with("--")) {
                let value = config
                    .as_object_mut()
                    .and_then(|config| config.remove(*flag));
                flags.extend(
                    value
                        .as_ref()
                        .and_then(Value::as_str)
                        .map(|value| format!("{flag}={value}")),
                );
            }
            config.to_string().into_bytes()
        });
        let staged = self.copy.with_extension("staged");
        fs::write(&staged, translated.as_deref().unwrap_or(source))?;
        fs::rename(staged, &self.copy)?;
        Ok(flags)
    }
}

fn parse(bytes: &[u8]) -> Option<Map<String, Value>> {
    let text = bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii_end();
    // The crate ends a line comment at LF alone.
    let text: Vec<u8> = text
        .iter()
        .map(|&byte| if byte == b'\r' { b'\n' } else { byte })
        .collect();
    let stripped = io::BufReader::new(CommentSettings::c_style().strip_comments(&text[..]));
    serde_json::from_reader(stripped)
        .ok()
        .filter(|_| bytes.len() as u64 <= MAX_BYTES)
}

/// Adds the members of the object at `parent` to `into`, under the reference's keys.
fn translate(table: Table, parent: &str, members: Map<String, Value>, mut into: Value) -> Value {
    for (key, value) in members {
        let path = format!("{parent}{key}");
        let is_a_section = table
            .iter()
            .any(|(ours, _)| ours.starts_with(&format!("{path}.")));
        match (theirs(table, &path), value) {
            (Some(theirs), value) => {
                *theirs
                    .split('.')
                    .fold(&mut into, |object, key| &mut object[key]) = respell(&path, value)
            }
            (None, Value::Object(members)) if is_a_section => {
                into = translate(table, &format!("{path}."), members, into)
            }
            (None, value) => into[format!("{STRAY}{}", path.replace('.', STRAY))] = value,
        }
    }
    into
}

fn respell(key: &str, value: Value) -> Value {
    match (key, value) {
        ("peers", Value::Object(peers)) => peers
            .into_iter()
            .map(|(name, entry)| peer(name, entry))
            .collect(),
        ("peers", _) => false.into(),
        ("triggers", Value::Array(triggers)) => triggers.iter().map(trigger).collect(),
        ("budget.millis" | "process.stopMillis", Value::Number(millis)) if millis.is_u64() => {
            millis.as_u64().map(|millis| millis.div_ceil(1000)).into()
        }
        ("process.style", value) => each_string(value, |style| theirs_or_stray(STYLES, style)),
        ("logging.threshold", value) => {
            each_string(value, |severity| theirs_or_stray(SEVERITIES, severity))
        }
        ("traits", value) => each_string(value, |name| theirs_or_stray(TRAITS, name)),
        (_, value) => each_string(value, words::references),
    }
}

fn peer(name: String, entry: Value) -> Value {
    match entry {
        Value::Object(members) => translate(PEER_KEYS, "", members, json!({"name": name})),
        other => other,
    }
}

fn trigger(entry: &Value) -> Value {
    let peer = entry["peer"]
        .as_str()
        .map(|peer| format!("{peer}:"))
        .unwrap_or_default();
    entry["resource"].as_str().map_or(false.into(), |resource| {
        words::references(&(peer + resource)).into()
    })
}

fn each_string(value: Value, change: fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(&text).into(),
        Value::Array(items) => items
            .into_iter()
            .map(|item| each_string(item, change))
            .collect(),
        Value::Object(members) => members
            .into_iter()
            .map(|(key, value)| (key, each_string(value, change)))
            .collect(),
        other => other,
    }
}
