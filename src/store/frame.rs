//! A key and its value as one string of bytes: the same in a page, in a spill and in a map output.
//!
//! A frame is the length of what follows, the length of the key, the key and the value. Both lengths are
//! 32-bit and big-endian. While it is sorted, a key may start with a [`KeyPrefix`].

use crate::error::{Error, Result};
use crate::memory::copy_short;

/// A big-endian 32-bit number that the engine puts before each key while it is sorted, and takes off again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum KeyPrefix {
    #[default]
    None,
    Partition,
    /// The key's hash. The number identifies the seed, since only runs of one seed can be merged.
    Hash(u64),
}

impl KeyPrefix {
    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        if matches!(self, Self::None) { 0 } else { size_of::<u32>() }
    }
}

/// A record on its way in. `prefix` is used if the order has one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pair<'a> {
    pub(crate) prefix: u32,
    pub(crate) key: &'a [u8],
    pub(crate) value: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) struct Frame<'a>(&'a [u8]);

impl<'a> Frame<'a> {
    pub(crate) const HEADER: usize = 8;
    /// A frame is a record of a map output, whose length is a signed 32-bit number.
    const MAX_SIZE: usize = i32::MAX as usize;

    /// The size of the frame for a key, its prefix included, and a value of these lengths.
    #[inline(always)]
    pub(crate) fn size_for(key_len: usize, value_len: usize) -> Result<usize> {
        match (Self::HEADER + key_len).saturating_add(value_len) {
            size @ ..=Self::MAX_SIZE => Ok(size),
            size => Err(too_large(size)),
        }
    }

    #[inline(always)]
    pub(crate) fn header(key_len: usize, value_len: usize) -> [u8; Frame::HEADER] {
        (((4 + key_len + value_len) as u64) << 32 | key_len as u64).to_be_bytes()
    }

    /// Starts a frame that fills `room`, and returns the place for its value.
    #[inline(always)]
    pub(crate) fn begin<'b>(room: &'b mut [u8], prefix: &[u8], key: &[u8]) -> &'b mut [u8] {
        let (header, rest) = room.split_at_mut(Self::HEADER);
        let (whole_key, value) = rest.split_at_mut(prefix.len() + key.len());
        header.copy_from_slice(&Self::header(whole_key.len(), value.len()));
        if let Some(prefix) = prefix.first_chunk::<4>() {
            whole_key[..4].copy_from_slice(prefix);
        }
        copy_short(&mut whole_key[prefix.len()..], key);
        value
    }

    /// Sets the size of the frame that `bytes` start with.
    #[inline(always)]
    pub(crate) fn resize(bytes: &mut [u8], size: usize) {
        bytes[..4].copy_from_slice(&(size as u32 - 4).to_be_bytes());
    }

    /// The frame that `bytes` start with.
    #[inline(always)]
    pub(crate) fn at(bytes: &'a [u8]) -> Self {
        Self(&bytes[..4 + length(bytes)])
    }

    /// The size of the frame that `bytes` start with, which may go on past them.
    #[inline(always)]
    pub(crate) fn size_at(bytes: &[u8]) -> Option<usize> {
        Some(4 + u32::from_be_bytes(*bytes.first_chunk()?) as usize)
    }

    /// The frames that fill `bytes`.
    #[inline]
    pub(crate) fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let frame = (!bytes.is_empty()).then(|| Self::at(bytes))?;
            bytes = &bytes[frame.size()..];
            Some(frame)
        })
    }

    /// The key and the value in a record of a map output, which is a frame without its first length.
    #[inline]
    pub(crate) fn parse_record(record: &[u8]) -> Option<(&[u8], &[u8])> {
        let (&key_len, rest) = record.split_first_chunk()?;
        rest.split_at_checked(u32::from_be_bytes(key_len) as usize)
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> &'a [u8] {
        self.0
    }

    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        self.0.len()
    }

    /// The key with its prefix.
    #[inline(always)]
    pub(crate) fn key(self) -> &'a [u8] {
        &self.0[Self::HEADER..self.value_offset()]
    }

    #[inline(always)]
    pub(crate) fn value(self) -> &'a [u8] {
        &self.0[self.value_offset()..]
    }

    /// The pair that it was made of, in an order with this `prefix`.
    #[inline(always)]
    pub(crate) fn pair(self, prefix: KeyPrefix) -> Pair<'a> {
        let (prefix, key) = self.key().split_at(prefix.len());
        Pair {
            prefix: prefix.first_chunk().map_or(0, |&prefix| u32::from_be_bytes(prefix)),
            key,
            value: self.value(),
        }
    }

    #[inline(always)]
    pub(crate) fn value_offset(self) -> usize {
        Self::HEADER + length(&self.0[4..])
    }
}

#[inline(always)]
fn length(bytes: &[u8]) -> usize {
    u32::from_be_bytes(*bytes.first_chunk().expect("a frame starts with two lengths")) as usize
}

#[cold]
fn too_large(size: usize) -> Error {
    Error::InvalidArgument(format!(
        "a key and its value take {size} bytes, and the limit is 2 GiB; split the value"
    ))
}
