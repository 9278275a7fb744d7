//! A stored file that is cut, missing or altered is an error that names it.

use std::fs;

use tungsten::testing::damaged_copies;
use tungsten::{Codec, Error, ShuffleReader, Tuning};

use crate::support::*;

#[test]
fn every_flip_cut_swap_and_removal_names_the_file() {
    for &codec in Codec::ALL {
        let site = Site::new(framed(4).with_codec(codec));
        let rows = [(0, vec![7; 40]), (2, b"tungsten".to_vec()), (2, vec![]), (3, vec![1; 100])];
        let tuning = Tuning::detect().with_block_size(64).unwrap();
        let output = site.write(&site.settings(), &pool(8 * MIB, tuning).task(), &rows).unwrap().output;
        for path in [output.data_path(), output.index_path(), output.checksum_path(site.format.checksum())] {
            let sound = fs::read(&path).unwrap();
            for bytes in damaged_copies(&sound).map(Some).chain([None]) {
                bytes.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
                let error = site.read([0], 0..4).unwrap_err();
                assert!(
                    matches!(error, Error::Damaged { .. })
                        && error.to_string().contains(&format!("{path:?}")),
                    "{error}"
                );
            }
            fs::write(&path, sound).unwrap();
        }
        site.assert_holds(0, &rows);
    }
}

#[test]
fn no_record_of_a_long_segment_is_returned_unverified() {
    for &codec in Codec::ALL {
        let (site, task) = (Site::new(framed(1).with_codec(codec)), pool(8 * MIB, small_pages()).task());
        let rows = rows(site.format, 3000, 1000);
        let path = site.write(&site.settings(), &task, &rows).unwrap().output.data_path();
        let mut bytes = fs::read(&path).unwrap();
        bytes[300_000] ^= 4;
        fs::write(&path, bytes).unwrap();
        let (mut reader, mut expected) =
            (ShuffleReader::open(&task, site.format, [site.output(0)], 0..1).unwrap(), rows.iter());
        while let Ok(record) = reader.next_record() {
            assert_eq!(record.unwrap().1, expected.next().unwrap().1);
        }
        assert!(matches!(reader.next_record(), Err(Error::AlreadyFailed { .. })));
    }
}
