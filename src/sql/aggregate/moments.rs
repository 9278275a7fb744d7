//! The running moments behind variances, deviations, skewness, kurtosis, covariance and correlation.
//!
//! Each step has Spark's formula with its operations in Spark's order, so every digit agrees. Adding a value and
//! merging a buffer round differently, and so does merging a first buffer into zeros. A row's state therefore holds its
//! input as it is, and becomes running moments only when it is used.

use crate::sql::row::{Bytes, Row, RowWriter};

/// The count, the means and the sums of powers, in the order of Spark's buffer.
type Buffer = [f64; 6];

const EMPTY: u8 = 0;
const INPUT: u8 = 1;
const RUNNING: u8 = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct Moments {
    /// The first input column. Its values are doubles.
    pub(super) column: usize,
    /// The other column of a pair of values. A row counts only if neither is null.
    pub(super) partner: Option<usize>,
    /// The fields of the buffer.
    pub(super) fields: usize,
    pub(super) of_pairs: bool,
    /// Whether the input is buffers.
    pub(super) merges: bool,
    /// Whether a buffer of no rows leaves the other as it is, rather than going through the formula.
    pub(super) skips_empty: bool,
}

impl Moments {
    /// The bytes that it takes in a state: a status, and the buffer.
    pub(super) fn size(&self) -> usize {
        1 + self.fields * size_of::<f64>()
    }

    #[inline]
    pub(super) fn start(&self, state: &mut [u8], row: Row<impl Bytes>) {
        let input = self.read(row);
        self.store(state, if input.is_some() { INPUT } else { EMPTY }, input.unwrap_or_default());
    }

    #[inline]
    pub(super) fn add_row(&self, state: &mut [u8], row: Row<&[u8]>) {
        if let Some(input) = self.read(row) {
            self.store(state, RUNNING, self.add(self.running(state), input));
        }
    }

    /// A row's values or its buffer, unless it does not count.
    #[inline(always)]
    fn read(&self, row: Row<impl Bytes>) -> Option<Buffer> {
        let value = |column| (!row.is_null(column)).then(|| f64::from_le_bytes(row.slot(column)));
        let mut input = Buffer::default();
        if self.merges {
            for (field, column) in input[..self.fields].iter_mut().zip(self.column..) {
                *field = value(column)?;
            }
        } else {
            (input[0], input[1]) = (value(self.column)?, self.partner.map_or(Some(0.0), value)?);
        }
        Some(input)
    }

    /// Adds `later`, which is one row's state.
    #[inline]
    pub(super) fn merge(&self, state: &mut [u8], later: &[u8]) {
        assert_ne!(later[0], RUNNING, "moments take their rows one by one");
        if later[0] == INPUT {
            self.store(state, RUNNING, self.add(self.running(state), self.load(later)));
        }
    }

    pub(super) fn write(&self, state: &[u8], out: &mut RowWriter<'_>) {
        self.running(state)[..self.fields].iter().for_each(|value| out.slot(value.to_bits()));
    }

    #[inline(always)]
    fn running(&self, state: &[u8]) -> Buffer {
        match state[0] {
            RUNNING => self.load(state),
            INPUT => self.add(Buffer::default(), self.load(state)),
            _ => Buffer::default(),
        }
    }

    #[inline(always)]
    fn add(&self, running: Buffer, input: Buffer) -> Buffer {
        match (self.of_pairs, self.merges) {
            (false, false) => add_value(running, input[0]),
            (false, true) => self.merge_values(running, input),
            (true, false) => add_pair(running, input[0], input[1]),
            (true, true) => self.merge_pairs(running, input),
        }
    }

    fn merge_values(&self, [n1, mean1, a2, a3, a4, _]: Buffer, [n2, mean2, b2, b3, b4, _]: Buffer) -> Buffer {
        let [mean, delta, step] = self.merge_means([n1, mean1], [n2, mean2]);
        let m2 = a2 + b2 + delta * step * n1 * n2;
        let m3 = a3 + b3 + step * step * delta * n1 * n2 * (n1 - n2) + 3.0 * step * (n1 * b2 - n2 * a2);
        let m4 = a4
            + b4
            + step * step * step * delta * n1 * n2 * (n1 * n1 - n1 * n2 + n2 * n2)
            + 6.0 * step * step * (n1 * n1 * b2 + n2 * n2 * a2)
            + 4.0 * step * (n1 * b3 - n2 * a3);
        [n1 + n2, mean, m2, m3, m4, 0.0]
    }

    fn merge_pairs(
        &self,
        [n1, x1, y1, xy1, xx1, yy1]: Buffer,
        [n2, x2, y2, xy2, xx2, yy2]: Buffer,
    ) -> Buffer {
        let ([x, dx, x_step], [y, dy, y_step]) =
            (self.merge_means([n1, x1], [n2, x2]), self.merge_means([n1, y1], [n2, y2]));
        let sum = |a: f64, b: f64, delta: f64, step: f64| a + b + delta * step * n1 * n2;
        [n1 + n2, x, y, sum(xy1, xy2, dx, y_step), sum(xx1, xx2, dx, x_step), sum(yy1, yy2, dy, y_step)]
    }

    /// Returns the combined mean, the difference of the two means, and that difference divided by the combined count.
    fn merge_means(&self, [n1, mean1]: [f64; 2], [n2, mean2]: [f64; 2]) -> [f64; 3] {
        if self.skips_empty && (n1 == 0.0 || n2 == 0.0) {
            return [if n1 == 0.0 { mean2 } else { mean1 }, 0.0, 0.0];
        }
        let step = if n1 + n2 == 0.0 { 0.0 } else { (mean2 - mean1) / (n1 + n2) };
        [mean1 + step * n2, mean2 - mean1, step]
    }

    #[inline(always)]
    fn load(&self, state: &[u8]) -> Buffer {
        let words = state[1..self.size()].as_chunks().0;
        std::array::from_fn(|field| words.get(field).map_or(0.0, |&word| f64::from_le_bytes(word)))
    }

    #[inline(always)]
    fn store(&self, state: &mut [u8], status: u8, buffer: Buffer) {
        state[0] = status;
        let words = state[1..self.size()].as_chunks_mut().0;
        words.iter_mut().zip(buffer).for_each(|(word, value)| *word = value.to_le_bytes());
    }
}

#[inline(always)]
fn add_value([n, mean, m2, m3, m4, _]: Buffer, value: f64) -> Buffer {
    let (n, delta) = (n + 1.0, value - mean);
    let step = delta / n;
    let (delta2, step2) = (delta * delta, step * step);
    let m2 = m2 + delta * (delta - step);
    let m3 = m3 - 3.0 * step * m2 + delta * (delta2 - step2);
    let m4 = m4 - 4.0 * step * m3 - 6.0 * step2 * m2 + delta * (delta * delta2 - step * step2);
    [n, mean + step, m2, m3, m4, 0.0]
}

#[inline(always)]
fn add_pair([n, x_mean, y_mean, xy, xx, yy]: Buffer, x: f64, y: f64) -> Buffer {
    let (n, dx, dy) = (n + 1.0, x - x_mean, y - y_mean);
    let (x_mean, y_mean) = (x_mean + dx / n, y_mean + dy / n);
    [n, x_mean, y_mean, xy + dx * (y - y_mean), xx + dx * (x - x_mean), yy + dy * (y - y_mean)]
}
