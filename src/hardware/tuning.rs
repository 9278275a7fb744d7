//! The sizes of pages, blocks and buffers, derived from the hardware and the budget.

use std::ops::RangeInclusive;

use super::{CACHE_LINE, Hardware, HugePages};
use crate::error::{Error, Result, check_range};

pub(crate) const HUGE_PAGE: usize = 2 << 20;
/// The largest page that a packed pointer's 27-bit offset can address.
pub(crate) const MAX_PAGE_SIZE: usize = 1 << 27;
/// The codec block sizes that Spark's LZ4 framing allows.
const BLOCK_SIZES: RangeInclusive<usize> = 64..=32 << 20;
const MIN_PAGE_SIZE: usize = 4 << 10;

/// Sizes derived from the [`Hardware`]. The page size, the radix digit and the block size can be overridden.
///
/// ```
/// let tuning = tungsten::Tuning::detect().with_page_size(1 << 20)?;
/// assert_eq!(tuning.page_size(64 << 30), 1 << 20);
/// # Ok::<(), tungsten::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    page_size: Option<usize>,
    radix_bits: u32,
    block_size: usize,
    default_budget: usize,
    l2_cache: usize,
    huge_pages: bool,
}

impl Tuning {
    /// The sizes for this machine.
    pub fn detect() -> Self {
        Self::for_hardware(Hardware::detect())
    }

    fn for_hardware(hardware: &Hardware) -> Self {
        let memory = hardware.physical_memory.min(hardware.memory_limit.unwrap_or(u64::MAX));
        Self {
            page_size: None,
            // A radix pass writes to one cache line for each digit value and prefetches the next. Those get half of L2.
            radix_bits: (hardware.l2_cache / CACHE_LINE / 4).max(1).ilog2().clamp(8, 13),
            // A block, its compressed form and the codec's table stay in L2. LZ4 looks back 64 KiB at most.
            block_size: power_of_two_within(hardware.l2_cache / 8, 32 << 10, 64 << 10),
            // The other three quarters are left to the page cache, which spills go through, and to other programs.
            default_budget: usize::try_from(memory / 4).unwrap_or(usize::MAX / 4).max(16 << 20),
            l2_cache: hardware.l2_cache,
            huge_pages: hardware.huge_pages != HugePages::Never,
        }
    }

    /// Fixes the page size: a power of two from 4 KiB to 128 MiB.
    pub fn with_page_size(mut self, bytes: usize) -> Result<Self> {
        if !bytes.is_power_of_two() {
            return Err(Error::InvalidArgument(format!("the page size must be a power of two, not {bytes}")));
        }
        self.page_size = Some(check_range("the page size", bytes, MIN_PAGE_SIZE..=MAX_PAGE_SIZE)?);
        Ok(self)
    }

    /// Fixes the widest digit of the pointer sort: 1 to 16 bits. The key sort has its own.
    pub fn with_radix_bits(mut self, bits: u32) -> Result<Self> {
        self.radix_bits = check_range("the radix digit width", bits, 1..=16)?;
        Ok(self)
    }

    /// Fixes how many bytes are compressed at a time: 64 bytes to 32 MiB.
    pub fn with_block_size(mut self, bytes: usize) -> Result<Self> {
        self.block_size = check_range("the block size", bytes, BLOCK_SIZES)?;
        Ok(self)
    }

    /// The page size for a task that expects to hold `share` bytes.
    pub fn page_size(&self, share: usize) -> usize {
        self.page_size.unwrap_or_else(|| {
            // A page is small enough that a partly filled one wastes little of the share, and large enough that
            // 4,096 pages, which is half of a page table, cover the share.
            let preferred = power_of_two_within(share / 32, 32 << 10, HUGE_PAGE);
            preferred.max((share / 4096).next_power_of_two().min(MAX_PAGE_SIZE))
        })
    }

