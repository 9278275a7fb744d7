//! Sorting: pointers by partition, and pairs by key, in memory and beyond it.

mod encoding;
mod external;
mod groups;
mod keyed;
mod pairs;
mod pointers;
mod selection;
mod sorter;
mod top;

pub(crate) use encoding::rising_bits;
pub use encoding::{KeyBuilder, KeyReader};
pub(crate) use external::{BatchSource, Cursor, ExternalSorter, Fold, MergeRules, SortBuffer, SortConfig};
pub use groups::Groups;
pub use keyed::KeyOrder;
pub(crate) use keyed::Order;
pub use pairs::Pairs;
pub use pointers::{PackedPointer, PointerArray};
pub use selection::{SelectedPairs, Selection};
pub use sorter::{Sorter, SorterBuilder};
pub use top::TopSorter;

pub use crate::spill::SpillMetrics;
