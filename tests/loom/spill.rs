//! The spill driver's lock and its background spill, while another thread of the task spills it too.

use std::io::ErrorKind;

use tungsten::testing::{Operation, ScriptedDisk};
use tungsten::{MemoryManager, Result, Sorter};

/// Sorts three values of one key, spilling each in the background, beside a thread that spills too. Each
/// value is larger than a page, so that the sorter has memory to give. The disk fails write number `failing`.
fn race(failing: usize) -> Result<Vec<u8>> {
    let mut writes = 0..;
    let disk = ScriptedDisk::new(move |operation, _, len| match operation {
        Operation::Write if writes.next() == Some(failing) => Err(ErrorKind::StorageFull.into()),
        _ => Ok(len),
    });
    let tuning = tungsten::Tuning::detect().with_page_size(4096)?;
    let task = MemoryManager::builder().budget(1 << 20).tuning(tuning).build().task();
    let mut sorter =
        Sorter::builder().background_spills(true).spill_after_records(1).faults(disk).build(&task)?;
    let other = task.clone();
    let spiller = crate::spawn(move || drop(other.spill(1)));
    let written = (1..=3).try_for_each(|value| sorter.write("key", [value; 9000]));
    spiller.join().unwrap();
    written?;
    let (mut pairs, mut values) = (sorter.finish()?, vec![]);
    while let Some((_, value)) = pairs.next_pair()? {
        values.push(value[0]);
    }
    assert_eq!(pairs.metrics().spills, 3);
    Ok(values)
}

#[test]
fn every_record_reaches_the_disk_once_and_in_order() {
    crate::check(1, || assert_eq!(race(usize::MAX).unwrap(), [1, 2, 3]));
}

#[test]
fn the_owner_hears_of_a_failed_spill_whichever_thread_saw_it() {
    for failing in [0, 1] {
        crate::check(1, move || assert!(race(failing).unwrap_err().to_string().contains("no space left")));
    }
}
