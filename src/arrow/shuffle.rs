//! Partitioning batches into map outputs, and reading partitions back as batches.

use std::fmt;
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{SchemaRef, SortOptions};

use super::decode::{BATCH_ROWS, Decoder};
use super::encode::{Encoder, Form};
use super::layout::{PREFIX, check_columns, check_type, checked_row_type, field};
use super::order::Order;
use crate::codec::Codec;
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::shuffle::{MapStatus, ReadMetrics, ShuffleReader, ShuffleWriter, framed_size};
use crate::spill::FailureLatch;
use crate::sql::{KeyColumn, RowKey, RowKeyEncoder, RowPartitioner};
use crate::storage::output::{Format, MapOutput};
use crate::storage::runs::{SpillSettings, spill_setters};

/// A shuffle of batches: their schema, where each row goes, and how it is stored.
///
/// Map outputs do not describe themselves, so a reader needs the writers' schema, codec and number of partitions.
#[derive(Clone, Debug)]
#[must_use]
pub struct BatchShuffle {
    schema: SchemaRef,
    partitioner: RowPartitioner,
    /// The order of the ranges, if the shuffle is by range.
    order: Option<Order>,
    format: Format,
    batch_rows: usize,
    spill: SpillSettings,
}

impl BatchShuffle {
    /// Sends rows with equal values in the columns `keys`, which count from 0, to the same partition.
    ///
    /// The hash is Spark SQL's, of the values alone. So a string goes to the same place in any of its encodings.
    pub fn hash(schema: SchemaRef, keys: impl IntoIterator<Item = usize>, partitions: u32) -> Result<Self> {
        let format = checked_format(&schema, partitions)?;
        let column = |key| Ok(KeyColumn::new(key, checked_row_type(field(&schema, key)?.data_type())));
        let key =
            RowKey::new(schema.fields().len(), keys.into_iter().map(column).collect::<Result<Vec<_>>>()?)?;
        Ok(Self::new(schema, RowPartitioner::hash(key, partitions)?, None, format))
    }

    /// Sends rows to partitions in the order of `keys`, which are those of a [`BatchSorter`](super::BatchSorter).
    ///
    /// `sample` has an array for each key, with rows in any order. The ranges divide it evenly, so every map needs the
    /// same one. If it has one row fewer than there are partitions, its rows are the upper bounds of all partitions but
    /// the last.
    pub fn range(
        schema: SchemaRef,
        keys: impl Into<Vec<(usize, SortOptions)>>,
        partitions: u32,
        sample: &[ArrayRef],
    ) -> Result<Self> {
        let format = checked_format(&schema, partitions)?;
        let order = Order::new(&schema, keys.into())?;
        let fields: Vec<_> = order.columns().map(|column| schema.fields()[column].clone()).collect();
        check_columns(&fields, sample)?;
        let partitioner =
            RowPartitioner::range(order.row_key()?, &bounds(&order, sample, partitions as usize)?)?;
        Ok(Self::new(schema, partitioner, Some(order), format))
    }

    fn new(schema: SchemaRef, partitioner: RowPartitioner, order: Option<Order>, format: Format) -> Self {
        Self { schema, partitioner, order, format, batch_rows: BATCH_ROWS, spill: SpillSettings::default() }
    }

    /// The codec of the map outputs. Default: [`Codec::Packed`], which stores the rows by column.
    pub fn codec(self, codec: Codec) -> Self {
        Self { format: self.format.with_codec(codec), ..self }
    }

    /// The most rows in a batch that is read. Default: 8,192.
    pub fn batch_rows(self, batch_rows: usize) -> Self {
        Self { batch_rows, ..self }
    }

    spill_setters!();

    /// The format of the map outputs.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Starts a map's writer. It reserves its minimum, and so may wait for its turn in the pool.
    pub fn writer(&self, task: &TaskMemory) -> Result<BatchWriter> {
        let mut settings = ShuffleWriter::builder(self.format);
        settings.spill = self.spill.clone();
        Ok(BatchWriter {
            writer: settings.build(task)?,
            encoder: Encoder::new(task)?,
            shuffle: self.clone(),
            failure: FailureLatch::default(),
        })
    }

    /// Checks that all `outputs` are there, and returns a reader of `partitions`.
    pub fn reader(
        &self,
        task: &TaskMemory,
        outputs: impl IntoIterator<Item = MapOutput>,
        partitions: Range<u32>,
    ) -> Result<BatchReader> {
        self.read_from(task, ShuffleReader::open(task, self.format, outputs, partitions)?)
    }

