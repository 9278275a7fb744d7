//! With encryption, no record is in the clear in any byte that reaches the disk.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use aes::cipher::{KeyIvInit, StreamCipher};
use tungsten::testing::{Faults, Operation, Row};
use tungsten::{Aggregator, Codec, Count, EncryptionKey, MemoryManager, Pairs, Sorter, TaskMemory};

use crate::support::*;

const MARKER: &[u8] = b"a known plain text";

fn has_marker(bytes: &[u8]) -> bool {
    bytes.windows(MARKER.len()).any(|window| window == MARKER)
}

fn record(number: u32) -> Vec<u8> {
    [MARKER, &number.to_be_bytes()].concat()
}

fn task(encrypted: bool) -> TaskMemory {
    MemoryManager::builder()
        .budget(2 * MIB)
        .expected_tasks(1)
        .build()
        .task_builder()
        .encrypt_spills(encrypted)
        .build()
}

/// Keeps every file that is written open, since spills have no names.
#[derive(Default)]
struct Witness(Mutex<Vec<File>>);

impl Faults for Witness {
    fn before(&self, operation: Operation, file: Option<&File>, len: usize) -> io::Result<usize> {
        let mut files = self.0.lock().unwrap();
        if let (Operation::Write, Some(file), true) = (operation, file, files.is_empty()) {
            files.push(file.try_clone()?);
        }
        Ok(len)
    }
}

impl Witness {
    /// Whether the marker is in the spill file, which must exist and be of some size.
    fn saw_marker(&self) -> bool {
        let file = &self.0.lock().unwrap()[0];
        let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
        file.read_exact_at(&mut bytes, 0).unwrap();
        assert!(bytes.len() > 10_000, "only {} bytes were spilled", bytes.len());
        has_marker(&bytes)
    }
}

fn keys(mut pairs: Pairs) -> Vec<Vec<u8>> {
    let mut keys = vec![];
    while let Some((key, _)) = pairs.next_pair().unwrap() {
        keys.push(key.to_vec());
    }
    keys
}

#[test]
fn the_spills_of_a_sorter_and_an_aggregator_are_hidden() {
    let expected: Vec<_> = (0..90_000).map(record).collect();
    for encrypted in [false, true] {
        let (of_sort, of_counts) = (Arc::new(Witness::default()), Arc::new(Witness::default()));
        let mut sorter = Sorter::builder().faults(of_sort.clone()).build(&task(encrypted)).unwrap();
        let mut counts =
            Aggregator::builder(Count).faults(of_counts.clone()).build(&task(encrypted)).unwrap();
        for key in expected.iter().rev() {
            sorter.write(key, []).unwrap();
            counts.write(key, []).unwrap();
        }
        assert_eq!([of_sort.saw_marker(), of_counts.saw_marker()], [!encrypted; 2]);
        assert!(keys(sorter.finish().unwrap()) == expected);
        let mut counted = keys(counts.finish().unwrap());
        counted.sort();
        assert!(counted == expected);
    }
}

/// Segments are long enough for the kernel's copy, which would move a spill's encrypted bytes into the output.
#[test]
fn the_spills_of_a_writer_are_hidden_and_merge_into_the_same_output() {
    let rows: Vec<Row> = (0..90_000).map(|number| (number % 2, record(number))).collect();
    for encrypted in [false, true] {
        let (site, witness) = (Site::new(framed(2).with_codec(Codec::None)), Arc::new(Witness::default()));
        let settings = site.settings().merge_width(2).faults(witness.clone());
        let mut writer = settings.build(&task(encrypted)).unwrap();
        write_all(&mut writer, &rows).unwrap();
        assert_eq!(witness.saw_marker(), !encrypted);
        writer.commit(&site.output(0)).unwrap();
        site.assert_holds(0, &rows);
    }
}

#[test]
fn each_segment_is_a_fresh_iv_and_the_plain_segment_encrypted() {
    const KEY: [u8; 16] = *b"sixteen key byte";
    for (codec, partitions) in Codec::ALL.iter().zip([3, 1500].into_iter().cycle()) {
        let site = Site::new(framed(partitions).with_codec(*codec));
        let rows: Vec<Row> = (0..20_000).map(|number| (number % (partitions - 1), record(number))).collect();
        let write = |key: Option<&EncryptionKey>| {
            let (path, mut segments) = (site.folder.path().join("data"), vec![]);
            let mut writer = site.settings().build(&task(true)).unwrap();
            write_all(&mut writer, &rows).unwrap();
            let metrics = match key {
                Some(key) => writer.write_encrypted_data_file(&path, key, |segment| segments.push(segment)),
                None => writer.write_data_file(&path, |segment| segments.push(segment)),
            };
            let bytes = fs::read(path).unwrap();
            assert_eq!(metrics.unwrap().written_bytes, bytes.len() as u64);
            (bytes, segments)
        };
        let ((plain, _), (hidden, segments)) = (write(None), write(Some(&EncryptionKey::new(&KEY).unwrap())));
        assert!(!has_marker(&hidden));

        let (mut rest, mut decrypted, mut ivs) = (&hidden[..], vec![], std::collections::HashSet::new());
        for segment in &segments {
            let stored = rest.split_off(..segment.len as usize).unwrap();
            assert_eq!(site.format.checksum().of(stored), segment.checksum);
            let (iv, body) = stored.split_first_chunk::<16>().unwrap();
            let mut body = body.to_vec();
            ctr::Ctr128BE::<aes::Aes128>::new(&KEY.into(), iv.into()).apply_keystream(&mut body);
            decrypted.extend(body);
            ivs.insert(*iv);
        }
        assert!(rest.is_empty() && decrypted == plain, "{codec:?}");
        assert_eq!([ivs.len(), segments.len()], [partitions as usize - 1; 2]);
    }
}
