//! One group's lists and sets on their way out.

use super::array::ArrayBuilder;
use super::collection::Element;
use super::records::Records;
use super::sets::Sets;
use super::spool::{Spool, Spools};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;

pub(super) struct Collected {
    arrays: Vec<ArrayBuilder>,
    /// Each collection's buffer, once the group is finished.
    buffers: Vec<Spool>,
    is_finished: bool,
    /// It is `None` if there is no set.
    sets: Option<Box<Sets>>,
    spools: Spools,
}

impl Collected {
    pub(super) fn new(records: &Records, task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let has_sets = records.collections.iter().any(|collection| collection.is_set);
        Ok(Self {
            arrays: records.collections.iter().map(|_| ArrayBuilder::default()).collect(),
            buffers: records.collections.iter().map(|_| Spool::default()).collect(),
            is_finished: false,
            sets: has_sets.then(|| Sets::new(task, spill).map(Box::new)).transpose()?,
            spools: Spools { task: task.clone(), spill: spill.clone() },
        })
    }

    #[inline(always)]
    pub(super) fn add(&mut self, element: Element<'_>, records: &Records) -> Result<()> {
        let number = usize::from(element.collection);
        let collection = &records.collections[number];
        match &mut self.sets {
            Some(sets) if collection.is_set => sets.add(element),
            _ => self.arrays[number].push(element.cell, collection.layout, &records.blobs, &self.spools),
        }
    }

    /// Makes the [`buffers`](Self::buffers), unless that has been done.
    #[inline(always)]
    pub(super) fn finish(&mut self, records: &Records) -> Result<()> {
        if self.arrays.is_empty() || self.is_finished { Ok(()) } else { self.make_buffers(records) }
    }

    fn make_buffers(&mut self, records: &Records) -> Result<()> {
        let Self { arrays, buffers, spools, .. } = self;
        if let Some(sets) = &mut self.sets {
            sets.drain(&records.blobs, |Element { collection, cell }| {
                let layout = records.collections[usize::from(collection)].layout;
                arrays[usize::from(collection)].push(cell, layout, &records.blobs, spools)
            })?;
        }
        for ((array, buffer), collection) in arrays.iter_mut().zip(buffers).zip(&records.collections) {
            array.finish(collection.layout, buffer, spools)?;
        }
        self.is_finished = true;
        Ok(())
    }

    pub(super) fn buffers(&self) -> &[Spool] {
        &self.buffers
    }

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        if std::mem::take(&mut self.is_finished) {
            self.buffers.iter_mut().for_each(Spool::clear);
        }
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.sets.as_ref().map(|sets| sets.metrics()).unwrap_or_default()
    }
}
