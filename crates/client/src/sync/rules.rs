//! Which paths sync, as what, and which names cannot stand side by side.

use leasehold_crypto::{DocumentPath, MAX_SEGMENT_BYTES};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

pub(super) const OWN_FOLDER: &str = ".leasehold";
pub(super) const STATE_FOLDER: &str = ".leasehold/sync";
pub(super) const TRASH_FOLDER: &str = ".leasehold/trash";

const MAX_DOCUMENT_BYTES: u64 = 8 << 20;
const DOCUMENT_EXTENSIONS: [&str; 3] = ["md", "canvas", "txt"];
/// What editors call a file while they save it.
const SCRATCH_ENDINGS: [&str; 6] = ["~", ".tmp", ".swp", ".crswap", "___jb_tmp___", "___jb_old___"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Document,
    Asset,
}

impl Kind {
    /// How a new file is stored.
    pub fn of(path: &str, size: u64) -> Kind {
        let is_text = DOCUMENT_EXTENSIONS.iter().any(|known| extension(path).eq_ignore_ascii_case(known));
        if is_text && size <= MAX_DOCUMENT_BYTES { Kind::Document } else { Kind::Asset }
    }

    /// A document of any name, which only an agent can make, stays one while it fits.
    pub fn still_suits(self, path: &str, size: u64) -> bool {
        match self {
            Kind::Document => size <= MAX_DOCUMENT_BYTES,
            Kind::Asset => Kind::of(path, size) == Kind::Asset,
        }
    }
}

/// The dot-files and dot-folders that the owner has listed.
#[derive(Clone, Default)]
pub(super) struct Rules {
    pub included: Vec<DocumentPath>,
}

impl Rules {
    pub fn allows_file(&self, path: &str) -> bool {
        !is_scratch(path) && self.covers(path)
    }

    pub fn allows_folder(&self, path: &str) -> bool {
        self.covers(path) || self.included.iter().any(|listed| below(listed.as_str(), path).is_some())
    }

    /// Listing a folder does not let in the dot-files inside it.
    fn covers(&self, path: &str) -> bool {
        let is_plain = |rest: &str| !rest.split('/').any(|name| name.starts_with('.'));
        is_plain(path)
            || self.included.iter().any(|listed| below(path, listed.as_str()).is_some_and(is_plain))
                && !is_reserved(path)
    }
}

pub(super) fn is_scratch(path: &str) -> bool {
    SCRATCH_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

pub(super) fn is_reserved(path: &str) -> bool {
    let folded = fold(path);
    [STATE_FOLDER, TRASH_FOLDER].iter().any(|own| below(&folded, own).is_some())
}

/// What is left of `path` if it is `folder` or lies inside it.
pub(super) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The folders that hold `path`, outermost first, and then `path` itself.
pub(super) fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([path])
}

/// Paths that fold alike are one file on macOS and Windows.
pub(super) fn fold(path: &str) -> String {
    if path.is_ascii() {
        path.to_ascii_lowercase()
    } else {
        path.to_uppercase().to_lowercase().nfc().collect()
    }
}

pub(super) fn extension(path: &str) -> &str {
    std::path::Path::new(path).extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

/// `notes/plan.md` becomes `notes/plan (conflict 2027-01-04 3f9a).md`.
pub(super) fn conflict_name(path: &str) -> String {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let (stem, ending) = name.split_at(match extension(name).len() {
        length @ 1..=16 => name.len() - length - 1,
        _ => name.len(),
    });
    let random = uuid::Uuid::new_v4().as_u128() as u16;
    let ending = format!(" (conflict {} {random:04x}){ending}", chrono::Local::now().date_naive());
    format!("{folder}{}{ending}", &stem[..stem.floor_char_boundary(MAX_SEGMENT_BYTES - ending.len())])
}
