//! The aggregation for states of any width, which gives its groups in the order of their keys.

mod array;
mod cell;
mod collected;
mod collection;
mod group;
mod input;
mod items;
mod output;
mod pick;
mod records;
mod seen;
mod sets;
mod spool;

use input::GroupInput;

use super::RowAggregatorBuilder;
use crate::error::{Result, check_range};
use crate::memory::TaskMemory;
use crate::sql::blocking::{Blocking, blocking_operator};

/// Groups rows with any [`Function`](super::Function), over values of any type and size. A group's lists and sets may be
/// larger than the budget, and its row takes at most 2 GiB.
///
/// Groups come in the ascending order of their keys, unless they are fewer than the `few` of `build_sorted`. As in a
/// [`RowAggregator`](super::RowAggregator), values are added one by one in the order written, so the result is the same
/// in any budget. A total that overflows is an error only when its group is reached.
///
/// ```
/// use tungsten::sql::{DataType, Function, Input, Operator, RowAggregator};
///
/// // A row of a long and a text of eight bytes, after its length.
/// let row = |key: i64, text: &[u8; 8]| {
///     [&32u32.to_be_bytes()[..], &[0; 8], &key.to_le_bytes(), &(24 << 32 | 8u64).to_le_bytes(), text].concat()
/// };
/// let mut greatest = RowAggregator::builder([DataType::Long, DataType::Bytes], [0])
///     .function(Function::Max, Input::Values(1))
///     .build_sorted(&tungsten::MemoryManager::new(4 << 20).task(), 0)?;
/// let groups = greatest.collect(&[&[row(6, b"chromium"), row(4, b"titanium"), row(6, b"tungsten")].concat()])?;
/// assert_eq!(groups, [row(4, b"titanium"), row(6, b"tungsten")].concat());
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct SortedAggregator(Blocking<GroupInput>);

blocking_operator!(SortedAggregator);

impl SortedAggregator {
    /// The most groups that can be asked to come in the order of their first rows.
    pub const MAX_FEW: usize = 4096;

    pub(super) fn new(settings: RowAggregatorBuilder, few: usize, task: &TaskMemory) -> Result<Self> {
        check_range("the groups in the order of their rows", few, 0..=Self::MAX_FEW)?;
        Ok(Self(Blocking::new(GroupInput::new(settings, few, task)?)))
    }
}
