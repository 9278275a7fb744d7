//! Count, sum, minimum and maximum. Their numbers are little-endian bytes.

use super::Combiner;
use crate::error::{Error, Result};

/// Counts a key's values, whatever they are. The state is a `u64`: read it with [`Count::decode`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Count;

/// Adds values that are made by [`encode`](Self::encode). The state is an `i128`, so no order of values overflows it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sum;

/// Keeps the least of values that are made by [`encode`](Self::encode).
#[derive(Clone, Copy, Debug, Default)]
pub struct Min;

/// Keeps the greatest of values that are made by [`encode`](Self::encode).
#[derive(Clone, Copy, Debug, Default)]
pub struct Max;

/// Implements a combiner whose state is one number: `$lift` makes it of a value, and `$join` of two.
macro_rules! number_combiner {
    ($name:ident, $state:ty, $lift:expr, $join:expr) => {
        impl $name {
            /// The number in a state of this combiner.
            #[inline]
            pub fn decode(state: &[u8]) -> Result<$state> {
                exactly(state).map(<$state>::from_le_bytes)
            }
        }

        impl Combiner for $name {
            fn initial_size(&self, _: &[u8]) -> usize {
                size_of::<$state>()
            }

            fn create(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
                state.copy_from_slice(&<$state>::to_le_bytes($lift(value)?));
                Ok(())
            }

            fn update(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
                self.merge(state, &<$state>::to_le_bytes($lift(value)?))
            }

            #[inline]
            fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
                let joined = $join(Self::decode(state)?, Self::decode(later)?);
                state.copy_from_slice(&joined.to_le_bytes());
                Ok(())
            }
        }
    };
}

number_combiner!(Count, u64, |_| Result::<u64>::Ok(1), u64::wrapping_add);
number_combiner!(Sum, i128, |value| integer(value).map(i128::from), i128::wrapping_add);
number_combiner!(Min, i64, integer, i64::min);
number_combiner!(Max, i64, integer, i64::max);

macro_rules! takes_integers {
    ($($name:ident),+) => {$(
        impl $name {
            /// A number as a value for this combiner.
            #[inline]
            pub fn encode(value: i64) -> [u8; 8] {
                value.to_le_bytes()
            }
        }
    )+};
}

takes_integers!(Sum, Min, Max);

#[inline]
fn integer(value: &[u8]) -> Result<i64> {
    exactly(value).map(i64::from_le_bytes)
}

#[inline]
fn exactly<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| {
        Error::InvalidArgument(format!("this combiner takes numbers of {N} bytes, not {}", bytes.len()))
    })
}
