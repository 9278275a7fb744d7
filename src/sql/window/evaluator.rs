//! All functions of a window, evaluated for one row after another.

use super::cell::{Cell, Column, HeldRow};
use super::fold::{Fold, Setting};
use super::frame::MovingFrame;
use super::function::{Bound, Frame, WindowFunction};
use super::offset::{Counted, Offset};
use super::partition::{Partition, Place};
use crate::error::{Result, check_range};
use crate::sql::key::KeyColumn;
use crate::sql::row::DataType;

/// The queues of a window's functions together take at most this part of the task's share.
const QUEUES_PART: usize = 16;

#[derive(Default)]
pub(super) struct Evaluator {
    /// The current row's results, and their types.
    pub(super) results: Vec<Cell>,
    pub(super) types: Vec<DataType>,
    /// The functions by kind, each with its number. Functions with equal frames share one.
    ranks: Vec<(usize, Ranking)>,
    offsets: Vec<(usize, Offset)>,
    frames: Vec<MovingFrame>,
    /// The place of the first of the current row's peers.
    first_peer: Place,
    /// Whether a function needs the partition's size, and whether one needs to know which rows are peers.
    pub(super) needs_size: bool,
    pub(super) needs_peers: bool,
}

#[derive(Clone, Copy)]
enum Ranking {
    RowNumber,
    Rank,
    Dense,
    Percent,
    Ntile(u64),
}

impl Evaluator {
    pub(super) fn new(
        functions: &[WindowFunction],
        schema: &[DataType],
        order_by: &[KeyColumn],
        partition: &mut Partition,
    ) -> Result<Self> {
        let queue_limit = partition.task.expected_share() / QUEUES_PART / functions.len().max(1);
        let mut all = Self { results: vec![Cell::Null; functions.len()], ..Self::default() };
        for function in functions {
            let data_type = all.add(function, schema, order_by, partition, queue_limit)?;
            all.types.push(data_type);
        }
        Ok(all)
    }

    /// Adds the next function, and returns the type of its result.
    fn add(
        &mut self,
        function: &WindowFunction,
        schema: &[DataType],
        order_by: &[KeyColumn],
        partition: &mut Partition,
        queue_limit: usize,
    ) -> Result<DataType> {
        let number = self.types.len();
        let counted =
            |column, ignore_nulls| Column::of(schema, column).map(|column| Counted { column, ignore_nulls });
        let (frame, (fold, data_type)) = match *function {
            WindowFunction::RowNumber => return Ok(self.add_ranking(Ranking::RowNumber)),
            WindowFunction::Rank => return Ok(self.add_ranking(Ranking::Rank)),
            WindowFunction::DenseRank => return Ok(self.add_ranking(Ranking::Dense)),
            WindowFunction::PercentRank => return Ok(self.add_ranking(Ranking::Percent)),
            WindowFunction::Ntile(buckets) => {
                check_range("the buckets of ntile", buckets, 1..=u32::MAX)?;
                return Ok(self.add_ranking(Ranking::Ntile(buckets.into())));
            }
            WindowFunction::Offset { column, rows, ignore_nulls, ref otherwise } => {
                let offset = Offset::new(counted(column, ignore_nulls)?, rows, otherwise, schema, partition)?;
                self.offsets.push((number, offset));
                return Ok(schema[column].clone());
            }
            WindowFunction::CumeDist => {
                (Frame::between(Bound::Unbounded, Bound::Peers), (Fold::Share(0), DataType::Double))
            }
            WindowFunction::Nth { column, n, ignore_nulls, frame } => {
                check_range("the number of a frame's row", n, 1..=u32::MAX)?;
                let setting =
                    Setting { schema, partition, shrinks: frame.lower != Bound::Unbounded, queue_limit };
                (frame, Fold::pick(counted(column, ignore_nulls)?, Some(n.into()), setting)?)
            }
            WindowFunction::Aggregate { ref function, ref input, frame } => {
                let setting =
                    Setting { schema, partition, shrinks: frame.lower != Bound::Unbounded, queue_limit };
                (frame, Fold::aggregate(function, input, setting)?)
            }
        };
        self.needs_peers |= frame.lower == Bound::Peers || frame.upper == Bound::Peers;
        let shared = self.frames.iter().position(|moving| moving.frame == frame).unwrap_or(self.frames.len());
        if shared == self.frames.len() {
            self.frames.push(MovingFrame::new(frame, schema, order_by, partition)?);
        }
        self.frames[shared].add_function(number, fold, partition).map(|()| data_type)
    }

    fn add_ranking(&mut self, ranking: Ranking) -> DataType {
        self.needs_size |= matches!(ranking, Ranking::Percent | Ranking::Ntile(_));
        self.needs_peers |= matches!(ranking, Ranking::Rank | Ranking::Dense | Ranking::Percent);
        self.ranks.push((self.types.len(), ranking));
        if matches!(ranking, Ranking::Percent) { DataType::Double } else { DataType::Int }
    }

    /// The most memory that variable-length values hold outside queues. A result may outlast its function's value.
    pub(super) fn cost(&self) -> usize {
        let results = (0..self.types.len()).filter_map(|number| Column::of(&self.types, number).ok());
        results
            .map(|column| 2 * column.cost())
            .chain(self.offsets.iter().map(|(_, offset)| offset.cost()))
            .sum()
    }

    /// Sets the results for the row after the last one, or for the first of a new partition.
    #[inline]
    pub(super) fn evaluate(&mut self, row: &HeldRow<'_>, place: Place, partition: &Partition) -> Result<()> {
        if place.index == 0 {
            self.offsets.iter_mut().for_each(|(_, offset)| offset.rewind());
            self.frames.iter_mut().for_each(MovingFrame::rewind);
        }
        if place.index == 0 || place.peers != self.first_peer.peers {
            self.first_peer = place;
        }
        for &(number, ranking) in &self.ranks {
            let before_peers = self.first_peer.index;
            self.results[number] = match ranking {
                Ranking::RowNumber => Cell::Integer(place.index as i64 + 1),
                Ranking::Rank => Cell::Integer(before_peers as i64 + 1),
                Ranking::Dense => Cell::Integer(place.peers as i64),
                Ranking::Percent => Cell::double(before_peers as f64 / (partition.len - 1).max(1) as f64),
                Ranking::Ntile(buckets) => Cell::Integer(bucket(place.index, partition.len, buckets) as i64),
            };
        }
        for (number, offset) in &mut self.offsets {
            self.results[*number] = offset.next(row, partition)?;
        }
        for frame in &mut self.frames {
            frame.advance(row, place, partition, &mut self.results)?;
        }
        Ok(())
    }
}

/// The `ntile` bucket of a row, from 1. If the rows do not divide evenly, the first buckets each get one more.
fn bucket(index: u64, rows: u64, buckets: u64) -> u64 {
    let (size, larger) = (rows / buckets, rows % buckets);
    1 + if index < larger * (size + 1) { index / (size + 1) } else { (index - larger) / size }
}
