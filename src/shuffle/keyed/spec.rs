//! What a shuffle is to do.

use std::fmt;
use std::sync::Arc;

use super::WriterKind;
use crate::aggregate::{AggregatorBuilder, Combiner};
use crate::codec::Codec;
use crate::error::Result;
use crate::shuffle::{Layout, Partitioner, Sink};
use crate::sort::KeyOrder;
use crate::storage::output::{Format, Framing};
use crate::storage::runs::{SpillSettings, spill_setters};

/// A shuffle's description, for [`ShuffleManager::register`](super::ShuffleManager::register).
#[derive(Clone)]
#[must_use]
pub struct ShuffleSpec {
    pub(super) maps: usize,
    pub(super) partitioner: Arc<dyn Partitioner>,
    pub(super) combiner: Option<Arc<dyn Combiner>>,
    order: Option<KeyOrder>,
    map_side: bool,
    codec: Codec,
    pub(super) layout: Layout,
    pub(super) sink: Option<Arc<dyn Sink>>,
    pub(super) fetch: Option<(usize, usize)>,
    pub(super) spill: SpillSettings,
    hash: Option<fn(&[u8]) -> u64>,
}

impl ShuffleSpec {
    /// A shuffle from this many `maps`, which only moves pairs to their partitions.
    pub fn new(maps: usize, partitioner: impl Partitioner) -> Self {
        Self {
            maps,
            partitioner: Arc::new(partitioner),
            combiner: None,
            order: None,
            map_side: true,
            codec: Codec::default(),
            layout: Layout::default(),
            sink: None,
            fetch: None,
            spill: SpillSettings::default(),
            hash: None,
        }
    }

    /// Readers give one state per key. Keys are the same if their bytes are, whatever the order. Values count
    /// in the order of their maps, and then as written.
    pub fn combiner(mut self, combiner: impl Combiner) -> Self {
        self.combiner = Some(Arc::new(combiner));
        self
    }

    /// Readers give keys in this order. Equal keys come in the order of their maps, and then as written.
    ///
    /// A [`HashPartitioner`](crate::HashPartitioner) sees bytes, so it may separate keys that a comparator calls equal.
    pub fn order(mut self, order: KeyOrder) -> Self {
        self.order = Some(order);
        self
    }

    /// Leaves all combining and sorting to the readers. It suits states that are no smaller than their values.
    pub fn reduce_side_only(mut self) -> Self {
        self.map_side = false;
        self
    }

    /// How map outputs are compressed. Default: LZ4.
    pub fn codec(mut self, codec: Codec) -> Self {
        self.codec = codec;
        self
    }

    /// Where the manager keeps map outputs. Default: [`Layout::Indexed`].
    pub fn layout(mut self, layout: Layout) -> Self {
        (self.layout, self.sink) = (layout, None);
        self
    }

    /// Keeps map outputs in a place of the caller's.
    pub fn sink(mut self, sink: Arc<dyn Sink>) -> Self {
        self.sink = Some(sink);
        self
    }

    /// Sets each reader's [`max_requests`](crate::ReaderBuilder::max_requests) and
    /// [`max_bytes_ahead`](crate::ReaderBuilder::max_bytes_ahead).
    pub fn fetch_limits(mut self, requests: usize, bytes: usize) -> Self {
        self.fetch = Some((requests, bytes));
        self
    }

    spill_setters!();

    #[cfg(feature = "unstable-testing")]
    #[doc(hidden)]
    pub fn hash(mut self, hash: fn(&[u8]) -> u64) -> Self {
        self.hash = Some(hash);
        self
    }

    pub(super) fn aggregator(&self, combiner: Arc<dyn Combiner>) -> AggregatorBuilder {
        AggregatorBuilder::new(combiner, self.spill.clone()).replace_hash(self.hash)
    }

    pub(super) fn format(&self) -> Result<Format> {
        Ok(Format::new(self.partitioner.partitions())?
            .with_codec(self.codec)
            .with_framing(Framing::LengthPrefixed))
    }

    /// A combiner tells keys apart by their bytes, so its order must too.
    pub(super) fn key_order(&self) -> Option<KeyOrder> {
        self.order
            .as_ref()
            .map(|order| if self.combiner.is_some() { order.then_by_bytes() } else { order.clone() })
    }

    pub(super) fn writer_kind(&self) -> WriterKind {
        match (self.combiner.is_some() && self.map_side, self.order.is_some() && self.map_side) {
            (false, false) => WriterKind::Partitioning,
            (true, false) => WriterKind::Combining,
            (false, true) => WriterKind::Sorting,
            (true, true) => WriterKind::CombiningAndSorting,
        }
    }
}

impl fmt::Debug for ShuffleSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ShuffleSpec");
        fields.field("maps", &self.maps).field("writer", &self.writer_kind()).finish_non_exhaustive()
    }
}
