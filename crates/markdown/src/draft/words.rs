//! Writes titles and bodies, and refuses any that would not be read back as they were sent.

use super::{Draft, Expected, REWRITTEN, Tag, disturbance};
use crate::item::NOTIFY;
use crate::lines::next_line;
use crate::outline::{Format, Part, has_heading};
use crate::placement::Place;
use crate::recurrence::next_occurrence;
use crate::refusal::{Refusal, Result};
use crate::task_line::{TaskLine, WrittenField, split_id};

/// A caller's title and body, after the checks that need no document.
pub(crate) struct Words<'a> {
    /// It may end in Tasks fields.
    title: Option<&'a str>,
    body: Option<String>,
}

impl<'a> Words<'a> {
    pub fn check(title: Option<&'a str>, body: Option<&str>) -> Result<Self> {
        let body = body.map(|body| body.replace("\r\n", "\n").trim_end_matches('\n').to_owned());
        if let Some(fault) = title.and_then(title_fault).or_else(|| body.as_deref().and_then(body_fault)) {
            return Err(Refusal::argument(fault));
        }
        if title.is_none() && body.is_none() {
            return Err(Refusal::argument("Pass title, body or both."));
        }
        Ok(Self { title, body })
    }
}

fn title_fault(title: &str) -> Option<&'static str> {
    let line = TaskLine::read(title);
    let fields: Vec<_> = line.written_fields().collect();
    Some(if title.trim().is_empty() {
        "title is empty. Pass the item's text."
    } else if title.contains(|c: char| c.is_control() && c != '\t') {
        "title must be one line without control characters. Put further lines in body."
    } else if title.trim_matches([' ', '\t']) != title {
        "title starts or ends with white space, which Markdown drops. Remove it."
    } else if line.id.is_some() || split_id(line.title).1.is_some() {
        "The end of title would be read back as the item's id. Leave it out: an existing id is kept."
    } else if line.title.is_empty() {
        "title holds only fields, such as a date or a priority. Put the item's text before them."
    } else if fields.iter().any(WrittenField::is_impossible_date) {
        "title ends in a date that is not in the calendar. Write a real one, as YYYY-MM-DD."
    } else if (1..fields.len()).any(|at| fields[..at].iter().any(|field| field.is_same_kind(&fields[at]))) {
        "title ends in two fields of one kind, such as two due dates. Keep one."
    } else {
        return None;
    })
}

fn body_fault(body: &str) -> Option<&'static str> {
    if body.contains(|c: char| c.is_control() && !matches!(c, '\t' | '\n')) {
        return Some("body holds a control character. Remove it.");
    }
    // Under a line of text, as it will be under the title, `---` makes a heading too.
    match has_heading(&format!("title\n{body}")) {
        Ok(false) => None,
        Ok(true) => {
            Some("A line of body would be read back as a heading. Reword it, or put it in a code fence.")
        }
        Err(_) => Some("body nests lists or quotes too deeply. Flatten it."),
    }
}

fn unfaithful(body: &str) -> Refusal {
    Refusal::argument(if body.starts_with(NOTIFY) {
        "The first line of body would be read back as a notify: line. Start it with other words."
    } else {
        "body would not be read back as it was sent. It must not hold task items (create them instead), open a \
         %% comment, start with a blank line, indent every line, or have lines of only white space."
    })
}

/// Appends `part`, with a space before it unless it brings its own.
fn push_apart(words: &mut String, part: &str) {
    if !part.is_empty() && !part.starts_with([' ', '\t']) {
        words.push(' ');
    }
    words.push_str(part);
}

