//! Compressing runs with the `packed` codec, which stores rows by column.
//!
//! A task has one codec, which its holders of runs take turns with, so a plan of many sorts pays for it once. The
//! compressed form of some bytes is three numbers, which are the length of the first of two streams and the note of
//! each, and then the blocks of both.

use std::sync::Arc;

use super::SpillFiles;
use super::spill_file::SpillFile;
use crate::codec::{Codec, Compressor, DecodeStep, Decompressor};
use crate::error::Result;
use crate::memory::{Reservation, TaskMemory};
use crate::sync::{Mutex, lock};

/// After some bytes that did not shrink, this many blocks are left as they are before the next try.
const PLAIN_BLOCKS: u32 = 15;
const NUMBERS: usize = size_of::<[u32; 3]>();

/// A way to rearrange a batch into two streams that compress better than it does.
pub(crate) trait Streams: Sync {
    /// Returns the length of each stream and a note that `join` is given with it, or `None` if one does not fit.
    fn split(&self, batch: &[u8], streams: [&mut [u8]; 2]) -> Option<[(usize, u32); 2]>;

    /// Restores the batch, and returns its length.
    fn join(&self, streams: [(&[u8], u32); 2], batch: &mut [u8]) -> usize;
}

pub(super) struct BatchCodec {
    /// The most bytes that are compressed at a time.
    pub(super) block_size: usize,
    /// Most tasks never spill, so this is allocated on first use.
    workspace: Mutex<Option<Workspace>>,
    _reserved: Reservation,
}

struct Workspace {
    /// One for each stream, since a compressor keeps what it has learnt of its input.
    compressors: [Compressor; 2],
    /// Identifies whose input that was.
    user: usize,
    /// Both streams, and after them the decoder's scratch.
    plain: Box<[u8]>,
    stored: Box<[u8]>,
}

/// How some bytes are stored.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Plain,
    Compressed,
    /// As their [`Streams`], compressed.
    Split,
}

/// Compresses the blocks of one run, for as long as that pays.
pub(super) struct Compressing {
    codec: Option<Arc<BatchCodec>>,
    user: usize,
    plain_blocks: u32,
}

impl Compressing {
    pub(super) fn for_files(files: &SpillFiles) -> Self {
        Self { codec: files.codec.clone(), user: Arc::as_ptr(files.tally()).addr(), plain_blocks: 0 }
    }

    /// Lends `put` at most a block of `bytes` in the form in which `file` is to store them.
    pub(super) fn put(
        &mut self,
        file: &SpillFile,
        bytes: &[u8],
        streams: Option<&dyn Streams>,
        mut put: impl FnMut(&[u8], Form) -> Result<()>,
    ) -> Result<()> {
        match self.codec.as_ref().filter(|_| self.plain_blocks == 0 && !file.takes_plain_bytes()) {
            Some(codec) if codec.compress(self.user, bytes, streams, &mut put)? => return Ok(()),
            // A short input that does not shrink says little about later ones, so only a longer one pauses compression.
            Some(codec) if bytes.len() >= codec.block_size / 8 => self.plain_blocks = PLAIN_BLOCKS,
            _ => self.plain_blocks = self.plain_blocks.saturating_sub(1),
        }
        put(bytes, Form::Plain)
    }
}

impl BatchCodec {
    /// Smaller blocks compress badly, and `packed` has no larger ones.
    pub(super) const MIN_BLOCK: usize = 16 << 10;
    const MAX_BLOCK: usize = 64 << 10;

    /// The task's codec. There is none if the task does not compress its spills, or its budget refuses the memory.
    pub(super) fn of(task: &TaskMemory) -> Result<Option<Arc<Self>>> {
        let block_size =
            task.tuning().batch_size(task.expected_share()).clamp(Self::MIN_BLOCK, Self::MAX_BLOCK);
        let buffers: usize = Workspace::buffer_sizes(block_size).iter().sum();
        let size = buffers + 2 * Compressor::state_size(Codec::Packed, 0, block_size);
        task.spill_codec(|| {
            Ok(task.try_reserve(size)?.map(|_reserved| Self {
                block_size,
                workspace: Mutex::new(None),
                _reserved,
            }))
        })
    }

