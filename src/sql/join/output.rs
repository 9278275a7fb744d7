//! A joined row, in the bytes that Spark's projection would give it.

use std::ops::Range;

use super::builder::{JoinColumn, Side};
use super::values::{LargeValues, is_large};
use crate::error::{Error, Result, check_range};
use crate::memory::copy_short;
use crate::sql::row::{DataType, LARGE_DECIMAL_ROOM, Part, RowBatch, RowWriter, malformed};
use crate::store::ReadAt;

/// The left row and the right one. Of a large row, only the null bits and the slots are here.
type Sources<'a> = [Option<&'a [u8]>; 2];

pub(super) struct Output {
    slots_at: usize,
    fixed_size: usize,
    /// The size of the null bits and the slots in each side's rows, as `fixed_size` is in the output.
    fixed_sizes: [usize; 2],
    stretches: Vec<Stretch>,
    regions: Vec<Region>,
    /// The bytes after the row in a small value.
    trailer: usize,
    /// The fields that say whether the row has a match.
    flags: Vec<usize>,
}

/// Fields that are neighbours both in a side's row and in the output, so that their slots are copied at once.
struct Stretch {
    side: usize,
    from: usize,
    to: usize,
    len: usize,
    /// Where the side's slots begin.
    slots_at: usize,
}

/// Fields of one side whose values follow one another after the output's slots.
struct Region {
    side: usize,
    fields: Vec<Variable>,
    /// Whether they are all such fields of the side, in its order, so that their values can be copied at once.
    is_whole: bool,
}

/// A field whose value lies after the slots.
struct Variable {
    from: usize,
    from_slot: usize,
    to_slot: usize,
    /// The room that even a null keeps.
    least_room: usize,
}

impl Variable {
    /// Where its value is in its row, and how much room that takes in the output.
    #[inline(always)]
    fn find(&self, row: Option<&[u8]>) -> Option<(Range<usize>, usize)> {
        let row = row.filter(|row| !is_null(row, self.from))?;
        let slot = u64::from_le_bytes(*row[self.from_slot..].first_chunk().expect("the row has its slots"));
        let (start, len) = ((slot >> 32) as usize, slot as u32 as usize);
        Some((start..start + len, len.next_multiple_of(8).max(self.least_room)))
    }
}

impl Output {
    pub(super) fn new(sides: &[Side; 2], columns: &[JoinColumn], trailer: usize) -> Result<Self> {
        let slots_at = |fields: usize| RowWriter::fixed_size(fields) - 8 * fields;
        let mut output = Self {
            slots_at: slots_at(columns.len()),
            fixed_size: RowWriter::fixed_size(columns.len()),
            fixed_sizes: sides.each_ref().map(|side| RowWriter::fixed_size(side.schema.len())),
            stretches: vec![],
            regions: vec![],
            trailer,
            flags: vec![],
        };
        for (to, &column) in columns.iter().enumerate() {
            let (side, from) = match column {
                JoinColumn::Left(from) => (0, from),
                JoinColumn::Right(from) => (1, from),
                JoinColumn::IsMatched => {
                    output.flags.push(to);
                    continue;
                }
            };
            let (schema, slots_at) = (&sides[side].schema, slots_at(sides[side].schema.len()));
            let missing =
                || Error::InvalidArgument(format!("a row of {} fields has no field {from}", schema.len()));
            let data_type = schema.get(from).ok_or_else(missing)?;
            match output.stretches.last_mut() {
                Some(last) if (last.side, last.from + last.len, last.to + last.len) == (side, from, to) => {
                    last.len += 1;
                }
                _ => output.stretches.push(Stretch { side, from, to, len: 1, slots_at }),
            }
            if data_type.is_variable() {
                let least_room = if *data_type == DataType::LargeDecimal { LARGE_DECIMAL_ROOM } else { 0 };
                let field = Variable {
                    from,
                    from_slot: slots_at + 8 * from,
                    to_slot: output.slots_at + 8 * to,
                    least_room,
                };
                match output.regions.last_mut() {
                    Some(last) if last.side == side => last.fields.push(field),
                    _ => output.regions.push(Region { side, fields: vec![field], is_whole: false }),
                }
            }
        }
        for region in &mut output.regions {
            let all = sides[region.side].schema.iter().enumerate().filter(|(_, it)| it.is_variable());
            region.is_whole = all.map(|(field, _)| field).eq(region.fields.iter().map(|field| field.from));
        }
        Ok(output)
    }

