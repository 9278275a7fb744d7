//! A key's state: for each measure a count, a total, or both. One row's values are such a state too.

use std::cmp::Ordering;
use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use tungsten::{Combiner, Error};

use super::measures::{Kind, Measure, Measures};
use crate::number::{NumberOptions, Total};
use crate::table::Row;

const COUNT: usize = size_of::<u64>();

#[derive(Clone)]
pub struct States {
    /// Each with its bytes of the state. A total comes first there, and a count last.
    pub measures: Vec<(Measure, Range<usize>)>,
    pub size: usize,
    numbers: NumberOptions,
}

impl States {
    pub fn new(measures: &Measures, numbers: &NumberOptions) -> Self {
        let mut size = 0;
        let place = |measure: &Measure| {
            let start = size;
            size += match measure.kind {
                Kind::Count => COUNT,
                Kind::Sum | Kind::Min | Kind::Max => Total::SIZE,
                Kind::Mean => Total::SIZE + COUNT,
            };
            (measure.clone(), start..size)
        };
        Self { measures: measures.0.iter().map(place).collect(), size, numbers: numbers.clone() }
    }

    /// Fills `state` from a row, whose `cells` are those of the measures that have a column.
    #[inline]
    pub fn of_row(&self, row: &Row<'_>, cells: &[&[u8]], state: &mut [u8]) -> Result<()> {
        let mut cells = cells.iter();
        for (measure, place) in &self.measures {
            let state = &mut state[place.clone()];
            let Some(column) = &measure.column else {
                set_count(state, 1);
                continue;
            };
            let number = self.numbers.read(cells.next().expect("there is a cell per column"), column, row)?;
            let overflow = || {
                row.reject(format!(
                    "a number in column {column:?} overflows 38 digits or an exponent of 1,000; round it"
                ))
            };
            number.map_or(Some(Total::EMPTY), Total::of).ok_or_else(overflow)?.store(state);
            if measure.kind == Kind::Mean {
                set_count(state, number.is_some().into());
            }
        }
        Ok(())
    }

    /// Appends the result of a measure of this `kind`, from its bytes of a state.
    pub fn print(&self, kind: Kind, state: &[u8], out: &mut Vec<u8>) {
        match kind {
            Kind::Count => write!(out, "{}", count(state)).expect("a vector takes any bytes"),
            Kind::Sum | Kind::Min | Kind::Max => Total::load(state).print(self.numbers.point(), out),
            Kind::Mean => Total::load(state).print_mean(count(state), self.numbers.point(), out),
        }
    }
}

impl Combiner for States {
    fn initial_size(&self, _: &[u8]) -> usize {
        self.size
    }

    fn create(&self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
        state.copy_from_slice(value);
        Ok(())
    }

    fn update(&self, state: &mut [u8], value: &[u8]) -> tungsten::Result<()> {
        self.merge(state, value)
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> tungsten::Result<()> {
        for (measure, place) in &self.measures {
            let (state, later) = (&mut state[place.clone()], &later[place.clone()]);
            if matches!(measure.kind, Kind::Count | Kind::Mean) {
                set_count(state, count(state) + count(later));
            }
            let Some(column) = &measure.column else { continue };
            let (ours, theirs) = (Total::load(state), Total::load(later));
            let joined = match measure.kind {
                Kind::Min => Some(extreme(ours, theirs, Ordering::Less)),
                Kind::Max => Some(extreme(ours, theirs, Ordering::Greater)),
                _ => ours.checked_add(theirs),
            };
            let overflow = || {
                Error::caller(format!(
                    "a sum of column {column:?} overflows 38 digits, decimal places included; round its values"
                ))
            };
            joined.ok_or_else(overflow)?.store(state);
        }
        Ok(())
    }
}

/// Of equal values the earlier stays, so that the places printed do not depend on how the work was divided.
fn extreme(earlier: Total, later: Total, wanted: Ordering) -> Total {
    if earlier == Total::EMPTY || (later != Total::EMPTY && later.compare(earlier) == wanted) {
        later
    } else {
        earlier
    }
}

#[inline]
fn count(state: &[u8]) -> u64 {
    u64::from_le_bytes(*state.last_chunk().expect("the state ends in a count"))
}

#[inline]
fn set_count(state: &mut [u8], count: u64) {
    *state.last_chunk_mut().expect("the state ends in a count") = count.to_le_bytes();
}
