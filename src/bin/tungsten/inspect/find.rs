//! Finding map outputs. Spark spreads the three files of one map over the subfolders of its block manager.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tungsten::{Checksum, Reservation, TaskMemory};

use crate::manifest::{self, Manifest};

/// The memory that one found file takes, beside its path.
const ENTRY_COST: usize = 256;
const CHARGE_STEP: usize = 64 << 10;

/// The folder of a Spark block manager or of `tungsten shuffle`, and a shuffle's number in it.
pub type ShuffleKey = (PathBuf, u32);

#[derive(Default)]
pub struct Shuffle {
    pub maps: BTreeMap<u64, MapFiles>,
    pub manifest: Option<Result<Manifest>>,
    /// Whether its files are in the numbered subfolders of a Spark block manager.
    pub is_sparks: bool,
}

#[derive(Default)]
pub struct MapFiles {
    pub data: Option<PathBuf>,
    pub index: Option<PathBuf>,
    pub checksums: Option<(PathBuf, Checksum)>,
}

#[derive(Default)]
pub struct Found {
    pub shuffles: BTreeMap<ShuffleKey, Shuffle>,
    pub data_bytes: u64,
    listed_bytes: usize,
    charges: Vec<Reservation>,
}

pub fn shuffles(roots: &[PathBuf], task: &TaskMemory) -> Result<Found> {
    let mut found = Found::default();
    for root in roots {
        ensure!(!root.is_file(), "{root:?} is a file; name the folder that it is in");
        found.search(root, task)?;
    }
    found.shuffles.retain(|_, shuffle| !shuffle.maps.is_empty() || matches!(shuffle.manifest, Some(Ok(_))));
    ensure!(
        !found.shuffles.is_empty(),
        "there are no map outputs in {}; name a folder of `tungsten shuffle`, or the spark.local.dir of a running application",
        roots.iter().map(|root| format!("{root:?}")).collect::<Vec<_>>().join(", ")
    );
    Ok(found)
}

impl Found {
    fn search(&mut self, root: &Path, task: &TaskMemory) -> Result<()> {
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().with_context(|| format!("cannot read {folder:?}"))? {
                let entry = entry.with_context(|| format!("cannot read {folder:?}"))?;
                // Links to folders are not followed, so there are no cycles.
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(entry.path());
                } else if entry.path().is_file() {
                    self.add(&folder, folder == root, entry.path(), task)?;
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, folder: &Path, is_root: bool, path: PathBuf, task: &TaskMemory) -> Result<()> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name == manifest::FILE_NAME {
            self.shuffles.entry((folder.to_owned(), 0)).or_default().manifest = Some(Manifest::load(folder));
        }
        let Some((shuffle, map, kind)) = parse_name(&name) else { return Ok(()) };
        self.listed_bytes += ENTRY_COST + path.as_os_str().len();
        while self.listed_bytes > self.charges.len() * CHARGE_STEP {
            self.charges.push(task.reserve(CHARGE_STEP, "the list of map outputs")?);
        }
        let is_hashed = |name: &std::ffi::OsStr| {
            name.len() == 2 && name.as_encoded_bytes().iter().all(u8::is_ascii_hexdigit)
        };
        let is_sparks = !is_root
            && folder.file_name().is_some_and(is_hashed)
            && !folder.join(manifest::FILE_NAME).exists();
        let home = folder.parent().filter(|_| is_sparks).unwrap_or(folder);
        let shuffle = self.shuffles.entry((home.to_owned(), shuffle)).or_default();
        shuffle.is_sparks |= is_sparks;
        let files = shuffle.maps.entry(map).or_default();
        match kind {
            Kind::Data => {
                self.data_bytes += path.metadata().map_or(0, |metadata| metadata.len());
                files.data = Some(path);
            }
            Kind::Index => files.index = Some(path),
            Kind::Checksums(algorithm) => files.checksums = Some((path, algorithm)),
        }
        Ok(())
    }
}

enum Kind {
    Data,
    Index,
    Checksums(Checksum),
}

/// The shuffle, the map and the kind of file. Temporary files have a further suffix, and are passed over.
fn parse_name(name: &str) -> Option<(u32, u64, Kind)> {
    let (numbers, suffix) = name.strip_prefix("shuffle_")?.split_once("_0.")?;
    let (shuffle, map) = numbers.split_once('_')?;
    let kind = match suffix {
        "data" => Kind::Data,
        "index" => Kind::Index,
        _ => Kind::Checksums(suffix.strip_prefix("checksum.")?.parse().ok()?),
    };
    Some((shuffle.parse().ok()?, map.parse().ok()?, kind))
}
