//! A record's partition and address in one word.

use crate::hardware::MAX_PAGE_SIZE;
use crate::memory::Address;
use crate::storage::output::Format;

const OFFSET_BITS: u32 = 27;
pub(super) const PARTITION_SHIFT: u32 = OFFSET_BITS + Address::PAGE_BITS;

const _: () = assert!(
    1 << (u64::BITS - PARTITION_SHIFT) == Format::MAX_PARTITIONS && 1 << OFFSET_BITS == MAX_PAGE_SIZE
);

/// From the top: 24 bits of partition, 13 of page number, 27 of offset in the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct PackedPointer(pub(super) u64);

impl PackedPointer {
    /// Packs a partition below 2^24 and an address whose offset is below 2^27.
    #[inline(always)]
    pub fn new(partition: u32, address: Address) -> Self {
        debug_assert!(partition < Format::MAX_PARTITIONS && address.offset() < MAX_PAGE_SIZE);
        Self(
            u64::from(partition) << PARTITION_SHIFT
                | (address.page() << OFFSET_BITS | address.offset()) as u64,
        )
    }

    /// The record's partition.
    #[inline(always)]
    pub fn partition(self) -> u32 {
        (self.0 >> PARTITION_SHIFT) as u32
    }

    /// Where the record is.
    #[inline(always)]
    pub fn address(self) -> Address {
        let low_bits = |value: u64, bits: u32| (value & ((1 << bits) - 1)) as usize;
        Address::new(low_bits(self.0 >> OFFSET_BITS, Address::PAGE_BITS), low_bits(self.0, OFFSET_BITS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_field_leaks_into_another() {
        for partition in [0, 1, (1 << 24) - 1] {
            for address in [(0, 0), (8191, 0), (0, (1 << 27) - 1), (8191, (1 << 27) - 1)] {
                let address = Address::new(address.0, address.1);
                let pointer = PackedPointer::new(partition, address);
                assert_eq!((pointer.partition(), pointer.address()), (partition, address));
            }
        }
    }
}