    /// Lends `put` the compressed form of at most a block. Nothing is put, and the result is false, unless
    /// compressing saves an eighth.
    fn compress(
        &self,
        user: usize,
        bytes: &[u8],
        streams: Option<&dyn Streams>,
        put: impl FnOnce(&[u8], Form) -> Result<()>,
    ) -> Result<bool> {
        let mut workspace = lock(&self.workspace);
        let workspace = match &mut *workspace {
            Some(workspace) => workspace,
            absent => absent.insert(Workspace::new(self.block_size)?),
        };
        if std::mem::replace(&mut workspace.user, user) != user {
            workspace.compressors.iter_mut().for_each(Compressor::forget_input);
        }
        let Workspace { compressors, plain, stored, .. } = workspace;
        let (first, second) = plain[..2 * self.block_size].split_at_mut(self.block_size);
        let split = streams.and_then(|streams| streams.split(bytes, [first, second]));
        let inputs = split.map_or([&[][..], bytes], |split| [&first[..split[0].0], &second[..split[1].0]]);
        let notes = split.unwrap_or_default().map(|(_, note)| note);
        stored[..NUMBERS].copy_from_slice(bytemuck::bytes_of(&[inputs[0].len() as u32, notes[0], notes[1]]));
        let mut len = NUMBERS;
        for (compressor, mut input) in compressors.iter_mut().zip(inputs) {
            while !input.is_empty() {
                let done = compressor.compress(input, false, &mut stored[len..])?;
                (input, len) = (&input[done.consumed..], len + done.produced);
                if len > bytes.len() / 8 * 7 {
                    return Ok(false);
                }
            }
        }
        put(&stored[..len], if split.is_some() { Form::Split } else { Form::Compressed }).map(|()| true)
    }

    /// Has `read` fill `len` stored bytes and then `extra` more, and restores the former into `out`. Returns their
    /// length, or `None` if they are not valid.
    pub(super) fn decompress(
        &self,
        (len, extra): (usize, usize),
        read: impl FnOnce(&mut [u8]) -> Result<()>,
        streams: Option<&dyn Streams>,
        out: &mut [u8],
    ) -> Result<Option<usize>> {
        let mut workspace = lock(&self.workspace);
        let Some(Workspace { plain, stored, .. }) = workspace.as_mut().filter(|_| len <= self.block_size)
        else {
            return Ok(None);
        };
        read(&mut stored[..len + extra])?;
        let Some((&numbers, mut blocks)) = stored[..len].split_first_chunk::<NUMBERS>() else {
            return Ok(None);
        };
        let [first_len, first_note, second_note]: [u32; 3] = bytemuck::cast(numbers);
        let (mut decompressor, mut filled) = (Decompressor::new(Codec::Packed)?, 0);
        while !blocks.is_empty() {
            let Ok(DecodeStep::Advanced { consumed, produced }) =
                decompressor.step(blocks, &mut plain[filled..])
            else {
                return Ok(None);
            };
            (blocks, filled) = (&blocks[consumed..], filled + produced);
        }
        let (first, second) = plain[..filled].split_at(first_len as usize);
        Ok(Some(match streams {
            Some(streams) => streams.join([(first, first_note), (second, second_note)], out),
            None => {
                out[..filled].copy_from_slice(second);
                filled
            }
        }))
    }
}

impl Workspace {
    /// The sizes of `plain` and of `stored`. `stored` has room for a worst-case block after almost a block of earlier output.
    fn buffer_sizes(block_size: usize) -> [usize; 2] {
        let scratch = Decompressor::scratch_size(Codec::Packed, block_size);
        [2 * block_size + scratch, block_size + Compressor::bound(block_size)]
    }

    fn new(block_size: usize) -> Result<Self> {
        let compressor =
            || Compressor::new(Codec::Packed, 0, block_size).map(|it| it.expect("packed compresses"));
        let [plain, stored] = Self::buffer_sizes(block_size).map(|size| vec![0; size].into());
        Ok(Self { compressors: [compressor()?, compressor()?], user: 0, plain, stored })
    }
}
