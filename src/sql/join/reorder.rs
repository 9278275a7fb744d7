//! Restoring the order of a hash join whose build side did not fit, by sorting its rows on their sides' row numbers.

use super::values::number_in;
use crate::error::Result;
use crate::join::{JoinSide, Joined, Sink};
use crate::memory::TaskMemory;
use crate::sort::{Pairs, Sorter};
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;

/// A sorted value is this header, the left value and the right one. An absent value is empty, since any other has its number.
const HEADER: usize = size_of::<[u32; 2]>();

pub(super) struct Reorder {
    build_side: JoinSide,
    /// It is gone once the last row is in.
    sorter: Option<Sorter>,
    sorted: Option<Pairs>,
    value: Vec<u8>,
}

impl Reorder {
    pub(super) fn new(build_side: JoinSide, spill: &SpillSettings, task: &TaskMemory) -> Result<Self> {
        let sorter = Some(Sorter::builder().spilling(spill).build(task)?);
        Ok(Self { build_side, sorter, sorted: None, value: vec![] })
    }

    /// Ends the input, and passes the next rows to `sink`. Returns whether those were the last.
    pub(super) fn drain(&mut self, sink: &mut impl Sink) -> Result<bool> {
        if let Some(sorter) = self.sorter.take() {
            self.sorted = Some(sorter.finish()?);
        }
        let mut is_taken = Ok(true);
        self.sorted.as_mut().expect("the sort has ended").take_while(|_, value| {
            let [left_len, is_matched]: [u32; 2] = bytemuck::pod_read_unaligned(&value[..HEADER]);
            let (left, right) = value[HEADER..].split_at(left_len as usize);
            let [left, right] = [left, right].map(|value| Some(value).filter(|value| !value.is_empty()));
            is_taken = sink.put(Joined { key: &[], left, right, is_matched: is_matched == 1 }, 0);
            matches!(is_taken, Ok(true))
        })?;
        is_taken
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.sorted.as_ref().map(Pairs::metrics).unwrap_or_default()
    }
}

impl Sink for Reorder {
    fn put(&mut self, row: Joined<'_>, _: u64) -> Result<bool> {
        let [build, probe] =
            [self.build_side, self.build_side.other()].map(|side| row.value(side).map(number_in));
        let key = match probe {
            Some(probe) => [probe, !build.unwrap_or(0)],
            None => [u64::MAX, build.unwrap_or(0)],
        };
        let [left, right] = [row.left, row.right].map(Option::unwrap_or_default);
        self.value.clear();
        for part in [bytemuck::bytes_of(&[left.len() as u32, row.is_matched.into()]), left, right] {
            self.value.extend_from_slice(part);
        }
        let sorter = self.sorter.as_mut().expect("rows come before they are read");
        sorter.write(key.map(u64::to_be_bytes).as_flattened(), &self.value).map(|()| true)
    }
}
