//! The settings of a join of rows.

use std::path::Path;

use super::{Condition, RowJoin};
use crate::error::{Error, Result};
use crate::join::{JoinKind, JoinSide};
use crate::memory::TaskMemory;
use crate::sql::key::{KeyColumn, RowKey, RowKeyEncoder};
use crate::sql::row::DataType;
use crate::storage::runs::{SpillSettings, faults_setter};

/// How a [`RowJoin`] finds its pairs, and so in which order its rows come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum JoinStrategy {
    /// Hashes this side, which should be the smaller. The order of the rows depends on the budget.
    Hash(JoinSide),
    /// Hashes this side. Rows come in the other side's order, each with its partners from the last to the first, as
    /// in Spark's hash join. This side's rows without a partner come last. If it does not fit, a sort restores that order.
    HashInOrder(JoinSide),
    /// Merges two sides that come sorted by their keys, ascending with nulls first. Rows come by key, then in the
    /// left side's order, then in the right side's. In a right outer join the sides change places.
    Merge,
}

/// A field of a [`RowJoin`]'s rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum JoinColumn {
    /// The left row's field with this number, or null if there is no left row.
    Left(usize),
    /// The same for the right row.
    Right(usize),
    /// A boolean that says whether the row has a match.
    IsMatched,
}

/// One input: the types of its fields, and its key.
#[derive(Clone, Debug)]
pub(super) struct Side {
    pub(super) schema: Vec<DataType>,
    pub(super) key: RowKey,
}

/// The settings of a [`RowJoin`].
#[derive(Clone, Debug)]
#[must_use]
pub struct RowJoinBuilder {
    pub(super) kind: JoinKind,
    pub(super) sides: [Side; 2],
    pub(super) strategy: JoinStrategy,
    pub(super) columns: Vec<JoinColumn>,
    pub(super) spill: SpillSettings,
}

impl RowJoinBuilder {
    pub(super) fn new(kind: JoinKind, sides: [Side; 2]) -> Self {
        let mut columns: Vec<_> = (0..sides[0].schema.len()).map(JoinColumn::Left).collect();
        match kind {
            JoinKind::Semi | JoinKind::Anti => {}
            JoinKind::Existence => columns.push(JoinColumn::IsMatched),
            _ => columns.extend((0..sides[1].schema.len()).map(JoinColumn::Right)),
        }
        Self { kind, sides, strategy: JoinStrategy::Hash(JoinSide::Right), columns, spill: <_>::default() }
    }

    /// Default: hashing the right side.
    pub fn strategy(self, strategy: JoinStrategy) -> Self {
        Self { strategy, ..self }
    }

    /// The fields of the result. Default: the left row's, and then the right row's if the join yields pairs, or
    /// [`JoinColumn::IsMatched`] for an existence join.
    pub fn columns(self, columns: impl Into<Vec<JoinColumn>>) -> Self {
        Self { columns: columns.into(), ..self }
    }

    /// Adds a folder for spills, which go to the folders in turn. Default: [`std::env::temp_dir`].
    pub fn temp_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.spill.folders.push(folder.as_ref().into());
        self
    }

    /// Spills a side that it hashes or stores when this many of its rows have come since the last spill.
    pub fn spill_after_records(mut self, records: u64) -> Self {
        self.spill.max_run_records = records;
        self
    }

    faults_setter!();

    /// Waits for the minimum memory.
    pub fn build(&self, task: &TaskMemory) -> Result<RowJoin> {
        self.build_with(None, task)
    }

    /// Like `build`, for a join in which a pair matches only if it passes `condition` too. If that join yields only
    /// left rows, it holds the right side whatever the strategy says.
    #[doc(hidden)]
    pub fn build_with(&self, condition: Option<Box<dyn Condition>>, task: &TaskMemory) -> Result<RowJoin> {
        self.check_keys()?;
        RowJoin::open(self, condition, task)
    }

    /// Checks that both sides encode equal keys as equal bytes. An encoder drops a repeated field, so none may repeat.
    fn check_keys(&self) -> Result<()> {
        let [left, right] =
            self.sides.each_ref().map(|side| RowKeyEncoder::new(side.key.clone()).key.columns);
        let is_plain = |column: &KeyColumn| !column.descending && !column.nulls_last;
        let are_alike =
            |(a, b): (&KeyColumn, &KeyColumn)| a.data_type == b.data_type && is_plain(a) && is_plain(b);
        let has_all = |side: &Side| side.key.columns.len() == left.len() && left.len() == right.len();
        if !left.is_empty() && self.sides.iter().all(has_all) && left.iter().zip(&right).all(are_alike) {
            return Ok(());
        }
        Err(Error::InvalidArgument(
            "a join's keys must have the same types, in the default order; give each side one or more distinct fields"
                .into(),
        ))
    }
}
