//! The elements of one group's sets, each once and in the order of their bytes, with those in the blob store last.
//!
//! That order does not depend on the order of the input, and nor does that of Spark's hash set. Spark compares a checksum
//! of the buffers between a task's attempts, whose rows may have come in another order.

use super::cell::Cell;
use super::collection::Element;
use super::items::Items;
use super::seen::{Seen, Sighting};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::sort::{Sorter, SorterBuilder};
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;
use crate::store::{BlobReader, PIECE};

pub(super) struct Sets {
    seen: Seen,
    /// The elements that did not fit `seen`, on their way to the sorter. It is empty only if all have fitted.
    excess: Vec<u8>,
    /// Built ahead, so that its minimum memory is held when a large set comes. It is `None` while that set is read.
    sorter: Option<Sorter>,
    settings: SorterBuilder,
    task: TaskMemory,
    metrics: SpillMetrics,
}

/// An element in the blob store: its collection, and its range there.
type Stored = (u16, [u8; 16]);

impl Sets {
    pub(super) fn new(task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let settings = Sorter::builder().spilling(spill);
        Ok(Self {
            seen: Seen::default(),
            excess: vec![],
            sorter: Some(settings.build(task)?),
            settings,
            task: task.clone(),
            metrics: SpillMetrics::default(),
        })
    }

    #[inline(always)]
    pub(super) fn add(&mut self, element: Element<'_>) -> Result<()> {
        if self.seen.add(element) == Sighting::Unknown { self.add_excess(element) } else { Ok(()) }
    }

    /// Passes each element to `take`, and is then empty again.
    pub(super) fn drain(
        &mut self,
        blobs: &BlobReader,
        mut take: impl FnMut(Element<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut stored = vec![];
        let mut take_item = |item: &[u8]| match Element::of_item(item) {
            Element { collection, cell: Cell::Stored(range) } => {
                insert(&mut stored, (collection, *range), blobs)
            }
            element => take(element),
        };
        if self.excess.is_empty() {
            self.seen.sorted().try_for_each(&mut take_item)?;
        } else {
            self.drain_sorter(take_item)?;
        }
        self.seen.clear();
        stored.iter().try_for_each(|(collection, range)| {
            take(Element { collection: *collection, cell: Cell::Stored(range) })
        })
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.metrics
    }

    #[inline(never)]
    fn add_excess(&mut self, element: Element<'_>) -> Result<()> {
        if self.excess.len() >= PIECE {
            write(self.sorter.as_mut().expect("no set is being read"), Items(&self.excess))?;
            self.excess.clear();
        }
        element.append_to(&mut self.excess);
        Ok(())
    }

    #[cold]
    fn drain_sorter(&mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut sorter = self.sorter.take().expect("no set is being read");
        write(&mut sorter, Items(&self.excess).chain(self.seen.items()))?;
        self.excess.clear();
        let (mut sorted, mut last) = (sorter.finish()?, vec![]);
        while let Some((item, _)) = sorted.next_pair()? {
            if item != last {
                take(item)?;
                item.clone_into(&mut last);
            }
        }
        let peak_memory_bytes = self.metrics.peak_memory_bytes.max(sorted.metrics().peak_memory_bytes);
        self.metrics = SpillMetrics { peak_memory_bytes, ..self.metrics + sorted.metrics() };
        drop(sorted);
        self.settings.build(&self.task).map(|sorter| self.sorter = Some(sorter))
    }
}

fn write<'a>(sorter: &mut Sorter, items: impl Iterator<Item = &'a [u8]>) -> Result<()> {
    sorter.write_batch(items.map(|item| (item, &[][..])))
}

/// Adds an element to a list that is in the order of the values. Their places in the store follow the input's order.
/// Each value has over 16 KiB, so the list is short.
#[cold]
fn insert(list: &mut Vec<Stored>, new: Stored, blobs: &BlobReader) -> Result<()> {
    let (mut low, mut high) = (0, list.len());
    while low < high {
        let middle = low.midpoint(high);
        if Cell::Stored(&list[middle].1).compare(&Cell::Stored(&new.1), blobs)?.is_lt() {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    list.insert(low, new);
    Ok(())
}
