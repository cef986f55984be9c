//! What is in the folder now.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::Path;

use leasehold_crypto::DocumentPath;
use leasehold_crypto::assets::MAX_ASSET_BYTES;
use walkdir::{DirEntry, WalkDir};

use super::rules::{Rules, STATE_FOLDER, is_reserved, prefixes};
use super::stamp::{Digest, Stamp};
use super::state::{self, Base, State};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Local {
    pub digest: Digest,
    pub stamp: Stamp,
}

/// Why a file or a whole folder is neither sent, written, nor taken for deleted.
pub(super) enum Hold {
    ByRule(String),
    Unreadable(io::Error),
}

#[derive(Default)]
pub(super) struct Scan {
    /// By path in NFC.
    pub files: HashMap<String, Local>,
    pub held: BTreeMap<String, Hold>,
    /// The name on disk, for each file or folder whose name there is not in NFC.
    pub spellings: HashMap<String, OsString>,
}

impl Scan {
    pub fn of(root: &Path, rules: &Rules, state: &State) -> io::Result<Scan> {
        let bases = state.entries().values().filter_map(|entry| entry.base.as_ref());
        let bases: HashMap<&str, &Base> = bases.map(|base| (base.path.as_str(), base)).collect();
        let mut scan = Scan { files: HashMap::with_capacity(bases.len()), ..Scan::default() };
        let mut walk = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(found) = walk.next() {
            match found {
                Ok(entry) => {
                    if !scan.visit(root, rules, &bases, &entry) && entry.file_type().is_dir() {
                        walk.skip_current_dir();
                    }
                }
                Err(error) => match error.path().filter(|path| *path != root).map(|path| name_of(root, path))
                {
                    Some(path) => {
                        scan.unreadable(path.map_or_else(|(name, _)| name, String::from), error.into())
                    }
                    None => return Err(error.into()),
                },
            }
        }
        // Two spellings of one name are found only when the second is met.
        let held = std::mem::take(&mut scan.held);
        if !held.is_empty() {
            scan.files.retain(|path, _| !prefixes(path).any(|prefix| held.contains_key(prefix)));
        }
        Ok(Scan { held, ..scan })
    }

    pub fn holds(&self, path: &str) -> bool {
        !self.held.is_empty() && prefixes(path).any(|prefix| self.held.contains_key(prefix))
    }

    /// Returns whether to look inside.
    fn visit(&mut self, root: &Path, rules: &Rules, bases: &HashMap<&str, &Base>, entry: &DirEntry) -> bool {
        let kind = entry.file_type();
        let allowed = |path: &str| {
            if kind.is_dir() {
                rules.allows_folder(path) && !is_reserved(path)
            } else {
                rules.allows_file(path)
            }
        };
        let path = match name_of(root, entry.path()) {
            Ok(path) if allowed(path.as_str()) => String::from(path),
            Err((name, reason)) if allowed(&name) => return self.hold(name, reason),
            _ => return false,
        };
        let name = path.rsplit('/').next().unwrap_or_default();
        if entry.file_name() != name {
            let has_twin = self.spellings.insert(path.clone(), entry.file_name().into()).is_some()
                || is_another_file(entry, &entry.path().with_file_name(name));
            if has_twin {
                return self.hold(
                    path,
                    "Two names here collide: they differ only in Unicode normal form. Rename one.",
                );
            }
        }
        if kind.is_dir() && state::is_kept_in(entry.path()) {
            return self.hold(
                path,
                format!("It is synced by itself. Remove its {STATE_FOLDER} to sync it from here."),
            );
        }
        if kind.is_dir() {
            return true;
        }
        if !kind.is_file() {
            return self.hold(path, "It is a symbolic link or a special file, which sync does not follow.");
        }
        let stamp = Stamp::of_path(entry.path());
        if stamp.as_ref().is_ok_and(|stamp| stamp.size > MAX_ASSET_BYTES) {
            return self.hold(path, format!("It is larger than {} MiB.", MAX_ASSET_BYTES >> 20));
        }
        let local = stamp.and_then(|stamp| match bases.get(path.as_str()) {
            Some(base) if base.stamp.vouches_for(&stamp) => Ok(Local { digest: base.digest, stamp }),
            _ => Ok(Local { digest: Digest::of_file(entry.path())?, stamp }),
        });
        match local {
            Ok(local) => drop(self.files.insert(path, local)),
            Err(error) => self.unreadable(path, error),
        }
        false
    }

    fn hold(&mut self, path: String, reason: impl Into<String>) -> bool {
        self.held.insert(path, Hold::ByRule(reason.into()));
        false
    }

    fn unreadable(&mut self, path: String, error: io::Error) {
        if error.kind() != io::ErrorKind::NotFound {
            self.held.insert(path, Hold::Unreadable(error));
        }
    }
}

/// The workspace path of a file in the folder, or a printable name and the reason that it has none.
fn name_of(root: &Path, file: &Path) -> Result<DocumentPath, (String, String)> {
    let relative = file.strip_prefix(root).expect("the walk stays under its root");
    let refuse = |reason: String| (relative.to_string_lossy().into_owned(), reason);
    let text = relative.to_str().ok_or_else(|| refuse("The name is not UTF-8. Rename it.".into()))?;
    DocumentPath::parse(text).map_err(|error| refuse(error.to_string()))
}

/// macOS finds one file under either spelling. Linux can hold two.
fn is_another_file(entry: &DirEntry, other: &Path) -> bool {
    use walkdir::DirEntryExt;
    Stamp::of_path(other).is_ok_and(|other| other.inode != entry.ino())
}
