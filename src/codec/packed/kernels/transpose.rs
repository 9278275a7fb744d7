//! Moving the first words of each row into a matrix that has them by column, and back.
//!
//! `bounds` holds the position of each row's first word, and then that of one more row. With `n` rows,
//! word `w` of row `r` is `matrix[w * n + r]`.

use crate::hardware::Isa;

/// The bytes of the big-endian length before each row.
pub(crate) const PREFIX: usize = 4;

pub(crate) fn to_columns(isa: Isa, rows: &[u8], bounds: &[u32], matrix: &mut [u64]) {
    let starts = &bounds[..bounds.len() - 1];
    match matrix.len() / starts.len() {
        2 => narrow_to_columns::<2>(rows, starts, matrix),
        3 => narrow_to_columns::<3>(rows, starts, matrix),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the `Isa` proves AVX2.
        4.. if starts.len() >= 4 && isa.has_avx2() => unsafe { avx2::to_columns(rows, starts, matrix) },
        _ => {
            for (word, column) in matrix.chunks_exact_mut(starts.len()).enumerate() {
                for (value, &start) in column.iter_mut().zip(starts) {
                    let at = start as usize + 8 * word;
                    *value = u64::from_le(bytemuck::pod_read_unaligned(&rows[at..at + 8]));
                }
            }
        }
    }
}

/// Also writes the length before each row.
pub(crate) fn to_rows(isa: Isa, matrix: &[u64], bounds: &[u32], rows: &mut [u8]) {
    let starts = &bounds[..bounds.len() - 1];
    match matrix.len() / starts.len() {
        2 => return narrow_to_rows::<2>(matrix, bounds, rows),
        3 => return narrow_to_rows::<3>(matrix, bounds, rows),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the `Isa` proves AVX2.
        4.. if starts.len() >= 4 && isa.has_avx2() => unsafe { avx2::to_rows(matrix, starts, rows) },
        _ => {
            for (word, column) in matrix.chunks_exact(starts.len()).enumerate() {
                for (value, &start) in column.iter().zip(starts) {
                    let at = start as usize + 8 * word;
                    rows[at..at + 8].copy_from_slice(&value.to_le_bytes());
                }
            }
        }
    }
    // With no words, that writes only the lengths.
    narrow_to_rows::<0>(&[], bounds, rows);
}

/// Heads that are narrower than a vector go a row at a time, which needs one bounds check for each.
fn narrow_to_columns<const WORDS: usize>(rows: &[u8], starts: &[u32], matrix: &mut [u64]) {
    let mut columns = matrix.chunks_exact_mut(starts.len());
    let mut columns: [_; WORDS] =
        std::array::from_fn(|_| columns.next().expect("there is one for each word"));
    assert!(columns.iter().all(|column| column.len() == starts.len()));
    for (row, &start) in starts.iter().enumerate() {
        let head = &rows[start as usize..start as usize + 8 * WORDS];
        for (column, word) in columns.iter_mut().zip(head.as_chunks().0) {
            column[row] = u64::from_le_bytes(*word);
        }
    }
}

fn narrow_to_rows<const WORDS: usize>(matrix: &[u64], bounds: &[u32], rows: &mut [u8]) {
    let count = bounds.len() - 1;
    let columns: [_; WORDS] = std::array::from_fn(|word| &matrix[word * count..][..count]);
    assert!(columns.iter().all(|column| column.len() == count));
    for row in 0..count {
        let at = (bounds[row] - PREFIX as u32) as usize;
        let (prefix, head) = rows[at..at + PREFIX + 8 * WORDS].split_at_mut(PREFIX);
        prefix.copy_from_slice(&(bounds[row + 1] - bounds[row] - PREFIX as u32).to_be_bytes());
        for (column, word) in columns.iter().zip(head.as_chunks_mut().0) {
            *word = column[row].to_le_bytes();
        }
    }
}

/// Works on tiles of four rows by four words. The last tile in each direction overlaps the one before it.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    /// Calls `tile` with the byte positions of a tile's four pieces in the rows and in the matrix. It has
    /// checked that 32 bytes at each lie within `rows_len` bytes and `matrix_len` words.
    #[inline(always)]
    fn for_each_tile(
        starts: &[u32],
        rows_len: usize,
        matrix_len: usize,
        mut tile: impl FnMut([usize; 4], [usize; 4]),
    ) {
        let (count, words) = (starts.len(), matrix_len / starts.len());
        let last_start = starts.iter().fold(0, |last, &start| last.max(start)) as usize;
        assert!(count >= 4 && words >= 4 && last_start + 8 * words <= rows_len);
        for tile_row in 0..count.div_ceil(4) {
            let row = (4 * tile_row).min(count - 4);
            let [a, b, c, d] = *starts[row..].first_chunk().expect("four rows are left");
            for tile_word in 0..words.div_ceil(4) {
                let word = (4 * tile_word).min(words - 4);
                let (skip, at) = (8 * word, 8 * (word * count + row));
                tile(
                    [a as usize + skip, b as usize + skip, c as usize + skip, d as usize + skip],
                    [at, at + 8 * count, at + 16 * count, at + 24 * count],
                );
            }
        }
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn to_columns(rows: &[u8], starts: &[u32], matrix: &mut [u64]) {
        let (from, to) = (rows.as_ptr(), matrix.as_mut_ptr().cast());
        // SAFETY: `for_each_tile` gives only positions with 32 bytes inside the two slices.
        for_each_tile(starts, rows.len(), matrix.len(), |in_rows, in_matrix| unsafe {
            transpose(from, in_rows, to, in_matrix);
        });
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn to_rows(matrix: &[u64], starts: &[u32], rows: &mut [u8]) {
        let (from, to) = (matrix.as_ptr().cast(), rows.as_mut_ptr());
        // SAFETY: `for_each_tile` gives only positions with 32 bytes inside the two slices.
        for_each_tile(starts, rows.len(), matrix.len(), |in_rows, in_matrix| unsafe {
            transpose(from, in_matrix, to, in_rows);
        });
    }

    /// # Safety
    ///
    /// 32 bytes must be readable at each of `sources` bytes after `from`, and writable at each of `targets`
    /// bytes after `to`.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn transpose(from: *const u8, sources: [usize; 4], to: *mut u8, targets: [usize; 4]) {
        for half in 0..2 {
            // SAFETY: these are the halves of the caller's 32 bytes, and the accesses need no alignment.
            unsafe {
                let from = from.add(16 * half);
                let even = _mm256_loadu2_m128i(from.add(sources[2]).cast(), from.add(sources[0]).cast());
                let odd = _mm256_loadu2_m128i(from.add(sources[3]).cast(), from.add(sources[1]).cast());
                _mm256_storeu_si256(to.add(targets[2 * half]).cast(), _mm256_unpacklo_epi64(even, odd));
                _mm256_storeu_si256(to.add(targets[2 * half + 1]).cast(), _mm256_unpackhi_epi64(even, odd));
            }
        }
    }
}