    /// Whether any field comes from this side.
    pub(super) fn uses(&self, side: usize) -> bool {
        self.stretches.iter().any(|stretch| stretch.side == side)
    }

    /// Adds the row of these values. Returns false if the batch is full.
    #[inline]
    pub(super) fn write(
        &self,
        values: Sources<'_>,
        is_matched: bool,
        large: &LargeValues,
        out: &mut RowBatch,
    ) -> Result<bool> {
        if values.iter().flatten().any(|value| is_large(value)) {
            return self.write_in_parts(values, is_matched, large, out);
        }
        let size = self.size::<true>(values);
        // The size is a sum of lengths that are not checked yet, so a damaged one must not be allocated.
        if size > RowBatch::CAPACITY {
            return self.write_in_parts(values, is_matched, large, out);
        }
        let Some(row) = out.add(size) else { return Ok(false) };
        let (fixed, mut rest) = row.split_at_mut(self.fixed_size);
        self.lay_out::<true>(
            fixed,
            values,
            is_matched,
            #[inline(always)]
            |side, value, room| {
                let room = rest.split_off_mut(..room).expect("the row has room");
                // The source's padding comes along, since whole words are quicker to copy.
                let padded = value.start..value.start + value.len().next_multiple_of(8);
                let bytes = values[side].unwrap_or_default().get(padded).ok_or_else(malformed)?;
                if bytes.len() < room.len() {
                    room.fill(0);
                }
                copy_short(&mut room[..bytes.len()], bytes);
                Ok(())
            },
        )?;
        Ok(true)
    }

    #[cold]
    fn write_in_parts(
        &self,
        values: Sources<'_>,
        is_matched: bool,
        large: &LargeValues,
        out: &mut RowBatch,
    ) -> Result<bool> {
        if !out.is_empty() {
            return Ok(false);
        }
        let (blobs, mut starts) = (values.map(|value| large.row(value?)), [vec![], vec![]]);
        for side in [0, 1] {
            if let Some(blob) = &blobs[side] {
                starts[side].resize(self.fixed_sizes[side], 0);
                blob.read_at(&mut starts[side], 0)?;
            }
        }
        let rows =
            [0, 1].map(|side| if blobs[side].is_some() { Some(&starts[side][..]) } else { values[side] });
        let size =
            check_range("the size of a joined row", self.size::<false>(rows), 0..=i32::MAX as usize - 8)?;
        let (mut fixed, mut parts) = (vec![0; self.fixed_size], vec![Part::prefix(size)]);
        self.lay_out::<false>(&mut fixed, rows, is_matched, |side, value, room| {
            let padding = Part::Bytes(vec![0; room - value.len()]);
            let bytes = match &blobs[side] {
                Some(blob) => (value.end <= blob.size()).then(|| Part::Blob(blob.part(value))),
                None => rows[side].unwrap_or_default().get(value).map(|bytes| Part::Bytes(bytes.into())),
            };
            parts.extend([bytes.ok_or_else(malformed)?, padding]);
            Ok(())
        })?;
        parts.insert(1, Part::Bytes(fixed));
        out.set_large(parts).map(|()| true)
    }

    /// Where a region's values are in its side's row, if they can be copied at once. That needs small rows, which are in memory.
    #[inline(always)]
    fn at_once<const ARE_SMALL: bool>(&self, region: &Region, rows: Sources<'_>) -> Option<Range<usize>> {
        let row = rows[region.side].filter(|_| ARE_SMALL && region.is_whole)?;
        Some(self.fixed_sizes[region.side]..row.len() - self.trailer)
    }

