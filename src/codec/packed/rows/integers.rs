//! Columns of 64-bit words: a dictionary or some [`Transform`]s, and then bit packing.

use super::dictionary::{Dictionary, MAX_ENTRIES, code_width};
use super::transforms::Transform;
use crate::codec::packed::kernels::bits;
use crate::codec::packed::wire::{Output, take_byte, take_signed};
use crate::hardware::Isa;

/// A column's first byte is the width of plain packed values, or this bit with the flags of its transforms.
const TRANSFORMED: u8 = 0x80;
/// The first byte of a column with a dictionary.
const DICTIONARY: u8 = 0x43;

/// How a column is to be written. A block whose values do not allow a step goes without it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct IntegerEncoding {
    dictionary: bool,
    /// The flags of the transforms, which apply if there is no dictionary.
    transforms: u8,
    decimal_places: u8,
    divisor: u32,
}

impl IntegerEncoding {
    fn parameter(self, transform: Transform) -> u32 {
        if transform == Transform::Decimal { self.decimal_places.into() } else { self.divisor }
    }
}

/// The most bytes that writing `count` values can touch: those, two bitmaps and every header.
pub(super) fn bound(count: usize) -> usize {
    8 * count + count / 4 + 48 + bits::SLACK
}

/// Finds the encoding that suits `values`. It overwrites them, `spare`, which is as long, and `out`.
pub(super) fn choose<'a>(
    isa: Isa,
    mut values: &'a mut [u64],
    mut spare: &'a mut [u64],
    dictionary: &mut Dictionary,
    out: &mut [u8],
) -> IntegerEncoding {
    if is_all_zero(isa, values) {
        // A column of nulls will be mostly null in later blocks too.
        return IntegerEncoding { transforms: Transform::DropZeros.flag(), ..IntegerEncoding::default() };
    }
    let packed_len = |values: &[u64]| bits::packed_len(values.len(), bits::frame(isa, values).1);
    // A transform costs time to encode and to decode, so it must save two bits for each value, and its header.
    let (count, min_saving) = (values.len(), values.len() / 4 + 4);
    let dictionary_len = number(isa, values, dictionary, spare).map(|()| {
        packed_len(dictionary.tags()) + bits::packed_len(count, code_width(dictionary.tags().len()))
    });
    let (mut encoding, mut headers_len) = (IntegerEncoding::default(), 0);
    for transform in Transform::ALL {
        let Some(parameter) = transform.find_parameter(values) else { continue };
        let mut header = Output::new(out);
        let Some(left) = transform.apply(isa, parameter, values, spare, &mut header) else { continue };
        if header.len() + packed_len(&spare[..left]) + min_saving <= packed_len(values) {
            (values, spare) = (&mut spare[..left], values);
            headers_len += header.len();
            encoding.transforms |= transform.flag();
            match transform {
                Transform::Decimal => encoding.decimal_places = parameter as u8,
                Transform::Divide => encoding.divisor = parameter,
                _ => {}
            }
        }
    }
    encoding.dictionary =
        dictionary_len.is_some_and(|len| len + 2 * min_saving <= headers_len + packed_len(values));
    encoding
}

fn is_all_zero(isa: Isa, values: &[u64]) -> bool {
    isa.vectorize(
        #[inline(always)]
        || values.iter().fold(0, |bits, value| bits | value) == 0,
    )
}

fn number(isa: Isa, values: &[u64], dictionary: &mut Dictionary, codes: &mut [u64]) -> Option<()> {
    isa.vectorize(
        #[inline(always)]
        || dictionary.build(|row| (values[row], []), &mut codes[..values.len()]),
    )
}

