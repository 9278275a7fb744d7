//! The sort-merge join: walking two sorted sides in step.

use super::Joined;
use super::kind::Rules;
use super::stored_group::StoredGroup;
use crate::error::{Error, Result};
use crate::memory::{TaskMemory, copy_short, same_short};
use crate::sort::Pairs;
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;
use crate::store::FrameBatch;

/// Joins the build side and the probe side, which are sorted by their keys' bytes.
pub(super) fn merge<E: From<Error>>(
    [mut build_side, mut probe_side]: [Pairs; 2],
    rules: Rules,
    spill: &SpillSettings,
    task: &TaskMemory,
    mut emit: impl FnMut(Joined<'_>) -> Result<(), E>,
) -> Result<SpillMetrics, E> {
    let mut group = rules.pairs.then(|| StoredGroup::new(spill, task)).transpose()?;
    let mut shared_key = FrameBatch::allocate(task)?;
    let (mut build, mut probe) = (build_side.next_pair()?, probe_side.next_pair()?);
    loop {
        match (build, probe) {
            (Some((key, _)), Some((other, _))) if key == other => {
                shared_key.clear();
                copy_short(shared_key.extend(key.len())?, key);
                group.iter_mut().try_for_each(|group| group.values.clear())?;
                while let Some((key, value)) = build.filter(|(key, _)| same_short(key, shared_key.bytes())) {
                    if let Some(group) = &mut group {
                        group.values.push(value)?;
                    } else if rules.build.applies(true) {
                        emit(rules.row(key, Some(value), None))?;
                    }
                    build = build_side.next_pair()?;
                }
                while let Some((key, value)) = probe.filter(|(key, _)| same_short(key, shared_key.bytes())) {
                    if let Some(group) = &mut group {
                        task.cancel_token().check()?;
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
            _ => break,
        }
    }
    let stored = group.map(|group| group.values.metrics()).transpose()?.unwrap_or_default();
    Ok(build_side.metrics() + probe_side.metrics() + stored)
}
