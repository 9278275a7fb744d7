//! One sorted source out of several, with the values of equal keys folded into one if that is wanted.

use std::sync::Arc;

use super::{BatchSource, Cursor};
use crate::error::Result;
use crate::memory::{Reservation, copy_short, same_short};
use crate::sort::Order;
use crate::sort::keyed::Tournament;
use crate::store::{Frame, FrameBatch};

/// Joins the values of equal keys.
pub(crate) trait Fold: Send + Sync {
    /// How many bytes `state` gains from `later`.
    fn growth(&self, state: &[u8], later: &[u8]) -> usize;

    /// Adds `later` to `state`, which has been extended by its growth.
    fn fold(&self, state: &mut [u8], later: &[u8]) -> Result<()>;
}

/// How runs become one.
#[derive(Clone, Default)]
pub(crate) struct MergeRules {
    pub(crate) order: Order,
    pub(crate) fold: Option<Arc<dyn Fold>>,
}

pub(crate) struct Merge {
    sources: Vec<Cursor>,
    tournament: Tournament,
    fold: Option<Arc<dyn Fold>>,
    /// Pays for `sources` and the tournament, unless the merge's owner does.
    _lists: Option<Reservation>,
}

impl Merge {
    /// The memory per source, beside its buffer.
    pub(crate) const SOURCE_COST: usize = 2 * size_of::<Cursor>() + Tournament::SOURCE_COST;

    /// `sources` are oldest first, which is the order that equal keys keep.
    pub(crate) fn new(
        mut sources: Vec<Cursor>,
        rules: MergeRules,
        lists: Option<Reservation>,
    ) -> Result<Self> {
        sources.iter_mut().try_for_each(Cursor::load)?;
        let key = |source: usize| sources[source].front().map(Frame::key);
        let tournament = Tournament::new(rules.order, sources.len(), key);
        Ok(Self { sources, tournament, fold: rules.fold, _lists: lists })
    }

    pub(super) fn free_into(self, reserved: &mut Reservation) {
        self.sources.into_iter().for_each(|source| source.frames.free_into(reserved));
    }
}

impl BatchSource for Merge {
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()> {
        // Where in `out` the last frame is.
        let mut last = 0;
        // Folding can grow the last state. Room is left for that, since otherwise `out` would need a larger buffer.
        let headroom = if self.fold.is_some() { out.target() / 2 } else { 0 };
        while let Some(winner) = self.tournament.winner() {
            let frame = self.sources[winner].front().expect("the winner has a frame");
            let size = frame.size();
            let repeats = |_: &_| {
                self.tournament.may_repeat()
                    && !out.is_empty()
                    && same_short(Frame::at(&out.bytes()[last..]).key(), frame.key())
            };
            if let Some(fold) = self.fold.as_ref().filter(repeats) {
                fold_into(out, last, frame, &**fold)?;
            } else if out.is_full_for(frame.size() + headroom) {
                break;
            } else {
                last = out.len();
                copy_short(out.extend(frame.size())?, frame.bytes());
            }
            let source = &mut self.sources[winner];
            let beaten = source.pop().expect("as above").key().len();
            // The last key is compared in its source where possible, since reading the copy just written
            // would stall.
            let beaten = match source.passed(size) {
                Some(_) => &self.sources[winner].passed(size).expect("as above")[Frame::HEADER..][..beaten],
                None => {
                    source.load()?;
                    &out.bytes()[last + Frame::HEADER..][..beaten]
                }
            };
            self.tournament.replay(
                beaten,
                #[inline(always)]
                |source| self.sources[source].front().map(Frame::key),
            );
        }
        Ok(())
    }
}

#[inline]
fn fold_into(out: &mut FrameBatch, last: usize, later: Frame<'_>, fold: &dyn Fold) -> Result<()> {
    let state = last + later.value_offset();
    if let growth @ 1.. = fold.growth(&out.bytes()[state..], later.value()) {
        let size = Frame::size_for(later.key().len(), growth.saturating_add(out.len() - state))?;
        out.extend(growth)?.fill(0);
        Frame::resize(&mut out.bytes_mut()[last..], size);
    }
    fold.fold(&mut out.bytes_mut()[state..], later.value())
}
