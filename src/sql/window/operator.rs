//! The window as an operator.

use std::path::Path;
use std::{fmt, mem};

use super::cell::{Column, HeldRow};
use super::evaluator::Evaluator;
use super::function::WindowFunction;
use super::output::Output;
use super::partition::{Partition, Place, Reader};
use crate::error::{Error, Result};
use crate::memory::{Reservation, TaskMemory};
use crate::sql::key::{Boundaries, Boundary, KeyColumn};
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{DataType, RowBatch, Rows, malformed};
use crate::storage::runs::{SpillSettings, faults_setter};

/// Adds a field to each row for each [`WindowFunction`]. The rows must come sorted, by partition and then in order.
///
/// A partition and a row may each be larger than the budget, which changes no result. An overflow is reported only
/// after the rows before it have been given.
///
/// ```
/// use tungsten::sql::{Bound, DataType, Frame, Function, Input, Operator, RowWindow, WindowFunction};
///
/// // A row of longs, none of them null, after its length.
/// let row = |longs: &[i64]| -> Vec<u8> {
///     let words = [0].iter().chain(longs).flat_map(|long| long.to_le_bytes());
///     (8 + 8 * longs.len() as u32).to_be_bytes().into_iter().chain(words).collect()
/// };
/// let frame = Frame::between(Bound::Rows(0), Bound::Rows(1));
/// let mut window = RowWindow::builder([DataType::Long, DataType::Long], [0], [])
///     .function(WindowFunction::Aggregate { function: Function::Max, input: Input::Values(1), frame })
///     .build(&tungsten::MemoryManager::new(4 << 20).task())?;
/// let rows = window.collect(&[&[row(&[50, 120]), row(&[74, 180]), row(&[74, 186])].concat()])?;
/// assert_eq!(rows, [row(&[50, 120, 120]), row(&[74, 180, 186]), row(&[74, 186, 186])].concat());
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowWindow {
    boundaries: Boundaries,
    /// What the next row of the input begins, if that row has been looked at and not taken.
    next_boundary: Option<Boundary>,
    partition: Partition,
    source: Source,
    results: Results,
    has_ended: bool,
    /// An overflow, which waits until the rows before it have been given.
    failure: Option<Error>,
    metrics: Metrics,
    _reserved: Reservation,
}

/// Where the current row comes from.
enum Source {
    /// Straight from the input. This is the place of the last row.
    Input(Place),
    /// From the stored partition, once that is complete.
    Partition { reader: Box<Reader>, is_complete: bool },
}

/// Rows with their results, on their way out.
struct Results {
    evaluator: Evaluator,
    output: Output,
    ready: RowBatch,
    /// Whether the current row has been evaluated, and found no room in the batch.
    is_waiting: bool,
}

/// The settings of a [`RowWindow`].
#[derive(Clone, Debug)]
#[must_use]
pub struct RowWindowBuilder {
    schema: Vec<DataType>,
    partition_by: Vec<usize>,
    order_by: Vec<KeyColumn>,
    functions: Vec<WindowFunction>,
    spill: SpillSettings,
}

impl RowWindowBuilder {
    /// Adds a function, whose result is the next field.
    pub fn function(mut self, function: WindowFunction) -> Self {
        self.functions.push(function);
        self
    }

    /// Adds a folder for spills, which go to the folders in turn. Default: [`std::env::temp_dir`].
    pub fn temp_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.spill.folders.push(folder.as_ref().into());
        self
    }

    faults_setter!();

    /// Waits for the minimum memory.
    pub fn build(&self, task: &TaskMemory) -> Result<RowWindow> {
        let Self { schema, order_by, spill, .. } = self;
        let key =
            |&field: &usize| Column::of(schema, field).map(|column| KeyColumn::new(field, column.data_type));
        let partition_by = self.partition_by.iter().map(key).collect::<Result<Vec<_>>>()?;
        let mut partition = Partition::new(task, spill)?;
        let evaluator = Evaluator::new(&self.functions, schema, order_by, &mut partition)?;
        let source = if partition.is_read() || evaluator.needs_size {
            Source::Partition { reader: Box::new(partition.reader()?), is_complete: false }
        } else {
            Source::Input(Place::default())
        };
        let order_by = if evaluator.needs_peers { order_by.as_slice() } else { &[] };
        let boundaries = Boundaries::new(schema.len(), &partition_by, order_by, task, spill)?;
        let output = Output::new(schema, &evaluator.types);
        Ok(RowWindow {
            _reserved: task.reserve(boundaries.cost() + evaluator.cost(), "a window's keys and values")?,
            boundaries,
            next_boundary: None,
            partition,
            source,
            results: Results { evaluator, output, ready: RowBatch::default(), is_waiting: false },
            has_ended: false,
            failure: None,
            metrics: Metrics::default(),
        })
    }
}

impl RowWindow {
    /// Starts on a window over rows of `schema`. Columns count from 0. One that is neither a key nor the argument of
    /// `Min` or `Max` may be declared as [`DataType::Bytes`], whatever its variable-length type.
    pub fn builder(
        schema: impl Into<Vec<DataType>>,
        partition_by: impl Into<Vec<usize>>,
        order_by: impl Into<Vec<KeyColumn>>,
    ) -> RowWindowBuilder {
        let (schema, partition_by, order_by) = (schema.into(), partition_by.into(), order_by.into());
        RowWindowBuilder {
            schema,
            partition_by,
            order_by,
            functions: vec![],
            spill: SpillSettings::default(),
        }
    }

