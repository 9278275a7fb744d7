//! Writing blocks of the `packed` codec: where each ends, and which encoding it takes.
//!
//! A block is a header and one part, which is a method, a length and the encoded bytes. A block of whole Spark
//! SQL rows can be stored by column, so blocks end between rows where they can.
//!
//! Trying every encoding costs as much as writing dozens of blocks. So one block now and then is a trial,
//! and the blocks after it keep its choice. A block that comes out longer than the trial says LZ4 would make
//! it goes through LZ4 as well.

use super::parts::{PartEncoding, PartWriter, part_header};
use super::rows::{Effort, RowEncoder};
use super::{BLOCK_HEADER, END_MARK, MAX_BLOCK, PART_HEADER, ROWS, checksum};
use crate::codec::{Compressed, lz4_block};
use crate::hardware::Isa;

/// The most bytes between two trials. The first ones come sooner, so that a small output has several.
const TRIAL_PERIOD: usize = 32 << 20;
/// A block whose compression ratio is unlike the trial's counts this many times its length against
/// `Choice::bytes_left`, so that the next trial comes sooner when the data changes.
const SURPRISE_WEIGHT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BlockEncoding {
    /// Rows by column. The [`RowEncoder`] remembers the encoding of each column.
    Columns,
    Bytes(PartEncoding),
}

/// The outcome of a trial: the encoding, and the lengths of the trial's block as it was, as encoded, and with LZ4.
#[derive(Clone, Copy)]
struct Choice {
    encoding: BlockEncoding,
    plain_len: usize,
    encoded_len: usize,
    lz4_len: usize,
    /// How many more bytes the choice lasts.
    bytes_left: usize,
}

impl Choice {
    /// Has expired, so the first block is a trial.
    const NONE: Self =
        Self { encoding: BlockEncoding::Columns, plain_len: 0, encoded_len: 0, lz4_len: 0, bytes_left: 0 };
}

pub(crate) struct Encoder {
    rows: RowEncoder,
    parts: PartWriter,
    /// In words, since the row encoder keeps a column there.
    scratch: Box<[u64]>,
    max_block: usize,
    /// The choice for blocks that are not whole rows, and the one for those that are. Rows longer than a block
    /// make the two kinds alternate, so each kind keeps its own choice.
    choices: [Choice; 2],
    bytes_seen: usize,
    /// The bytes still to come of a row that was too long for one block.
    rest_of_row: usize,
}

impl Encoder {
    /// The memory that an encoder allocates.
    pub(in crate::codec) fn state_size(block_size: usize) -> usize {
        let max_block = block_size.min(MAX_BLOCK);
        let buffers =
            PartWriter::scratch_size(max_block).next_multiple_of(8) + RowEncoder::heap_size(max_block);
        size_of::<Self>() + buffers + lz4_block::Compressor::HEAP_SIZE
    }

    pub(in crate::codec) fn new(isa: Isa, block_size: usize) -> Self {
        let max_block = block_size.min(MAX_BLOCK);
        Self {
            rows: RowEncoder::new(isa, max_block),
            parts: PartWriter::new(isa),
            scratch: vec![0; PartWriter::scratch_size(max_block).div_ceil(8)].into(),
            max_block,
            choices: [Choice::NONE; 2],
            bytes_seen: 0,
            rest_of_row: 0,
        }
    }

    pub(in crate::codec) fn forget_input(&mut self) {
        (self.choices, self.rest_of_row) = ([Choice::NONE; 2], 0);
    }

    /// Writes one block from the start of `plain`. See [`Compressor::compress`](crate::codec::Compressor::compress).
    pub(in crate::codec) fn compress(
        &mut self,
        plain: &[u8],
        more_follows: bool,
        out: &mut [u8],
    ) -> Compressed {
        let (len, is_rows) =
            self.cut(&plain[..plain.len().min(self.max_block)], more_follows || plain.len() > self.max_block);
        let part_len = self.put_part(&plain[..len], is_rows, &mut out[BLOCK_HEADER..]);
        let block = &mut out[..BLOCK_HEADER + part_len];
        // The header is the magic and version, as in the end mark, then a 24-bit plain length and the CRC-32.
        block[..3].copy_from_slice(&END_MARK[..3]);
        block[3..6].copy_from_slice(&(len as u32).to_le_bytes()[..3]);
        let checksum = checksum(block);
        block[6..BLOCK_HEADER].copy_from_slice(&checksum);
        Compressed { consumed: len, produced: block.len() }
    }

    /// How much of `plain` the next block takes, and whether that is whole rows.
    fn cut(&mut self, plain: &[u8], more_follows: bool) -> (usize, bool) {
        if self.rest_of_row == 0 {
            let found = self.rows.find_rows(plain);
            if found.len == plain.len() || more_follows && found.len > 0 && found.next_row.is_some() {
                return (found.len, true);
            }
            // Either the first row is longer than a block, or these bytes are not rows.
            self.rest_of_row = found.next_row.unwrap_or(0);
        }
        // A long row's last block ends with the row, so that the next block can be by column again.
        let len = if self.rest_of_row == 0 { plain.len() } else { self.rest_of_row.min(plain.len()) };
        let ends_segment = len == plain.len() && !more_follows;
        self.rest_of_row = if ends_segment { 0 } else { self.rest_of_row.saturating_sub(len) };
        (len, false)
    }

