//! Probing one hash table, a batch of keys at a time, and then scanning it for the rows that are yielded without a partner.

use super::hash_table::{HashTable, LOOKUP_BATCH};
use super::kind::{Alone, Rules};
use super::matcher::Sink;
use super::overflow::Overflow;
use crate::error::Result;
use crate::store::{Frame, Place};

pub(super) struct Probe {
    pub(super) table: HashTable,
    pub(super) rules: Rules,
    /// What was found for the next frames. Those from `at` to `len` are still to be done.
    lookups: [Lookup; LOOKUP_BATCH],
    at: usize,
    len: usize,
    /// The next record for `finish` to scan. It is `None` if no build row is ever yielded alone.
    unscanned: Option<Place>,
}

#[derive(Clone, Copy, Default)]
struct Lookup {
    /// Whether the frame was stored, to probe its partition's table later.
    is_stored: bool,
    is_matched: bool,
    /// The next record to pair it with.
    partner: Option<Place>,
}

impl Probe {
    /// The table must be indexed.
    pub(super) fn new(table: HashTable, rules: Rules) -> Self {
        let unscanned = table.first().filter(|_| rules.build != Alone::Never);
        Self { table, rules, lookups: [Lookup::default(); _], at: 0, len: 0, unscanned }
    }

    /// Yields the rows of `frames`. Returns false if the sink is full first. With an `overflow`, the table holds only
    /// some partitions.
    #[inline]
    pub(super) fn run(
        &mut self,
        frames: &mut &[u8],
        mut overflow: Option<&mut Overflow>,
        sink: &mut impl Sink,
    ) -> Result<bool> {
        let rules = self.rules;
        while !frames.is_empty() {
            if self.at == self.len {
                self.look_up(frames, overflow.as_deref_mut())?;
            }
            let (frame, lookup) = (Frame::at(frames), &mut self.lookups[self.at]);
            while let Some(place) = lookup.partner {
                let record = self.table.record(place);
                if !sink.put(rules.pair(record.frame.value(), frame), place.0)? {
                    return Ok(false);
                }
                lookup.partner = record.link;
            }
            let stands_alone = !lookup.is_stored && rules.probe.applies(lookup.is_matched);
            if stands_alone && !sink.put(rules.probe_alone(frame, lookup.is_matched), 0)? {
                return Ok(false);
            }
            (self.at, *frames) = (self.at + 1, &frames[frame.size()..]);
        }
        Ok(true)
    }

    fn look_up(&mut self, frames: &[u8], overflow: Option<&mut Overflow>) -> Result<()> {
        let (mut keys, mut stored) = ([None; LOOKUP_BATCH], [false; LOOKUP_BATCH]);
        let len =
            keys.iter_mut().zip(Frame::all(frames)).map(|(key, frame)| *key = Some(frame.key())).count();
        if let Some(overflow) = overflow {
            overflow.divert(frames, &mut keys[..len], &mut stored)?;
        }
        let marks = self.rules.build != Alone::Never && !self.rules.has_condition;
        for ((lookup, first), is_stored) in
            self.lookups.iter_mut().zip(self.table.find_all(&keys)).zip(stored)
        {
            *lookup = Lookup {
                is_stored,
                is_matched: first.is_some(),
                partner: first.filter(|_| self.rules.pairs),
            };
            first.filter(|_| marks).inspect(|&first| self.table.mark_key(first));
        }
        (self.at, self.len) = (0, len);
        Ok(())
    }

    /// Yields no more pairs for the frame at which the last run stopped.
    pub(super) fn skip_partners(&mut self) {
        self.lookups[self.at].partner = None;
    }

    /// Yields the build rows that come without a partner, after the last probe. Returns false if the sink is full first.
    pub(super) fn finish(&mut self, sink: &mut impl Sink) -> Result<bool> {
        if self.unscanned == self.table.first() && self.unscanned.is_some() && sink.owes_marks() {
            return Ok(false);
        }
        while let Some(place) = self.unscanned {
            let record = self.table.record(place);
            let row = self.rules.build_alone(record.frame, record.is_matched);
            if self.rules.build.applies(record.is_matched) && !sink.put(row, 0)? {
                return Ok(false);
            }
            self.unscanned = self.table.after(place);
        }
        Ok(true)
    }
}
