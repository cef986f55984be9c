//! One file's part of a reply, kept to a size that a person or a gateway can take.

use leasehold_crypto::DocumentPath;
use leasehold_proto::docs::{FileChange, UndoClash};
use leasehold_store::File;
use leasehold_undo::{Clash, Review};

const REPLY_BYTES: usize = 4 << 20;
const FILE_BYTES: usize = 256 << 10;
const QUOTED_BYTES: usize = 2 << 10;
const CLASHES_PER_FILE: usize = 20;

/// A file's path and version, where it exists.
pub type Place<'a> = Option<(&'a DocumentPath, i64)>;

pub fn file_change(file: &File, before: Place, after: Place) -> FileChange {
    let from_path = before.zip(after).filter(|((from, _), (to, _))| from != to).map(|((from, _), _)| from);
    let action = match (before, after) {
        _ if before == after => "unchanged",
        (None, _) => "created",
        (_, None) => "deleted",
        _ if from_path.is_some() => "moved",
        _ => "edited",
    };
    FileChange {
        file_id: file.id.to_string(),
        action: action.to_owned(),
        path: after.or(before).map_or(&file.path, |(path, _)| path).to_string(),
        from_path: from_path.map(DocumentPath::to_string),
        version_before: before.map(|(_, version)| version),
        version_after: after.map(|(_, version)| version),
        ..FileChange::default()
    }
}

/// The text that a reply may still carry.
pub struct Budget(usize);

impl Budget {
    pub fn new() -> Budget {
        Budget(REPLY_BYTES)
    }

    /// `review` is not called once the budget is spent.
    pub fn add_review(&mut self, change: &mut FileChange, review: impl FnOnce() -> Review) {
        let allowed = self.0.min(FILE_BYTES);
        if allowed == 0 {
            change.truncated = true;
            return;
        }
        let (Review { summary, mut diff }, mut left) = (review(), allowed);
        let sentences = summary.len();
        let fits = |sentence: &String| left.checked_sub(sentence.len()).map(|rest| left = rest).is_some();
        change.summary = summary.into_iter().map(shortened).take_while(fits).collect();
        change.truncated = change.summary.len() < sentences || diff.len() > left;
        if diff.len() > left {
            diff.truncate(memchr::memrchr(b'\n', &diff.as_bytes()[..left]).map_or(0, |end| end + 1));
        }
        self.0 -= if change.truncated { allowed } else { allowed - left + diff.len() };
        change.diff = diff;
    }

    pub fn add_clashes(&mut self, change: &mut FileChange, clashes: Vec<Clash>) {
        let shown = if self.0 > 0 { CLASHES_PER_FILE } else { 1 };
        change.action = "clash".to_owned();
        change.truncated = clashes.len() > shown;
        for Clash { reason, lines } in clashes.into_iter().take(shown) {
            let mut clash = UndoClash { reason: reason.to_owned(), ..UndoClash::default() };
            if let Some(lines) = lines.filter(|_| self.0 > 0) {
                let quotes = [lines.before_run, lines.after_run, lines.now].map(shortened);
                self.0 = self.0.saturating_sub(quotes.iter().map(String::len).sum());
                clash.line = Some(lines.line as u32);
                [clash.before_run, clash.after_run, clash.now] = quotes.map(Some);
            }
            change.clashes.push(clash);
        }
    }
}

fn shortened(text: String) -> String {
    match text.floor_char_boundary(QUOTED_BYTES) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text,
    }
}