    #[inline(always)]
    fn size<const ARE_SMALL: bool>(&self, rows: Sources<'_>) -> usize {
        let mut size = self.fixed_size;
        for region in &self.regions {
            let room =
                |field: &Variable| field.find(rows[region.side]).map_or(field.least_room, |(_, room)| room);
            size += match self.at_once::<ARE_SMALL>(region, rows) {
                Some(values) => values.len(),
                None => region.fields.iter().map(room).sum(),
            };
        }
        size
    }

    /// Fills the null bits and the slots. It gives `put` each variable-length value's side, its range there and its room.
    #[inline(always)]
    fn lay_out<const ARE_SMALL: bool>(
        &self,
        fixed: &mut [u8],
        rows: Sources<'_>,
        is_matched: bool,
        mut put: impl FnMut(usize, Range<usize>, usize) -> Result<()>,
    ) -> Result<()> {
        let (null_bits, slots) = fixed.split_at_mut(self.slots_at);
        match null_bits.len() {
            8 => null_bits[..8].fill(0),
            _ => null_bits.fill(0),
        }
        for &Stretch { side, from, to, len, slots_at } in &self.stretches {
            let slots = &mut slots[8 * to..][..8 * len];
            match rows[side] {
                Some(row) => copy_short(slots, &row[slots_at + 8 * from..][..8 * len]),
                None => slots.fill(0),
            }
            if rows[side].is_none_or(|row| slots_at > 8 || row[..8] != [0; 8]) {
                for (from, to) in (from..from + len).zip(to..) {
                    null_bits[to / 8] |=
                        u8::from(rows[side].is_none_or(|row| is_null(row, from))) << (to % 8);
                }
            }
        }
        for &field in &self.flags {
            slots[8 * field..][..8].copy_from_slice(&u64::from(is_matched).to_le_bytes());
        }
        let mut end = self.fixed_size;
        for region in &self.regions {
            if let Some(values) = self.at_once::<ARE_SMALL>(region, rows) {
                let shift = (end.wrapping_sub(values.start) as u64) << 32;
                for field in &region.fields {
                    let slot = fixed[field.to_slot..].first_chunk_mut().expect("the row has its slots");
                    // A null has no offset, unless its type keeps room for a value.
                    let old = u64::from_le_bytes(*slot);
                    *slot = if old == 0 { 0 } else { old.wrapping_add(shift) }.to_le_bytes();
                }
                end += values.len();
                put(region.side, values.clone(), values.len())?;
                continue;
            }
            for field in &region.fields {
                let found = field
                    .find(rows[region.side])
                    .or((field.least_room > 0).then_some((0..0, field.least_room)));
                let slot = found.as_ref().map_or(0, |(value, _)| (end as u64) << 32 | value.len() as u64);
                fixed[field.to_slot..][..8].copy_from_slice(&slot.to_le_bytes());
                if let Some((value, room)) = found {
                    put(region.side, value, room)?;
                    end += room;
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn is_null(row: &[u8], field: usize) -> bool {
    row[field / 8] >> (field % 8) & 1 == 1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::key::RowKey;

    #[test]
    fn values_are_copied_at_once_if_the_output_has_all_of_a_small_row_in_order() {
        let side = Side { schema: vec![DataType::Bytes; 2], key: RowKey::new(2, []).unwrap() };
        let columns = [JoinColumn::Left(0), JoinColumn::Left(1), JoinColumn::Right(1)];
        let output = Output::new(&[side.clone(), side], &columns, 8).unwrap();
        let (rows, [all, some]) = ([Some(&[0; 48][..]); 2], &output.regions[..]) else { panic!() };
        assert_eq!(output.at_once::<true>(all, rows), Some(24..40));
        assert_eq!((output.at_once::<true>(some, rows), output.at_once::<false>(all, rows)), (None, None));
    }
}
