//! Sorting both sides of a join by their keys' bytes, and merging them.

use super::kind::Rules;
use super::matcher::{Progress, Sink};
use super::resources::Resources;
use super::{JoinSide, MergeJoin};
use crate::error::Result;
use crate::memory::MemoryBlock;
use crate::sort::{Pairs, Sorter};
use crate::spill::SpillMetrics;

pub(super) struct SortMerge {
    rules: Rules,
    /// The sorters of the left side and of the right one, until the input ends.
    sorters: Vec<Sorter>,
    /// The size of the longest pair of each side.
    longest: [usize; 2],
    merging: Option<Box<(MergeJoin, [Pairs; 2])>>,
}

impl SortMerge {
    pub(super) fn new(rules: Rules, resources: &mut Resources) -> Result<Self> {
        let (settings, task) = (Sorter::builder().spilling(&resources.spill), resources.task.clone());
        let mut sorter = || {
            let (share, mut reserved) =
                resources.take(|share| settings.config().minimum(task.tuning(), share))?;
            settings.build_from(&task, share, &mut reserved)
        };
        Ok(Self { rules, sorters: vec![sorter()?, sorter()?], longest: [0; 2], merging: None })
    }

    pub(super) fn write<'a>(
        &mut self,
        side: JoinSide,
        pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    ) -> Result<()> {
        let longest = &mut self.longest[side as usize];
        let pairs = pairs.inspect(|(key, value)| *longest = (*longest).max(key.len() + value.len()));
        self.sorters[side as usize].write_batch(pairs)
    }

    /// Ends both sides.
    pub(super) fn end(&mut self, resources: &mut Resources) -> Result<()> {
        resources.release();
        let task = &resources.task;
        let merge = MergeJoin::new(self.rules, &resources.spill, task)?;
        // Long pairs need buffers of their own size, which are reserved here so that the left sorter's merge leaves them free:
        // three for the right sorter's merge, and two for the merge join, which holds a key and reads a stored value again.
        let share = task.expected_share();
        let room_for = |side: JoinSide, buffers: usize| match self.longest[side as usize] {
            short if short <= task.tuning().batch_size(share) => Ok(None),
            long => task.try_reserve(buffers * MemoryBlock::cost(long.min(share / 16) + 1)),
        };
        let (for_right, _for_match) = (room_for(JoinSide::Right, 3)?, room_for(self.rules.build_side, 2)?);
        let left = self.sorters.remove(0).finish()?;
        // A merge of spills takes up to half of what is free. The headroom keeps the second one from taking what a
        // key with many values will need.
        let _headroom =
            if left.metrics().spills > 0 { task.try_reserve(task.expected_share() / 4)? } else { None };
        drop(for_right);
        self.merging = Some(Box::new((merge, [left, self.sorters.remove(0).finish()?])));
        Ok(())
    }

    /// Yields rows until the sink is full.
    pub(super) fn run(&mut self, sink: &mut impl Sink) -> Result<Progress> {
        let (merge, [left, right]) = &mut **self.merging.as_mut().expect("the input has ended");
        loop {
            let offered = [left.loaded_frames()?, right.loaded_frames()?];
            let mut inputs = offered.map(|frames| Some(frames).filter(|frames| !frames.is_empty()));
            let progress = merge.run(&mut inputs, |a, b| Ok(a.cmp(b)), sink)?;
            let taken = [0, 1].map(|side| offered[side].len() - inputs[side].map_or(0, <[u8]>::len));
            left.skip_frames(taken[0]);
            right.skip_frames(taken[1]);
            if !matches!(progress, Progress::Needs(_)) {
                return Ok(progress);
            }
        }
    }

    pub(super) fn merge(&mut self) -> &mut MergeJoin {
        &mut self.merging.as_mut().expect("the input has ended").0
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        let total = |(merge, [left, right]): &(MergeJoin, [Pairs; 2])| {
            merge.metrics() + left.metrics() + right.metrics()
        };
        self.merging.as_deref().map(total).unwrap_or_default()
    }
}
