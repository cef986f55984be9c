//! Which lines differ between two texts.

use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, sources::byte_lines};

/// Myers' heuristics cost up to n·√n, so a differing stretch with more lines than this is one hunk.
const MAX_COMPARED_LINES: usize = 500_000;

/// Lines `old` of the old text became lines `new` of the new one. Both count from 0.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Two texts as lines, each with its line ending, and the ascending hunks in which they differ.
#[derive(Debug)]
pub struct LineDiff<'a> {
    pub old: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
    pub hunks: Vec<Hunk>,
}

impl<'a> LineDiff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let old: Vec<_> = byte_lines(old).collect();
        let new: Vec<_> = byte_lines(new).collect();
        let hunks = hunks(&old, &new);
        Self { old, new, hunks }
    }

    /// The hunks in unified format, without file headers. Invalid UTF-8 is replaced.
    pub fn unified(&self, context: usize) -> String {
        let mut out = String::new();
        for group in self.hunks.chunk_by(|a, b| b.old.start - a.old.end <= 2 * context) {
            let (first, last) = (&group[0], &group[group.len() - 1]);
            let above = context.min(first.old.start);
            let below = context.min(self.old.len() - last.old.end);
            let old = first.old.start - above..last.old.end + below;
            let new = first.new.start - above..last.new.end + below;
            out += &format!("@@ -{} +{} @@\n", unified_span(&old), unified_span(&new));
            let mut next = old.start;
            for hunk in group {
                write_lines(&mut out, ' ', &self.old[next..hunk.old.start]);
                write_lines(&mut out, '-', &self.old[hunk.old.clone()]);
                write_lines(&mut out, '+', &self.new[hunk.new.clone()]);
                next = hunk.old.end;
            }
            write_lines(&mut out, ' ', &self.old[next..old.end]);
        }
        out
    }
}

fn hunks(old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let whole = Hunk { old: head..old.len() - tail, new: head..new.len() - tail };
    if whole.old.len() + whole.new.len() > MAX_COMPARED_LINES {
        return vec![whole];
    }
    let mut input = InternedInput::default();
    input.reserve(whole.old.len() as u32, whole.new.len() as u32);
    input.update_before(old[whole.old].iter().copied());
    input.update_after(new[whole.new].iter().copied());
    // Histogram, the default, is quadratic when every other line changes.
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let shift = |lines: Range<u32>| head + lines.start as usize..head + lines.end as usize;
    diff.hunks().map(|hunk| Hunk { old: shift(hunk.before), new: shift(hunk.after) }).collect()
}

fn unified_span(lines: &Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}

fn write_lines(out: &mut String, sign: char, lines: &[&[u8]]) {
    for line in lines {
        out.push(sign);
        out.push_str(&String::from_utf8_lossy(line));
        if !line.ends_with(b"\n") {
            out.push_str("\n\\ No newline at end of file\n");
        }
    }
}
