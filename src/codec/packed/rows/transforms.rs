//! Reversible changes to a column of integers that leave fewer or smaller numbers to pack.

use crate::codec::packed::kernels::bits;
use crate::codec::packed::parts::count_mask_bits;
use crate::codec::packed::wire::{Output, take_byte, take_signed, take_varint};
use crate::hardware::Isa;

/// Adding this to a double below 2^51 rounds it, and leaves the integer in the sum's low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const POWERS_OF_TEN: [f64; 10] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/// The transforms in the order in which they are applied. Each has the bit `1 << transform` in a column's flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Transform {
    /// Keeps the values that are not zero, and a bitmap of them. A null's slot is zero.
    DropZeros,
    /// Keeps the values that differ from the one before, and a bitmap of them.
    DropRepeats,
    /// Widens 32-bit integers by their sign. Spark leaves the upper half of their slots zero.
    SignExtend,
    /// Turns doubles with few decimal places into integers. The parameter is the number of places.
    Decimal,
    /// Keeps the first value, and the difference of each later one from the one before.
    Delta,
    /// Divides by a common divisor, which is the parameter.
    Divide,
}

impl Transform {
    pub(super) const ALL: [Self; 6] =
        [Self::DropZeros, Self::DropRepeats, Self::SignExtend, Self::Decimal, Self::Delta, Self::Divide];

    pub(super) fn flag(self) -> u8 {
        1 << self as u8
    }

    /// The parameter with which the transform may suit `values`, or `None` if it does not.
    pub(super) fn find_parameter(self, values: &[u64]) -> Option<u32> {
        match self {
            Self::Decimal => (0..).zip(POWERS_OF_TEN).find_map(|(places, power)| {
                values.iter().all(|&value| to_decimal(value, power).1).then_some(places)
            }),
            Self::Divide => {
                let divisor = values.iter().try_fold(0, |divisor, &value| {
                    Some(gcd(divisor, (value as i64).unsigned_abs())).filter(|&divisor| divisor != 1)
                })?;
                // Doubles and floats that end in zero bits have a larger power of two in common.
                u32::try_from(divisor)
                    .ok()
                    .or(divisor.is_multiple_of(1 << 31).then_some(1 << 31))
                    .filter(|&d| d > 1)
            }
            _ => Some(0),
        }
    }

    /// Transforms `from` into the start of `to`, and writes to `out` what reversing that needs. Returns the number
    /// of values left. If some value does not allow the transform, it returns `None` and writes nothing.
    pub(super) fn apply(
        self,
        isa: Isa,
        parameter: u32,
        from: &[u64],
        to: &mut [u64],
        out: &mut Output<'_>,
    ) -> Option<usize> {
        let to = &mut to[..from.len()];
        isa.vectorize(
            #[inline(always)]
            || match self {
                Self::DropZeros => Some(drop_predicted(from, to, out, |_| 0)),
                Self::DropRepeats => Some(drop_predicted(from, to, out, |previous| previous)),
                Self::SignExtend => map_all(from, to, |value| (value as i32 as u64, value >> 32 == 0)),
                Self::Decimal => {
                    let power = POWERS_OF_TEN[parameter as usize];
                    map_all(from, to, |value| to_decimal(value, power))
                        .inspect(|_| out.put_byte(parameter as u8))
                }
                Self::Delta => {
                    let (&first, rest) = from.split_first()?;
                    out.put_signed(first);
                    for ((delta, value), previous) in to.iter_mut().zip(rest).zip(from) {
                        *delta = value.wrapping_sub(*previous);
                    }
                    Some(rest.len())
                }
                Self::Divide => divide(from, to, parameter).inspect(|_| out.put_varint(parameter.into())),
            },
        )
    }

    /// Takes what `apply` wrote for `count` values off `input`.
    pub(super) fn take<'a>(self, isa: Isa, input: &mut &'a [u8], count: usize) -> Option<Applied<'a>> {
        let mut applied = Applied { transform: self, count, count_left: count, parameter: 0, bitmap: &[] };
        match self {
            Self::DropZeros | Self::DropRepeats => {
                applied.bitmap = input.split_off(..bits::packed_len(count, 1))?;
                applied.count_left = count_mask_bits(isa, applied.bitmap, count)?;
            }
            Self::SignExtend => {}
            Self::Decimal => applied.parameter = POWERS_OF_TEN.get(usize::from(take_byte(input)?))?.to_bits(),
            Self::Delta => {
                (applied.parameter, applied.count_left) = (take_signed(input)?, count.checked_sub(1)?)
            }
            Self::Divide => applied.parameter = take_varint(input)?,
        }
        Some(applied)
    }
}

