//! Sorting entries by their whole keys: a radix sort on ten bytes, and again on the next ten where those tie.

use super::entry::{Entry, KEY_BYTES};
use super::radix::{self, Counters};
use super::{Order, common_prefix};
use crate::store::{Arena, Frame};

/// How many entries ahead a tied record is prefetched.
const LOOKAHEAD: usize = 16;

/// Sorts entries that hold their keys' bytes from offset `depth` on. Under a caller's comparator, entries
/// hold only the key's prefix, and the comparator orders those whose prefix is equal.
pub(crate) fn sort_entries(
    entries: &mut [Entry],
    scratch: &mut [Entry],
    arena: &Arena,
    order: &Order,
    depth: usize,
) {
    let counters = &mut [0; _];
    if order.is_bytewise() {
        return sort_by_bytes(entries, scratch, arena, depth, counters);
    }
    radix::sort(entries, scratch, counters);
    let key = |entry: &Entry| &arena.frame(entry.place()).key()[order.prefix.len()..];
    for same_prefix in entries.chunk_by_mut(|a, b| a.ties_with(*b)) {
        same_prefix.sort_unstable_by(|a, b| order.keys.compare(key(a), key(b)).then(a.cmp(b)));
    }
}

fn sort_by_bytes(
    mut entries: &mut [Entry],
    scratch: &mut [Entry],
    arena: &Arena,
    mut depth: usize,
    counters: &mut Counters,
) {
    loop {
        radix::sort(entries, scratch, counters);
        // A tie of more than half the entries is settled by this loop and not by a call, which bounds the
        // recursion.
        let (mut majority, mut start, mut prefetched) = (None, 0, 1);
        while start + 1 < entries.len() {
            let first = entries[start];
            if !(first.has_more() && first.ties_with(entries[start + 1])) {
                start += 1;
                continue;
            }
            let end = start + entries[start..].iter().take_while(|entry| entry.ties_with(first)).count();
            prefetch_ties(
                &entries[prefetched.max(end) - 1..entries.len().min(end + 2 * LOOKAHEAD)],
                arena,
                depth,
            );
            prefetched = entries.len().min(end + 2 * LOOKAHEAD);
            if end - start > entries.len() / 2 {
                majority = Some(start..end);
            } else {
                let deeper = descend(&mut entries[start..end], arena, depth + KEY_BYTES);
                sort_by_bytes(&mut entries[start..end], scratch, arena, deeper, counters);
            }
            start = end;
        }
        let Some(tie) = majority else { return };
        entries = &mut entries[tie];
        depth = descend(entries, arena, depth + KEY_BYTES);
    }
}

#[inline]
fn prefetch_ties(entries: &[Entry], arena: &Arena, depth: usize) {
    for pair in entries.windows(2).filter(|pair| pair[0].ties_with(pair[1])) {
        pair.iter().for_each(|entry| arena.prefetch(entry.place(), Frame::HEADER + depth + 2 * KEY_BYTES));
    }
}

/// Refills tied entries with their keys' bytes from `depth` on, skipping any that all share. Returns the
/// depth used.
fn descend(entries: &mut [Entry], arena: &Arena, mut depth: usize) -> usize {
    remake(entries, arena, depth);
    if entries[0].has_more() && entries.iter().all(|entry| entry.ties_with(entries[0])) {
        let rest = |entry: &Entry| &arena.frame(entry.place()).key()[depth..];
        let shared = entries
            .iter()
            .fold(rest(&entries[0]), |shared, entry| &shared[..common_prefix(shared, rest(entry))]);
        depth += shared.len();
        remake(entries, arena, depth);
    }
    depth
}

fn remake(entries: &mut [Entry], arena: &Arena, depth: usize) {
    for at in 0..entries.len() {
        if let Some(ahead) = entries.get(at + LOOKAHEAD) {
            arena.prefetch(ahead.place(), Frame::HEADER + depth + KEY_BYTES);
        }
        entries[at] = Entry::new(arena.tail(entries[at].place()), entries[at].place(), depth, usize::MAX);
    }
}
