//! A small hash table that numbers the distinct values of one column of one block.

/// The most entries, so that a code fits a byte.
pub(super) const MAX_ENTRIES: usize = 255;
/// The most words in an entry, beside its tag.
pub(super) const MAX_KEY_WORDS: usize = 4;
const SLOT_BITS: u32 = 11;

/// An entry is a tag and up to [`MAX_KEY_WORDS`] words. An integer is a tag alone, and a string is its length
/// and its padded bytes.
pub(super) struct Dictionary {
    /// Open addressing: zero for a free slot, or an entry's index. Index 0 is therefore unused.
    slots: [u8; 1 << SLOT_BITS],
    tags: [u64; MAX_ENTRIES + 1],
    keys: [[u64; MAX_KEY_WORDS]; MAX_ENTRIES + 1],
    len: usize,
}

impl Dictionary {
    pub(super) fn new() -> Self {
        Self { slots: [0; _], tags: [0; _], keys: [[0; _]; _], len: 0 }
    }

    /// Starts afresh and fills `codes` with the code of each row's `entry`. `None` as soon as the entries are too many
    /// for a dictionary to pay.
    #[inline(always)]
    pub(super) fn build<const WORDS: usize>(
        &mut self,
        entry: impl Fn(usize) -> (u64, [u64; WORDS]),
        codes: &mut [u64],
    ) -> Option<()> {
        let (limit, mut len) = (MAX_ENTRIES.min(codes.len() / 2) as u8, 0);
        self.slots.fill(0);
        for (row, code) in codes.iter_mut().enumerate() {
            let (tag, key) = entry(row);
            let mixed = key.iter().fold(tag, |mixed, word| mixed.rotate_left(23) ^ word);
            let mut slot = (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize;
            let index = loop {
                let index = usize::from(self.slots[slot]);
                if index == 0 {
                    if len == limit {
                        return None;
                    }
                    len += 1;
                    (self.slots[slot], self.tags[usize::from(len)]) = (len, tag);
                    self.keys[usize::from(len)][..WORDS].copy_from_slice(&key);
                    break len.into();
                }
                if key.iter().zip(&self.keys[index]).fold(self.tags[index] ^ tag, |bits, (a, b)| bits | a ^ b)
                    == 0
                {
                    break index;
                }
                slot = (slot + 1) % self.slots.len();
            };
            *code = index as u64 - 1;
        }
        self.len = len.into();
        Some(())
    }

    /// The tag of each entry, in the order of their codes.
    pub(super) fn tags(&self) -> &[u64] {
        &self.tags[1..=self.len]
    }

    /// The words of each entry. Only as many of them count as `build` was given.
    pub(super) fn keys(&self) -> &[[u64; MAX_KEY_WORDS]] {
        &self.keys[1..=self.len]
    }
}

/// The bits of a code in a dictionary of `entries`, which is at least 1.
pub(super) fn code_width(entries: usize) -> u32 {
    usize::BITS - (entries - 1).leading_zeros()
}
