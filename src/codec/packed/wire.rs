//! The smallest pieces of the format: bytes, varints, and loads that may reach past the end of a slice.

/// A cursor in the buffer that a block is written to. Its methods panic without room, so a writer calls
/// [`ensure`](Self::ensure) once for all that it is about to write.
pub(super) struct Output<'a> {
    bytes: &'a mut [u8],
    len: usize,
}

impl<'a> Output<'a> {
    pub(super) fn new(bytes: &'a mut [u8]) -> Self {
        Self { bytes, len: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn ensure(&self, room: usize) -> Option<()> {
        (self.bytes.len() - self.len >= room).then_some(())
    }

    /// The unwritten bytes. [`advance`](Self::advance) then keeps some of them.
    pub(super) fn room(&mut self) -> &mut [u8] {
        &mut self.bytes[self.len..]
    }

    pub(super) fn advance(&mut self, len: usize) {
        self.len += len;
    }

    pub(super) fn put_byte(&mut self, byte: u8) {
        self.bytes[self.len] = byte;
        self.len += 1;
    }

    /// Unsigned LEB128, of at most ten bytes.
    pub(super) fn put_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.put_byte(value as u8 | 0x80);
            value >>= 7;
        }
        self.put_byte(value as u8);
    }

    /// A varint in zigzag order, so that small negative numbers are short too.
    pub(super) fn put_signed(&mut self, value: u64) {
        self.put_varint(value << 1 ^ (value as i64 >> 63) as u64);
    }
}

pub(super) fn take_byte(input: &mut &[u8]) -> Option<u8> {
    input.split_off_first().copied()
}

pub(super) fn take_varint(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = take_byte(input)?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

pub(super) fn take_signed(input: &mut &[u8]) -> Option<u64> {
    take_varint(input).map(|zigzag| zigzag >> 1 ^ (zigzag & 1).wrapping_neg())
}

pub(super) fn u24(bytes: &[u8]) -> usize {
    u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]) as usize
}

/// The `N` words at byte `at`, in native byte order, with zeros for the bytes that lie past the end.
#[inline(always)]
pub(super) fn load<const N: usize>(bytes: &[u8], at: usize) -> [u64; N] {
    #[cold]
    #[inline(never)]
    fn load_partly<const N: usize>(bytes: &[u8], at: usize) -> [u64; N] {
        let (mut words, rest) = ([0; N], bytes.get(at..).unwrap_or_default());
        bytemuck::cast_slice_mut(&mut words)[..rest.len()].copy_from_slice(rest);
        words
    }
    match bytes.get(at..at + 8 * N) {
        Some(whole) => read_words(whole),
        None => load_partly(bytes, at),
    }
}

/// `bytes`, which are exactly `N` words.
#[inline(always)]
pub(super) fn read_words<const N: usize>(bytes: &[u8]) -> [u64; N] {
    let mut words = [0; N];
    bytemuck::cast_slice_mut(&mut words).copy_from_slice(bytes);
    words
}

/// The first `N` of `bytes`, with zeros for those that are missing.
#[inline(always)]
pub(super) fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let (mut padded, len) = ([0; N], bytes.len().min(N));
    padded[..len].copy_from_slice(&bytes[..len]);
    padded
}