/// Writes a column into `out`, which has room for its [`bound`]. It overwrites `values` and `spare`.
pub(super) fn put<'a>(
    isa: Isa,
    encoding: IntegerEncoding,
    mut values: &'a mut [u64],
    mut spare: &'a mut [u64],
    dictionary: &mut Dictionary,
    out: &mut Output<'_>,
) {
    if encoding.dictionary && number(isa, values, dictionary, spare).is_some() {
        out.put_byte(DICTIONARY);
        out.put_byte(dictionary.tags().len() as u8);
        put_packed(isa, dictionary.tags(), out);
        return put_codes(isa, spare, dictionary.tags().len(), out);
    }
    if encoding.transforms & Transform::DropZeros.flag() != 0 && is_all_zero(isa, values) {
        // Packing takes no bits for equal values, so one of them stands for all.
        return put_packed(isa, &[0], out);
    }
    if encoding.transforms != 0 {
        let (first, rest) = out.room().split_first_mut().expect("there is room for the bound");
        let (mut flags, mut headers) = (TRANSFORMED, Output::new(rest));
        for transform in
            Transform::ALL.into_iter().filter(|transform| encoding.transforms & transform.flag() != 0)
        {
            if let Some(left) =
                transform.apply(isa, encoding.parameter(transform), values, spare, &mut headers)
            {
                (values, spare) = (&mut spare[..left], values);
                flags |= transform.flag();
            }
        }
        let len = 1 + headers.len();
        *first = flags;
        out.advance(len);
    }
    put_packed(isa, values, out);
}

/// Writes the width, the base and the packed differences from it.
pub(super) fn put_packed(isa: Isa, values: &[u64], out: &mut Output<'_>) {
    let (base, width) = bits::frame(isa, values);
    out.put_byte(width as u8);
    out.put_signed(base);
    bits::pack(isa, values, base, width, out.room());
    out.advance(bits::packed_len(values.len(), width));
}

/// Writes the codes of a dictionary of `entries`, whose number gives their width.
pub(super) fn put_codes(isa: Isa, codes: &[u64], entries: usize, out: &mut Output<'_>) {
    bits::pack(isa, codes, 0, code_width(entries), out.room());
    out.advance(bits::packed_len(codes.len(), code_width(entries)));
}

/// Takes a column off `input` and fills `values`. `None` if it is not valid.
pub(super) fn take(isa: Isa, input: &mut &[u8], values: &mut [u64]) -> Option<()> {
    let first = *input.first()?;
    if first == DICTIONARY {
        let (mut entries, len) = ([0; MAX_ENTRIES + 1], usize::from(input.split_off(..2)?[1]));
        take_packed(isa, input, &mut entries[..len])?;
        return take_codes(isa, input, &entries, len, values);
    }
    if first & TRANSFORMED == 0 {
        return take_packed(isa, input, values);
    }
    let (mut flags, mut count) = (take_byte(input)? & !TRANSFORMED, values.len());
    let mut applied = [None; Transform::ALL.len()];
    for (transform, applied) in Transform::ALL.into_iter().zip(&mut applied) {
        if flags & transform.flag() != 0 {
            count = applied.insert(transform.take(isa, input, count)?).count_left;
            flags ^= transform.flag();
        }
    }
    let start = values.len() - count;
    take_packed(isa, input, &mut values[start..])?;
    applied.iter().rev().flatten().for_each(|applied| applied.reverse(isa, values));
    (flags == 0).then_some(())
}

fn take_packed(isa: Isa, input: &mut &[u8], values: &mut [u64]) -> Option<()> {
    let width =
        Some(take_byte(input)?.into()).filter(|&width| width <= bits::MAX_NARROW || width == u64::BITS)?;
    let base = take_signed(input)?;
    take_bits(isa, input, base, width, values)
}

fn take_bits(isa: Isa, input: &mut &[u8], base: u64, width: u32, values: &mut [u64]) -> Option<()> {
    let packed = *input;
    input.split_off(..bits::packed_len(values.len(), width))?;
    bits::unpack(isa, packed, base, width, values);
    Some(())
}

/// Takes the codes of a dictionary with `len` entries, and fills `values` with the entries that they name.
/// The other `entries` are zero, so a code past the last means zero.
pub(super) fn take_codes(
    isa: Isa,
    input: &mut &[u8],
    entries: &[u64; MAX_ENTRIES + 1],
    len: usize,
    values: &mut [u64],
) -> Option<()> {
    take_bits(isa, input, 0, (len > 0).then(|| code_width(len))?, values)?;
    values.iter_mut().for_each(|value| *value = entries[usize::from(*value as u8)]);
    Some(())
}
