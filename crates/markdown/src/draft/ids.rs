//! Allocates ids and writes them after items that have none.

use super::{Draft, REWRITTEN, disturbance};
use crate::outline::Format;
use crate::refusal::Result;
use crate::task_line::id_hash;

const RADIX: u64 = 36;
const ID_LENGTH: u32 = 8;
const ID_COUNT: u64 = RADIX.pow(ID_LENGTH);
/// Shares no factor with `ID_COUNT`, so one plan never repeats an id.
const STRIDE: u128 = 1_743_541_808_807;

impl Draft<'_> {
    /// A new id as it is appended to a line. Outside TODO documents it is a block id, because a comment
    /// would hide the line's fields from Obsidian Tasks.
    pub(super) fn id_suffix(&mut self) -> String {
        let number = u128::from(self.environment.seed) + self.new_ids.len() as u128 * STRIDE;
        let number = (number % u128::from(ID_COUNT)) as u64;
        let digit = |place| char::from_digit((number / RADIX.pow(place) % RADIX) as u32, RADIX as u32);
        let id: String = (0..ID_LENGTH).filter_map(digit).collect();
        self.new_ids.push(id_hash(&id));
        if self.outline.format == Format::Todo { format!(" <!-- id:{id} -->") } else { format!(" ^{id}") }
    }

    /// One splice for all of them, so that the file is parsed once.
    pub fn initialize_ids(&mut self, items: impl Iterator<Item = usize>) -> Result<()> {
        let lacking: Vec<usize> = items.filter(|&index| self.outline.nodes[index].id == 0).collect();
        let Some(&first) = lacking.first() else { return Ok(()) };
        let words_end = |draft: &Self, index| {
            let marker = draft.document().marker(index);
            if marker.words.is_empty() { marker.box_span().end } else { marker.words.end }
        };
        let start = words_end(self, first);
        let (mut copied, mut rewritten, allocated) = (start, String::new(), self.new_ids.len());
        for &index in &lacking {
            let end = words_end(self, index);
            rewritten += &self.text[copied..end];
            rewritten += &self.id_suffix();
            self.items[index].content = REWRITTEN;
            copied = end;
        }
        self.splice(start..copied, &rewritten)?;
        self.prove()?;
        let read_back = lacking.iter().map(|&index| &self.outline.nodes[index].id);
        if read_back.eq(&self.new_ids[allocated..]) { Ok(()) } else { Err(disturbance()) }
    }
}
