//! Reading the indexes of one shuffle, and with `--verify` its bytes. Damage is noted, and the survey goes on.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use bytemuck::cast_slice_mut;
use tungsten::{Checksum, Codec, Format, MemoryBlock, TaskMemory};

use super::find::{MapFiles, Shuffle, ShuffleKey};
use super::report::{Problem, ShuffleReport};
use crate::manifest;
use crate::table::Resources;

const ENTRY: u64 = 8;
const PROBLEMS_LISTED: usize = 1000;

pub struct Surveyor<'a> {
    resources: &'a Resources,
    task: &'a TaskMemory,
    verify: bool,
    buffer: MemoryBlock,
    pub problems: Vec<Problem>,
    pub problem_count: u64,
}

impl<'a> Surveyor<'a> {
    pub fn new(resources: &'a Resources, task: &'a TaskMemory, verify: bool) -> Result<Self> {
        Ok(Self {
            resources,
            task,
            verify,
            buffer: task.allocate(128 << 10, "reading a map output")?,
            problems: vec![],
            problem_count: 0,
        })
    }

    pub fn survey(&mut self, (folder, id): &ShuffleKey, shuffle: &Shuffle) -> Result<ShuffleReport> {
        let manifest = shuffle.manifest.as_ref().and_then(|loaded| {
            loaded
                .as_ref()
                .inspect_err(|error| {
                    self.note(Problem::of_file(&folder.join(manifest::FILE_NAME), format!("{error:#}")))
                })
                .ok()
        });
        if let Some(manifest) = manifest {
            for (file, problem) in manifest.mismatches(folder)? {
                self.note(Problem::of_file(&file, problem));
            }
        }
        let format = manifest.map(|manifest| manifest.shuffle_format()).transpose()?;
        let partitions =
            format.map_or_else(|| commonest_partitions(shuffle), |format| format.partitions() as usize);
        let mut block = self.task.allocate(partitions * size_of::<u64>(), "the sizes of partitions")?;
        let sizes: &mut [u64] = &mut cast_slice_mut(&mut block)[..partitions];
        sizes.fill(0);
        for files in shuffle.maps.values() {
            self.survey_map(files, sizes).unwrap_or_else(|problem| self.note(problem));
        }
        Ok(ShuffleReport {
            folder: folder.to_string_lossy().into(),
            shuffle: *id,
            maps: shuffle.maps.len(),
            maps_without_checksums: shuffle
                .maps
                .values()
                .filter(|files| files.data.is_some() && files.checksums.is_none())
                .count(),
            records: manifest.map(|manifest| manifest.records()),
            codec: format
                .map(|format| format.codec())
                .or_else(|| shuffle.maps.values().find_map(codec_of))
                .map(Codec::name),
            checksum: shuffle.maps.values().find_map(|files| Some(files.checksums.as_ref()?.1.name())),
            ..ShuffleReport::of_sizes(sizes)
        })
    }

