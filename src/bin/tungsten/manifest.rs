//! A shuffle folder's `manifest.json`: what its map outputs do not say of themselves. See `docs/formats.md`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tungsten::{Format, Framing, MapOutput, MapStatus};

use crate::output::OutputFile;
use crate::table::{Column, Dialect, Schema};

pub const FILE_NAME: &str = "manifest.json";
const KIND: &str = "tungsten-shuffle";
const VERSION: u32 = 1;
/// A manifest of this size holds the largest header with every byte escaped.
const MAX_SIZE: u64 = 8 << 20;
/// The manifest's last key. Its value is the CRC-32 of all bytes before it.
const CRC_KEY: &str = ",\n  \"crc32\": ";

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    format: String,
    version: u32,
    partitions: u32,
    codec: String,
    checksum: String,
    /// The 1-based numbers of the key columns.
    keys: Vec<usize>,
    header: Option<Header>,
    /// How the rows are written. The first release did not record it.
    #[serde(default)]
    pub dialect: Option<Dialect>,
    maps: Vec<Map>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
enum Header {
    Text(String),
    /// Bytes that are not UTF-8, each as the character of that number.
    Bytes {
        latin1: String,
    },
}

#[derive(Debug, Serialize, Deserialize)]
struct Map {
    records: u64,
    /// The length of its records with their prefixes, before compression.
    record_bytes: u64,
    /// The CRC-32 of its checksum file, which ties the three files to this place in this folder.
    checksums_crc32: u32,
}

impl Manifest {
    pub fn new(format: Format, keys: &[Column], schema: Schema, maps: &[MapStatus]) -> Result<Self> {
        let describe = |status: &MapStatus| {
            let checksums_crc32 = crc32_of(&status.output.checksum_path(format.checksum()))?;
            Ok(Map {
                records: status.metrics.records,
                record_bytes: status.metrics.record_bytes,
                checksums_crc32,
            })
        };
        Ok(Self {
            format: KIND.into(),
            version: VERSION,
            partitions: format.partitions(),
            codec: format.codec().name().into(),
            checksum: format.checksum().name().into(),
            keys: keys.iter().map(|key| key.index + 1).collect(),
            dialect: Some(schema.dialect),
            header: schema.header.map(|bytes| match String::from_utf8(bytes) {
                Ok(text) => Header::Text(text),
                Err(error) => {
                    Header::Bytes { latin1: error.as_bytes().iter().copied().map(char::from).collect() }
                }
            }),
            maps: maps.iter().map(describe).collect::<Result<_>>()?,
        })
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let (path, mut bytes) = (folder.join(FILE_NAME), vec![]);
        match File::open(&path).and_then(|file| file.take(MAX_SIZE).read_to_end(&mut bytes)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && folder.is_dir() => {
                bail!("{path:?} is missing, so this is not a finished shuffle; run `tungsten shuffle` again")
            }
            read => read.with_context(|| format!("cannot read {path:?}"))?,
        };
        let damaged = || format!("{path:?} is damaged or is not ours; run `tungsten shuffle` again");
        let crc_start = memchr::memmem::rfind(&bytes, CRC_KEY.as_bytes()).with_context(damaged)?;
        ensure!(bytes[crc_start..] == *crc_trailer(&bytes[..crc_start]).as_bytes(), damaged());

        #[derive(Deserialize)]
        struct Version {
            version: u32,
        }
        let Version { version } = serde_json::from_slice(&bytes).with_context(damaged)?;
        ensure!(
            version == VERSION,
            "{path:?} is of version {version}, and this tungsten reads {VERSION}; upgrade it"
        );
        let manifest: Self = serde_json::from_slice(&bytes).with_context(damaged)?;
        ensure!(manifest.format == KIND, damaged());
        manifest.shuffle_format().with_context(|| format!("cannot use {path:?}"))?;
        Ok(manifest)
    }

    pub fn save(&self, folder: &Path, sync: bool) -> Result<()> {
        let json = serde_json::to_string_pretty(self).expect("strings and numbers are always JSON");
        let open = json.strip_suffix("\n}").expect("an object ends in a brace");
        let mut file = OutputFile::create(Some(&folder.join(FILE_NAME)), sync)?;
        file.write([open, &crc_trailer(open.as_bytes())].concat().as_bytes())?;
        file.commit().map(drop)
    }

    pub fn shuffle_format(&self) -> Result<Format> {
        let format = Format::new(self.partitions)?.with_framing(Framing::LengthPrefixed);
        Ok(format.with_codec(self.codec.parse()?).with_checksum(self.checksum.parse()?))
    }

    pub fn header(&self) -> Option<Vec<u8>> {
        self.header.as_ref().map(|header| match header {
            Header::Text(text) => text.clone().into_bytes(),
            Header::Bytes { latin1 } => latin1.chars().map(|character| character as u8).collect(),
        })
    }

    pub fn records(&self) -> u64 {
        self.maps.iter().map(|map| map.records).fold(0, u64::saturating_add)
    }

    /// The length of all rows as text, where a line feed takes the place of each prefix.
    pub fn text_bytes(&self) -> u64 {
        let framed = self.maps.iter().map(|map| map.record_bytes).fold(0, u64::saturating_add);
        framed.saturating_sub(self.records().saturating_mul(3))
    }

    /// The map outputs in `folder`, in input order.
    pub fn outputs(&self, folder: &Path) -> impl Iterator<Item = MapOutput> {
        (0..self.maps.len() as u64).map(move |map| MapOutput::new(folder, 0, map))
    }

    /// Every file of the shuffle in `folder`, but for the manifest.
    pub fn files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let checksum = self.shuffle_format()?.checksum();
        Ok(self
            .outputs(folder)
            .flat_map(|map| [map.data_path(), map.index_path(), map.checksum_path(checksum)])
            .collect())
    }

    /// The checksum files that are not the ones written here, though they may be sound, each with its fault.
    pub fn mismatches(&self, folder: &Path) -> Result<Vec<(PathBuf, &'static str)>> {
        let checksum = self.shuffle_format()?.checksum();
        let check = |(map, output): (&Map, MapOutput)| {
            let path = output.checksum_path(checksum);
            match crc32_of(&path) {
                Ok(crc32) if crc32 == map.checksums_crc32 => None,
                Ok(_) => Some((path, "it has changed, or belongs to another shuffle")),
                Err(_) => Some((path, "it is missing, or cannot be read")),
            }
        };
        Ok(self.maps.iter().zip(self.outputs(folder)).filter_map(check).collect())
    }
}

fn crc_trailer(content: &[u8]) -> String {
    format!("{CRC_KEY}{}\n}}\n", crc32fast::hash(content))
}

fn crc32_of(path: &Path) -> Result<u32> {
    let sum = || {
        let (mut file, mut crc) = (BufReader::new(File::open(path)?), crc32fast::Hasher::new());
        while let len @ 1.. = file.fill_buf()?.len() {
            crc.update(file.buffer());
            file.consume(len);
        }
        io::Result::Ok(crc.finalize())
    };
    sum().with_context(|| format!("cannot read {path:?}"))
}
