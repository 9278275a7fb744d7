//! Groups out of the sorter, in their final order.
//!
//! They are folded in the order of their keys. Two cases need them held back: few groups that must come in the order
//! of their first rows, and long keys, which the sorter only kept together.

use std::collections::VecDeque;

use super::group::Group;
use super::input::SortedRecords;
use crate::error::Result;
use crate::spill::SpillMetrics;
use crate::sql::blocking::Reading;
use crate::sql::operator::Operator;
use crate::sql::row::{Part, RowBatch};
use crate::sql::sort::RowSorter;
use crate::store::Blob;

pub(super) struct GroupOutput {
    records: SortedRecords,
    group: Group,
    /// Groups that come before any that is still to be folded: each one's row, or why it has none.
    held: VecDeque<Result<Blob>>,
    /// Has all the groups, if any key is long.
    resorted: Option<RowSorter>,
}

impl GroupOutput {
    /// If there are fewer groups than `few`, they come in the order of their first rows. Otherwise, if any key is long,
    /// `sorter` is called for a sorter that puts the output rows in the order of their keys.
    pub(super) fn new(
        records: SortedRecords,
        group: Group,
        few: usize,
        sorter: impl FnOnce() -> Result<RowSorter>,
    ) -> Result<Self> {
        let mut output = Self { records, group, held: VecDeque::new(), resorted: None };
        if !output.hold(few)? && output.records.has_long_keys {
            let (mut sorter, mut batch) = (sorter()?, RowBatch::default());
            while output.fill(&mut batch).map(|()| !batch.is_empty())? {
                batch.consume(|rows| sorter.push(0, rows))?;
            }
            sorter.end(0)?;
            output.resorted = Some(sorter);
        }
        Ok(output)
    }

    /// Holds up to `few` groups. If those are all, it puts them in the order of their first rows and returns true.
    fn hold(&mut self, few: usize) -> Result<bool> {
        let (mut held, mut batch) = (vec![], RowBatch::default());
        while held.len() < few && self.fold_one()? {
            let (number, failure, long_keys) =
                (self.group.number(), self.group.failure(), &mut self.records.long_keys);
            self.group.write(long_keys, &mut batch)?;
            let store = long_keys.store();
            let start = store.position();
            batch.rows().read(|piece| store.append(piece))?;
            held.push((number, failure.map_or(Ok(store.blob(start..store.position())), Err)));
            batch.clear();
        }
        let are_all = held.len() < few;
        if are_all {
            held.sort_unstable_by_key(|&(number, _)| number);
        }
        self.held = held.into_iter().map(|(_, row)| row).collect();
        Ok(are_all)
    }

    /// Folds the rest of the current group, or the next. Returns false at the end.
    #[inline]
    fn fold_one(&mut self) -> Result<bool> {
        let mut is_taken = Ok(true);
        self.records.pairs.take_while(|key, value| {
            is_taken = self.group.add(key, value);
            matches!(is_taken, Ok(true))
        })?;
        is_taken.map(|_| !self.group.is_empty())
    }
}

impl Reading for GroupOutput {
    /// A group's error is returned only after the rows before it have been given.
    fn fill(&mut self, out: &mut RowBatch) -> Result<()> {
        if let Some(sorter) = &mut self.resorted {
            return sorter.poll(out).map(drop);
        } else if let Some(row) = self.held.pop_front() {
            return out.set_large(vec![Part::Blob(row?)]);
        }
        while self.fold_one()? {
            match self.group.failure() {
                Some(failure) if out.is_empty() => return Err(failure),
                None if self.group.write(&self.records.long_keys, out)? => {}
                _ => break,
            }
        }
        Ok(())
    }

    fn metrics(&self) -> SpillMetrics {
        let resorting = self.resorted.as_ref().map(|sorter| sorter.metrics().spill).unwrap_or_default();
        self.records.pairs.metrics() + self.records.long_keys.metrics() + self.group.metrics() + resorting
    }
}
