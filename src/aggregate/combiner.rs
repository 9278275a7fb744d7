//! How the values of one key become one state.

use std::sync::Arc;

use crate::error::Result;
use crate::memory::copy_short;
use crate::sort::Fold;

/// Keeps a state per key, as bytes that are updated in place.
///
/// Values reach a state in the order written, and `merge` is given the later state second, so it must be
/// associative but need not commute. Return [`Error::caller`](crate::Error::caller) to fail the work.
///
/// A state starts as zeros. It grows at its end: `growth` says by how many bytes, and `update` or `merge` gets it that
/// much longer.
///
/// ```
/// use tungsten::{Addition, Combiner, Result};
///
/// /// Joins a key's values.
/// struct Concat;
///
/// impl Combiner for Concat {
///     fn initial_size(&self, value: &[u8]) -> usize {
///         value.len()
///     }
///     fn growth(&self, _: &[u8], addition: Addition<'_>) -> usize {
///         let (Addition::Value(bytes) | Addition::State(bytes)) = addition;
///         bytes.len()
///     }
///     fn create(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
///         self.update(state, value)
///     }
///     fn update(&self, state: &mut [u8], value: &[u8]) -> Result<()> {
///         let end = state.len() - value.len();
///         state[end..].copy_from_slice(value);
///         Ok(())
///     }
///     fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
///         self.update(state, later)
///     }
/// }
/// ```
pub trait Combiner: Send + Sync + 'static {
    /// The length of the state that a key's first value makes.
    fn initial_size(&self, value: &[u8]) -> usize;

    /// Fills a new state from the key's first value.
    fn create(&self, state: &mut [u8], value: &[u8]) -> Result<()>;

    /// Adds a later value.
    fn update(&self, state: &mut [u8], value: &[u8]) -> Result<()>;

    /// Adds the state of later values.
    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()>;

    /// How many bytes `state` gains from what is about to be added. Default: none.
    fn growth(&self, _state: &[u8], _addition: Addition<'_>) -> usize {
        0
    }
}

/// What a state is about to take in.
#[derive(Clone, Copy, Debug)]
pub enum Addition<'a> {
    /// A value, by [`Combiner::update`].
    Value(&'a [u8]),
    /// The state of later values, by [`Combiner::merge`].
    State(&'a [u8]),
}

/// Makes a state in `room`, which holds whatever its page held before.
#[inline(always)]
pub(crate) fn create_state(combiner: &dyn Combiner, room: &mut [u8], value: &[u8]) -> Result<()> {
    match [0; 64].get(..room.len()) {
        Some(zeros) => copy_short(room, zeros),
        None => room.fill(0),
    }
    combiner.create(room, value)
}

/// Adapts a combiner to input that is states instead of values, as in a merge or on the reduce side.
pub(crate) struct States(pub(crate) Arc<dyn Combiner>);

impl Fold for States {
    fn growth(&self, state: &[u8], later: &[u8]) -> usize {
        self.0.growth(state, Addition::State(later))
    }

    fn fold(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        self.0.merge(state, later)
    }
}

impl Combiner for States {
    fn initial_size(&self, state: &[u8]) -> usize {
        state.len()
    }

    fn create(&self, state: &mut [u8], first: &[u8]) -> Result<()> {
        state.copy_from_slice(first);
        Ok(())
    }

    fn update(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        self.0.merge(state, later)
    }

    fn merge(&self, state: &mut [u8], later: &[u8]) -> Result<()> {
        self.0.merge(state, later)
    }

    fn growth(&self, state: &[u8], addition: Addition<'_>) -> usize {
        let (Addition::Value(later) | Addition::State(later)) = addition;
        self.0.growth(state, Addition::State(later))
    }
}