    /// Takes batches from a reader of this shuffle's [`format`](Self::format), such as one over your own transport.
    pub fn read_from(&self, task: &TaskMemory, reader: ShuffleReader) -> Result<BatchReader> {
        let decoder = Decoder::new(task, self.schema.clone(), self.batch_rows)?;
        Ok(BatchReader { reader, decoder, partition: 0, failure: FailureLatch::default() })
    }
}

fn checked_format(schema: &SchemaRef, partitions: u32) -> Result<Format> {
    schema.fields().iter().try_for_each(|field| check_type(field))?;
    Ok(Format::new(partitions)?.with_codec(Codec::Packed))
}

/// The rows of `sample` that divide it into `partitions` even ranges, in rising order.
fn bounds(order: &Order, sample: &[ArrayRef], partitions: usize) -> Result<Vec<u8>> {
    let (encoder, mut rows) = (RowKeyEncoder::new(order.key_of_keys_alone()?), vec![]);
    let len = sample.first().map_or(0, |keys| keys.len());
    Encoder::default().encode(sample, &[], &order.keys_in(0..), len, |mut chunk| {
        while let Some(row) = framed_size(chunk).and_then(|size| chunk.split_off(..size)) {
            let mut key = vec![];
            encoder.encode(&row[PREFIX..], &mut key)?;
            rows.push((key, row.to_vec()));
        }
        Ok(())
    })?;
    rows.sort_unstable();
    let highest =
        (1..partitions).filter_map(|next| rows.get((next * (len + 1) / partitions).saturating_sub(1)));
    Ok(highest.flat_map(|(_, row)| row).copied().collect())
}

/// Writes one map's batches, grouped by partition and otherwise in the order written. It is a [`ShuffleWriter`]
/// underneath, and after any error it cannot commit.
pub struct BatchWriter {
    shuffle: BatchShuffle,
    encoder: Encoder,
    writer: ShuffleWriter,
    failure: FailureLatch,
}

impl BatchWriter {
    /// Copies a batch in.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let BatchShuffle { schema, partitioner, order, .. } = &mut self.shuffle;
        self.failure.run(|| {
            check_columns(schema.fields(), batch.columns())?;
            let keys = order.as_ref().map(Order::key_row).unwrap_or_default();
            let (fields, mut rows) = (Form::all_plain(batch.num_columns()), 0);
            self.encoder.encode(batch.columns(), &keys, &fields, batch.num_rows(), |chunk| {
                // A chunk has about as many rows as the one before it.
                let mut placed = Vec::with_capacity(rows + rows / 8);
                partitioner.partition(chunk, &mut placed)?;
                rows = placed.len();
                self.writer.write_batch(placed)
            })
        })
    }

    /// Publishes the map output, as [`ShuffleWriter::commit`] does.
    pub fn commit(self, output: &MapOutput) -> Result<MapStatus> {
        self.into_inner()?.commit(output)
    }

    /// The writer that holds the rows, for its other ways to finish.
    pub fn into_inner(mut self) -> Result<ShuffleWriter> {
        self.failure.run(|| Ok(self.writer))
    }
}

impl fmt::Debug for BatchWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchWriter").field("writer", &self.writer).finish_non_exhaustive()
    }
}

/// Reads partitions in order, as a [`ShuffleReader`] does. A batch joins the rows of many maps, and is of one partition.
pub struct BatchReader {
    reader: ShuffleReader,
    decoder: Decoder,
    /// The partition of the rows in the decoder.
    partition: u32,
    failure: FailureLatch,
}

impl BatchReader {
    /// The next batch, which is never empty, and its partition. The task is no longer charged for it.
    pub fn next_batch(&mut self) -> Result<Option<(u32, RecordBatch)>> {
        let Self { reader, decoder, partition, failure } = self;
        failure.run(|| {
            loop {
                if let Some(batch) = decoder.pop() {
                    return Ok(Some((*partition, batch)));
                }
                match reader.peek_bytes()? {
                    Some((next, bytes)) if next == *partition || decoder.is_empty() => {
                        *partition = next;
                        let taken = decoder.write(bytes)?;
                        reader.skip_bytes(taken);
                    }
                    None if decoder.is_empty() => return Ok(None),
                    _ => decoder.flush()?,
                }
            }
        })
    }

    /// The blocks and bytes that have been read so far.
    pub fn metrics(&self) -> ReadMetrics {
        self.reader.metrics()
    }
}

impl fmt::Debug for BatchReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchReader").field("reader", &self.reader).finish_non_exhaustive()
    }
}
