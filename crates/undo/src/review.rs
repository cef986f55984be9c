//! A change as a person reads it.

use leasehold_markdown::describe_changes;
use leasehold_merge::LineDiff;

use crate::{Step, Version, board, is_board, take_back};

const CONTEXT_LINES: usize = 2;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Review {
    /// Such as "ticked: Book the van".
    pub summary: Vec<String>,
    /// Unified hunks.
    pub diff: String,
}

impl Review {
    pub fn between(before: Option<&Version>, after: Option<&Version>) -> Review {
        let [old, new] = [before, after].map(|side| side.map_or(&[][..], |version| &version.content));
        let summary = match after {
            // That a file went says it all.
            None => Vec::new(),
            Some(after) if is_board(&after.path) => board::describe(old, new),
            Some(_) => describe_changes(&String::from_utf8_lossy(old), &String::from_utf8_lossy(new)),
        };
        Review { summary, diff: LineDiff::new(old, new).unified(CONTEXT_LINES) }
    }

    /// A run's own edits to a file: as one change where others' edits can be told apart, else step by step.
    pub fn of_run(steps: &[Step]) -> Review {
        let after = steps.last().and_then(|step| step.after.as_ref());
        if let Ok(without_run) = take_back(steps, after.cloned()) {
            return Review::between(without_run.as_ref(), after);
        }
        let mut whole = Review::default();
        for part in steps.iter().map(|step| Review::between(step.before.as_ref(), step.after.as_ref())) {
            whole.summary.extend(part.summary);
            whole.diff += &part.diff;
        }
        whole
    }
}
