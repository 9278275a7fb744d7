//! A batch of frames as a stream of keys and a stream of values, in the shape that `packed` stores by column.
//!
//! That shape is Spark SQL's row: a big-endian length, and then two words or more. A key or a value follows its length
//! as it is, which suits values that are rows. If all in the batch have one length, they are padded to whole words.
//! The words of such keys are read as big-endian numbers, so that sorted keys become rising integers.

use super::Frame;
use crate::memory::copy_short;
use crate::storage::runs::Streams;

const PREFIX: usize = size_of::<u32>();
const WORD: usize = size_of::<u64>();

pub(crate) struct FrameStreams;

/// `split` gives each stream a number for `join`, its *note*: the length that all its items have, or this if they differ.
const VARYING: u32 = u32::MAX;

impl Streams for FrameStreams {
    fn split(&self, batch: &[u8], [keys, values]: [&mut [u8]; 2]) -> Option<[(usize, u32); 2]> {
        let first = Frame::at(batch);
        let (key_len, value_len) = (first.key().len(), first.value().len());
        // If all frames have the same header, they are found by a fixed stride, without waiting to load each one's length.
        let header = &batch[..Frame::HEADER];
        let frames = batch.chunks_exact(first.size());
        if frames.remainder().is_empty() && frames.clone().all(|frame| frame[..Frame::HEADER] == *header) {
            let value_at = Frame::HEADER + key_len;
            return Some([
                put_padded::<true>(
                    frames.clone().map(|frame| &frame[Frame::HEADER..value_at]),
                    key_len,
                    keys,
                )?,
                put_padded::<false>(frames.map(|frame| &frame[value_at..]), value_len, values)?,
            ]);
        }
        let (mut same_keys, mut same_values) = (true, true);
        for frame in Frame::all(batch) {
            same_keys &= frame.key().len() == key_len;
            same_values &= frame.value().len() == value_len;
        }
        let (all_keys, all_values) = (Frame::all(batch).map(Frame::key), Frame::all(batch).map(Frame::value));
        Some([
            if same_keys {
                put_padded::<true>(all_keys, key_len, keys)
            } else {
                put_varying(all_keys, keys)
            }?,
            if same_values {
                put_padded::<false>(all_values, value_len, values)
            } else {
                put_varying(all_values, values)
            }?,
        ])
    }

    fn join(
        &self,
        [(mut keys, key_note), (mut values, value_note)]: [(&[u8], u32); 2],
        batch: &mut [u8],
    ) -> usize {
        let mut filled = 0;
        while !keys.is_empty() {
            let ((key, key_len), (value, value_len)) =
                (take(&mut keys, key_note), take(&mut values, value_note));
            let size = Frame::HEADER + key_len + value_len;
            let (header, rest) = batch[filled..filled + size].split_at_mut(Frame::HEADER);
            let (key_room, value_room) = rest.split_at_mut(key_len);
            header.copy_from_slice(&Frame::header(key_len, value_len));
            if key_note == VARYING {
                copy_short(key_room, key)
            } else {
                restore_key(key, key_room)
            }
            copy_short(value_room, &value[..value_len]);
            filled += size;
        }
        filled
    }
}

fn padded(len: usize) -> usize {
    len.next_multiple_of(WORD).max(2 * WORD)
}

/// Returns the stream's length and its note.
fn put_varying<'a>(items: impl Iterator<Item = &'a [u8]>, stream: &mut [u8]) -> Option<(usize, u32)> {
    let mut filled = 0;
    for item in items {
        let (prefix, room) = stream.get_mut(filled..filled + PREFIX + item.len())?.split_at_mut(PREFIX);
        prefix.copy_from_slice(&(item.len() as u32).to_be_bytes());
        copy_short(room, item);
        filled += PREFIX + item.len();
    }
    Some((filled, VARYING))
}

/// The same for items that all have `len` bytes.
#[inline(always)]
fn put_padded<'a, const ARE_KEYS: bool>(
    items: impl Iterator<Item = &'a [u8]>,
    len: usize,
    stream: &mut [u8],
) -> Option<(usize, u32)> {
    let (size, mut filled) = (padded(len), 0);
    for item in items {
        let (prefix, room) = stream.get_mut(filled..filled + PREFIX + size)?.split_at_mut(PREFIX);
        prefix.copy_from_slice(&(size as u32).to_be_bytes());
        room[size - 2 * WORD..].fill(0);
        if ARE_KEYS {
            key_as_numbers(item, room)
        } else {
            copy_short(&mut room[..len], item)
        }
        filled += PREFIX + size;
    }
    Some((filled, len as u32))
}

/// Writes each eight bytes of a key, and then the rest, as a little-endian word of their big-endian value.
#[inline(always)]
fn key_as_numbers(key: &[u8], room: &mut [u8]) {
    let ((whole, rest), words) = (key.as_chunks::<WORD>(), room.as_chunks_mut::<WORD>().0);
    for (word, bytes) in words.iter_mut().zip(whole) {
        *word = u64::from_be_bytes(*bytes).to_le_bytes();
    }
    if !rest.is_empty() {
        let number = match key.last_chunk() {
            Some(&last) => u64::from_be_bytes(last) & u64::MAX >> (8 * (WORD - rest.len())),
            None => rest.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)),
        };
        words[whole.len()] = number.to_le_bytes();
    }
}

#[inline(always)]
fn restore_key(numbers: &[u8], key: &mut [u8]) {
    let (words, len) = (numbers.as_chunks::<WORD>().0, key.len());
    if !len.is_multiple_of(WORD) {
        let rest = u64::from_le_bytes(words[len / WORD]).to_be_bytes();
        // The zeros at the start of this word land on bytes that are written next.
        match key.last_chunk_mut() {
            Some(last) => *last = rest,
            None => key.copy_from_slice(&rest[WORD - len..]),
        }
    }
    for (bytes, word) in key.as_chunks_mut::<WORD>().0.iter_mut().zip(words) {
        *bytes = u64::from_le_bytes(*word).to_be_bytes();
    }
}

/// Takes the next item off a stream. Returns it with any padding, and its own length.
#[inline(always)]
fn take<'a>(stream: &mut &'a [u8], note: u32) -> (&'a [u8], usize) {
    let (&prefix, rest) = stream.split_first_chunk().expect("the streams have as many items");
    let len = if note == VARYING { u32::from_be_bytes(prefix) } else { note } as usize;
    let item;
    (item, *stream) = rest.split_at(if note == VARYING { len } else { padded(len) });
    (item, len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_of_any_lengths_are_restored() {
        let bytes: Vec<u8> = (1..=100).collect();
        for (key_len, value_len, varies) in (0..26)
            .flat_map(|key| (0..26).flat_map(move |value| (0..4).map(move |varies| (key, value, varies))))
        {
            let frame = |n: usize| {
                let key = &bytes[n..][..key_len + n * (varies & 1)];
                let value = &bytes[2 * n..][..value_len + n * (varies >> 1)];
                [&Frame::header(key.len(), value.len())[..], key, value].concat()
            };
            let batch: Vec<u8> = (0..5).flat_map(frame).collect();
            let (mut keys, mut values, mut restored) = ([0xDD; 300], [0xDD; 300], [0xDD; 400]);
            assert!(FrameStreams.split(&batch, [&mut keys[..19], &mut values]).is_none());
            let [key, value] = FrameStreams.split(&batch, [&mut keys, &mut values]).unwrap();
            let len =
                FrameStreams.join([(&keys[..key.0], key.1), (&values[..value.0], value.1)], &mut restored);
            assert_eq!(restored[..len], batch);
        }
    }
}
