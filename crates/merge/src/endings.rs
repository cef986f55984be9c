//! Converting a whole file between LF and CRLF is one change to the file, not a change to each line.

use std::borrow::Cow;

/// Gives the base and both sides the line ending that one side converted to. Mixed endings stay as they are.
pub fn align_line_endings(texts: [&[u8]; 3]) -> [Cow<'_, [u8]>; 3] {
    let [Some(base), Some(ours), Some(theirs)] = texts.map(only_ending) else { return texts.map(Cow::from) };
    let wanted = if ours == base { theirs } else { ours };
    [(texts[0], base), (texts[1], ours), (texts[2], theirs)].map(|(text, ending)| {
        if ending == wanted {
            return text.into();
        }
        let lines = text.split_inclusive(|byte| *byte == b'\n');
        let pieces =
            lines.flat_map(|line| line.strip_suffix(ending).map_or([line, b""], |words| [words, wanted]));
        pieces.collect::<Vec<_>>().concat().into()
    })
}

fn only_ending(text: &[u8]) -> Option<&'static [u8]> {
    let mut returns = memchr::memchr_iter(b'\n', text).map(|at| text[..at].ends_with(b"\r"));
    let first = returns.next()?;
    returns.all(|other| other == first).then_some(if first { b"\r\n" } else { b"\n" })
}