    /// Writes the block's one part, and returns its length.
    fn put_part(&mut self, plain: &[u8], is_rows: bool, out: &mut [u8]) -> usize {
        let mut choice = self.choices[usize::from(is_rows)];
        // A short trial says little of a block that is much longer.
        if choice.bytes_left == 0 || plain.len() > 4 * choice.plain_len {
            choice = self.run_trial(plain, is_rows, out);
        }
        self.bytes_seen += plain.len();
        let chosen_len = match choice.encoding {
            BlockEncoding::Bytes(encoding) => Some(self.put_bytes(encoding, plain, out)),
            BlockEncoding::Columns => self.put_columns(plain, None, out),
        };
        let scaled = |trial_len: usize| trial_len * plain.len() / choice.plain_len;
        let len = match chosen_len {
            None => self.put_bytes(PartEncoding::GENERAL, plain, out),
            Some(len) if matches!(choice.encoding, BlockEncoding::Bytes(PartEncoding::Lz4(_))) => len,
            Some(len) if len > scaled(choice.lz4_len) + PART_HEADER => self.prefer_lz4(plain, len, out),
            Some(len) => len,
        };
        // An uncompressed block always has the expected length, even once the data has become compressible. So
        // it never counts as expected, and the next trial comes soon.
        let as_expected = choice.encoding != BlockEncoding::Bytes(PartEncoding::Stored)
            && chosen_len == Some(len)
            && len.abs_diff(scaled(choice.encoded_len)) <= len / 4 + 256;
        let weight = if as_expected { 1 } else { SURPRISE_WEIGHT };
        choice.bytes_left = choice.bytes_left.saturating_sub(weight * plain.len());
        self.choices[usize::from(is_rows)] = choice;
        len
    }

    /// Replaces the part in `out`, which is `len` long, if LZ4 makes a shorter one. Returns the length.
    fn prefer_lz4(&mut self, plain: &[u8], len: usize, out: &mut [u8]) -> usize {
        let other = bytemuck::cast_slice_mut(&mut self.scratch);
        let lz4_len = self.parts.put(PartEncoding::GENERAL, plain, other, &mut []);
        if lz4_len < len {
            out[..lz4_len].copy_from_slice(&other[..lz4_len]);
        }
        len.min(lz4_len)
    }

    /// Chooses an encoding that makes `plain` no longer than LZ4 does, with `out` as scratch.
    fn run_trial(&mut self, plain: &[u8], is_rows: bool, out: &mut [u8]) -> Choice {
        let bytes_left = (16 * self.bytes_seen.max(plain.len())).min(TRIAL_PERIOD);
        let choice = |(encoding, encoded_len), lz4_len| Choice {
            encoding,
            plain_len: plain.len(),
            encoded_len,
            lz4_len,
            bytes_left,
        };
        // Where the fast columns beat LZ4 by far, the other encodings are not worth trying.
        if is_rows && let Some(len) = self.put_columns(plain, Some(Effort::Fast), out) {
            let lz4_len = self.put_bytes(PartEncoding::GENERAL, plain, out);
            if len <= lz4_len * 2 / 3 {
                return choice((BlockEncoding::Columns, len), lz4_len);
            }
        }
        let columns = is_rows.then(|| self.put_columns(plain, Some(Effort::Small), out)).flatten();
        let mut tried = [None; PartEncoding::MAX_CANDIDATES];
        for (tried, encoding) in tried.iter_mut().zip(PartEncoding::candidates(plain)) {
            *tried = Some((BlockEncoding::Bytes(encoding), self.put_bytes(encoding, plain, out)));
        }
        let tried =
            columns.map(|len| (BlockEncoding::Columns, len)).into_iter().chain(tried.into_iter().flatten());
        let lz4 = tried
            .clone()
            .filter(|(encoding, _)| matches!(encoding, BlockEncoding::Bytes(PartEncoding::Lz4(_))));
        let lz4_len = lz4.map(|(_, len)| len).min().expect("LZ4 is a candidate");
        // A slow encoding must save a tenth, unless only that keeps the block within LZ4's length.
        let cost = |&(encoding, len): &(BlockEncoding, usize)| match encoding {
            BlockEncoding::Bytes(PartEncoding::Stored) => len * 99,
            BlockEncoding::Bytes(encoding) if encoding.is_slow() => len * 110,
            _ => len * 100,
        };
        let best = tried.filter(|(_, len)| *len <= lz4_len).min_by_key(cost);
        choice(best.expect("LZ4 is within its own length"), lz4_len)
    }

    fn put_bytes(&mut self, encoding: PartEncoding, plain: &[u8], out: &mut [u8]) -> usize {
        self.parts.put(encoding, plain, out, bytemuck::cast_slice_mut(&mut self.scratch))
    }

    /// Writes `rows` by column as one part, and returns its length. With `trial`, each column's encoding is
    /// chosen anew first. `None` if the rows have no common layout, or are no shorter by column.
    fn put_columns(&mut self, rows: &[u8], trial: Option<Effort>, out: &mut [u8]) -> Option<usize> {
        let (header, payload) = out.split_at_mut(PART_HEADER);
        if let Some(effort) = trial {
            self.rows.choose(rows, effort, &mut self.parts, &mut self.scratch, payload)?;
        }
        let len = self.rows.encode(rows, &mut self.parts, &mut self.scratch, payload)?;
        header.copy_from_slice(&part_header(ROWS, len));
        (len < rows.len()).then_some(PART_HEADER + len)
    }

    #[cfg(test)]
    pub(super) fn encoding_of_bytes(&self) -> BlockEncoding {
        self.choices[0].encoding
    }
}
