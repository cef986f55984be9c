//! Why a document cannot be read, or a command cannot be planned.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The file breaks a rule of its format. A person has to mend it.
    InvalidDocument,
    InvalidArgument,
    /// No item has that id.
    ItemNotFound,
    /// The item changed, or can no longer be told from a twin.
    ItemConflict,
    /// The edit would change the meaning of the text around it.
    WouldDisturb,
}

/// A refusal's message and candidates may quote the document, so it must not be logged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
    /// Counted from 1.
    pub line: Option<usize>,
    /// The sections or lanes to choose from.
    pub candidates: Vec<String>,
    /// The position in its batch of the command that was refused.
    pub command: Option<usize>,
}

pub(crate) type Result<T> = std::result::Result<T, Refusal>;

impl Refusal {
    pub(crate) fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), line: None, candidates: Vec::new(), command: None }
    }

    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self::new(Reason::InvalidArgument, message)
    }

    /// A fault of the file, on the line that holds the byte `at`.
    pub(crate) fn document(text: &str, at: usize, fault: &str) -> Self {
        Self::new(Reason::InvalidDocument, format!("{fault} Ask the file's owner to mend it.")).at(text, at)
    }

    pub(crate) fn at(self, text: &str, at: usize) -> Self {
        let line = crate::lines::line_number(text, at);
        Self { line: Some(line), message: format!("Line {line}: {}", self.message), ..self }
    }
}
