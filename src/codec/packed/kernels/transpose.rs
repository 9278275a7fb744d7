//! Moving the first words of each row into a matrix that has them by column, and back.
//!
//! `starts` holds the position of each row's first word. With `n` rows, word `w` of row `r` is
//! `matrix[w * n + r]`.

use crate::hardware::Isa;

pub(crate) fn to_columns(isa: Isa, rows: &[u8], starts: &[u32], matrix: &mut [u64]) {
    #[cfg(target_arch = "x86_64")]
    if isa.has_avx2() && avx2::suits(starts, matrix) {
        // SAFETY: the `Isa` proves AVX2.
        return unsafe { avx2::to_columns(rows, starts, matrix) };
    }
    let _ = isa;
    for (word, column) in matrix.chunks_exact_mut(starts.len()).enumerate() {
        let rows = &rows[8 * word..];
        for (value, &start) in column.iter_mut().zip(starts) {
            *value = u64::from_le_bytes(rows[start as usize..start as usize + 8].try_into().expect("a word"));
        }
    }
}

pub(crate) fn to_rows(isa: Isa, matrix: &[u64], starts: &[u32], rows: &mut [u8]) {
    #[cfg(target_arch = "x86_64")]
    if isa.has_avx2() && avx2::suits(starts, matrix) {
        // SAFETY: the `Isa` proves AVX2.
        return unsafe { avx2::to_rows(matrix, starts, rows) };
    }
    let _ = isa;
    for (word, column) in matrix.chunks_exact(starts.len()).enumerate() {
        let rows = &mut rows[8 * word..];
        for (value, &start) in column.iter().zip(starts) {
            rows[start as usize..start as usize + 8].copy_from_slice(&value.to_le_bytes());
        }
    }
}

/// Works on tiles of four rows by four words. The last tile in each direction overlaps the one before it.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    pub(super) fn suits(starts: &[u32], matrix: &[u64]) -> bool {
        starts.len() >= 4 && matrix.len() >= 4 * starts.len()
    }

    /// Calls `tile` with the byte positions of a tile's four pieces in the rows, and their word positions
    /// in the matrix. It has checked that 32 bytes at each lie within `rows_len` and `matrix_len`.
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
        for row in (0..count).step_by(4).map(|row| row.min(count - 4)) {
            let starts: [u32; 4] = *starts[row..].first_chunk().expect("four rows are left");
            for word in (0..words).step_by(4).map(|word| word.min(words - 4)) {
                tile(
                    starts.map(|start| start as usize + 8 * word),
                    [0, 1, 2, 3].map(|at| (word + at) * count + row),
                );
            }
        }
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn to_columns(rows: &[u8], starts: &[u32], matrix: &mut [u64]) {
        for_each_tile(starts, rows.len(), matrix.len(), |from, to| {
            // SAFETY: `for_each_tile` gives only positions with 32 bytes inside the two slices.
            unsafe {
                transpose(
                    from.map(|at| rows.as_ptr().add(at)),
                    to.map(|at| matrix.as_mut_ptr().add(at).cast()),
                );
            }
        });
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn to_rows(matrix: &[u64], starts: &[u32], rows: &mut [u8]) {
        for_each_tile(starts, rows.len(), matrix.len(), |to, from| {
            // SAFETY: `for_each_tile` gives only positions with 32 bytes inside the two slices.
            unsafe {
                transpose(
                    from.map(|at| matrix.as_ptr().add(at).cast()),
                    to.map(|at| rows.as_mut_ptr().add(at)),
                );
            }
        });
    }

    /// # Safety
    ///
    /// 32 bytes must be readable at each of `from`, and writable at each of `to`.
    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn transpose(from: [*const u8; 4], to: [*mut u8; 4]) {
        for half in 0..2 {
            // SAFETY: these are the halves of the caller's 32 bytes, and the accesses need no alignment.
            unsafe {
                let even = _mm256_loadu2_m128i(from[2].add(16 * half).cast(), from[0].add(16 * half).cast());
                let odd = _mm256_loadu2_m128i(from[3].add(16 * half).cast(), from[1].add(16 * half).cast());
                _mm256_storeu_si256(to[2 * half].cast(), _mm256_unpacklo_epi64(even, odd));
                _mm256_storeu_si256(to[2 * half + 1].cast(), _mm256_unpackhi_epi64(even, odd));
            }
        }
    }
}
