//! Fetching blocks ahead of their reader, bounded in requests and in bytes.

use std::collections::VecDeque;
use std::sync::Arc;

use super::segments::{Located, Segments};
use crate::cancel::CancelToken;
use crate::error::Result;
use crate::memory::{MemoryBlock, Reservation};
use crate::storage::output::BlockSource;
use crate::sync::OrderedWorkers;

/// The heap memory of one request's entries in the queues.
const REQUEST_COST: usize = 1 << 10;

/// The `len` bytes of a block from `position` on.
#[derive(Clone, Copy)]
struct Request {
    of: Located,
    position: u64,
    len: usize,
}

pub(super) struct Fetcher {
    workers: OrderedWorkers<(Request, MemoryBlock)>,
    /// The requests that the workers have been given, in reading order.
    pending: VecDeque<Request>,
    /// The piece being read. A block of one piece stays until it has been verified and decoded.
    current: Option<(Request, MemoryBlock)>,
    /// A block that is partly asked for, and where its rest begins.
    rest: Option<(Located, u64)>,
    piece_size: usize,
    reserved: Reservation,
    cancel: CancelToken,
}

impl Fetcher {
    /// Each request needs a page at least, and so does the piece being read.
    pub(super) fn least_memory(requests: usize) -> usize {
        (requests + 1) * (MemoryBlock::cost(1) + REQUEST_COST)
    }

    pub(super) fn new(
        source: Arc<dyn BlockSource>,
        requests: usize,
        reserved: Reservation,
        cancel: CancelToken,
    ) -> Self {
        let piece_size = 1 << (reserved.bytes() / (requests + 1) - REQUEST_COST).ilog2();
        let fetch = move |(Request { of, position, len }, buffer): &mut (Request, MemoryBlock)| {
            source.read(of.map, of.block.segment.partition, *position, &mut buffer[..*len])
        };
        Self {
            workers: OrderedWorkers::new("tungsten-fetch", requests, fetch),
            pending: VecDeque::new(),
            current: None,
            rest: None,
            piece_size,
            reserved,
            cancel,
        }
    }

    /// Copies bytes of `block` from `position` on, and returns how many. 0 means that those bytes were
    /// fetched and dropped before, so the caller must read them again itself.
    pub(super) fn read(
        &mut self,
        segments: &mut Segments,
        block: Located,
        position: u64,
        out: &mut [u8],
    ) -> Result<usize> {
        let covers = |piece: &Request| {
            piece.of == block && (piece.position..piece.position + piece.len as u64).contains(&position)
        };
        if !self.current.as_ref().is_some_and(|(piece, _)| covers(piece)) {
            if let Some((_, buffer)) = self.current.take() {
                buffer.free_into(&mut self.reserved);
            }
            self.ask_ahead(segments)?;
            if self.pending.front().is_some_and(covers) {
                self.pending.pop_front();
                self.current = Some(self.workers.take(&self.cancel)?);
            }
        }
        let Some((piece, buffer)) = &self.current else { return Ok(0) };
        let bytes = &buffer[(position - piece.position) as usize..piece.len];
        let len = bytes.len().min(out.len());
        out[..len].copy_from_slice(&bytes[..len]);
        Ok(len)
    }

    fn ask_ahead(&mut self, segments: &mut Segments) -> Result<()> {
        while let Some((of, position)) =
            self.rest.or_else(|| segments.look_ahead().map(|next| (next, next.block.position)))
        {
            let left = of.block.position + of.block.segment.len - position;
            let len = left.min(self.piece_size as u64) as usize;
            // Rounding keeps buffers to a few sizes, so that the pool can recycle them.
            let size = MemoryBlock::cost(len.next_power_of_two());
            self.rest = Some((of, position));
            if size + (self.pending.len() + 1) * REQUEST_COST > self.reserved.bytes() {
                break;
            }
            let request = Request { of, position, len };
            self.workers.submit((request, MemoryBlock::new(size, &mut self.reserved)?))?;
            self.pending.push_back(request);
            self.rest = (left > len as u64).then_some((of, position + len as u64));
        }
        Ok(())
    }
}