    /// Adds the map's partitions to `sizes`. The error is damage that stops the map from being read on.
    fn survey_map(&mut self, files: &MapFiles, sizes: &mut [u64]) -> Result<(), Problem> {
        let Some(index) = &files.index else {
            let orphan = files
                .data
                .as_ref()
                .or(files.checksums.as_ref().map(|(path, _)| path))
                .expect("a map has a file");
            return Err(Problem::of_file(orphan, "its index file is missing"));
        };
        let mut offsets = List::open(index, sizes.len() + 1)?;
        let checksums = files.checksums.as_ref().filter(|_| self.verify);
        let mut checksums = checksums
            .map(|(path, algorithm)| Ok((List::open(path, sizes.len())?, *algorithm)))
            .transpose()?;
        // Spark writes no data file for a map without records.
        let data = files
            .data
            .as_deref()
            .map(|path| Ok((path, File::open(path).map_err(unreadable(path))?)))
            .transpose()?;
        let data_len = data
            .as_ref()
            .map_or(Ok(0), |(path, file)| file.metadata().map(|it| it.len()).map_err(unreadable(path)))?;

        let mut start = offsets.next()?;
        for (partition, size) in (0..).zip(sizes) {
            let end = offsets.next()?;
            if start > end || (partition == 0 && start > 0) {
                return Err(Problem::new(index, partition, format!("it is put at bytes {start}..{end}")));
            }
            if end > data_len {
                return Err(match &data {
                    Some((path, _)) => Problem::new(
                        path,
                        partition,
                        format!("the file has {data_len} bytes, and {index:?} says {end} or more"),
                    ),
                    None => Problem::of_file(index, "its data file is missing"),
                });
            }
            *size += end - start;
            if let (Some((list, algorithm)), Some((path, file))) = (&mut checksums, &data)
                && list.next()?
                    != u64::from(self.sum(file, start..end, *algorithm).map_err(unreadable(path))?)
            {
                self.note(Problem::new(
                    path,
                    partition,
                    format!("the bytes that {index:?} points to do not match {:?}", list.path),
                ));
            }
            start = end;
        }
        match data.filter(|_| start < data_len) {
            Some((path, _)) => {
                Err(Problem::of_file(path, format!("it has {data_len} bytes, and {index:?} says {start}")))
            }
            None => Ok(()),
        }
    }

    fn sum(&mut self, file: &File, mut bytes: std::ops::Range<u64>, algorithm: Checksum) -> io::Result<u32> {
        let mut sum = algorithm.of(&[]);
        while !bytes.is_empty() {
            let len = (bytes.end - bytes.start).min(self.buffer.len() as u64);
            file.read_exact_at(&mut self.buffer[..len as usize], bytes.start)?;
            sum = algorithm.resume(sum, &self.buffer[..len as usize]);
            bytes.start += len;
            self.resources.progress.inc(len);
        }
        Ok(sum)
    }

    fn note(&mut self, problem: Problem) {
        self.problem_count += 1;
        self.problems.extend((self.problems.len() < PROBLEMS_LISTED).then_some(problem));
    }
}

/// An index or a checksum file.
struct List<'a> {
    path: &'a Path,
    file: BufReader<File>,
}

impl<'a> List<'a> {
    fn open(path: &'a Path, entries: usize) -> Result<Self, Problem> {
        let file = File::open(path).map_err(unreadable(path))?;
        match (file.metadata().map_err(unreadable(path))?.len(), entries as u64 * ENTRY) {
            (len, expected) if len == expected => Ok(Self { path, file: BufReader::new(file) }),
            (len, expected) => Err(Problem::of_file(
                path,
                format!("it has {len} bytes, and the shuffle's partitions need {expected}"),
            )),
        }
    }

    fn next(&mut self) -> Result<u64, Problem> {
        let mut entry = [0; ENTRY as usize];
        self.file.read_exact(&mut entry).map_err(unreadable(self.path))?;
        Ok(u64::from_be_bytes(entry))
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Problem {
    move |cause| Problem::of_file(path, format!("it cannot be read: {cause}"))
}

/// The number of partitions that most of the indexes have, so that a damaged index is the one that differs.
fn commonest_partitions(shuffle: &Shuffle) -> usize {
    let partitions = |files: &MapFiles| (files.index.as_ref()?.metadata().ok()?.len() / ENTRY).checked_sub(1);
    let mut counts: Vec<_> = shuffle
        .maps
        .values()
        .filter_map(partitions)
        .filter(|&count| count <= Format::MAX_PARTITIONS.into())
        .collect();
    counts.sort_unstable();
    counts.chunk_by(u64::eq).max_by_key(|same| same.len()).map_or(0, |same| same[0] as usize)
}

fn codec_of(files: &MapFiles) -> Option<Codec> {
    let mut start = [0; 8];
    File::open(files.data.as_ref()?).and_then(|file| file.read_exact_at(&mut start, 0)).ok()?;
    Codec::of_stream(&start)
}
