//! Turning a block of rows into columns: transpose the heads, verify the slots, and write each column.

use super::dictionary::Dictionary;
use super::integers::{self, IntegerEncoding};
use super::layout::{FoundRows, HeadKinds, Kind, RowIndex};
use super::values::{Column, Effort, MAX_STEP, ValueEncoding, Workspace};
use super::{MAX_WORDS, MIN_WORDS};
use crate::codec::packed::kernels::transpose;
use crate::codec::packed::parts::PartWriter;
use crate::codec::packed::wire::Output;
use crate::hardware::Isa;

/// Fewer rows do not pay for the headers of their columns.
const MIN_ROWS: usize = 4;

/// What is known of one word of the head. It has an encoding for either kind, since the kind may change.
#[derive(Clone, Copy, Default)]
struct ColumnState {
    integers: IntegerEncoding,
    values: ValueEncoding,
    /// For a variable-length column, the most bytes that a value of the current block takes.
    max_space: u32,
}

pub(in crate::codec::packed) struct RowEncoder {
    isa: Isa,
    index: RowIndex,
    head_kinds: HeadKinds,
    columns: Box<[ColumnState]>,
    dictionary: Dictionary,
    /// For each row, where the values that have been verified so far end.
    ends: Box<[u32]>,
    /// The heads by column, and after them the bytes of one column's values. Together they fit a block.
    matrix: Box<[u64]>,
}

impl RowEncoder {
    pub(in crate::codec::packed) fn heap_size(max_block: usize) -> usize {
        MAX_WORDS * size_of::<ColumnState>() + 8 * (RowIndex::capacity(max_block) + 1) + max_block + MAX_STEP
    }

    pub(in crate::codec::packed) fn new(isa: Isa, max_block: usize) -> Self {
        Self {
            isa,
            index: RowIndex::new(max_block),
            head_kinds: HeadKinds::new(),
            columns: vec![ColumnState::default(); MAX_WORDS].into(),
            dictionary: Dictionary::new(),
            ends: vec![0; RowIndex::capacity(max_block)].into(),
            matrix: vec![0; (max_block + MAX_STEP) / 8].into(),
        }
    }

    /// Finds the whole rows at the start of `plain`. They are the `rows` that the other methods take.
    pub(in crate::codec::packed) fn find_rows(&mut self, plain: &[u8]) -> FoundRows {
        self.index.scan(plain)
    }

    /// Chooses each column's encoding, with `out` as scratch. `None` if the rows cannot be stored by column.
    pub(in crate::codec::packed) fn choose(
        &mut self,
        rows: &[u8],
        effort: Effort,
        parts: &mut PartWriter,
        scratch: &mut [u64],
        out: &mut [u8],
    ) -> Option<()> {
        // A layout can fit and still be poor: strings that all have one length also pass for integers.
        self.head_kinds = HeadKinds::new();
        self.for_each_column(rows, parts, scratch, |column, state, work| {
            if column.kind == Kind::Integer {
                let spare = &mut work.scratch[..column.slots.len()];
                state.integers = integers::choose(work.isa, column.slots, spare, work.dictionary, out);
            } else {
                state.values = column.choose(effort, work, out)?;
            }
            Some(())
        })
    }

    /// Writes the payload and returns its length. `None` if the rows cannot be stored by column in `out`.
    pub(in crate::codec::packed) fn encode(
        &mut self,
        rows: &[u8],
        parts: &mut PartWriter,
        scratch: &mut [u64],
        out: &mut [u8],
    ) -> Option<usize> {
        let (header, columns) = out.split_first_chunk_mut::<4>()?;
        let mut out = Output::new(columns);
        self.for_each_column(rows, parts, scratch, |column, state, work| {
            if column.kind != Kind::Integer {
                return column.put(state.values, work, &mut out);
            }
            out.ensure(integers::bound(column.slots.len()))?;
            let spare = &mut work.scratch[..column.slots.len()];
            integers::put(work.isa, state.integers, column.slots, spare, work.dictionary, &mut out);
            Some(())
        })?;
        let counts = [self.index.starts().len(), self.head_kinds.kinds().len()];
        *header = bytemuck::cast(counts.map(|count| (count as u16).to_le_bytes()));
        Some(header.len() + out.len())
    }

    /// Loads the rows, under a new layout if the last one does not fit them, and visits each column.
    fn for_each_column(
        &mut self,
        rows: &[u8],
        parts: &mut PartWriter,
        scratch: &mut [u64],
        mut visit: impl FnMut(Column<'_>, &mut ColumnState, &mut Workspace<'_>) -> Option<()>,
    ) -> Option<()> {
        let count = Some(self.index.starts().len()).filter(|&count| count >= MIN_ROWS)?;
        if !self.load(rows) {
            self.head_kinds.infer(rows, &self.index, &mut self.ends[..count]);
            self.load(rows).then_some(())?;
        }
        let (kinds, starts) = (self.head_kinds.kinds(), self.index.starts());
        let (matrix, bytes) = self.matrix.split_at_mut(kinds.len() * count);
        let bytes = bytemuck::cast_slice_mut(bytes);
        let mut work = Workspace { isa: self.isa, dictionary: &mut self.dictionary, parts, scratch, bytes };
        for ((slots, &kind), state) in matrix.chunks_exact_mut(count).zip(kinds).zip(&mut self.columns) {
            visit(
                Column { kind, rows, starts, slots, max_space: state.max_space as usize },
                state,
                &mut work,
            )?;
        }
        Some(())
    }

    /// Transposes the heads, and says whether every row is exactly its head and then its values in order.
    fn load(&mut self, rows: &[u8]) -> bool {
        let (kinds, starts) = (self.head_kinds.kinds(), self.index.starts());
        if !(MIN_WORDS..=self.index.common_words()).contains(&kinds.len()) {
            return false;
        }
        let (matrix, ends) = (&mut self.matrix[..kinds.len() * starts.len()], &mut self.ends[..starts.len()]);
        transpose::to_columns(self.isa, rows, self.index.bounds(), matrix);
        self.isa.vectorize(
            #[inline(always)]
            || {
                ends.fill(8 * kinds.len() as u32);
                let mut mismatch = 0;
                for ((slots, &kind), state) in
                    matrix.chunks_exact(starts.len()).zip(kinds).zip(&mut self.columns)
                {
                    if kind == Kind::Integer {
                        continue;
                    }
                    let mut max_space = 0;
                    for (&slot, end) in slots.iter().zip(&mut *ends) {
                        let (offset, len) = ((slot >> 32) as u32, slot as u32);
                        let present = if offset | len == 0 { 0 } else { u32::MAX };
                        // No value in a block has 2^16 bytes. Refusing those keeps the sums from overflowing.
                        mismatch |= (offset ^ *end | len >> 16) & present;
                        let space = kind.space(len & 0xFFFF) & present;
                        (*end, max_space) = (*end + space, max_space.max(space));
                    }
                    state.max_space = max_space;
                }
                ends.iter()
                    .zip(self.index.lengths())
                    .fold(mismatch, |mismatch, (end, len)| mismatch | end ^ len)
                    == 0
            },
        )
    }
}
