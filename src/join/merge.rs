//! The sort-merge join: walking two sorted sides in step.

use super::Joined;
use super::kind::Rules;
use super::stored_group::StoredGroup;
use crate::error::{Error, Result};
use crate::memory::TaskMemory;
use crate::sort::{Pairs, SorterBuilder, SpillMetrics};

/// Joins the build side and the probe side, which are sorted by their keys' bytes.
pub(super) fn merge<E: From<Error>>(
    [mut build_side, mut probe_side]: [Pairs; 2],
    rules: Rules,
    sorter: &SorterBuilder,
    task: &TaskMemory,
    mut emit: impl FnMut(Joined<'_>) -> Result<(), E>,
) -> Result<SpillMetrics, E> {
    let mut group = StoredGroup::new(sorter, task)?;
    let (mut build, mut probe) = (build_side.next_pair()?, probe_side.next_pair()?);
    loop {
        match (build, probe) {
            (Some((key, _)), Some((other, _))) if key == other => {
                group.begin(key)?;
                while let Some((key, value)) = build.filter(|(key, _)| *key == group.key()) {
                    if rules.pairs {
                        group.push(value)?;
                    } else if rules.build.applies(true) {
                        emit(rules.row(key, Some(value), None))?;
                    }
                    build = build_side.next_pair()?;
                }
                while let Some((key, value)) = probe.filter(|(key, _)| *key == group.key()) {
                    if rules.pairs {
                        group.for_each(|stored| emit(rules.row(key, Some(stored), Some(value))))?;
                    } else if rules.probe.applies(true) {
                        emit(rules.row(key, None, Some(value)))?;
                    }
                    probe = probe_side.next_pair()?;
                }
            }
            (Some((key, value)), _) if probe.is_none_or(|(other, _)| key < other) => {
                if rules.build.applies(false) {
                    emit(rules.row(key, Some(value), None))?;
                }
                build = build_side.next_pair()?;
            }
            (_, Some((key, value))) => {
                if rules.probe.applies(false) {
                    emit(rules.row(key, None, Some(value)))?;
                }
                probe = probe_side.next_pair()?;
            }
            _ => return Ok(build_side.metrics() + probe_side.metrics() + group.metrics),
        }
    }
}
