//! Keys whose bytes order as their fields do.

const SIGN: u64 = 1 << 63;
/// In a string a zero byte is followed by this, and the end is two zeros.
const ESCAPE: u8 = 0xFF;

/// Encodes fields one after another, so that comparing two keys' bytes compares their fields in turn.
///
/// Floats order as in Spark SQL: −0.0 equals 0.0, and every NaN is one value above infinity.
///
/// ```
/// use tungsten::{KeyBuilder, KeyReader};
///
/// let mut key = KeyBuilder::new();
/// let heavy = key.bytes(b"d").descending().f64(19.25).as_bytes().to_vec();
/// let light = key.clear().bytes(b"d").descending().f64(4.5).as_bytes();
/// assert!(heavy.as_slice() < light);
///
/// let mut fields = KeyReader::new(light);
/// assert_eq!((fields.bytes(), fields.descending().f64()), (Some(b"d".to_vec()), Some(4.5)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct KeyBuilder {
    bytes: Vec<u8>,
    descending: bool,
}

impl KeyBuilder {
    /// A key of no fields.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts another key in the same memory.
    pub fn clear(&mut self) -> &mut Self {
        self.bytes.clear();
        self.descending = false;
        self
    }

    /// Reverses the order of the next field.
    pub fn descending(&mut self) -> &mut Self {
        self.descending = true;
        self
    }

    /// Adds an unsigned integer.
    #[inline]
    pub fn u64(&mut self, value: u64) -> &mut Self {
        self.field(|bytes| bytes.extend(value.to_be_bytes()))
    }

    /// Adds a signed integer.
    #[inline]
    pub fn i64(&mut self, value: i64) -> &mut Self {
        self.u64(value as u64 ^ SIGN)
    }

    /// Adds a float.
    #[inline]
    pub fn f64(&mut self, value: f64) -> &mut Self {
        self.u64(rising_bits(value))
    }

    /// Adds a string of any bytes. It takes two more, and one more for each zero in it.
    #[inline]
    pub fn bytes(&mut self, value: &[u8]) -> &mut Self {
        self.field(|bytes| push_escaped(value, bytes))
    }

    /// The key so far.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    fn field(&mut self, encode: impl FnOnce(&mut Vec<u8>)) -> &mut Self {
        let start = self.bytes.len();
        encode(&mut self.bytes);
        if std::mem::take(&mut self.descending) {
            self.bytes[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
        self
    }
}

/// A number that rises with `value`. Both zeros give one number, and every NaN gives the highest.
#[inline]
pub(crate) fn rising_bits(value: f64) -> u64 {
    let bits = if value.is_nan() { !SIGN } else { (value + 0.0).to_bits() };
    if bits & SIGN == 0 { bits | SIGN } else { !bits }
}

/// Appends a string and its end, so that it sorts before every longer string that starts with it.
#[inline]
fn push_escaped(value: &[u8], out: &mut Vec<u8>) {
    if value.contains(&0) {
        out.extend(
            value.iter().flat_map(|&byte| [byte, ESCAPE].into_iter().take(1 + usize::from(byte == 0))),
        );
    } else {
        out.extend_from_slice(value);
    }
    out.extend([0, 0]);
}

impl AsRef<[u8]> for KeyBuilder {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

/// Decodes the fields of a [`KeyBuilder`], by the same calls. `None` means that no such field is there.
#[derive(Clone, Debug)]
pub struct KeyReader<'a> {
    rest: &'a [u8],
    /// What the next field's bytes were inverted with.
    mask: u8,
}

impl<'a> KeyReader<'a> {
    /// A reader at the first field of `key`.
    pub fn new(key: &'a [u8]) -> Self {
        Self { rest: key, mask: 0 }
    }

    /// Says that the next field is in reverse order.
    pub fn descending(&mut self) -> &mut Self {
        self.mask = u8::MAX;
        self
    }

    /// Takes an unsigned integer.
    pub fn u64(&mut self) -> Option<u64> {
        let (mask, (word, rest)) = (std::mem::take(&mut self.mask), self.rest.split_first_chunk()?);
        self.rest = rest;
        Some(u64::from_be_bytes(word.map(|byte| byte ^ mask)))
    }

    /// Takes a signed integer.
    pub fn i64(&mut self) -> Option<i64> {
        Some((self.u64()? ^ SIGN) as i64)
    }

    /// Takes a float.
    pub fn f64(&mut self) -> Option<f64> {
        self.u64().map(|bits| f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN }))
    }

    /// Takes a string.
    pub fn bytes(&mut self) -> Option<Vec<u8>> {
        let (mask, mut value) = (std::mem::take(&mut self.mask), vec![]);
        let mut next = || self.rest.split_off_first().map(|byte| byte ^ mask);
        loop {
            match next()? {
                0 if next()? == 0 => return Some(value),
                byte => value.push(byte),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that `rising` values give rising keys, or falling ones, whatever follows, and come back.
    fn check<T: std::fmt::Debug>(
        rising: &[T],
        put: impl for<'k> Fn(&'k mut KeyBuilder, &T) -> &'k mut KeyBuilder,
        take: impl Fn(&mut KeyReader<'_>) -> Option<T>,
    ) {
        for descending in [false, true] {
            let key = |value: &T, next: u64| {
                let mut key = KeyBuilder::new();
                put(if descending { key.descending() } else { &mut key }, value).u64(next);
                let mut reader = KeyReader::new(key.as_bytes());
                let back = take(if descending { reader.descending() } else { &mut reader });
                assert_eq!(
                    (format!("{back:?}"), reader.u64(), reader.u64()),
                    (format!("{:?}", Some(value)), Some(next), None)
                );
                key.bytes
            };
            for pair in rising.windows(2) {
                for next in [0, u64::MAX] {
                    assert_eq!(key(&pair[0], next) > key(&pair[1], !next), descending, "{pair:?}");
                }
            }
        }
    }

    #[test]
    fn every_kind_of_field_keeps_its_order_in_both_directions() {
        check(&[0, 1, 256, u64::MAX], |key, &value| key.u64(value), |key| key.u64());
        check(&[i64::MIN, -1, 0, 1, i64::MAX], |key, &value| key.i64(value), |key| key.i64());
        let floats =
            [f64::NEG_INFINITY, f64::MIN, -1.0, -5e-324, 0.0, 5e-324, 1.0, f64::MAX, f64::INFINITY, f64::NAN];
        check(&floats, |key, &value| key.f64(value), |key| key.f64());
        let strings = [&b""[..], b"\0", b"\0\0", b"\0\xFF", b"\x01", b"a", b"a\0", b"a\0b", b"ab", b"\xFF"];
        check(&strings.map(<[u8]>::to_vec), |key, value| key.bytes(value), |key| key.bytes());
    }

    #[test]
    fn zeros_are_one_key_and_so_are_nans() {
        let key = |value| KeyBuilder::new().f64(value).bytes.clone();
        assert_eq!((key(-0.0), key(-f64::NAN)), (key(0.0), key(f64::NAN)));
    }
}
