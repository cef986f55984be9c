//! A version stored as edits to the version before it.
//!
//! Each splice is three big-endian `u32` (position, bytes removed, bytes inserted) and the inserted bytes.

use crate::{CryptoError, Result};

/// Replaces `remove` bytes at `at` in the base. A list of them ascends and does not overlap.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    pub at: usize,
    pub remove: usize,
    pub insert: Vec<u8>,
}

pub fn encode(splices: &[Splice]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for splice in splices {
        for number in [splice.at, splice.remove, splice.insert.len()] {
            encoded.extend(u32::try_from(number).expect("a document is far below 4 GiB").to_be_bytes());
        }
        encoded.extend_from_slice(&splice.insert);
    }
    encoded
}

pub fn apply(base: &[u8], encoded: &[u8]) -> Result<Vec<u8>> {
    try_apply(base, encoded).ok_or(CryptoError::MalformedSplices)
}

fn try_apply(base: &[u8], mut encoded: &[u8]) -> Option<Vec<u8>> {
    let mut result = Vec::with_capacity(base.len() + encoded.len());
    let mut consumed = 0;
    while !encoded.is_empty() {
        let at = take_number(&mut encoded)?;
        let remove = take_number(&mut encoded)?;
        let inserted = take_number(&mut encoded)?;
        result.extend_from_slice(base.get(consumed..at)?);
        result.extend_from_slice(encoded.split_off(..inserted)?);
        consumed = at.checked_add(remove)?;
    }
    result.extend_from_slice(base.get(consumed..)?);
    Some(result)
}

fn take_number(encoded: &mut &[u8]) -> Option<usize> {
    let (number, rest) = encoded.split_first_chunk()?;
    *encoded = rest;
    usize::try_from(u32::from_be_bytes(*number)).ok()
}
