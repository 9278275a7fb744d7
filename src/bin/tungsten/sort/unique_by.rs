//! `sort --unique-by`: a hash aggregation finds the first row of each value, and only those rows are sorted.
//!
//! The aggregation loses the input's order, so each row's sort key ends in its position in the input.

use anyhow::Result;
use tungsten::{Addition, Aggregator, Combiner, Selection, TopSorter};

use super::SortKey;
use crate::job::Job;
use crate::keys::KeyEncoder;
use crate::pair_buffer::PairBuffer;
use crate::parts::{self, Merged, PairLimit, Part, RowCounter};
use crate::table::{Column, Resources, Row, RowSink, Table};

/// A candidate is the lengths of its sort key and of its row, and then those two.
const HEADER: usize = 2 * size_of::<u32>();
/// A position is the thread's number above this many bits of the row's number in that thread.
const ROW_BITS: u32 = 48;

/// Like [`parts::sort_rows`]. `columns` are those of the `key`, and then those whose values are to be unique.
pub fn sort_rows(
    job: &Job,
    table: Table<'_>,
    resources: &Resources,
    columns: &[Column],
    key: &SortKey,
    selection: Selection,
) -> Result<Merged> {
    let settings = parts::aggregator(job, resources, KeepFirst);
    let parts = table.scan(columns, |thread, task| {
        Ok(Choosing {
            key,
            encoder: KeyEncoder::new(key, task)?,
            limit: PairLimit::of_aggregation(resources.max_row),
            candidates: PairBuffer::new(settings.build(task)?, task)?,
            position: (thread as u64) << ROW_BITS,
            counter: RowCounter::new(task),
        })
    })?;
    let merged = parts::merge(parts, resources, |task, parts| settings.merge(task, parts))?;

    let sorter = TopSorter::new(&parts::sorter(job, resources), selection, &merged.task)?;
    merged.feed(job, sorter, |_, candidate, stage| {
        let (key, row) = split(candidate);
        stage.push(&[key], &[row])
    })
}

/// The sort key and the row of a candidate, which may be followed by unused bytes.
#[inline]
fn split(candidate: &[u8]) -> (&[u8], &[u8]) {
    let (header, rest) = candidate.split_first_chunk::<HEADER>().expect("a candidate has a header");
    let [key_len, row_len]: [u32; 2] = bytemuck::cast(*header);
    let (key, rest) = rest.split_at(key_len as usize);
    (key, &rest[..row_len as usize])
}

/// Keeps the candidate with the lowest sort key.
struct KeepFirst;

impl Combiner for KeepFirst {
    /// The spare room lets a slightly longer row take this one's place without moving the state.
    fn initial_size(&self, candidate: &[u8]) -> usize {
        candidate.len() + (candidate.len() / 8).min(32)
    }

    fn growth(&self, state: &[u8], addition: Addition<'_>) -> usize {
        let (Addition::Value(later) | Addition::State(later)) = addition;
        let (key, row) = split(later);
        match (HEADER + key.len() + row.len()).saturating_sub(state.len()) {
            missing @ 1.. if key < split(state).0 => missing,
            _ => 0,
        }
    }

    fn create(&self, state: &mut [u8], candidate: &[u8]) -> tungsten::Result<()> {
        state[..candidate.len()].copy_from_slice(candidate);
        Ok(())
    }

    fn update(&self, state: &mut [u8], candidate: &[u8]) -> tungsten::Result<()> {
        self.merge(state, candidate)
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> tungsten::Result<()> {
        let (key, row) = split(later);
        if key < split(state).0 {
            self.create(state, &later[..HEADER + key.len() + row.len()])
        } else {
            Ok(())
        }
    }
}

/// One thread's rows, on their way to its aggregator.
struct Choosing<'a> {
    key: &'a SortKey,
    encoder: KeyEncoder<'a, SortKey>,
    limit: PairLimit,
    candidates: PairBuffer<Aggregator>,
    position: u64,
    counter: RowCounter,
}

impl RowSink for Choosing<'_> {
    type Output = Part;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        self.counter.count(rows);
        self.encoder.encode(rows, |rows, keys| {
            for (row, &key) in rows.iter().zip(keys) {
                let values = &row.values[self.key.fields.len()..];
                let values_size: usize = values.iter().map(|value| size_of::<u32>() + value.len()).sum();
                let key_size = key.len() + size_of::<u64>();
                self.position += 1;
                let size = values_size + HEADER + key_size + row.text.len();
                self.limit.check(size).map_err(|refusal| row.reject(refusal))?;
                self.candidates.push(size, |bytes| {
                    for value in values {
                        bytes.extend((value.len() as u32).to_ne_bytes());
                        bytes.extend_from_slice(value);
                    }
                    bytes.extend_from_slice(bytemuck::cast_slice(&[key_size as u32, row.text.len() as u32]));
                    bytes.extend_from_slice(key);
                    bytes.extend(self.position.to_be_bytes());
                    bytes.extend_from_slice(row.text);
                    Ok(values_size)
                })?;
            }
            Ok(())
        })
    }

    fn finish(self) -> Result<Part> {
        drop(self.encoder);
        Ok(self.counter.finish(self.candidates.finish()?.finish()?))
    }
}
