//! One side's rows as frames, a batch at a time. A frame's key is encoded so that it compares as Spark compares the row's key.

use std::ops::Range;

use super::builder::Side;
use super::values::LargeValues;
use crate::error::Result;
use crate::join::JoinSide;
use crate::memory::same_short;
use crate::sql::key::{HEAD, RowKeyEncoder};
use crate::sql::row::{MAX_SMALL_ROW, RowBatch, RowWriter, Rows, malformed};
use crate::store::Frame;

pub(super) struct Input {
    encoder: RowKeyEncoder,
    fixed_size: usize,
    keeps: Keeps,
    /// The frame's key for a row with a null in a key column. It is below every other, and differs between the sides, so
    /// such a row matches nothing, and a merge passes it as soon as it comes.
    null_key: &'static [u8],
    /// The frames from `start` on are still to be joined.
    frames: Vec<u8>,
    start: usize,
    /// Where the key of the last frame is, if there is one and repeats are dropped.
    last_key: Option<Range<usize>>,
    has_ended: bool,
    /// Whether a row has come whose key can match.
    pub(super) has_key: bool,
    pub(super) rows: u64,
}

/// What a join needs of a side, beside the keys that can match.
#[derive(Clone, Copy)]
pub(super) struct Keeps {
    pub(super) rows: bool,
    pub(super) numbers: bool,
    pub(super) null_keys: bool,
    /// Whether a key's second row changes anything. It does not on the right of a semi join without a condition.
    pub(super) repeats: bool,
}

impl Input {
    /// The most memory that it holds: a batch that is nearly full, and one more frame.
    pub(super) const COST: usize = RowBatch::CAPACITY + HEAD + MAX_SMALL_ROW + 64;

    pub(super) fn new(side: JoinSide, Side { schema, key }: &Side, keeps: Keeps) -> Self {
        Self {
            encoder: RowKeyEncoder::new(key.clone()),
            fixed_size: RowWriter::fixed_size(schema.len()),
            keeps,
            null_key: if side == JoinSide::Left { &[0] } else { &[0, 0] },
            frames: Vec::with_capacity(Self::COST),
            start: 0,
            last_key: None,
            has_ended: false,
            has_key: false,
            rows: 0,
        }
    }

    /// The frames that are still to be joined, or `None` at the end.
    pub(super) fn frames(&self) -> Option<&[u8]> {
        (!self.has_ended).then(|| &self.frames[self.start..])
    }

    /// Drops all frames but those in the last `len` bytes.
    pub(super) fn keep_last(&mut self, len: usize) {
        self.start = self.frames.len() - len;
    }

    pub(super) fn end(&mut self) {
        self.has_ended = true;
    }

    /// Takes rows until the batch is full. The earlier frames must all have been joined.
    pub(super) fn fill(&mut self, rows: &mut Rows<'_>, large: &mut LargeValues) -> Result<()> {
        self.frames.clear();
        (self.start, self.last_key) = (0, None);
        let has_key_rows = self.encoder.key.has_key_rows();
        while !rows.is_empty() && self.frames.len() < RowBatch::CAPACITY {
            self.rows += 1;
            if let Some((key_row, row)) = rows.take_small(has_key_rows) {
                self.check(row.row().len())?;
                self.add(
                    self.encoder.key.has_null(key_row)?,
                    &mut (),
                    #[inline(always)]
                    |(), encoder, out| encoder.encode(key_row, out),
                    #[inline(always)]
                    |(), out| {
                        out.extend_from_slice(row.row());
                        Ok(())
                    },
                )?;
            } else {
                let row = rows.take_large(has_key_rows)?;
                self.check(row.size())?;
                self.add(
                    row.with_key_row(|key_row| self.encoder.key.has_null(key_row))?,
                    large,
                    |large, encoder, out| large.put_key(encoder, &row, out),
                    |large, out| large.put_row(&row, out),
                )?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn check(&self, size: usize) -> Result<()> {
        if size >= self.fixed_size && size.is_multiple_of(8) { Ok(()) } else { Err(malformed()) }
    }

    /// Adds a row's frame, if the join needs it. Both functions append to it, and share `store`.
    #[inline(always)]
    fn add<S>(
        &mut self,
        has_null: bool,
        store: &mut S,
        put_key: impl FnOnce(&mut S, &RowKeyEncoder, &mut Vec<u8>) -> Result<()>,
        put_row: impl FnOnce(&mut S, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        if has_null && !self.keeps.null_keys {
            return Ok(());
        }
        let (key_at, frames) = (self.frames.len() + Frame::HEADER, &mut self.frames);
        frames.extend_from_slice(&[0; Frame::HEADER]);
        if has_null {
            frames.extend_from_slice(self.null_key);
        } else {
            put_key(store, &self.encoder, frames)?;
            self.has_key = true;
        }
        let value_at = frames.len();
        // Only consecutive repeats are dropped. A side is often another join's output, where a key's rows come together.
        if !self.keeps.repeats {
            if self.last_key.clone().is_some_and(|last| same_short(&frames[last], &frames[key_at..])) {
                frames.truncate(key_at - Frame::HEADER);
                return Ok(());
            }
            self.last_key = Some(key_at..value_at);
        }
        if self.keeps.rows {
            put_row(store, frames)?;
        }
        if self.keeps.numbers {
            frames.extend_from_slice(&self.rows.to_ne_bytes());
        }
        let header = Frame::header(value_at - key_at, frames.len() - value_at);
        frames[key_at - Frame::HEADER..key_at].copy_from_slice(&header);
        Ok(())
    }
}
