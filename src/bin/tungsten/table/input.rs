//! One named input, and its bytes as text.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use indicatif::ProgressBar;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tungsten::{CancelToken, Reservation, TaskMemory};

use super::content::{Compression, HEAD_SIZE};
use super::options::TableFormat;
use super::origin::Origin;
use super::transcode::Transcoder;

/// These cover each decoder's buffers and tables. zstd's window comes on top.
const GZIP_DECODER: usize = 128 << 10;
const ZSTD_DECODER: usize = 640 << 10;
/// The largest window that zstd's levels use without `--long` or `--ultra`.
const ZSTD_WINDOW: usize = 8 << 20;

#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    /// `None` unless it is a regular file, and so can be read more than once.
    pub size: Option<u64>,
    /// For a pipe this is only what its name promises, since its content is unknown until it is opened.
    compression: Option<Compression>,
    /// `left` or `right`, if it is a table of a join.
    pub side: Option<&'static str>,
}

/// An input from some point on, decompressed and without its byte-order mark.
pub struct Text {
    pub reader: Box<dyn Read + Send>,
    /// Where the next byte is in the file. It means nothing if the file is compressed or converted.
    pub position: u64,
    _decoder: Option<Reservation>,
}

impl Input {
    /// Checks that there is something to read at `path`.
    pub fn find(path: &Path) -> Result<Self> {
        let compression = path.extension().and_then(|name| Compression::of_extension(name.to_str()?));
        let mut input = Self { path: path.to_owned(), size: None, compression, side: None };
        if !input.is_stdin() {
            let metadata = fs::metadata(path).with_context(|| format!("cannot read {input}"))?;
            ensure!(!metadata.is_dir(), "{input} is a folder; name the files in it");
            if metadata.is_file() {
                let sniff = || Compression::of_content(&head_of(&mut File::open(path)?)?, compression);
                input.compression = sniff().with_context(|| format!("cannot read {input}"))?;
                input.size = Some(metadata.len());
            }
        }
        Ok(input)
    }

    pub(super) fn origin(&self) -> Origin {
        Origin { name: self.to_string(), side: self.side }
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// The extension that names the format: `log` for `app.log`, `app.log.2.gz` and `app.log-20240131`.
    pub fn extension(&self) -> Option<&str> {
        let mut name = self.path.file_name()?.to_str()?;
        if let Some((stem, _)) =
            name.rsplit_once('.').filter(|(_, last)| Compression::of_extension(last).is_some())
        {
            name = stem;
        }
        let unrotated = name.trim_end_matches(|it: char| it.is_ascii_digit() || ".-_".contains(it));
        let is_rotated = name[unrotated.len()..].starts_with(['.', '-', '_']);
        let extension = |name| Path::new(name).extension()?.to_str();
        extension(unrotated)
            .filter(|it| is_rotated && TableFormat::of_extension(it).is_some())
            .or(extension(name))
    }

    /// The size of the text, if that is known without reading it.
    pub fn text_size(&self) -> Option<u64> {
        self.size.filter(|_| self.compression.is_none())
    }

    /// Whether threads can start reading in the middle of it.
    pub fn is_divisible(&self, named: Option<&'static Encoding>) -> bool {
        self.size.is_some() && self.sample(0, &mut [], named).is_some()
    }

    /// Fills `sample` from `offset`, and returns how far. `None` unless the file's bytes are its text.
    pub(super) fn sample(
        &self,
        offset: u64,
        sample: &mut [u8],
        named: Option<&'static Encoding>,
    ) -> Option<usize> {
        let (file, mut mark) = (File::open(&self.path).ok()?, [0; 3]);
        file.read_at(&mut mark, 0).ok()?;
        (self.compression.is_none() && conversion(&mark, named).0.is_none()).then_some(())?;
        file.read_at(sample, offset).ok()
    }

    /// Opens it at `offset`, which is 0 unless [`sample`](Self::sample) works there.
    pub(super) fn open(
        &self,
        offset: u64,
        named: Option<&'static Encoding>,
        task: &TaskMemory,
        progress: &ProgressBar,
    ) -> Result<Text> {
        let open = || {
            let mut file = if self.is_stdin() {
                io::stdin().as_fd().try_clone_to_owned()?.into()
            } else {
                File::open(&self.path)?
            };
            if offset > 0 {
                file.seek(SeekFrom::Start(offset))?;
            }
            let mut stored =
                MonitoredFile { file, progress: progress.clone(), cancel: task.cancel_token().clone() };
            if offset > 0 {
                return Ok(Text { reader: Box::new(stored), position: offset, _decoder: None });
            }
            let head = head_of(&mut stored)?;
            let compression = Compression::of_content(&head, self.compression)?;
            let (mut reader, _decoder) = decompress(Cursor::new(head).chain(stored), compression, task)?;
            let mut head = head_of(&mut reader)?;
            ensure!(Compression::of_content(&head, None)?.is_none(), "it is compressed twice; undo one");
            let (encoding, mark_len) = conversion(&head, named);
            let unmarked = Cursor::new(head.split_off(mark_len)).chain(reader);
            reader = match encoding {
                Some(encoding) => Box::new(Transcoder::new(unmarked, encoding)),
                None => Box::new(unmarked),
            };
            anyhow::Ok(Text { reader, position: mark_len as u64, _decoder })
        };
        open().with_context(|| format!("cannot read {self}"))
    }

    /// The memory that a thread needs before it can read this input at any ordinary level of compression.
    pub fn least_share(&self) -> usize {
        if matches!(self.compression, Some(Compression::Zstd)) { 2 * ZSTD_WINDOW } else { 0 }
    }
}

impl std::fmt::Display for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_stdin() { f.write_str("standard input") } else { write!(f, "{:?}", self.path) }
    }
}

fn head_of(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = vec![];
    reader.take(HEAD_SIZE as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Returns the text, and the reservation that pays for its decoder.
fn decompress(
    stored: impl Read + Send + 'static,
    compression: Option<Compression>,
    task: &TaskMemory,
) -> Result<(Box<dyn Read + Send>, Option<Reservation>)> {
    let reserve = |size| task.reserve(size, "decompressing an input").map(Some);
    Ok(match compression {
        None => (Box::new(stored), None),
        Some(Compression::Gzip) => {
            (Box::new(flate2::read::MultiGzDecoder::new(stored)), reserve(GZIP_DECODER)?)
        }
        Some(Compression::Zstd) => {
            let window_log = (task.expected_share() / 2).min(ZSTD_WINDOW).ilog2();
            let mut decoder = zstd::Decoder::new(stored)?;
            decoder.window_log_max(window_log)?;
            (Box::new(decoder), reserve(ZSTD_DECODER + (1 << window_log))?)
        }
    })
}

/// The encoding to convert from, if any, and the length of the byte-order mark. A mark overrules `--encoding`.
fn conversion(head: &[u8], named: Option<&'static Encoding>) -> (Option<&'static Encoding>, usize) {
    let (encoding, mark_len) = Encoding::for_bom(head).unwrap_or((named.unwrap_or(UTF_8), 0));
    ((encoding != UTF_8).then_some(encoding), mark_len)
}

/// A file whose reads move the progress bar, and stop waiting on a silent pipe when cancelled.
struct MonitoredFile {
    file: File,
    progress: ProgressBar,
    cancel: CancelToken,
}

impl Read for MonitoredFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
        while poll(&mut [PollFd::new(&self.file, PollFlags::IN)], Some(&TICK))? == 0 {
            self.cancel.check().map_err(io::Error::other)?;
        }
        self.file.read(buffer).inspect(|&len| self.progress.inc(len as u64))
    }
}
