//! Feeding the result of one aggregation to a second step, in the same task.
//!
//! A merge holds several of its longest pairs, and so does the step that it feeds. Both together may not fit, so
//! long pairs wait in a file until the merge is over. They arrive late, so the step must not depend on their order.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use tungsten::TaskMemory;

use crate::job::Job;
use crate::pair_buffer::{PairBuffer, PairSink};
use crate::parts::Merged;

/// A pair is long if it is over this part of the task's share.
const LONG_DIVISOR: usize = 64;

impl Merged {
    /// The result of `sink`, to which `convert` gives what it makes of each key and value.
    pub fn feed<S: PairSink>(
        mut self,
        job: &Job,
        sink: S,
        mut convert: impl FnMut(&[u8], &[u8], &mut Stage<S>) -> Result<()>,
    ) -> Result<Self> {
        let folder = job.options.temp_dirs.first().cloned().unwrap_or_else(std::env::temp_dir);
        let mut stage = Stage {
            pairs: PairBuffer::new(sink, &self.task)?,
            long: self.task.expected_share() / LONG_DIVISOR,
            waiting: Spool { folder, file: None, pairs: 0, bytes: 0 },
        };
        while let Some((key, value)) = self.pairs.next_pair()? {
            convert(key, value, &mut stage)?;
        }
        self.stats.add_spills(&self.pairs.metrics());
        drop(self.pairs);
        self.stats.spills += u64::from(stage.waiting.pairs > 0);
        self.stats.spilled_bytes += stage.waiting.bytes;
        stage.waiting.replay(&mut stage.pairs, &self.task)?;
        Ok(Self { pairs: stage.pairs.finish()?.finish()?, ..self })
    }
}

pub struct Stage<S> {
    pairs: PairBuffer<S>,
    long: usize,
    waiting: Spool,
}

impl<S: PairSink> Stage<S> {
    /// Adds a pair whose key and value are each made of parts.
    #[inline(always)]
    pub fn push(&mut self, key: &[&[u8]], value: &[&[u8]]) -> Result<()> {
        let lengths = [key, value].map(|parts| parts.iter().map(|part| part.len()).sum::<usize>());
        if lengths[0] + lengths[1] <= self.long {
            return self.pairs.push_parts(key, value);
        }
        self.waiting.append(lengths, key, value).with_context(|| self.waiting.failure())
    }
}

/// Pairs in a file without a name, each after its two lengths.
struct Spool {
    folder: PathBuf,
    file: Option<BufWriter<File>>,
    pairs: u64,
    bytes: u64,
}

impl Spool {
    #[cold]
    fn append(&mut self, lengths: [usize; 2], key: &[&[u8]], value: &[&[u8]]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(BufWriter::new(tempfile::tempfile_in(&self.folder)?)),
        };
        (self.pairs, self.bytes) = (self.pairs + 1, self.bytes + (lengths[0] + lengths[1]) as u64);
        file.write_all(bytemuck::cast_slice(&lengths))?;
        key.iter().chain(value).try_for_each(|part| file.write_all(part))
    }

    fn replay(mut self, pairs: &mut PairBuffer<impl PairSink>, task: &TaskMemory) -> Result<()> {
        let Some(mut file) = self.file.take() else { return Ok(()) };
        file.rewind().with_context(|| self.failure())?;
        let mut file = BufReader::new(file.get_ref());
        let mut read = |bytes: &mut [u8]| file.read_exact(bytes).with_context(|| self.failure());
        for _ in 0..self.pairs {
            let mut lengths = [0usize; 2];
            read(bytemuck::cast_slice_mut(&mut lengths))?;
            let mut block = task.allocate(lengths[0] + lengths[1], "a long row")?;
            let pair = &mut block[..lengths[0] + lengths[1]];
            read(pair)?;
            pairs.sink()?.write_batch(std::iter::once(pair.split_at(lengths[0])))?;
        }
        Ok(())
    }

    fn failure(&self) -> String {
        format!("cannot spill to {:?}; free some space, or see --temp-dir", self.folder)
    }
}
