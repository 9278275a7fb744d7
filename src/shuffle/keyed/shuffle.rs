//! A registered shuffle: its writers, its readers, and which maps have committed.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{MapReport, MapWriter, ReduceReader, ShuffleSpec, WriterKind};
use crate::error::{Error, Result};
use crate::memory::TaskMemory;
use crate::shuffle::Sink;
use crate::storage::output::Format;
use crate::sync::{Mutex, MutexGuard, lock};

/// A handle to a shuffle of a [`ShuffleManager`](super::ShuffleManager). Clone it for each thread.
#[derive(Clone)]
pub struct Shuffle(pub(super) Arc<Registration>);

pub(super) struct Registration {
    id: u32,
    pub(super) spec: ShuffleSpec,
    pub(super) format: Format,
    /// `None` once the shuffle is unregistered.
    live: Mutex<Option<Live>>,
}

struct Live {
    sink: Arc<dyn Sink>,
    reports: Vec<Option<MapReport>>,
}

impl Shuffle {
    pub(super) fn new(id: u32, spec: ShuffleSpec, format: Format, sink: Arc<dyn Sink>) -> Self {
        let live = Mutex::new(Some(Live { sink, reports: vec![None; spec.maps] }));
        Self(Arc::new(Registration { id, spec, format, live }))
    }

    /// Its number in its manager.
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// How many maps it has.
    pub fn maps(&self) -> usize {
        self.0.spec.maps
    }

    /// How many partitions it has.
    pub fn partitions(&self) -> u32 {
        self.0.format.partitions()
    }

    /// What its maps do to their pairs. [`WriterKind::reason`] says why.
    pub fn writer_kind(&self) -> WriterKind {
        self.0.spec.writer_kind()
    }

    /// Starts an attempt at `map`, counted from 0. It waits for its minimum memory.
    ///
    /// Only the first attempt that commits counts, so all of a map's pairs go through one writer.
    pub fn writer(&self, task: &TaskMemory, map: usize) -> Result<MapWriter> {
        self.check_maps(&(map..map.saturating_add(1)))?;
        MapWriter::new(self.clone(), task, map)
    }

    /// The report of the attempt at `map` that won, if one has.
    pub fn report(&self, map: usize) -> Option<MapReport> {
        *self.live().as_ref()?.reports.get(map)?
    }

    /// Reads `partitions` of all maps. If the shuffle combines or orders, that is done before this returns.
    pub fn reader(&self, task: &TaskMemory, partitions: Range<u32>) -> Result<ReduceReader> {
        self.reader_of_maps(task, 0..self.maps(), partitions)
    }

    /// Reads `partitions` of some maps, as one does to split a skewed partition.
    pub fn reader_of_maps(
        &self,
        task: &TaskMemory,
        maps: Range<usize>,
        partitions: Range<u32>,
    ) -> Result<ReduceReader> {
        self.check_maps(&maps)?;
        let sink = self.sink()?;
        match maps.clone().find(|&map| self.report(map).is_none()) {
            Some(map) => Err(Error::MapMissing { map }),
            None => ReduceReader::open(&self.0, sink, task, maps, partitions),
        }
    }

    pub(super) fn sink(&self) -> Result<Arc<dyn Sink>> {
        let unregistered = || Error::InvalidArgument(format!("shuffle {} has been unregistered", self.id()));
        self.live().as_ref().map(|live| live.sink.clone()).ok_or_else(unregistered)
    }

    /// Notes an attempt's report. A superseded attempt that gets here first marks the map as done, since the
    /// winner's output is already stored, and the winner's report then replaces its own.
    pub(super) fn record(&self, map: usize, report: MapReport) {
        if let Some(known) = self.live().as_mut().map(|live| &mut live.reports[map])
            && (known.is_none() || !report.superseded)
        {
            *known = Some(report);
        }
    }

    pub(super) fn delete(&self) -> Result<()> {
        let live = self.live().take();
        live.map_or(Ok(()), |live| live.sink.delete())
    }

    fn check_maps(&self, maps: &Range<usize>) -> Result<()> {
        let all = 0..self.0.spec.maps;
        if maps.start > maps.end || maps.end > all.end || maps.start == usize::MAX {
            return Err(Error::InvalidArgument(format!("maps {maps:?} are not a range within {all:?}")));
        }
        Ok(())
    }

    fn live(&self) -> MutexGuard<'_, Option<Live>> {
        lock(&self.0.live)
    }
}

impl fmt::Debug for Shuffle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shuffle").field("id", &self.0.id).field("spec", &self.0.spec).finish_non_exhaustive()
    }
}
