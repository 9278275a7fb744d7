//! Spark SQL's order-independent checksum of a map task's rows, by which it notices that a retry differs.

use std::hash::Hasher;

use bytemuck::{cast_slice, cast_slice_mut};
use twox_hash::XxHash64;

/// For one partition: the XOR of its rows' hashes, and their sum.
type Totals = [u64; 2];

/// The checksums of all partitions. The caller keeps their totals, in budgeted memory that starts as zeros.
pub(crate) struct RowChecksums {
    partitions: usize,
    /// A row that comes in pieces, and how many of its bytes are still to come.
    unfinished: Option<(XxHash64, usize)>,
}

impl RowChecksums {
    pub(crate) fn new(partitions: u32) -> Self {
        Self { partitions: partitions as usize, unfinished: None }
    }

    /// How many bytes the totals take.
    pub(crate) fn size(&self) -> usize {
        self.partitions * size_of::<Totals>()
    }

    /// Takes rows, each after its big-endian length. A row's first piece has at least that length.
    pub(crate) fn add<'a>(&mut self, totals: &mut [u8], entries: impl Iterator<Item = (u32, &'a [u8])>) {
        let totals: &mut [Totals] = cast_slice_mut(&mut totals[..self.size()]);
        for (partition, bytes) in entries {
            let hash = match bytes.split_first_chunk() {
                Some((&len, row))
                    if self.unfinished.is_none() && u32::from_be_bytes(len) as usize == row.len() =>
                {
                    XxHash64::oneshot(0, row)
                }
                _ => match add_piece(&mut self.unfinished, bytes) {
                    Some(hash) => hash,
                    None => continue,
                },
            };
            let [xor, sum] = &mut totals[partition as usize];
            (*xor, *sum) = (*xor ^ hash, sum.wrapping_add(hash));
        }
    }

    pub(crate) fn value(&self, totals: &[u8]) -> u64 {
        let totals: &[Totals] = cast_slice(&totals[..self.size()]);
        totals
            .iter()
            .fold(0u64, |all, [xor, sum]| all.wrapping_mul(31).wrapping_add(xor ^ sum.rotate_left(27)))
    }
}

/// Returns the row's hash if this was its last piece.
#[cold]
fn add_piece(unfinished: &mut Option<(XxHash64, usize)>, mut piece: &[u8]) -> Option<u64> {
    let (mut hasher, left) = unfinished.take().unwrap_or_else(|| {
        let (&len, row) = piece.split_first_chunk().expect("a row starts with its length");
        piece = row;
        (XxHash64::with_seed(0), u32::from_be_bytes(len) as usize)
    });
    hasher.write(piece);
    if piece.len() == left {
        return Some(hasher.finish());
    }
    *unfinished = Some((hasher, left - piece.len()));
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value is what Spark gave for these rows.
    #[test]
    fn equals_sparks_for_whole_rows_and_for_pieces() {
        let rows = [(0, 1u64), (0, 2), (1, 3)].map(|(partition, value)| {
            (partition, [&[0, 0, 0, 16], &[0; 8][..], &value.to_le_bytes()].concat())
        });
        for piece in [4, 7, 19, 20] {
            let (mut checksums, mut totals) = (RowChecksums::new(3), [0u64; 6]);
            let pieces =
                rows.iter().flat_map(|(partition, row)| row.chunks(piece).map(|it| (*partition, it)));
            checksums.add(cast_slice_mut(&mut totals), pieces);
            assert_eq!(checksums.value(cast_slice(&totals)), 0x89af_06ed_a375_31f1);
        }
    }
}
