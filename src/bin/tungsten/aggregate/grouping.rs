//! From a table's rows to one state per key, on all threads.
//!
//! A key's distinct values may not fit in memory, so they are not kept in its state. With `--count-distinct`
//! there are two aggregations. In the first, each value is part of a key of its own, which removes its
//! duplicates. The second counts those keys.
//!
//! ```text
//! first aggregation   | key | value | key's length: 4 | measure: 4 |  ->  no state
//!                     | key |         key's length: 4 | OTHERS:  4 |  ->  the state of the other measures
//! ```

use anyhow::Result;
use tungsten::Aggregator;

use super::keys::GroupKey;
use super::measures::Kind;
use super::state::StateLayout;
use crate::job::Job;
use crate::keys::{KeyEncoder, LeadingValues};
use crate::pair_buffer::PairBuffer;
use crate::parts::{self, Merged, PairLimit, Part, RowCounter};
use crate::table::{Resources, Row, RowSink, Table};

const TRAILER: usize = 2 * size_of::<u32>();
const OTHERS: u32 = u32::MAX;

/// Returns each key, as [`LeadingValues`] encodes it, with its state.
pub fn group_rows(
    job: &Job,
    table: Table<'_>,
    resources: &Resources,
    keys: &[GroupKey],
    layout: &StateLayout,
) -> Result<Merged> {
    let (mut columns, mut distinct) = (Vec::from_iter(keys.iter().map(|key| key.column.clone())), vec![]);
    for (index, field) in (0..).zip(&layout.fields) {
        if field.measure.kind == Kind::CountDistinct {
            distinct.push((index, columns.len()));
        }
        columns.extend(field.measure.column.clone());
    }
    let (settings, key) = (parts::aggregator(job, resources, layout.clone()), LeadingValues(keys.len()));
    let mut state = vec![];
    let constant_state =
        (columns.len() == keys.len() && layout.append_row(&[], &mut state).is_ok()).then_some(state);
    let parts = table.scan(&columns, |_, task| {
        let (pairs, encoder) = (PairBuffer::new(settings.build(task)?, task)?, KeyEncoder::new(&key, task)?);
        Ok(Grouping {
            layout,
            key_columns: keys.len(),
            distinct: &distinct,
            constant_state: constant_state.clone(),
            limit: PairLimit::of_aggregation(resources.max_row),
            encoder,
            pairs,
            counter: RowCounter::new(task),
        })
    })?;
    let merged = parts::merge(parts, resources, |task, parts| settings.merge(task, parts))?;
    if distinct.is_empty() {
        return Ok(merged);
    }

    let ones: Vec<_> = (0..layout.fields.len()).map(|index| layout.one_distinct(index)).collect();
    let totals = settings.build(&merged.task)?;
    merged.feed(job, totals, |tagged, state, stage| {
        let (rest, trailer) = tagged.split_last_chunk::<TRAILER>().expect("the key has a trailer");
        let [key_len, measure]: [u32; 2] = bytemuck::cast(*trailer);
        let state = match rest.split_at(key_len as usize) {
            _ if measure == OTHERS => state,
            (_, value) if layout.fields[measure as usize].measure.missing.includes(value) => &layout.empty,
            _ => &ones[measure as usize],
        };
        stage.push(&[&rest[..key_len as usize]], &[state])
    })
}

/// One thread's rows, on their way to its aggregator.
struct Grouping<'a> {
    layout: &'a StateLayout,
    key_columns: usize,
    /// For each distinct count, its index among the measures and that of its value in a row.
    distinct: &'a [(u32, usize)],
    /// The state of every row, if no measure has a column.
    constant_state: Option<Vec<u8>>,
    limit: PairLimit,
    encoder: KeyEncoder<'a, LeadingValues>,
    pairs: PairBuffer<Aggregator>,
    counter: RowCounter,
}

impl RowSink for Grouping<'_> {
    type Output = Part;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        self.counter.count(rows);
        let is_tagged = !self.distinct.is_empty();
        let needs_state = !is_tagged || self.distinct.len() < self.layout.fields.len();
        self.encoder.encode(rows, |rows, keys| {
            if let Some(state) = &self.constant_state {
                return Ok(self.pairs.sink()?.write_batch(keys.iter().map(|&key| (key, state)))?);
            }
            for (row, &key) in rows.iter().zip(keys) {
                let trailer = |measure: u32| -> [u8; TRAILER] { bytemuck::cast([key.len() as u32, measure]) };
                let check = |size| self.limit.check(key.len() + size).map_err(|refusal| row.reject(refusal));
                for &(measure, value) in self.distinct {
                    check(row.values[value].len())?;
                    self.pairs.push_parts(&[key, row.values[value], &trailer(measure)], &[])?;
                }
                if needs_state {
                    let cells = &row.values[self.key_columns..];
                    let size = self.layout.size_for(cells);
                    check(size)?;
                    self.pairs.push(key.len() + TRAILER + size, |bytes| {
                        let start = bytes.len();
                        bytes.extend_from_slice(key);
                        if is_tagged {
                            bytes.extend(trailer(OTHERS));
                        }
                        let key_len = bytes.len() - start;
                        self.layout.append_row(cells, bytes).map_err(|refusal| row.reject(refusal))?;
                        Ok(key_len)
                    })?;
                }
            }
            Ok(())
        })
    }

    fn finish(self) -> Result<Part> {
        drop(self.encoder);
        Ok(self.counter.finish(self.pairs.finish()?.finish()?))
    }
}
