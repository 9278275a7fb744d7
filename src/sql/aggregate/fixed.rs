//! The parts of a group's state that have a fixed width, each at its own offset.

use super::accumulator::{Accumulator, Merge, Number, Operands};
use super::integer_total::IntegerTotal;
use super::moments::Moments;
use super::sketch::Sketch;
use crate::error::{Error, Result};
use crate::sql::row::{Bytes, LARGE_DECIMAL_ROOM, Row, RowWriter};

/// Room for two accumulators.
const ROW_STATE: usize = 2 * Accumulator::MAX_SIZE;

#[derive(Clone, Debug)]
pub(super) enum Fixed {
    Scalar(Accumulator),
    /// For `min_by` and `max_by`: a value, and the least or greatest ordering, both from one row. The later row wins a tie.
    By([Accumulator; 2]),
    Moments(Moments),
    Sketch(Sketch),
}

#[derive(Clone)]
pub(super) struct Placed {
    part: Fixed,
    /// The part's fast path, if it has one.
    total: Option<IntegerTotal>,
    /// Where in a state it starts.
    at: usize,
    /// The number of the function that it belongs to.
    function: usize,
}

impl Placed {
    /// Places `part` at `end`, which it advances.
    pub(super) fn new(part: Fixed, function: usize, end: &mut usize) -> Self {
        let at = *end;
        *end += match &part {
            Fixed::Moments(moments) => moments.size(),
            Fixed::Sketch(sketch) => sketch.size(),
            scalars => scalars.accumulators().iter().map(Accumulator::size).sum(),
        };
        let total = if let Fixed::Scalar(accumulator) = &part { IntegerTotal::of(accumulator) } else { None };
        Self { part, total, at, function }
    }

    /// The fields that it takes in an output row.
    pub(super) fn fields(&self) -> usize {
        match &self.part {
            Fixed::Moments(moments) => moments.fields,
            Fixed::Sketch(sketch) => sketch.fields(),
            scalars => scalars.accumulators().iter().map(Accumulator::fields).sum(),
        }
    }

    /// The bytes that it takes after an output row's slots.
    pub(super) fn decimal_room(&self) -> usize {
        self.part.accumulators().iter().filter(|it| it.held_as == Number::LargeDecimal).count()
            * LARGE_DECIMAL_ROOM
    }

    /// Whether merging parts of a group gives what adding its rows one by one gives.
    pub(super) fn is_associative(&self) -> bool {
        self.merges_parts() && self.part.accumulators().iter().all(Accumulator::is_associative)
    }

    /// Whether it can merge a later state that holds several rows. Moments take later rows only one by one.
    pub(super) fn merges_parts(&self) -> bool {
        !matches!(self.part, Fixed::Moments(_))
    }

    /// Starts its part of `state` with what `row` alone adds.
    #[inline(always)]
    pub(super) fn start(&self, state: &mut [u8], row: Row<impl Bytes>) -> Result<()> {
        if let Some(total) = self.total {
            total.start(&mut state[self.at..], row);
            return Ok(());
        }
        match &self.part {
            Fixed::Scalar(accumulator) => accumulator.start(&mut state[self.at..], row),
            other => other.start(&mut state[self.at..], row),
        }
    }

    /// Adds its part of `later` to that of `state`. A part of zeros adds nothing.
    #[inline(always)]
    pub(super) fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        let (state, later) = (&mut state[self.at..], &later[self.at..]);
        match (self.total, &self.part) {
            (Some(total), _) => total.merge(state, later),
            (_, Fixed::Scalar(accumulator)) => accumulator.merge(state, later),
            (_, other) => other.merge(state, later),
        }
        .map_err(|operands| self.overflow(operands))
    }

    /// Adds `row` to its part of `state`, as merging the state of that row alone would.
    #[inline(always)]
    pub(super) fn add(&self, state: &mut [u8], row: Row<&[u8]>) -> Result<()> {
        let (state, mut later) = (&mut state[self.at..], [0; ROW_STATE]);
        match &self.part {
            Fixed::Scalar(accumulator) => {
                accumulator.start(&mut later, row)?;
                accumulator.merge(state, &later)
            }
            Fixed::Moments(moments) => {
                moments.add_row(state, row);
                Ok(())
            }
            Fixed::Sketch(sketch) => return sketch.add_row(state, row),
            by @ Fixed::By(_) => {
                by.start(&mut later, row)?;
                by.merge(state, &later)
            }
        }
        .map_err(|operands| self.overflow(operands))
    }

    fn overflow(&self, Operands(total, addend): Operands) -> Error {
        Error::Overflow { function: self.function, total, addend }
    }

    /// Appends its buffer.
    #[inline(always)]
    pub(super) fn write(&self, state: &[u8], out: &mut RowWriter<'_>) {
        match &self.part {
            Fixed::Scalar(accumulator) => accumulator.write(&state[self.at..], out),
            other => other.write(&state[self.at..], out),
        }
    }
}

impl Fixed {
    /// Whether merging can be an error.
    pub(super) fn may_fail(&self) -> bool {
        self.accumulators().iter().any(|it| matches!(it.merge, Merge::AddWithin { fails: true, .. }))
    }
}

/// These stay out of line, so that the loops over plain accumulators stay short.
impl Fixed {
    fn accumulators(&self) -> &[Accumulator] {
        match self {
            Self::Scalar(accumulator) => std::slice::from_ref(accumulator),
            Self::By(both) => both,
            Self::Moments(_) | Self::Sketch(_) => &[],
        }
    }

    #[inline(never)]
    fn start(&self, state: &mut [u8], row: Row<impl Bytes>) -> Result<()> {
        match self {
            Self::Scalar(accumulator) => accumulator.start(state, row)?,
            Self::By([value, ordering]) => {
                let (of_value, of_ordering) = state.split_at_mut(value.size());
                value.start(of_value, row)?;
                ordering.start(of_ordering, row)?;
                if Accumulator::is_empty(of_ordering) {
                    of_value.fill(0);
                }
            }
            Self::Moments(moments) => moments.start(state, row),
            Self::Sketch(sketch) => sketch.start(state, row)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<(), Operands> {
        match self {
            Self::Scalar(accumulator) => accumulator.merge(state, later)?,
            Self::By([value, ordering]) => {
                let (at, end) = (value.size(), value.size() + ordering.size());
                if !Accumulator::is_empty(&later[at..]) && !ordering.beats(&state[at..], &later[at..]) {
                    state[..end].copy_from_slice(&later[..end]);
                }
            }
            Self::Moments(moments) => moments.merge(state, later),
            Self::Sketch(sketch) => sketch.merge(state, later),
        }
        Ok(())
    }

    #[inline(never)]
    fn write(&self, mut state: &[u8], out: &mut RowWriter<'_>) {
        match self {
            Self::Moments(moments) => moments.write(state, out),
            Self::Sketch(sketch) => sketch.write(state, out),
            scalars => scalars.accumulators().iter().for_each(|accumulator| {
                accumulator.write(state, out);
                state = &state[accumulator.size()..];
            }),
        }
    }
}
