//! Map outputs that a release stored open in every later one. The samples under `tests/stored` never change.

use tungsten::{Checksum, MapOutput, MemoryManager, ShuffleReader};

use crate::support::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

/// Every record of map 0 of a shuffle into two partitions.
fn records(sample: &str, checksum: Checksum) -> Vec<(u32, Vec<u8>)> {
    let (format, output) =
        (framed(2).with_checksum(checksum), MapOutput::new(format!("{SAMPLES}/{sample}"), 0, 0));
    let reader = ShuffleReader::open(&MemoryManager::new(8 * MIB).task(), format, [output], 0..2).unwrap();
    tungsten::testing::read_rows(format, reader).unwrap()
}

#[test]
fn a_map_output_opens_with_each_checksum() {
    for checksum in [Checksum::Adler32, Checksum::Crc32, Checksum::Crc32c] {
        assert_eq!(records("map-output-v1", checksum), [(0, b"tin".into()), (1, b"wolfram".into())]);
    }
}

#[test]
fn a_map_output_of_keys_and_values_opens() {
    let pairs: Vec<_> =
        records("keyed-v1", Checksum::Adler32).into_iter().map(|(_, record)| record).collect();
    assert_eq!(pairs, [b"\0\0\0\x01Wwolfram"]);
}
