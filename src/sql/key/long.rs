//! The ordered key of a large row. Its head is in memory, and the rest, if there is any, is in a blob.
//!
//! The head is longer than any small row's key, and no key is the start of another. So heads order rows rightly
//! unless they are equal and have a rest, and only then is the rest read.

use super::order::{KeyOut, RowKeyEncoder};
use crate::error::Result;
use crate::sql::row::{Bytes, LargeRow, MAX_SMALL_ROW};
use crate::store::{Blob, BlobStore, PIECE};

/// The most bytes of a key that are kept in memory.
pub(crate) const HEAD: usize = RowKeyEncoder::room_for(MAX_SMALL_ROW);

/// Replaces `head` by the head of the row's key. Appends the rest to `store`, and returns that.
pub(crate) fn encode_long(
    encoder: &RowKeyEncoder,
    row: &LargeRow<'_>,
    head: &mut Vec<u8>,
    store: &mut BlobStore,
) -> Result<Blob> {
    head.clear();
    row.with_key_row(|key_row| encode(encoder, key_row, head, HEAD, store))
}

/// Appends the whole key of a row to `store`, and returns that.
pub(crate) fn encode_stored(encoder: &RowKeyEncoder, row: impl Bytes, store: &mut BlobStore) -> Result<Blob> {
    encode(encoder, row, &mut vec![], 0, store)
}

fn encode(
    encoder: &RowKeyEncoder,
    row: impl Bytes,
    head: &mut Vec<u8>,
    head_len: usize,
    store: &mut BlobStore,
) -> Result<Blob> {
    let start = store.position();
    let mut out = LongKeyOut { head, head_len, store, pending: vec![], mask: 0, outcome: Ok(()) };
    encoder.encode_to(row, &mut out)?;
    out.flush();
    out.outcome.map(|()| store.blob(start..store.position()))
}

struct LongKeyOut<'a> {
    head: &'a mut Vec<u8>,
    head_len: usize,
    store: &'a mut BlobStore,
    /// The end of the rest, which goes to the store a piece at a time.
    pending: Vec<u8>,
    /// All ones while bytes are inverted.
    mask: u8,
    outcome: Result<()>,
}

impl LongKeyOut<'_> {
    fn flush(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.store.append(&self.pending);
        }
        self.pending.clear();
    }
}

impl KeyOut for LongKeyOut<'_> {
    fn put(&mut self, bytes: &[u8]) {
        let ((head, rest), mask) =
            (bytes.split_at(bytes.len().min(self.head_len - self.head.len())), self.mask);
        self.head.extend(head.iter().map(|byte| byte ^ mask));
        self.pending.extend(rest.iter().map(|byte| byte ^ mask));
        if self.pending.len() >= PIECE {
            self.flush();
        }
    }

    fn inverted(&mut self, put: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.mask = !0;
        put(self).map(|()| self.mask = 0)
    }
}
