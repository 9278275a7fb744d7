//! The merge join: walking two sorted sides in step.
//!
//! Rows come by key, then in the probe side's order, then in the build side's. It reads no further than it must, and
//! looks at the probe side first.

use std::cmp::Ordering;

use super::JoinSide;
use super::kind::{Alone, Rules};
use super::matcher::{Inputs, Progress, Sink};
use crate::error::Result;
use crate::memory::{Reservation, TaskMemory, copy_short, same_short};
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, FrameBatch, RowCursor, RowStore};

pub(crate) struct MergeJoin {
    rules: Rules,
    phase: Phase,
    /// The key that both sides have.
    key: FrameBatch,
    /// The build side's values of that key, which are read again for each probe row. Only pairs need them.
    group: RowStore,
    cursor: RowCursor,
    /// The number of the value that the cursor comes to next.
    position: u64,
    /// Whether the current probe row is to get no more partners.
    is_satisfied: bool,
    /// Under a condition, a bit for each of the group's values, and the reservation that pays for them.
    marks: Vec<u64>,
    reserved: Reservation,
}

#[derive(Clone, Copy)]
enum Phase {
    /// The side with the lower key moves on.
    Seeking,
    /// The build side's rows of the shared key are taken.
    Collecting,
    /// The probe side's rows of that key are taken.
    Probing,
    /// Under a condition, the group is scanned for the build rows that are yielded without a partner, by their marks.
    Scanning,
}

impl MergeJoin {
    /// It may wait for its minimum memory.
    pub(crate) fn new(rules: Rules, spill: &SpillSettings, task: &TaskMemory) -> Result<Self> {
        let group = RowStore::new(spill, task)?;
        Ok(Self {
            rules,
            phase: Phase::Seeking,
            key: FrameBatch::allocate(task)?,
            cursor: group.cursor()?,
            group,
            position: 0,
            is_satisfied: false,
            marks: vec![],
            reserved: task.reserve(0, "a join's marks")?,
        })
    }

    /// Yields rows until the sink is full or a side runs out. Keys are equal if their bytes are, and are in the
    /// order of `compare`.
    #[inline]
    pub(crate) fn run(
        &mut self,
        inputs: &mut Inputs<'_>,
        compare: impl Fn(&[u8], &[u8]) -> Result<Ordering>,
        sink: &mut impl Sink,
    ) -> Result<Progress> {
        self.key.task().cancel_token().check()?;
        let [left, right] = inputs;
        let (build, probe) =
            if self.rules.build_side == JoinSide::Left { (left, right) } else { (right, left) };
        loop {
            let stop = match self.phase {
                Phase::Seeking => self.seek(build, probe, &compare, sink)?,
                Phase::Collecting => self.collect(build, sink)?,
                Phase::Probing => self.probe(probe, sink)?,
                Phase::Scanning => self.scan(sink)?,
            };
            if let Some(progress) = stop {
                return Ok(progress);
            }
        }
    }

    /// Notes that a candidate's build row has a match.
    pub(crate) fn mark(&mut self, build_row: u64) {
        self.marks[build_row as usize / 64] |= 1 << (build_row % 64);
    }

    /// Yields no more pairs for the probe row at which the last run stopped.
    pub(crate) fn skip_partners(&mut self) {
        self.is_satisfied = true;
    }

    pub(crate) fn metrics(&self) -> SpillMetrics {
        self.group.metrics().unwrap_or_default()
    }

