//! Each version of the config file: what it means, and whether a reload must take it.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};

use super::life::{History, Place};
use super::plain::is_plain;
use super::settings::{InForce, value_in};
use crate::types::{Mode, Setting};
use crate::world::{Contents, TYPO};

/// What each file that has been read means, and whether it is plain, by the places of its launch
/// and of its writing.
pub type KnownFiles = BTreeMap<(Place, Place), (Option<Rc<InForce>>, bool)>;

pub struct Version<'h> {
    pub at: Place,
    pub bytes: Option<&'h [u8]>,
    /// `None` if the laws cannot tell what it means.
    pub settings: Option<Rc<InForce>>,
    pub validity: Validity,
    /// When the daemon may first have read it.
    pub readable_from: Option<Place>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Validity {
    Valid,
    Invalid,
    NeedsRestart,
    /// A target may accept it or not.
    Open,
}

impl Validity {
    pub fn is_refused(self) -> bool {
        matches!(self, Validity::Invalid | Validity::NeedsRestart)
    }
}

impl History<'_> {
    /// Whether a reload in this stretch must apply the version. It may refuse one whose secrets it
    /// cannot read.
    pub fn must_be_applied(&self, version: &Version, from: Place, to: Place) -> bool {
        let is_sound = |template: &String| self.resolve(template, from, to).is_sound();
        version.validity == Validity::Valid
            && version
                .settings
                .iter()
                .flat_map(|own| own.templates())
                .all(is_sound)
            && self.token(from, to).is_none_or(|token| token.is_sound())
    }

    pub(super) fn read_versions(&mut self, known: &mut KnownFiles) {
        let no_file = json!({});
        let Some(path) = &self.setup.config_file else {
            let settings = InForce::read(&no_file, &self.setup, self.world).map(Rc::new);
            return self.reloads.versions.push(Version {
                settings,
                ..Version::opaque(0)
            });
        };
        let writings = self.files.get(path.as_str()).map_or(&[][..], Vec::as_slice);
        let first = writings.iter().rposition(|own| own.at < self.launched);
        let mut versions = Vec::from_iter(first.is_none().then(|| Version::opaque(0)));
        let mut documents = Vec::new();
        for writing in writings.iter().skip(first.unwrap_or(0)) {
            let mut version = Version::opaque(writing.at);
            if writing.in_place && !versions.is_empty() {
                // Empty for a moment, which leaves a reactive daemon nothing to react to.
                let has_sources = self.setup.given(Setting::Subscriptions).is_some();
                let is_refused = self.setup.mode == Mode::Reactive && !has_sources;
                let validity = if is_refused {
                    Validity::Invalid
                } else {
                    Validity::Open
                };
                versions.push(Version {
                    validity,
                    ..Version::opaque(writing.at)
                });
            }
            match writing.contents {
                Contents::Missing => version.validity = Validity::Invalid,
                Contents::Bytes {
                    bytes,
                    config: Some(document),
                } => {
                    documents.push(document);

                    version.bytes = Some(bytes);
                    let read = || {
                        (
                            InForce::read(document, &self.setup, self.world).map(Rc::new),
                            is_plain(document),
                        )
                    };
                    let (settings, is_plain) = known
                        .entry((self.launched, writing.at))
                        .or_insert_with(read);
                    version.settings = settings.clone();
                    let plain = settings.as_deref().filter(|_| *is_plain);
                    version.validity = self.validity(plain, document, documents[0]);
                }
                Contents::Bytes { bytes, .. } if is_cut_short(bytes) => {
                    version.bytes = Some(bytes);
                    version.validity = Validity::Invalid;
                }
                _ => {}
            }
            versions.push(version);
        }
        self.reloads.versions = versions;
    }

    /// `first` is the document that the daemon was started with. `plain` is what this one means,
    /// if it holds nothing that a target may refuse.
    fn validity(&self, plain: Option<&InForce>, document: &Value, first: &Value) -> Validity {
        if document.get(TYPO).is_some() {
            return Validity::Invalid;
        }
        let Some(settings) = plain else {
            return Validity::Open;
        };
        let differs = |setting| value_in(document, setting) != value_in(first, setting);
        let needs_a_restart = |setting| differs(setting) && self.setup.given(setting).is_none();
        let sources = &settings.subscriptions;
        // A target may have no default model.
        let is_open = settings.text(Setting::Model).is_none()
            || (self.setup.mode == Mode::Reactive && sources.is_empty())
            || !sources.iter().all(|resource| settings.subscribes(resource))
            || self.setup.given(Setting::Exec).is_some();
        match () {
            _ if needs_a_restart(Setting::Mode) || needs_a_restart(Setting::RunId) => {
                Validity::NeedsRestart
            }
            _ if is_open => Validity::Open,
            _ => Validity::Valid,
        }
    }
}

impl Version<'_> {
    fn opaque(at: Place) -> Self {
        Version {
            at,
            bytes: None,
            settings: None,
            validity: Validity::Open,
            readable_from: None,
        }
    }
}

fn is_cut_short(bytes: &[u8]) -> bool {
    let parsed = serde_json::from_slice::<Value>(bytes);
    bytes.starts_with(b"{") && parsed.is_err_and(|error| error.is_eof())
}
