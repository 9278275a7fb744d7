//! A sink and a transport of the caller's, and the bounds on fetching from them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};

use tungsten::transport::{Block, BlockSource, PendingOutput, Piece, Sink};
use tungsten::{CancelToken, Codec, Error, MemoryManager, Result, Shuffle, ShuffleManager, Tuning};

use crate::support::*;

type Stored = (Vec<Block>, Vec<u8>);
type OnRead = dyn Fn(&mut [u8]) -> Result<()> + Send + Sync;

/// A shuffle service in a map. It runs `on_read` on the bytes that it serves.
struct Service {
    maps: Mutex<BTreeMap<usize, Stored>>,
    on_read: Box<OnRead>,
}

impl Sink for Service {
    fn store(&self, map: usize, data: PendingOutput<'_>) -> Result<bool> {
        let (mut blocks, mut bytes) = (vec![], vec![]);
        data.drain(|piece| {
            match piece {
                Piece::Bytes(_, more) => bytes.extend(more),
                Piece::End(it) => {
                    blocks.push(Block::new(it.partition, bytes.len() as u64 - it.len, it.len, it.checksum))
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(self.maps.lock().unwrap().insert(map, (blocks, bytes)).is_none())
    }

    fn delete(&self) -> Result<()> {
        self.maps.lock().unwrap().clear();
        Ok(())
    }
}

impl BlockSource for Service {
    fn locate(&self, map: usize, partitions: Range<u32>, visit: &mut dyn FnMut(Block)) -> Result<()> {
        self.maps.lock().unwrap()[&map]
            .0
            .iter()
            .filter(|it| partitions.contains(&it.segment.partition))
            .copied()
            .for_each(visit);
        Ok(())
    }

    fn read(&self, map: usize, _: u32, position: u64, buffer: &mut [u8]) -> Result<()> {
        buffer.copy_from_slice(&self.maps.lock().unwrap()[&map].1[position as usize..][..buffer.len()]);
        (self.on_read)(buffer)
    }
}

/// A written shuffle of 40 blocks of about 48 kB, read with these limits.
fn served(
    codec: Codec,
    limits: (usize, usize),
    on_read: impl Fn(&mut [u8]) -> Result<()> + Send + Sync + 'static,
) -> (KeyedCase, Shuffle) {
    let case = KeyedCase { maps: vec![numbered(10_000, |at| at); 8], codec, ..plain_case() };
    let service = Arc::new(Service { maps: Mutex::default(), on_read: Box::new(on_read) });
    let spec = case.spec(&std::env::temp_dir()).sink(service).fetch_limits(limits.0, limits.1);
    let shuffle = ShuffleManager::new("unused").register(spec).unwrap();
    (0..8).for_each(|map| _ = case.write(&shuffle, &MemoryManager::new(64 * MIB).task(), map).unwrap());
    (case, shuffle)
}

#[test]
fn as_many_requests_as_allowed_are_under_way_and_no_more() {
    let (begun, active, meeting) = (AtomicUsize::new(0), AtomicUsize::new(0), Barrier::new(3));
    let (case, shuffle) = served(Codec::Lz4, (3, 48 * MIB), move |_| {
        assert!(active.fetch_add(1, SeqCst) < 3);
        if begun.fetch_add(1, SeqCst) < 3 {
            meeting.wait();
        }
        active.fetch_sub(1, SeqCst);
        Ok(())
    });
    assert_eq!(case.read(&shuffle, &MemoryManager::new(64 * MIB).task()).unwrap().read_metrics().blocks, 40);
}

#[test]
fn bytes_ahead_are_bounded_and_charged() {
    let fetched = Arc::new(AtomicUsize::new(0));
    let counter = fetched.clone();
    let (case, shuffle) =
        served(Codec::None, (2, 300_000), move |bytes| Ok(_ = counter.fetch_add(bytes.len(), SeqCst)));
    let memory = pool(1024 * MIB, Tuning::detect());
    let mut reader = shuffle.reader(&memory.task(), 0..5).unwrap();
    while reader.next_pair().unwrap().is_some() {
        assert!(fetched.load(SeqCst) <= reader.read_metrics().bytes as usize + 300_000);
    }
    assert_eq!(fetched.load(SeqCst) as u64, reader.read_metrics().bytes);

    let (_, shuffle) = served(Codec::None, (4, 48 * MIB), |_| Ok(()));
    drop(reader);
    let _reader = shuffle.reader(&memory.task(), 0..5).unwrap();
    assert!((48 * MIB..50 * MIB).contains(&memory.used()));
    // Blocks then come in many pieces.
    for &codec in Codec::ALL {
        case.read(
            &served(codec, (2, 30_000), |_| Ok(())).1,
            &pool(4 * MIB, Tuning::detect().with_block_size(64).unwrap()).task(),
        )
        .unwrap();
    }
}

#[test]
fn a_reader_that_waits_can_be_cancelled() {
    let (token, release) = (CancelToken::new(), Arc::new(Barrier::new(2)));
    let (canceller, held) = (token.clone(), release.clone());
    let (_, shuffle) = served(Codec::Lz4, (1, MIB), move |_| {
        if !canceller.is_cancelled() {
            canceller.cancel();
            held.wait();
        }
        Ok(())
    });
    let memory = MemoryManager::new(64 * MIB);
    let mut reader = shuffle.reader(&memory.task_builder().cancel_token(token).build(), 0..5).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| release.wait());
        assert!(matches!(reader.next_pair(), Err(Error::Cancelled)));
    });
    assert!(matches!(reader.next_pair(), Err(Error::AlreadyFailed { .. })));
    drop(reader);
    assert_eq!(memory.used(), 0);
}

#[test]
fn a_transport_that_fails_or_garbles_is_an_error() {
    let task = MemoryManager::new(64 * MIB).task();
    let (case, shuffle) = served(Codec::None, (4, MIB), |bytes| {
        bytes[20] ^= 1;
        Ok(())
    });
    assert!(matches!(case.read(&shuffle, &task), Err(Error::BlockDamaged { map: 0, partition: 0, .. })));
    let (case, shuffle) = served(Codec::None, (4, MIB), |_| Err(Error::caller("connection reset")));
    assert_eq!(case.read(&shuffle, &task).unwrap_err().to_string(), "connection reset");
    assert_eq!(task.used(), 0);
}