    /// Advances to a key that both sides have. Like each phase's method, it returns `None` when the next phase begins.
    #[inline(always)]
    fn seek<'a>(
        &mut self,
        build: &mut Option<&'a [u8]>,
        probe: &mut Option<&'a [u8]>,
        compare: impl Fn(&[u8], &[u8]) -> Result<Ordering>,
        sink: &mut impl Sink,
    ) -> Result<Option<Progress>> {
        let rules = self.rules;
        loop {
            let order = match (*build, *probe) {
                (_, Some([])) => return Ok(Some(Progress::Needs(rules.probe_side()))),
                (Some([]), _) if probe.is_some() || rules.build.applies(false) => {
                    return Ok(Some(Progress::Needs(rules.build_side)));
                }
                (Some(ours), Some(theirs)) => compare(Frame::at(ours).key(), Frame::at(theirs).key())?,
                (Some(_), None) if rules.build.applies(false) => Ordering::Less,
                (None, Some(_)) if rules.probe.applies(false) => Ordering::Greater,
                _ => return Ok(Some(Progress::Done)),
            };
            let (frames, alone) =
                if order.is_le() { (&mut *build, rules.build) } else { (&mut *probe, rules.probe) };
            let frame = Frame::at(frames.expect("the lower side has not ended"));
            if order.is_eq() {
                self.key.clear();
                copy_short(self.key.extend(frame.key().len())?, frame.key());
                self.marks.clear();
                (self.position, self.phase) = (0, Phase::Collecting);
                return self.group.clear().map(|()| None);
            }
            let row =
                if order.is_lt() { rules.build_alone(frame, false) } else { rules.probe_alone(frame, false) };
            if alone.applies(false) && !sink.put(row, 0)? {
                return Ok(Some(Progress::Full));
            }
            pass(frames, frame);
        }
    }

    #[inline(always)]
    fn collect(&mut self, build: &mut Option<&[u8]>, sink: &mut impl Sink) -> Result<Option<Progress>> {
        while let Some(frame) = self.next_of_key(*build) {
            if self.rules.pairs {
                self.group.push(frame.value())?;
                self.position += 1;
            } else if self.rules.build.applies(true) && !sink.put(self.rules.build_alone(frame, true), 0)? {
                return Ok(Some(Progress::Full));
            }
            pass(build, frame);
        }
        if build.is_some_and(<[u8]>::is_empty) {
            return Ok(Some(Progress::Needs(self.rules.build_side)));
        }
        if self.keeps_marks() {
            self.marks.resize(self.position.div_ceil(64) as usize, 0);
            self.reserved
                .charge_for_list(size_of_val(&self.marks[..]).saturating_sub(self.reserved.bytes()))?;
        }
        self.rewind();
        self.phase = Phase::Probing;
        Ok(None)
    }

    #[inline(always)]
    fn probe(&mut self, probe: &mut Option<&[u8]>, sink: &mut impl Sink) -> Result<Option<Progress>> {
        let rules = self.rules;
        while let Some(frame) = self.next_of_key(*probe) {
            while !self.is_satisfied
                && let Some(mut values) = self.cursor.next_rows(&self.group)?
            {
                while let Some(value) = values.peek() {
                    if !sink.put(rules.pair(value, frame), self.position)? {
                        return Ok(Some(Progress::Full));
                    }
                    values.next();
                    self.position += 1;
                }
            }
            if rules.probe.applies(true) && !sink.put(rules.probe_alone(frame, true), 0)? {
                return Ok(Some(Progress::Full));
            }
            self.rewind();
            pass(probe, frame);
        }
        if probe.is_some_and(<[u8]>::is_empty) {
            return Ok(Some(Progress::Needs(rules.probe_side())));
        }
        self.phase = if self.keeps_marks() { Phase::Scanning } else { Phase::Seeking };
        Ok(None)
    }

    fn scan(&mut self, sink: &mut impl Sink) -> Result<Option<Progress>> {
        if self.position == 0 && sink.owes_marks() {
            return Ok(Some(Progress::Full));
        }
        while let Some(mut values) = self.cursor.next_rows(&self.group)? {
            while let Some(value) = values.peek() {
                let is_matched = self.marks[self.position as usize / 64] >> (self.position % 64) & 1 == 1;
                let row = self.rules.row(self.key.bytes(), Some(value), None, is_matched);
                if self.rules.build.applies(is_matched) && !sink.put(row, 0)? {
                    return Ok(Some(Progress::Full));
                }
                values.next();
                self.position += 1;
            }
        }
        self.phase = Phase::Seeking;
        Ok(None)
    }

    /// The first of `frames`, if there is one and it has the shared key.
    #[inline(always)]
    fn next_of_key<'a>(&self, frames: Option<&'a [u8]>) -> Option<Frame<'a>> {
        frames.filter(|it| !it.is_empty()).map(Frame::at).filter(|it| same_short(it.key(), self.key.bytes()))
    }

    #[inline(always)]
    fn keeps_marks(&self) -> bool {
        self.rules.has_condition && self.rules.build != Alone::Never
    }

    #[inline(always)]
    fn rewind(&mut self) {
        self.cursor.rewind();
        (self.position, self.is_satisfied) = (0, false);
    }
}

/// Moves past `frame`, which is the first of `frames`.
#[inline(always)]
fn pass(frames: &mut Option<&[u8]>, frame: Frame<'_>) {
    *frames = frames.map(|frames| &frames[frame.size()..]);
}