    /// Takes rows until they run out or the batch of results is full.
    fn take(&mut self, rows: &mut Rows<'_>) -> Result<()> {
        let mut rest = *rows;
        while !rest.is_empty() {
            let is_taken = match rest.take_small(false) {
                Some((row, _)) => self.take_small(row)?,
                None => {
                    // A copy goes to the call, so that `rest` can stay in registers.
                    let mut after_large = rest;
                    let is_taken = self.take_large(&mut after_large)?;
                    rest = after_large;
                    is_taken
                }
            };
            if !is_taken {
                break;
            }
            (*rows, self.next_boundary) = (rest, None);
            self.metrics.rows_in += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn take_small(&mut self, row: &[u8]) -> Result<bool> {
        if self.next_boundary.is_none() {
            let boundary = self.boundaries.before_small(row)?;
            self.begin(boundary);
        }
        Ok(self.give_partition()? && self.add(&HeldRow::Small(row))?)
    }

    fn take_large(&mut self, rows: &mut Rows<'_>) -> Result<bool> {
        let row = rows.take_large(false)?;
        if self.next_boundary.is_none() {
            let boundary = self.boundaries.before_large(&row)?;
            self.begin(boundary);
        }
        if matches!(self.source, Source::Input(_)) {
            if !self.results.ready.is_empty() {
                return Ok(false);
            }
            self.partition.clear()?;
        } else if !self.give_partition()? {
            return Ok(false);
        }
        let row = row.store_bare(&mut self.partition.large_rows)?;
        self.add(&HeldRow::Large(row))
    }

    /// Notes what the next row begins.
    #[inline(always)]
    fn begin(&mut self, boundary: Boundary) {
        self.next_boundary = Some(boundary);
        match (&mut self.source, boundary) {
            (Source::Input(place), Boundary::Partition) => *place = Place { index: 0, peers: 1 },
            (Source::Input(place), _) => {
                *place = Place {
                    index: place.index + 1,
                    peers: place.peers + u64::from(boundary == Boundary::Peers),
                }
            }
            (Source::Partition { is_complete, .. }, _) => *is_complete = boundary == Boundary::Partition,
        }
    }

    /// Returns false if the row must wait for room in the batch.
    #[inline(always)]
    fn add(&mut self, row: &HeldRow<'_>) -> Result<bool> {
        if row.len() < self.results.output.fixed_in || !row.len().is_multiple_of(8) {
            return Err(malformed());
        }
        match self.source {
            Source::Input(place) => self.results.add(row, place, &self.partition),
            Source::Partition { .. } => {
                self.partition.push(row, self.next_boundary != Some(Boundary::Nothing)).map(|()| true)
            }
        }
    }

    /// Gives the rows of a complete partition, and then drops it. Returns false if the batch is full before that.
    #[inline(always)]
    fn give_partition(&mut self) -> Result<bool> {
        match self.source {
            Source::Partition { is_complete: true, .. } => self.give_rows(),
            _ => Ok(true),
        }
    }

    fn give_rows(&mut self) -> Result<bool> {
        let Self { source: Source::Partition { reader, is_complete }, partition, results, .. } = self else {
            return Ok(true);
        };
        reader.take_while(partition, partition.len, |row, place| results.add(row, place, partition))?;
        if reader.index() < partition.len {
            return Ok(false);
        }
        *is_complete = false;
        reader.rewind();
        partition.clear().map(|()| true)
    }

    fn put_off_overflow(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(overflow @ Error::Overflow { .. }) => self.failure = Some(overflow),
            other => other?,
        }
        Ok(())
    }
}

impl Results {
    /// Returns false if the batch is full. The same row must then come again.
    #[inline(always)]
    fn add(&mut self, row: &HeldRow<'_>, place: Place, partition: &Partition) -> Result<bool> {
        if !self.is_waiting {
            self.evaluator.evaluate(row, place, partition)?;
        }
        self.is_waiting = !self.output.write(row, &self.evaluator.results, &mut self.ready)?;
        Ok(!self.is_waiting)
    }
}

impl Operator for RowWindow {
    fn push(&mut self, _: usize, rows: &mut Rows<'_>) -> Result<()> {
        if self.has_ended || self.failure.is_some() {
            return Err(unasked());
        }
        let outcome = self.take(rows);
        self.put_off_overflow(outcome)
    }

    fn end(&mut self, _: usize) -> Result<()> {
        if mem::replace(&mut self.has_ended, true) {
            return Err(unasked());
        }
        self.begin(Boundary::Partition);
        Ok(())
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        if self.failure.is_none() {
            let outcome = self.give_partition().map(drop);
            self.put_off_overflow(outcome)?;
        }
        if !self.results.ready.is_empty() {
            mem::swap(out, &mut self.results.ready);
            self.results.ready.clear();
            self.metrics.rows_out += out.count();
            return Ok(Step::Rows);
        }
        self.failure.take().map_or(Ok(if self.has_ended { Step::Done } else { Step::NeedsInput(0) }), Err)
    }

    fn metrics(&self) -> Metrics {
        Metrics { spill: self.partition.metrics(), ..self.metrics }
    }
}

impl fmt::Debug for RowWindow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowWindow").field("metrics", &self.metrics()).finish_non_exhaustive()
    }
}
