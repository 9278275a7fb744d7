//! Threads that compress or write the blocks of an output, and hand them back in order.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use crate::failure::NoThread;
use crate::table::Compression;

/// What a compressing thread holds: two blocks, their compressed forms, and the compressor's tables.
pub const COMPRESSOR_SIZE: usize = 3 << 20;
const BLOCKS_PER_THREAD: usize = 2;

#[derive(Default)]
pub struct Block {
    pub text: Vec<u8>,
    /// What is left for the caller to write.
    pub compressed: Vec<u8>,
}

/// Block `n` goes to thread `n` modulo their number, so taking from the threads in turn restores the order.
pub struct OrderedWorkers {
    threads: Vec<Worker>,
    sent: usize,
    received: usize,
}

struct Worker {
    input: Sender<Block>,
    output: Receiver<io::Result<Block>>,
    thread: JoinHandle<()>,
}

impl OrderedWorkers {
    /// One thread that writes each block to `file`.
    pub fn writing(file: &Arc<File>) -> Result<Self, NoThread> {
        Self::start(1, || {
            let file = file.clone();
            move |block: &mut Block| (&*file).write_all(&block.text)
        })
    }

    /// Each block becomes a gzip member or a zstd frame of its own. Both formats allow any number in a row.
    pub fn compressing(compression: Compression, threads: usize) -> Result<Self, NoThread> {
        Self::start(threads, || {
            let mut zstd = None;
            move |Block { text, compressed }: &mut Block| {
                compressed.clear();
                if compression == Compression::Gzip {
                    let mut member =
                        flate2::write::GzEncoder::new(compressed, flate2::Compression::default());
                    return member.write_all(text).and_then(|()| member.try_finish());
                }
                let zstd = match &mut zstd {
                    Some(zstd) => zstd,
                    None => zstd.insert(zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?),
                };
                zstd.include_checksum(true)?;
                compressed.reserve(zstd::zstd_safe::compress_bound(text.len()));
                zstd.compress_to_buffer(text, compressed).map(drop)
            }
        })
    }

    fn start<W>(threads: usize, new_work: impl Fn() -> W) -> Result<Self, NoThread>
    where
        W: FnMut(&mut Block) -> io::Result<()> + Send + 'static,
    {
        let start = |_| {
            let ((input, blocks), (results, output), mut work) = (channel(), channel(), new_work());
            let serve = move || {
                for mut block in blocks {
                    let result = work(&mut block).map(|()| block);
                    // After a failure no later block is written, so the output has no gap.
                    let has_failed = result.is_err();
                    if results.send(result).is_err() || has_failed {
                        break;
                    }
                }
            };
            Ok(Worker { input, output, thread: thread::Builder::new().spawn(serve).map_err(NoThread)? })
        };
        Ok(Self { threads: (0..threads).map(start).collect::<Result<_, _>>()?, sent: 0, received: 0 })
    }

    /// Whether a block must be received before another is sent.
    pub fn is_full(&self) -> bool {
        self.sent - self.received >= BLOCKS_PER_THREAD * self.threads.len()
    }

    pub fn send(&mut self, block: Block) {
        // A thread that has stopped has sent its error, which `receive` reports.
        let _ = self.threads[self.sent % self.threads.len()].input.send(block);
        self.sent += 1;
    }

    /// Waits for the oldest block. `None` if all have been received.
    pub fn receive(&mut self) -> io::Result<Option<Block>> {
        if self.received == self.sent {
            return Ok(None);
        }
        let worker = &self.threads[self.received % self.threads.len()];
        self.received += 1;
        worker.output.recv().map_err(io::Error::other)?.map(Some)
    }

    /// Waits until the threads have ended, and so have let go of the file.
    pub fn join(self) {
        for Worker { input, thread, .. } in self.threads {
            drop(input);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
}
