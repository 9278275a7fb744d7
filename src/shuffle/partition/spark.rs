//! Spark's two hash partitioners, bit for bit.

/// Spark SQL's hash of a row's key columns: Murmur3 from seed 42, each column seeding the next.
///
/// A null column leaves the hash as it is, so add nothing for it. A boolean is the int 0 or 1.
///
/// ```
/// assert_eq!(tungsten::SqlHash::new().int(1).bytes(b"abc").partition(200), 94);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct SqlHash(u32);

impl SqlHash {
    /// The hash of no columns.
    pub const fn new() -> Self {
        Self(42)
    }

    /// Adds a column of type byte, short, int or date.
    #[inline]
    pub fn int(self, value: i32) -> Self {
        self.mix(value as u32).finish(4)
    }

    /// Adds a column of type long or timestamp.
    #[inline]
    pub fn long(self, value: i64) -> Self {
        self.mix(value as u32).mix((value >> 32) as u32).finish(8)
    }

    /// Adds a binary column, or a string column as its UTF-8.
    #[inline]
    pub fn bytes(self, value: &[u8]) -> Self {
        self.bytes_from(0, value)
    }

    /// `SqlHash::new().bytes(value)` for each value. Each round of a hash depends on the one before, so hashing several
    /// values interleaved takes little longer than hashing one.
    #[inline]
    pub(crate) fn of_each<const N: usize>(values: [&[u8]; N]) -> [Self; N] {
        let shared = values.iter().map(|value| value.len() / 4).min().unwrap_or(0);
        let (mut hashes, words) = ([Self::new(); N], values.map(|value| &value.as_chunks().0[..shared]));
        for at in 0..shared {
            for (hash, words) in hashes.iter_mut().zip(words) {
                *hash = hash.mix(u32::from_le_bytes(words[at]));
            }
        }
        std::array::from_fn(|lane| hashes[lane].bytes_from(4 * shared, values[lane]))
    }

    /// Adds a value whose bytes before `start`, which are whole words, have been mixed in already.
    #[inline(always)]
    fn bytes_from(self, start: usize, value: &[u8]) -> Self {
        self.mix_bytes(&value[start..]).finish(value.len() as u32)
    }

    /// Mixes in a piece of a value, which is whole words unless it is the last. [`finish`](Self::finish) ends the value.
    #[inline(always)]
    pub(crate) fn mix_bytes(self, piece: &[u8]) -> Self {
        let (words, tail) = piece.as_chunks();
        // Unlike standard Murmur3, Spark gives each last byte a round of its own, sign-extended.
        let tail = tail.iter().map(|&byte| i32::from(byte as i8) as u32);
        words.iter().map(|&word| u32::from_le_bytes(word)).chain(tail).fold(self, Self::mix)
    }

    /// What Spark SQL's `hash` function gives.
    pub fn value(self) -> i32 {
        self.0 as i32
    }

    /// The row's partition.
    ///
    /// # Panics
    /// If `partitions` is zero.
    #[inline]
    pub fn partition(self, partitions: u32) -> u32 {
        non_negative_remainder(self.value(), partitions)
    }

    #[inline]
    fn mix(self, word: u32) -> Self {
        let word = word.wrapping_mul(0xCC9E_2D51).rotate_left(15).wrapping_mul(0x1B87_3593);
        Self((self.0 ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xE654_6B64))
    }

    #[inline]
    pub(crate) fn finish(self, len: u32) -> Self {
        let mut hash = self.0 ^ len;
        hash = (hash ^ hash >> 16).wrapping_mul(0x85EB_CA6B);
        hash = (hash ^ hash >> 13).wrapping_mul(0xC2B2_AE35);
        Self(hash ^ hash >> 16)
    }
}

impl Default for SqlHash {
    fn default() -> Self {
        Self::new()
    }
}

/// Java's `hashCode` of a key, as an RDD's `HashPartitioner` uses it.
///
/// ```
/// assert_eq!(tungsten::JavaHash::string("abc").partition(200), 154);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct JavaHash(i32);

impl JavaHash {
    /// The hash of a null key.
    pub const NULL: Self = Self(0);

    /// The hash of an `Integer`. Any other key's `hashCode` can be passed here too.
    pub fn int(value: i32) -> Self {
        Self(value)
    }

    /// The hash of a `Long`.
    pub fn long(value: i64) -> Self {
        Self((value ^ value >> 32) as i32)
    }

    /// The hash of a `String`.
    pub fn string(value: &str) -> Self {
        Self(value.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into())))
    }

    /// What `hashCode()` gives.
    pub fn value(self) -> i32 {
        self.0
    }

    /// The key's partition.
    ///
    /// # Panics
    /// If `partitions` is zero.
    pub fn partition(self, partitions: u32) -> u32 {
        non_negative_remainder(self.0, partitions)
    }
}

#[inline]
fn non_negative_remainder(hash: i32, partitions: u32) -> u32 {
    match hash.unsigned_abs() % partitions {
        remainder if hash < 0 && remainder > 0 => partitions - remainder,
        remainder => remainder,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each key with what Spark gave for it: Murmur3, SQL partition, `hashCode`, RDD partition, of 200.
    #[test]
    fn both_hashes_are_sparks() {
        let string = |key: &str| (SqlHash::new().bytes(key.as_bytes()), JavaHash::string(key));
        let int = |key| (SqlHash::new().int(key), JavaHash::int(key));
        let long = |key| (SqlHash::new().long(key), JavaHash::long(key));
        for ((sql, java), expected) in [
            (string(""), (142593372, 172, 0, 0)),
            (string("a"), (1485273170, 170, 97, 97)),
            (string("abc"), (1322437556, 156, 96354, 154)),
            (string("abcd"), (-396302900, 100, 2987074, 74)),
            (string("Spark"), (228093765, 165, 80085693, 93)),
            (string("é"), (2119106806, 6, 233, 33)),
            (string("日本語"), (-1143049834, 166, 25921943, 143)),
            (string("\u{1F600}"), (1877935379, 179, 1772899, 99)),
            (int(0), (933211791, 191, 0, 0)),
            (int(1), (-559580957, 43, 1, 1)),
            (int(-1), (-1604776387, 13, -1, 199)),
            (long(1), (-1712319331, 69, 1, 1)),
            (long(-1), (-939490007, 193, 0, 0)),
            (long(1 << 32), (-1307033787, 13, 1, 1)),
            (long(i64::MIN), (-853646085, 115, i32::MIN, 152)),
            ((SqlHash::new(), JavaHash::NULL), (42, 42, 0, 0)),
        ] {
            assert_eq!((sql.value(), sql.partition(200), java.value(), java.partition(200)), expected);
        }
        assert_eq!(SqlHash::new().int(1).bytes(b"abc").value(), -1267584506);
    }

    #[test]
    fn values_hashed_side_by_side_get_their_own_hashes() {
        let mut rng = crate::testing::Rng::new(4);
        let bytes = Vec::from_iter((0..80).map(|_| rng.word() as u8));
        for _ in 0..500 {
            let values: [_; 4] = std::array::from_fn(|lane| &bytes[lane..][..rng.below(40)]);
            let expected = values.map(|value| SqlHash::new().bytes(value).value());
            assert_eq!(SqlHash::of_each(values).map(SqlHash::value), expected);
        }
    }
}
