//! The settings of a join.

use std::path::Path;

use super::kind::Rules;
use super::{Headroom, Join, JoinKind, JoinSide};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::storage::runs::SpillSettings;

/// The settings of a [`Join`].
#[derive(Clone, Debug)]
#[must_use]
pub struct JoinBuilder {
    kind: JoinKind,
    build_side: JoinSide,
    sorted: bool,
    headroom: Headroom,
    spill: SpillSettings,
}

impl JoinBuilder {
    pub(super) fn new(kind: JoinKind) -> Self {
        Self {
            kind,
            build_side: JoinSide::Right,
            sorted: false,
            headroom: Headroom::EIGHTH,
            spill: SpillSettings::default(),
        }
    }

    /// The side that is written first, and is hashed. Choose the smaller one. Default: the right.
    pub fn build_side(self, build_side: JoinSide) -> Self {
        Self { build_side, ..self }
    }

    /// Always sorts, so that rows come in the order of their keys' bytes, then in the order of the probe
    /// side, then in that of the build side. Default: off, and the order depends on the budget.
    pub fn sorted(self, sorted: bool) -> Self {
        Self { sorted, ..self }
    }

    /// Has the hash table leave at least this much of the task's memory free until the probe side ends, for whatever
    /// reads that side. Default: an eighth of what the table could take.
    pub fn leave_free(self, bytes: usize) -> Self {
        Self { headroom: self.headroom.at_least(bytes), ..self }
    }

    /// Adds a folder for spills, which go to the folders in turn. Default: [`std::env::temp_dir`].
    pub fn temp_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.spill.folders.push(folder.as_ref().into());
        self
    }

    /// If the sides must be sorted, spills them on a second thread. Default: off.
    pub fn background_spills(mut self, background: bool) -> Self {
        self.spill.background = background;
        self
    }

    /// Starts a join that takes its build side. It may wait for its turn in the pool.
    pub fn build(&self, task: &TaskMemory) -> Result<Join> {
        Join::start(Rules::new(self.kind, self.build_side), self.sorted, self.headroom, &self.spill, task)
    }
}