/// A transform as the decoder finds it: it turned `count` values into `count_left`.
#[derive(Clone, Copy)]
pub(super) struct Applied<'a> {
    transform: Transform,
    count: usize,
    pub(super) count_left: usize,
    parameter: u64,
    bitmap: &'a [u8],
}

impl Applied<'_> {
    /// Reverses the transform in place. Its input and its output both lie at the end of `column`, so going
    /// forwards never overwrites a value that is still to be read.
    pub(super) fn reverse(self, isa: Isa, column: &mut [u64]) {
        let start = column.len() - self.count;
        let (values, parameter) = (&mut column[start..], self.parameter);
        isa.vectorize(
            #[inline(always)]
            || match self.transform {
                Transform::DropZeros => restore_predicted(values, self.count_left, self.bitmap, |_| 0),
                Transform::DropRepeats => {
                    restore_predicted(values, self.count_left, self.bitmap, |previous| previous)
                }
                Transform::SignExtend => values.iter_mut().for_each(|value| *value &= 0xFFFF_FFFF),
                Transform::Decimal => {
                    values
                        .iter_mut()
                        .for_each(|value| *value = from_decimal(*value, f64::from_bits(parameter)));
                }
                Transform::Delta => {
                    values[0] = parameter;
                    let mut sum = 0u64;
                    for value in values {
                        sum = sum.wrapping_add(*value);
                        *value = sum;
                    }
                }
                Transform::Divide => {
                    values.iter_mut().for_each(|value| *value = value.wrapping_mul(parameter))
                }
            },
        );
    }
}

/// Maps every value, without a branch. `None` if `map` says of any that it is not exact.
#[inline(always)]
fn map_all(from: &[u64], to: &mut [u64], map: impl Fn(u64) -> (u64, bool)) -> Option<usize> {
    let mut inexact = 0;
    for (to, &from) in to.iter_mut().zip(from) {
        let (mapped, exact) = map(from);
        *to = mapped;
        inexact |= u64::from(!exact);
    }
    (inexact == 0).then_some(from.len())
}

/// Keeps the values that `predict` does not give from the one before, and writes a bitmap of those.
#[inline(always)]
fn drop_predicted(from: &[u64], to: &mut [u64], out: &mut Output<'_>, predict: impl Fn(u64) -> u64) -> usize {
    let (mut kept, mut previous) = (0, 0);
    for group in from.chunks(8) {
        let mut bitmap = 0;
        for (bit, &value) in group.iter().enumerate() {
            let keep = value != predict(previous);
            (to[kept], previous) = (value, value);
            kept += usize::from(keep);
            bitmap |= u8::from(keep) << bit;
        }
        out.put_byte(bitmap);
    }
    kept
}

#[inline(always)]
fn restore_predicted(values: &mut [u64], kept: usize, bitmap: &[u8], predict: impl Fn(u64) -> u64) {
    let (mut next, mut previous) = (values.len() - kept, 0);
    for at in 0..values.len() {
        let is_kept = bitmap[at / 8] >> (at % 8) & 1 == 1;
        previous =
            std::hint::select_unpredictable(is_kept, values[next.min(values.len() - 1)], predict(previous));
        values[at] = previous;
        next += usize::from(is_kept);
    }
}

/// The double with these bits times `power`, as an integer, and whether dividing gives the same bits back.
#[inline(always)]
fn to_decimal(bits: u64, power: f64) -> (u64, bool) {
    let integer = (f64::from_bits(bits) * power + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
    (integer, (integer.wrapping_add(1 << 50) >> 51 == 0) & (from_decimal(integer, power) == bits))
}

#[inline(always)]
fn from_decimal(integer: u64, power: f64) -> u64 {
    ((f64::from_bits(integer.wrapping_add(ROUNDER.to_bits())) - ROUNDER) / power).to_bits()
}

/// Divides by a shift, and by multiplying with the inverse of the divisor's odd part modulo 2^64. For a value
/// that is no multiple, the product comes out too large to be a quotient.
#[inline(always)]
fn divide(from: &[u64], to: &mut [u64], divisor: u32) -> Option<usize> {
    let shift = divisor.trailing_zeros();
    let odd = u64::from(divisor >> shift);
    // Each step of Newton's method doubles the number of correct bits, from three.
    let inverse =
        (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(inverse))));
    let largest = i64::MAX as u64 / odd;
    map_all(from, to, |value| {
        let quotient = ((value as i64 >> shift) as u64).wrapping_mul(inverse);
        (quotient, (value & ((1 << shift) - 1) == 0) & (quotient.wrapping_add(largest) <= 2 * largest))
    })
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while a != 0 {
        (a, b) = (b % a, a);
    }
    b
}
