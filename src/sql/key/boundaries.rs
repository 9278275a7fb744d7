//! Where partitions and groups of peers begin in sorted rows.

use std::mem;

use super::{KeyColumn, RowKey, RowKeyEncoder, encode_long};
use crate::error::Result;
use crate::memory::{TaskMemory, same_short};
use crate::sql::row::{Bytes, LargeRow};
use crate::storage::runs::SpillSettings;
use crate::store::{Blob, BlobStore};

/// What a row begins. Peers are the rows of a partition that tie in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Boundary {
    Nothing,
    Peers,
    Partition,
}

/// Compares each row's keys with those of the row before.
pub(crate) struct Boundaries {
    partition: LastKey,
    order: LastKey,
    has_rows: bool,
    task: TaskMemory,
    spill: SpillSettings,
}

struct LastKey {
    encoder: RowKeyEncoder,
    /// A key that is all integers is compared in its slots, and never encoded.
    integers: Option<Vec<LastInteger>>,
    head: Vec<u8>,
    /// What follows the head of a long key.
    rest: Option<Blob>,
    next_head: Vec<u8>,
}

struct LastInteger {
    field: usize,
    unused_bits: u32,
    is_null: bool,
    /// The slot without its unused bits, and 0 for a null.
    bits: u64,
}

impl Boundaries {
    /// With no columns in `order_by`, all rows of a partition are peers.
    pub(crate) fn new(
        fields: usize,
        partition_by: &[KeyColumn],
        order_by: &[KeyColumn],
        task: &TaskMemory,
        spill: &SpillSettings,
    ) -> Result<Self> {
        let last_key = |columns: &[KeyColumn]| {
            let encoder = RowKey::new(fields, columns.to_vec()).map(RowKeyEncoder::new);
            let integer = |column: &KeyColumn| {
                let unused_bits = column.data_type.unused_bits()?;
                Some(LastInteger { field: column.field, unused_bits, is_null: false, bits: 0 })
            };
            let integers = columns.iter().map(integer).collect();
            encoder.map(|encoder| LastKey { encoder, integers, head: vec![], rest: None, next_head: vec![] })
        };
        let (partition, order) = (last_key(partition_by)?, last_key(order_by)?);
        Ok(Self { partition, order, has_rows: false, task: task.clone(), spill: spill.clone() })
    }

    /// The most memory that the keys take, which the caller reserves.
    pub(crate) fn cost(&self) -> usize {
        self.partition.cost() + self.order.cost()
    }

    #[inline(always)]
    pub(crate) fn before_small(&mut self, row: &[u8]) -> Result<Boundary> {
        let changes = (self.partition.changes_at_small(row)?, self.order.changes_at_small(row)?);
        Ok(self.boundary(changes))
    }

    pub(crate) fn before_large(&mut self, row: &LargeRow<'_>) -> Result<Boundary> {
        // Each row has a store of its own, which is freed when the next row's keys replace these.
        let store = &mut BlobStore::new(&self.task, &self.spill)?;
        let changes =
            (self.partition.changes_at_large(row, store)?, self.order.changes_at_large(row, store)?);
        Ok(self.boundary(changes))
    }

    #[inline]
    fn boundary(&mut self, (partition_changes, order_changes): (bool, bool)) -> Boundary {
        match (!mem::replace(&mut self.has_rows, true) || partition_changes, order_changes) {
            (true, _) => Boundary::Partition,
            (false, true) => Boundary::Peers,
            (false, false) => Boundary::Nothing,
        }
    }
}

impl LastKey {
    fn cost(&self) -> usize {
        let columns = &self.encoder.key.columns;
        let is_short = columns.iter().all(|column| column.data_type.is_number());
        2 * if is_short { RowKeyEncoder::room_for(16 * columns.len()) } else { super::HEAD }
    }

    #[inline(always)]
    fn changes_at_small(&mut self, row: &[u8]) -> Result<bool> {
        if self.integers.is_some() { self.integers_change(row) } else { self.encoding_changes(row) }
    }

    #[inline(always)]
    fn integers_change(&mut self, row: impl Bytes) -> Result<bool> {
        let (row, mut changes) = (self.encoder.key.view(row)?, false);
        for last in self.integers.as_deref_mut().unwrap_or_default() {
            let is_null = row.is_null(last.field);
            let bits = if is_null { 0 } else { u64::from_le_bytes(row.slot(last.field)) << last.unused_bits };
            changes |= (is_null != last.is_null) | (bits != last.bits);
            (last.is_null, last.bits) = (is_null, bits);
        }
        Ok(changes)
    }

    fn encoding_changes(&mut self, row: &[u8]) -> Result<bool> {
        self.next_head.clear();
        self.encoder.encode(row, &mut self.next_head)?;
        mem::swap(&mut self.head, &mut self.next_head);
        Ok(self.rest.take().is_some() || !same_short(&self.head, &self.next_head))
    }

    fn changes_at_large(&mut self, row: &LargeRow<'_>, store: &mut BlobStore) -> Result<bool> {
        if self.integers.is_some() {
            return row.with_key_row(|row| self.integers_change(row));
        }
        let rest = encode_long(&self.encoder, row, &mut self.next_head, store)?;
        let earlier = mem::replace(&mut self.rest, (!rest.range().is_empty()).then_some(rest));
        mem::swap(&mut self.head, &mut self.next_head);
        Ok(self.head != self.next_head
            || match (&earlier, &self.rest) {
                (Some(earlier), Some(rest)) => earlier.compare(rest)?.is_ne(),
                (earlier, rest) => earlier.is_some() != rest.is_some(),
            })
    }
}
