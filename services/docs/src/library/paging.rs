//! Pages of a list, by `limit` and `offset`.

use leasehold_errors::Result;

use crate::arguments;

const MAX_LIMIT: u32 = 500;
/// A page ends early rather than outgrow a message.
const MAX_PAGE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy)]
pub struct Window {
    offset: usize,
    limit: usize,
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub total: u32,
    pub next_offset: Option<u32>,
}

impl Window {
    pub fn new(offset: Option<u32>, limit: Option<u32>, default_limit: u32) -> Result<Window> {
        Ok(Window {
            offset: offset.unwrap_or(0) as usize,
            limit: arguments::limit(limit, default_limit, MAX_LIMIT)?,
        })
    }

    /// Counts every match, and renders only those in the window.
    pub fn page<M, T: prost::Message>(
        self,
        matches: impl Iterator<Item = M>,
        render: impl Fn(M) -> T,
    ) -> Page<T> {
        let (mut items, mut total, mut bytes) = (Vec::new(), 0, 0);
        for found in matches {
            if total >= self.offset && items.len() < self.limit && bytes < MAX_PAGE_BYTES {
                let item = render(found);
                bytes += item.encoded_len();
                items.push(item);
            }
            total += 1;
        }
        let next = self.offset + items.len();
        Page { items, total: total as u32, next_offset: (next < total).then_some(next as u32) }
    }
}
