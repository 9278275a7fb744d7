//! Finding the rows in a block, and inferring which of their words are slots of variable-length values.

use super::{MAX_WORDS, MIN_WORDS, PREFIX};

/// The bytes that Spark reserves for a decimal of more than 18 digits, however few it uses.
pub(super) const RESERVED_SPACE: u32 = 16;

/// What [`RowIndex::scan`] found at the start of some bytes.
pub(in crate::codec::packed) struct FoundRows {
    /// The bytes that are whole rows.
    pub(in crate::codec::packed) len: usize,
    /// Where the row after those would end, if what follows could be the start of one.
    pub(in crate::codec::packed) next_row: Option<usize>,
}

/// The positions of a block's rows.
pub(super) struct RowIndex {
    /// Where each row's first word is, and then where that of one more row would be.
    starts: Box<[u32]>,
    count: usize,
    shortest: usize,
}

impl RowIndex {
    /// The most rows in `len` bytes.
    pub(super) const fn capacity(len: usize) -> usize {
        len / (PREFIX + 8 * MIN_WORDS)
    }

    pub(super) fn new(max_block: usize) -> Self {
        Self { starts: vec![0; Self::capacity(max_block) + 1].into(), count: 0, shortest: 0 }
    }

    /// Follows the length prefixes from the start of `plain`, for as long as they could be those of rows.
    pub(super) fn scan(&mut self, plain: &[u8]) -> FoundRows {
        let len_at =
            |at: usize| Some(u32::from_be_bytes(*plain.get(at..at + PREFIX)?.first_chunk()?) as usize);
        let is_row = |len: usize| len.is_multiple_of(8) && (8 * MIN_WORDS..1 << 31).contains(&len);
        let (mut at, mut count, mut shortest) = (0, 0, usize::MAX);
        // While rows have one length, the next position does not wait for a load.
        if let Some(len) = len_at(0).filter(|&len| is_row(len)) {
            let prefix = (len as u32).to_be_bytes();
            count = plain.chunks_exact(PREFIX + len).take_while(|row| row[..PREFIX] == prefix).count();
            for (start, row) in self.starts[..count].iter_mut().zip(0..) {
                *start = row * (PREFIX + len) as u32 + PREFIX as u32;
            }
            (at, shortest) = (count * (PREFIX + len), len);
        }
        let next_row = loop {
            self.starts[count] = (at + PREFIX) as u32;
            match len_at(at) {
                Some(len) if !is_row(len) => break None,
                Some(len) if at + PREFIX + len > plain.len() => break Some(at + PREFIX + len),
                Some(len) => (at, count, shortest) = (at + PREFIX + len, count + 1, shortest.min(len)),
                None => break Some(plain.len()),
            }
        };
        (self.count, self.shortest) = (count, shortest);
        FoundRows { len: at, next_row }
    }

    pub(super) fn starts(&self) -> &[u32] {
        &self.starts[..self.count]
    }

    /// The starts, and then that of one more row.
    pub(super) fn bounds(&self) -> &[u32] {
        &self.starts[..=self.count]
    }

    /// The length of each row, without its prefix.
    #[inline(always)]
    pub(super) fn lengths(&self) -> impl Iterator<Item = u32> {
        self.starts[1..=self.count]
            .iter()
            .zip(self.starts())
            .map(|(next, start)| next - start - PREFIX as u32)
    }

    /// The number of words that every row has.
    pub(super) fn common_words(&self) -> usize {
        self.shortest / 8
    }
}

/// What a word of the head holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    /// Zero for null, or the offset and length of a value that is padded to a multiple of 8 bytes.
    Variable,
    /// The same, but the value takes at least [`RESERVED_SPACE`] bytes.
    Reserved,
}

impl Kind {
    /// The bytes that a value of `len` bytes takes in its row.
    #[inline(always)]
    pub(super) fn space(self, len: u32) -> u32 {
        (len.wrapping_add(7) & !7).max(if self == Self::Reserved { RESERVED_SPACE } else { 0 })
    }
}

/// The kinds of the head's words. It is only a guess, which the encoder verifies against each block.
pub(super) struct HeadKinds {
    kinds: [Kind; MAX_WORDS],
    words: usize,
}

impl HeadKinds {
    pub(super) fn new() -> Self {
        Self { kinds: [Kind::Integer; MAX_WORDS], words: 0 }
    }

    pub(super) fn kinds(&self) -> &[Kind] {
        &self.kinds[..self.words]
    }

    /// Guesses again from `rows`, with a word of `ends` as scratch for each. Rows that have no common layout
    /// leave it without words.
    ///
    /// Values lie in the order of their slots, and the last ends with the row. So, going backwards, a word is
    /// a slot if in every row it is zero or describes the value that ends where the later values begin.
    pub(super) fn infer(&mut self, rows: &[u8], index: &RowIndex, ends: &mut [u32]) {
        ends.iter_mut().zip(index.lengths()).for_each(|(end, len)| *end = len);
        let candidates = index.common_words().min(MAX_WORDS);
        for word in (1..candidates).rev() {
            let slots = index.starts().iter().map(|&start| {
                u64::from_le_bytes(
                    *rows[start as usize + 8 * word..].first_chunk().expect("the row has the word"),
                )
            });
            // A column of nulls fits any kind. Keeping its last one saves a new guess when a value comes.
            if slots.clone().all(|slot| slot == 0) {
                continue;
            }
            let fits = |kind: &Kind| {
                slots.clone().zip(&*ends).all(|(slot, &end)| {
                    let (offset, len) = (slot >> 32, slot as u32);
                    let ends_there = len <= end && offset + u64::from(kind.space(len)) == u64::from(end);
                    slot == 0 || ends_there && offset > 8 * word as u64
                })
            };
            let kind = [Kind::Variable, Kind::Reserved].into_iter().find(fits);
            self.kinds[word] = kind.unwrap_or(Kind::Integer);
            if kind.is_some() {
                slots
                    .zip(&mut *ends)
                    .filter(|(slot, _)| *slot != 0)
                    .for_each(|(slot, end)| *end = (slot >> 32) as u32);
            }
        }
        let words = ends[0] as usize / 8;
        self.words = if words <= candidates && ends.iter().all(|&end| end == ends[0]) { words } else { 0 };
    }
}