impl Draft<'_> {
    pub fn create(&mut self, place: Place, status: char, words: &Words) -> Result<Tag> {
        let (title, body) = (words.title.unwrap_or_default(), words.body.as_deref().unwrap_or_default());
        let index = self.outline.nodes_in(0..place.at).end;
        let tag = self.insert(place, status, title, body);
        let sent = TaskLine::read(title);
        self.read_back(tag, index, sent.title, &sent.written_fields().collect::<Vec<_>>(), body)
    }

    /// If the item recurs, puts its next occurrence on the line above, and returns true.
    pub fn recur(&mut self, tag: Tag) -> Result<bool> {
        let (document, index) = (self.document(), self.index_of(tag));
        let next = next_occurrence(&document.task_line(index), self.environment.today);
        let at = self.outline.nodes[index].span().start;
        let Some(words) = next.map_err(|refusal| refusal.at(&self.text, at))? else { return Ok(false) };
        let place = document.place_before(index);
        self.insert(place, ' ', &words, "").map(|_| true)
    }

    fn insert(&mut self, place: Place, status: char, words: &str, body: &str) -> Result<Tag> {
        let Place { at, before, after, depth, style } = place;
        let id = if self.outline.format == Format::Todo { self.id_suffix() } else { String::new() };
        let line =
            format!("{}{}{}[{status}] {words}{id}{}", style.lead, style.symbol, style.gap, style.ending);
        let (tag, index) = (Tag(self.items.len() as u32), self.outline.nodes_in(0..at).end);
        self.items.insert(index, Expected { tag, content: REWRITTEN, status: Some(status), depth });
        self.splice(at..at, &[before, line, style.body_lines(body), after].concat())?;
        self.prove().map(|()| tag)
    }

    /// Fields of other kinds than those sent, id, `notify:` line and children stay as they are.
    pub fn update(&mut self, tag: Tag, words: &Words) -> Result<Tag> {
        let (document, index) = (self.document(), self.index_of(tag));
        let marker = document.marker(index);
        let old_words = document.text[marker.words.clone()].to_owned();
        let (line, sent) = (TaskLine::read(&old_words), words.title.map(TaskLine::read));
        let (notify, old_body) = document.notify_and_body(index);
        let title = sent.as_ref().map_or(line.title, |sent| sent.title);
        let old_fields: Vec<_> = line.written_fields().collect();
        let fields = sent.as_ref().map_or_else(|| old_fields.clone(), |sent| line.fields_updated_by(sent));
        let body = words.body.as_deref().unwrap_or(&old_body);
        let mut trailer = old_words[line.title.len()..].to_owned();
        if fields != old_fields {
            trailer.clear();
            let parts = fields.iter().map(|field| field.text).chain([&old_words[line.text.len()..]]);
            parts.for_each(|part| push_apart(&mut trailer, part));
        }

        let mut splices = Vec::new();
        if body != old_body {
            let under = next_line(&self.text, marker.box_at)..self.outline.nodes[index].span().end;
            splices.push((under, self.lines_under(index, notify.is_some(), body)));
        }
        if title != line.title || fields != old_fields {
            let at = marker.words.start;
            let before = if self.text[..at].ends_with([' ', '\t']) { "" } else { " " };
            let mut new_words = [before, title].concat();
            push_apart(&mut new_words, &trailer);
            splices.push((marker.words, new_words));
        }
        self.items[index].content = REWRITTEN;
        let proof = splices.into_iter().try_for_each(|(range, text)| self.splice(range, &text));
        let proof = proof.and_then(|()| self.prove()).map(|()| tag);
        self.read_back(proof, index, title, &fields, body)?;
        let document = self.document();
        let kept = self.text[document.marker(index).words].ends_with(&trailer);
        if kept && document.notify_and_body(index).0 == notify { Ok(tag) } else { Err(disturbance()) }
    }

    /// Everything under an item's first line, with its own lines replaced by `body`.
    fn lines_under(&self, index: usize, mut keeps_notify: bool, body: &str) -> String {
        let style = self.document().style_of(index);
        let (mut notify, mut kept, mut blanks) = (String::new(), String::new(), String::new());
        for part in self.outline.nodes[index].parts(&self.text, &self.outline.nodes[index + 1..]) {
            match part {
                Part::Own { span, .. } => {
                    if std::mem::take(&mut keeps_notify) {
                        notify += &self.text[span];
                    }
                    blanks.clear();
                }
                Part::Blank(span) => blanks += &self.text[span],
                Part::Other(span) => kept.extend([&std::mem::take(&mut blanks), &self.text[span]]),
            }
        }
        [notify, style.body_lines(body), kept].concat()
    }

    /// Blames the body when the proof failed with one, since only a body can add lines of the caller's choosing.
    fn read_back(
        &self,
        proof: Result<Tag>,
        index: usize,
        title: &str,
        fields: &[WrittenField],
        body: &str,
    ) -> Result<Tag> {
        let tag = proof.map_err(|refusal| if body.is_empty() { refusal } else { unfaithful(body) })?;
        let document = self.document();
        if document.notify_and_body(index).1 != body {
            return Err(unfaithful(body));
        }
        let line = document.task_line(index);
        let found = line.written_fields().map(|field| (field.key, field.value));
        if line.title != title || !found.eq(fields.iter().map(|field| (field.key, field.value))) {
            return Err(Refusal::argument(
                "title would not be read back as it was sent. Reword its start or end.",
            ));
        }
        Ok(tag)
    }
}
