//! What a run did to one file, and what that file would be without it. It is pure: no I/O.
//!
//! A run's writes to a file form [`Step`]s, with other people's writes between them. Undoing takes the steps
//! back from the last to the first, each by a three-way merge whose base is what the step left.

mod board;
mod items;
mod review;
mod text;

use bytes::Bytes;
use leasehold_crypto::DocumentPath;

pub use review::Review;

/// A file that exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub path: DocumentPath,
    pub content: Bytes,
}

/// Consecutive writes of one run to one file. `None` is a file that does not exist.
#[derive(Clone, Debug)]
pub struct Step {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// Why a file cannot be undone without losing someone's later work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clash {
    pub reason: &'static str,
    pub lines: Option<ClashingLines>,
}

impl Clash {
    /// A clash of the whole file, which leaves no room for another.
    pub fn of_file(reason: &'static str) -> Vec<Clash> {
        vec![Clash { reason, lines: None }]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClashingLines {
    /// Counted from 1.
    pub line: usize,
    pub before_run: String,
    pub after_run: String,
    pub now: String,
}

/// The file as it is `now`, without the run's steps.
pub fn take_back(steps: &[Step], now: Option<Version>) -> Result<Option<Version>, Vec<Clash>> {
    let deleted_since = now.is_none() && steps.last().is_some_and(|step| step.after.is_some());
    if deleted_since {
        return Ok(None);
    }
    let undone = steps.iter().rev().try_fold(now.clone(), take_back_step)?;
    // Steps that were taken back before can each merge cleanly, and together bring an item back again.
    let first = steps.first().and_then(|step| step.before.as_ref());
    if let (Some(undone), Some(now), Some(first)) = (&undone, &now, first)
        && text::doubles_a_task(&undone.content, [&now.content, &first.content])
    {
        return Err(Clash::of_file(
            "An item that the run changed is back already, and undoing would double it.",
        ));
    }
    Ok(undone)
}

fn take_back_step(now: Option<Version>, step: &Step) -> Result<Option<Version>, Vec<Clash>> {
    match (&step.before, &step.after, now) {
        (None, None, now) | (_, Some(_), now @ None) => Ok(now),
        (None, Some(made), Some(now)) if now == *made => Ok(None),
        (None, Some(_), Some(_)) => {
            Err(Clash::of_file("The run created this file, and it has been edited or moved since."))
        }
        (Some(was), None, now) if now.as_ref().is_none_or(|now| now.content == was.content) => {
            Ok(now.or_else(|| Some(was.clone())))
        }
        (Some(_), None, _) => {
            Err(Clash::of_file("The run deleted this file, and it has been made again since."))
        }
        (Some(before), Some(after), Some(now)) => {
            let path = merge_whole(&after.path, &now.path, &before.path).ok_or_else(|| {
                Clash::of_file("The run moved this file, and it has been moved again since.")
            })?;
            let content = match merge_whole(&after.content, &now.content, &before.content) {
                Some(content) => content.clone(),
                None if is_board(&now.path) => {
                    board::merge(&after.content, &now.content, &before.content)?.into()
                }
                None => text::merge(&after.content, &now.content, &before.content)?.into(),
            };
            Ok(Some(Version { path: path.clone(), content }))
        }
    }
}

/// The three-way merge of values that have no parts. `None` if both sides changed it, differently.
fn merge_whole<T: PartialEq>(after: T, now: T, before: T) -> Option<T> {
    if now == after { Some(before) } else { (before == after || before == now).then_some(now) }
}

fn is_board(path: &DocumentPath) -> bool {
    path.as_str().rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("canvas"))
}
