//! Nothing wraps at the edge of a packed field.

use tungsten::{Codec, Error, Format, ShuffleReader, Strategy, Tuning};

use crate::support::*;

#[test]
fn a_full_page_table_means_a_spill() {
    for strategy in [Strategy::Pointers, Strategy::Chunks] {
        let site = Site::new(framed(10).with_codec(Codec::None));
        let rows = rows(site.format, 42_000, 2000);
        let status =
            site.write(&site.settings().strategy(strategy), &pool(1024 * MIB, small_pages()).task(), &rows);
        assert_eq!(status.unwrap().metrics.spills, 1);
        site.assert_holds(0, &rows);
    }
}

#[test]
fn an_empty_record_fits_the_very_end_of_the_largest_page() {
    let site = Site::new(framed(2).with_codec(Codec::None));
    let task = pool(2048 * MIB, Tuning::detect().with_page_size(128 * MIB).unwrap()).task();
    let rows = [(1, vec![1; 128 * MIB - 8]), (0, vec![]), (1, vec![]), (0, vec![2])];
    let status = site.write(&site.settings().strategy(Strategy::Pointers), &task, &rows).unwrap();
    assert_eq!((status.metrics.spills, status.partition_lengths().unwrap()), (0, vec![9, 128 * MIB as u64]));
    assert_eq!(site.read([0], 0..1).unwrap(), [(0, vec![]), (0, vec![2])]);
}

#[test]
fn partitions_use_all_24_bits_and_no_more() {
    let site = Site::new(framed(1 << 24));
    let partitions = [(1 << 24) - 1, 256, 0, 1 << 23, 255, 65_536];
    let rows = partitions.map(|partition: u32| (partition, partition.to_le_bytes().to_vec()));
    site.write(&site.settings().spill_after_records(4), &pool(MIB, small_pages()).task(), &rows).unwrap();
    site.assert_holds(0, &rows);
    for refused in [0, (1 << 24) + 1] {
        assert!(matches!(Format::new(refused), Err(Error::InvalidArgument(_))));
    }
}

#[test]
#[ignore = "writes 9 GiB"]
fn one_partition_holds_more_than_4_gib() {
    let (site, memory) = (Site::new(framed(2).with_codec(Codec::None)), pool(256 * MIB, Tuning::detect()));
    let (mut writer, mut record) = (site.settings().build(&memory.task()).unwrap(), vec![0; MIB - 4]);
    for index in 0..4608u32 {
        record[..4].copy_from_slice(&index.to_le_bytes());
        writer.write(0, &record).unwrap();
    }
    writer.write(1, b"last").unwrap();
    assert_eq!(writer.commit(&site.output(0)).unwrap().partition_lengths().unwrap(), [4608 << 20, 8]);
    let mut reader = ShuffleReader::open(&memory.task(), site.format, [site.output(0)], 0..2).unwrap();
    for index in 0..4608u32 {
        assert!(reader.next_record().unwrap().unwrap().1.starts_with(&index.to_le_bytes()));
    }
    assert_eq!(reader.next_record().unwrap(), Some((1, &b"last"[..])));
}
