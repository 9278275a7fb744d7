//! A list of short byte strings, each after its 2-byte length.

use crate::error::{Result, check_range};

pub(super) const LENGTH: usize = size_of::<u16>();

#[derive(Clone)]
pub(super) struct Items<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Items<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (&len, rest) = self.0.split_first_chunk()?;
        let item;
        (item, self.0) = rest.split_at(u16::from_le_bytes(len).into());
        Some(item)
    }
}

/// Starts an item of `len` bytes at the start of `room`, and returns what follows its length.
#[inline(always)]
pub(super) fn put_length(room: &mut [u8], len: usize) -> &mut [u8] {
    let (length, rest) = room.split_at_mut(LENGTH);
    length.copy_from_slice(&(len as u16).to_le_bytes());
    rest
}

/// Appends the item whose bytes `fill` appends.
#[inline(always)]
pub(super) fn push_item(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
    let start = out.len() + LENGTH;
    out.extend([0; LENGTH]);
    fill(out)?;
    let len = out.len() - start;
    if len > u16::MAX.into() {
        check_range("the size of a group's keys", len, 0..=u16::MAX.into())?;
    }
    out[start - LENGTH..start].copy_from_slice(&(len as u16).to_le_bytes());
    Ok(())
}
