//! Finding the bytes that structure a table, 64 at a time.
#![allow(unsafe_code)]

/// Bit `n` of each mask describes byte `n` of a block.
#[derive(Debug, PartialEq, Eq)]
pub struct Masks {
    pub delimiters: u64,
    pub quotes: u64,
    /// Carriage returns and line feeds.
    pub breaks: u64,
}

/// A way to find the masks of a block.
pub trait Kernel: Copy {
    fn masks(self, block: &[u8; 64], delimiter: u8) -> Masks;
}

/// Uses only instructions that every CPU of the target has.
#[derive(Clone, Copy)]
pub struct Baseline;

impl Kernel for Baseline {
    #[inline(always)]
    fn masks(self, block: &[u8; 64], delimiter: u8) -> Masks {
        Masks::of(block, delimiter)
    }
}

/// A value of this type proves that the CPU has AVX2, BMI1 and POPCNT.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub struct Avx2(());

#[cfg(target_arch = "x86_64")]
impl Avx2 {
    pub fn detect() -> Option<Self> {
        let is_present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt");
        is_present.then_some(Self(()))
    }

    /// Runs `work`, which is compiled for these instructions as far as it is inlined.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,popcnt")]
        fn enabled<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` proves that the CPU has the features.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn find(self, block: &[u8; 64], one: u8, other: u8) -> u64 {
        use std::arch::x86_64::{
            __m256i, _mm256_cmpeq_epi8, _mm256_movemask_epi8, _mm256_or_si256, _mm256_set1_epi8,
        };
        let ([low, high], mut mask): ([__m256i; 2], u64) = (bytemuck::cast(*block), 0);
        for (lane, shift) in [(low, 0), (high, 32)] {
            // SAFETY: `self` proves that the CPU has AVX2, and these intrinsics touch no memory.
            let bits = unsafe {
                let is_one = _mm256_cmpeq_epi8(lane, _mm256_set1_epi8(one as i8));
                let is_other = _mm256_cmpeq_epi8(lane, _mm256_set1_epi8(other as i8));
                _mm256_movemask_epi8(_mm256_or_si256(is_one, is_other))
            };
            mask |= u64::from(bits as u32) << shift;
        }
        mask
    }
}

#[cfg(target_arch = "x86_64")]
impl Kernel for Avx2 {
    #[inline(always)]
    fn masks(self, block: &[u8; 64], delimiter: u8) -> Masks {
        let (quotes, breaks) = (self.find(block, b'"', b'"'), self.find(block, b'\r', b'\n'));
        Masks { delimiters: self.find(block, delimiter, delimiter), quotes, breaks }
    }
}

impl Masks {
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn of(block: &[u8; 64], delimiter: u8) -> Self {
        use std::arch::x86_64::{__m128i, _mm_cmpeq_epi8, _mm_movemask_epi8, _mm_or_si128, _mm_set1_epi8};
        let lanes: [__m128i; 4] = bytemuck::cast(*block);
        let find = |one: u8, other: u8| {
            // SAFETY: SSE2 is part of x86-64, and these intrinsics touch no memory.
            let bits = lanes.map(|lane| unsafe {
                let equal = |byte: u8| _mm_cmpeq_epi8(lane, _mm_set1_epi8(byte as i8));
                _mm_movemask_epi8(_mm_or_si128(equal(one), equal(other))) as u64
            });
            bits[0] | bits[1] << 16 | bits[2] << 32 | bits[3] << 48
        };
        Self { delimiters: find(delimiter, delimiter), quotes: find(b'"', b'"'), breaks: find(b'\r', b'\n') }
    }

    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    pub fn of(block: &[u8; 64], delimiter: u8) -> Self {
        Self::portable(block, delimiter)
    }

    /// The same in 64-bit words.
    #[cfg(any(test, not(target_arch = "x86_64")))]
    #[inline(always)]
    pub fn portable(block: &[u8; 64], delimiter: u8) -> Self {
        const LOW: u64 = u64::from_ne_bytes([0x7F; 8]);
        let find = |byte: u8| {
            block.as_chunks().0.iter().rev().fold(0, |mask, &word| {
                let difference = u64::from_le_bytes(word) ^ u64::from_ne_bytes([byte; 8]);
                let equal = !(((difference & LOW) + LOW) | difference | LOW);
                // The product gathers each byte's top bit in the top byte.
                mask << 8 | equal.wrapping_mul(0x0002_0408_1020_4081) >> 56
            })
        };
        Self { delimiters: find(delimiter), quotes: find(b'"'), breaks: find(b'\r') | find(b'\n') }
    }
}
