//! Spark's three checksums, and joining them without reading the bytes again.

use crate::error::{Error, Result};

/// The checksum of a partition's stored bytes. The names are those of `spark.shuffle.checksum.algorithm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Checksum {
    /// Adler-32, Spark's default.
    #[default]
    Adler32,
    /// CRC-32, as in gzip.
    Crc32,
    /// CRC-32C (Castagnoli).
    Crc32c,
}

impl Checksum {
    /// Every algorithm.
    pub const ALL: &[Self] = &[Self::Adler32, Self::Crc32, Self::Crc32c];

    /// The name that [`str::parse`] takes, and that ends a checksum file's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Adler32 => "ADLER32",
            Self::Crc32 => "CRC32",
            Self::Crc32c => "CRC32C",
        }
    }

    /// The checksum of `bytes`.
    pub fn of(self, bytes: &[u8]) -> u32 {
        self.resume(Digest::new(self).value, bytes)
    }

    /// The checksum of bytes whose checksum is `earlier`, followed by `bytes`.
    pub fn resume(self, earlier: u32, bytes: &[u8]) -> u32 {
        let mut digest = Digest { algorithm: self, value: earlier };
        digest.update(bytes);
        digest.value()
    }
}

impl std::str::FromStr for Checksum {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        super::find_by_name("checksum", name, Self::ALL, Self::name)
    }
}

/// A running checksum.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Digest {
    algorithm: Checksum,
    value: u32,
}

impl Digest {
    pub(crate) fn new(algorithm: Checksum) -> Self {
        Self { algorithm, value: (algorithm == Checksum::Adler32).into() }
    }

    pub(crate) fn value(self) -> u32 {
        self.value
    }

    pub(crate) fn update(&mut self, bytes: &[u8]) {
        self.value = match self.algorithm {
            Checksum::Adler32 => {
                let mut adler = simd_adler32::Adler32::from_checksum(self.value);
                adler.write(bytes);
                adler.finish()
            }
            Checksum::Crc32 => {
                let mut crc = crc32fast::Hasher::new_with_initial(self.value);
                crc.update(bytes);
                crc.finalize()
            }
            Checksum::Crc32c => crc32c::crc32c_append(self.value, bytes),
        };
    }

    /// Has the effect of `update` with `len` bytes whose checksum is `next`, without reading them.
    pub(crate) fn append(&mut self, next: u32, len: u64) {
        self.value = match self.algorithm {
            Checksum::Adler32 => join_adler(self.value, next, len),
            Checksum::Crc32 => CRC32.skip_bytes(self.value, len) ^ next,
            Checksum::Crc32c => CRC32C.skip_bytes(self.value, len) ^ next,
        };
    }
}

/// Joins two Adler-32 checksums.
///
/// Adler-32 is a sum of bytes plus one, and a sum of those sums. Each later byte adds the earlier sum again.
fn join_adler(first: u32, second: u32, second_len: u64) -> u32 {
    const MODULUS: u64 = 65_521;
    let halves = |checksum: u32| (u64::from(checksum & 0xFFFF), u64::from(checksum >> 16));
    let ((sum, weighted), (next_sum, next_weighted)) = (halves(first), halves(second));
    let earlier = sum + MODULUS - 1;
    let low = (earlier + next_sum) % MODULUS;
    let high = (weighted + next_weighted + earlier * (second_len % MODULUS)) % MODULUS;
    (high << 16 | low) as u32
}

static CRC32: CrcPolynomial = CrcPolynomial::new(0xEDB8_8320);
static CRC32C: CrcPolynomial = CrcPolynomial::new(0x82F6_3B78);

/// Arithmetic modulo a CRC's polynomial. Bit 31 is the coefficient of x^0.
///
/// The `crc32c` crate can join too, but rebuilds its tables for each of a merge's many short segments.
struct CrcPolynomial {
    bits: u32,
    /// Entry k is x^(8 * 2^k): multiplying by it moves a CRC past 2^k bytes.
    powers: [u32; 64],
}

impl CrcPolynomial {
    const fn new(bits: u32) -> Self {
        let mut polynomial = Self { bits, powers: [1 << (31 - 8); 64] };
        let mut k = 1;
        while k < 64 {
            polynomial.powers[k] = polynomial.multiply(polynomial.powers[k - 1], polynomial.powers[k - 1]);
            k += 1;
        }
        polynomial
    }

    const fn multiply(&self, mut left: u32, mut right: u32) -> u32 {
        let mut product = 0;
        while left != 0 {
            product ^= right * (left >> 31);
            right = (right >> 1) ^ (self.bits * (right & 1));
            left <<= 1;
        }
        product
    }

    fn skip_bytes(&self, mut crc: u32, mut len: u64) -> u32 {
        while len != 0 {
            crc = self.multiply(crc, self.powers[len.trailing_zeros() as usize]);
            len &= len - 1;
        }
        crc
    }
}
