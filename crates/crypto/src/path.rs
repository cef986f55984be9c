//! The one path grammar.

use std::fmt;

use unicode_normalization::{UnicodeNormalization, is_nfc};

pub const MAX_PATH_BYTES: usize = 1024;

/// The longest file name that common file systems take.
pub const MAX_SEGMENT_BYTES: usize = 255;

/// A relative, `/`-separated path in NFC that cannot leave the folder it is joined to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentPath(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("The path is empty. Give one such as notes/plan.md.")]
    Empty,
    #[error("The path starts with /. Give it relative to the workspace, such as notes/plan.md.")]
    Absolute,
    #[error("The path has an empty segment. Remove the doubled or trailing /.")]
    EmptySegment,
    #[error("The path has a . or .. segment. Give it in full from the top of the workspace.")]
    DotSegment,
    #[error("The path has a backslash. Separate folders with /.")]
    Backslash,
    #[error("The path has a control character. Remove it.")]
    ControlCharacter,
    #[error("The path is longer than {MAX_PATH_BYTES} bytes. Shorten it.")]
    TooLong,
    #[error("A name in the path is longer than {MAX_SEGMENT_BYTES} bytes. Shorten it.")]
    SegmentTooLong,
}

impl DocumentPath {
    /// Normalises to NFC, so a name typed on Linux and the same name read from a Mac are one path.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        // Composing never shrinks text to less than a quarter, so longer input need not be normalised.
        if text.len() > 4 * MAX_PATH_BYTES {
            return Err(PathError::TooLong);
        }
        let path: String = if is_nfc(text) { text.to_owned() } else { text.nfc().collect() };
        match path.as_str() {
            "" => Err(PathError::Empty),
            path if path.len() > MAX_PATH_BYTES => Err(PathError::TooLong),
            path if path.starts_with('/') => Err(PathError::Absolute),
            path if path.contains('\\') => Err(PathError::Backslash),
            path if path.contains(char::is_control) => Err(PathError::ControlCharacter),
            path => path.split('/').try_for_each(check_segment),
        }?;
        Ok(Self(path))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn check_segment(segment: &str) -> Result<(), PathError> {
    match segment {
        "" => Err(PathError::EmptySegment),
        "." | ".." => Err(PathError::DotSegment),
        name if name.len() > MAX_SEGMENT_BYTES => Err(PathError::SegmentTooLong),
        _ => Ok(()),
    }
}

impl std::str::FromStr for DocumentPath {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        Self::parse(text)
    }
}

impl std::borrow::Borrow<str> for DocumentPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<DocumentPath> for String {
    fn from(path: DocumentPath) -> Self {
        path.0
    }
}

impl fmt::Display for DocumentPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A path is a secret, and `Debug` output ends up in logs.
impl fmt::Debug for DocumentPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DocumentPath({} bytes)", self.0.len())
    }
}
