//! The general strategy: records in arrival order, sorted pointers, and a prefetching gather.

use super::free_pages::FreePages;
use super::strategy::{Grouping, Record, length_prefix};
use crate::error::Result;
use crate::hardware::{CACHE_LINE, prefetch};
use crate::memory::{Address, Page, PageTable, Reservation, copy_short};
use crate::sort::{PackedPointer, PointerArray};
use crate::spill::Shortage;
use crate::storage::output::{Format, LENGTH_PREFIX};
use crate::storage::runs::{Partitioned, SegmentWriter};

/// About how many cache lines the gather keeps on their way from memory.
const LINES_IN_FLIGHT: usize = 32;
/// Further into a long record, the CPU's own prefetcher has caught on.
const MAX_LINES_PER_RECORD: usize = 8;

/// In a page each record follows its big-endian length, which is also its framing if it has any.
pub(super) struct PointerBuffer {
    format: Format,
    page_bytes: usize,
    /// The page being filled, kept out of the table to spare each record a lookup.
    open: Option<Page>,
    used: usize,
    pages: PageTable,
    stored_bytes: usize,
    pointers: PointerArray,
    /// The gather's place in the sorted pointers: a page of them, and an index into it.
    front: (usize, usize),
    lines_per_record: usize,
}

impl PointerBuffer {
    pub(super) fn new(format: Format) -> Self {
        Self {
            format,
            page_bytes: 0,
            open: None,
            used: 0,
            pages: PageTable::default(),
            stored_bytes: 0,
            pointers: PointerArray::default(),
            front: (0, 0),
            lines_per_record: 1,
        }
    }

    fn close_page(&mut self) {
        if let Some(page) = self.open.take() {
            self.pages.insert(page);
        }
        self.used = 0;
    }

    /// A stored record, from `skip` bytes into its length.
    #[inline(always)]
    fn record(&self, address: Address, skip: usize) -> &[u8] {
        let stored = self.pages.at(address);
        let len = u32::from_be_bytes(*stored.first_chunk().expect("a record follows its length"));
        &stored[skip..LENGTH_PREFIX + len as usize]
    }
}

#[inline(always)]
fn store(room: &mut [u8], record: &[u8]) {
    let (prefix, body) = room.split_at_mut(LENGTH_PREFIX);
    prefix.copy_from_slice(&length_prefix(record));
    copy_short(body, record);
}

impl Grouping for PointerBuffer {
    fn append_in_place(&mut self, records: &[Record<'_>]) -> usize {
        let Some(page) = &mut self.open else { return 0 };
        let (address, page) = (page.address(), &mut page[..]);
        let (mut used, mut taken) = (self.used, 0);
        for &(partition, record) in &records[..records.len().min(self.pointers.room())] {
            let Some(room) = page.get_mut(used..used + LENGTH_PREFIX + record.len()) else { break };
            store(room, record);
            self.pointers.push(PackedPointer::new(partition, address.advanced(used)));
            used += room.len();
            taken += 1;
        }
        self.stored_bytes += used - self.used;
        self.used = used;
        taken
    }

    fn append_with_growth(
        &mut self,
        (partition, record): Record<'_>,
        free: &mut FreePages,
        reserved: &mut Reservation,
    ) -> Result<Option<Shortage>> {
        let size = LENGTH_PREFIX + record.len();
        if u32::try_from(size).is_err() {
            // A page cannot store this record's length, so the record is written unbuffered.
            return Ok(Some(Shortage::Capacity));
        }
        let oversize = size > free.page_size;
        let new_page = !oversize && self.open.as_ref().is_none_or(|page| page.len() - self.used < size);
        let new_pointers = self.pointers.room() == 0;
        let pages = usize::from(new_page) + 2 * usize::from(new_pointers);
        if let Some(shortage) = free.require(pages, reserved)? {
            return Ok(Some(shortage));
        }
        let mut own_page = None;
        if oversize {
            if let Some(shortage) = Shortage::of(Page::cost(size), reserved) {
                return Ok(Some(shortage));
            }
            let Some(page) = Page::new(size, reserved)? else { return Ok(Some(Shortage::Capacity)) };
            own_page = Some(page);
        }

        self.page_bytes += pages * free.page_size;
        if new_pointers {
            self.pointers.grow(free.take(), free.take());
        }
        if new_page {
            self.close_page();
            self.open = Some(free.take());
        }
        if let Some(mut page) = own_page {
            store(&mut page[..size], record);
            (self.stored_bytes, self.page_bytes) = (self.stored_bytes + size, self.page_bytes + page.len());
            self.pointers.push(PackedPointer::new(partition, self.pages.insert(page)));
        } else {
            assert_eq!(self.append_in_place(&[(partition, record)]), 1);
        }
        Ok(None)
    }

    fn sort(&mut self, counters: &mut [u32]) -> u64 {
        self.close_page();
        self.pointers.sort(counters);
        let mean = self.stored_bytes / self.pointers.len().max(1);
        self.lines_per_record = (mean.div_ceil(CACHE_LINE) + 1).min(MAX_LINES_PER_RECORD);
        self.pointers.count_partitions()
    }

    fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    fn take_pages(&mut self) -> Vec<Page> {
        let spent = std::mem::replace(self, Self::new(self.format));
        spent.pages.into_pages().chain(spent.open).chain(spent.pointers.into_pages()).collect()
    }
}

impl Partitioned for PointerBuffer {
    fn partition(&self) -> Option<u32> {
        self.pointers.piece(self.front.0).get(self.front.1).map(|pointer| pointer.partition())
    }

    fn write_partition(&mut self, out: &mut SegmentWriter<'_>) -> Result<()> {
        let partition = self.partition().expect("a partition was announced");
        let skip = LENGTH_PREFIX - self.format.prefix_len();
        let (lines, distance) = (self.lines_per_record, LINES_IN_FLIGHT / self.lines_per_record);
        let last_byte = (self.stored_bytes / self.pointers.len()).min((lines - 1) * CACHE_LINE) - 1;
        loop {
            let pointers = self.pointers.piece(self.front.0);
            let mut at = self.front.1;
            while let Some(pointer) = pointers.get(at).filter(|pointer| pointer.partition() == partition) {
                if let Some(ahead) = pointers.get(at + distance) {
                    let record = self.pages.at(ahead.address());
                    (0..lines - 1).for_each(|line| prefetch(record, line * CACHE_LINE));
                    prefetch(record, last_byte);
                }
                out.write(self.record(pointer.address(), skip))?;
                at += 1;
            }
            if at < pointers.len() || pointers.is_empty() {
                self.front.1 = at;
                return Ok(());
            }
            self.front = (self.front.0 + 1, 0);
        }
    }
}