    /// The size of a sort's pages once they are too many for the TLB. A sort gathers its records at random, so huge
    /// pages are worth the waste of a sixteenth of the share. It is 0 where there are none, or they waste more.
    pub(crate) fn huge_page_size(&self, share: usize) -> usize {
        if self.page_size.is_none() && self.huge_pages && share / 16 >= HUGE_PAGE { HUGE_PAGE } else { 0 }
    }

    /// The widest digit of a radix pass, in bits.
    pub fn radix_bits(&self) -> u32 {
        self.radix_bits
    }

    /// How many bytes are compressed at a time.
    pub fn block_size(&self) -> usize {
        self.block_size
    }

    /// The budget of a [`MemoryManager`](crate::MemoryManager) that is given none: a quarter of the memory that the process may use.
    pub fn default_budget(&self) -> usize {
        self.default_budget
    }

    /// Whether advising huge pages can have any effect.
    pub(crate) fn huge_pages(&self) -> bool {
        self.huge_pages
    }

    /// The size of a file's buffer: large enough to make system calls rare, and small enough to be still in
    /// L2 when the kernel copies it.
    pub(crate) fn io_buffer_size(&self, share: usize) -> usize {
        power_of_two_within((share / 64).min(self.l2_cache / 4), 32 << 10, 1 << 20)
    }

    /// The memory that the read buffers of a merge divide between them.
    pub(crate) fn merge_memory(&self, share: usize) -> usize {
        power_of_two_within(share / 16, 64 << 10, 4 << 20)
    }

    /// The size of the batches of a sorted run. From a share of 1 MiB, half the share holds a batch of 128 runs or more.
    pub(crate) fn batch_size(&self, share: usize) -> usize {
        power_of_two_within(share / 256, 4 << 10, 64 << 10)
    }

    /// The size of the chunks that each partition's records are appended to. It is 0 when there are so many
    /// partitions that the ends of their chunks would not stay in the cache.
    pub(crate) fn chunk_size(&self, share: usize, partitions: u32) -> usize {
        if partitions as usize > self.l2_cache / CACHE_LINE * 2 {
            return 0;
        }
        // On average half of each open chunk is wasted, and a small task touches all of them.
        power_of_two_within((share / 4).min(32 << 20) / partitions as usize, 1, 16 << 10)
    }
}

/// The largest power of two that is at most `bytes`, kept between the powers of two `least` and `most`.
fn power_of_two_within(bytes: usize, least: usize, most: usize) -> usize {
    1 << bytes.clamp(least, most).ilog2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_follow_the_caches_and_the_cgroup() {
        let mut hardware = Hardware::detect().clone();
        (hardware.l2_cache, hardware.physical_memory, hardware.memory_limit) = (256 << 10, 64 << 30, None);
        let small = Tuning::for_hardware(&hardware);
        assert_eq!(
            (small.radix_bits(), small.block_size(), small.default_budget()),
            (10, 32 << 10, 16 << 30)
        );

        (hardware.l2_cache, hardware.memory_limit) = (1 << 20, Some(1 << 30));
        let large = Tuning::for_hardware(&hardware);
        assert_eq!(
            (large.radix_bits(), large.block_size(), large.default_budget()),
            (12, 64 << 10, 256 << 20)
        );
    }

    #[test]
    fn pages_follow_the_share() {
        let sizes =
            [0, 16 << 20, 1 << 30, 64 << 30, usize::MAX].map(|share| Tuning::detect().page_size(share));
        assert_eq!(sizes, [32 << 10, 512 << 10, 2 << 20, 16 << 20, 128 << 20]);
    }

    #[test]
    fn overrides_are_checked() {
        let tuning = Tuning::detect();
        assert_eq!(tuning.with_radix_bits(3).unwrap().radix_bits(), 3);
        assert_eq!(tuning.with_block_size(64).unwrap().block_size(), 64);
        for refused in [
            tuning.with_page_size(2048),
            tuning.with_page_size(5000),
            tuning.with_page_size(1 << 28),
            tuning.with_radix_bits(0),
            tuning.with_block_size(63),
        ] {
            assert!(matches!(refused, Err(Error::InvalidArgument(_))));
        }
    }
}
