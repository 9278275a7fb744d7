//! One group's lists and sets on their way out. A set has its elements in the order in which each first came.

use std::sync::Arc;

use super::array::ArrayBuilder;
use super::collection::{Element, Elements};
use super::records::Records;
use super::seen::{Seen, Sighting};
use super::spool::{Spool, Spools};
use crate::aggregate::{Combiner, OrderedAggregator, OrderedStates};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::spill::SpillMetrics;
use crate::sql::row::MAX_SMALL_ROW;
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, PIECE};

pub(super) struct Collected {
    arrays: Vec<ArrayBuilder>,
    /// Each collection's buffer, once the group is finished.
    buffers: Vec<Spool>,
    is_finished: bool,
    seen: Seen,
    /// It is `None` if there is no set.
    unseen: Option<Box<Unseen>>,
    spools: Spools,
}

/// Takes the elements of sets that are too large for [`Seen`], and gives each once.
struct Unseen {
    distinct: OrderedAggregator,
    /// Frames of an element and its number that wait to go to `distinct`. Empty only if the group has sent no element here.
    frames: Vec<u8>,
    count: u64,
}

impl Collected {
    pub(super) fn new(records: &Records, task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let has_sets = records.collections.iter().any(|collection| collection.is_set);
        Ok(Self {
            arrays: records.collections.iter().map(|_| ArrayBuilder::default()).collect(),
            buffers: records.collections.iter().map(|_| Spool::default()).collect(),
            is_finished: false,
            seen: Seen::default(),
            unseen: has_sets.then(|| Unseen::new(task, spill).map(Box::new)).transpose()?,
            spools: Spools { task: task.clone(), spill: spill.clone() },
        })
    }

    #[inline(always)]
    pub(super) fn add(&mut self, element: Element<'_>, records: &Records) -> Result<()> {
        let number = usize::from(element.collection);
        let collection = &records.collections[number];
        match if collection.is_set { self.seen.add(element) } else { Sighting::First } {
            Sighting::First => {
                self.arrays[number].push(element.cell, collection.layout, &records.blobs, &self.spools)
            }
            Sighting::Repeat => Ok(()),
            Sighting::Unknown => self.unseen.as_mut().expect("there is a set").add(element),
        }
    }

    /// Makes the [`buffers`](Self::buffers), unless that has been done.
    #[inline(always)]
    pub(super) fn finish(&mut self, records: &Records) -> Result<()> {
        if self.arrays.is_empty() || self.is_finished { Ok(()) } else { self.make_buffers(records) }
    }

    fn make_buffers(&mut self, records: &Records) -> Result<()> {
        let Self { arrays, buffers, spools, .. } = self;
        if let Some(unseen) = self.unseen.as_mut().filter(|unseen| !unseen.frames.is_empty()) {
            unseen.drain(|Element { collection, cell }| {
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
            self.seen.clear();
        }
    }

    pub(super) fn metrics(&self) -> SpillMetrics {
        self.unseen.as_ref().map(|unseen| unseen.distinct.metrics()).unwrap_or_default()
    }
}

impl Unseen {
    fn new(task: &TaskMemory, spill: &SpillSettings) -> Result<Self> {
        let states = OrderedStates {
            combiner: Arc::new(FirstNumber),
            is_associative: true,
            len: OrderedAggregator::NUMBER_LEN,
            longest_key: Element::OVERHEAD + MAX_SMALL_ROW,
        };
        Ok(Self { distinct: OrderedAggregator::new(states, spill, task)?, frames: vec![], count: 0 })
    }

    #[inline(never)]
    fn add(&mut self, element: Element<'_>) -> Result<()> {
        if self.frames.len() >= PIECE {
            self.flush()?;
        }
        self.frames.extend(Frame::header(element.len(), OrderedAggregator::NUMBER_LEN));
        element.append_to(&mut self.frames);
        self.frames.extend(self.count.to_be_bytes());
        self.count += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.distinct.write(&self.frames).map(|()| self.frames.clear())
    }

    fn drain(&mut self, mut take: impl FnMut(Element<'_>) -> Result<()>) -> Result<()> {
        self.flush()?;
        self.distinct.drain_keys(|key| Elements(key).try_for_each(&mut take))
    }
}

/// A state is only the number of its key's first value.
struct FirstNumber;

impl Combiner for FirstNumber {
    fn initial_size(&self, number: &[u8]) -> usize {
        number.len()
    }

    fn create(&self, state: &mut [u8], number: &[u8]) -> Result<()> {
        state.copy_from_slice(number);
        Ok(())
    }

    fn update(&self, _: &mut [u8], _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn merge(&self, _: &mut [u8], _: &[u8]) -> Result<()> {
        Ok(())
    }
}
