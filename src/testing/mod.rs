//! Stand-ins and a plain model, shared by our tests, fuzz targets and benchmarks.

mod budget;
mod case;
mod codec;
mod damage;
mod faults;
mod keyed;
mod lender;
mod rng;
mod samples;

use std::ops::Range;
use std::sync::Arc;

pub use budget::ScriptedBudget;
pub use case::{Case, Row, grouped, read_rows};
pub use codec::{Field, SegmentEncoder, push_row, spark_lz4_len};
pub use damage::damaged_copies;
pub use faults::ScriptedDisk;
pub use keyed::{Concat, KeyedCase, Pair, awkward_pairs, borrowed, by_falling_length, concatenated};
pub use lender::CountingLender;
pub use rng::Rng;
pub use samples::Sample;

use crate::error::Result;
use crate::memory::Address;
use crate::memory::TaskMemory;
use crate::shuffle::ShuffleReader;
pub use crate::sort::{PackedPointer, PointerArray};
pub use crate::storage::file::{Faults, Operation};
use crate::storage::output::{Format, MapOutput};
pub use crate::sync::OrderedWorkers;

/// An address that need not point anywhere.
pub fn address(page: usize, offset: usize) -> Address {
    Address::new(page, offset)
}

/// An array of `pointers` in pages of `page_size`.
pub fn pointer_array(task: &TaskMemory, page_size: usize, pointers: &[PackedPointer]) -> PointerArray {
    let page = || task.try_allocate_page(page_size).unwrap().expect("the budget holds the pointers");
    let mut array = PointerArray::default();
    for &pointer in pointers {
        if array.room() == 0 {
            array.grow(page(), page());
        }
        array.push(pointer);
    }
    array
}

/// A reader on a misbehaving disk.
pub fn faulty_reader(
    task: &TaskMemory,
    format: Format,
    outputs: &[MapOutput],
    partitions: Range<u32>,
    faults: Arc<dyn Faults>,
) -> Result<ShuffleReader> {
    ShuffleReader::open_with(task, format, outputs.to_vec(), partitions, Some(faults))
}
