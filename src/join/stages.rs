//! A join as callers see it: first it takes the build side, and then the probe side.

use std::fmt;

use super::kind::Rules;
use super::matcher::Sink;
use super::resources::Resources;
use super::sort_merge::SortMerge;
use super::{HashJoin, Headroom, JoinBuilder, JoinKind, JoinSide, Joined};
use crate::error::{Error, Result};
use crate::memory::{TaskMemory, copy_short};
use crate::spill::SpillMetrics;
use crate::storage::runs::SpillSettings;
use crate::store::{Frame, FrameBatch};

/// Joins two inputs whose keys have equal bytes, in what memory the task's budget grants.
///
/// Write one side, call [`probe`](Self::probe), and write the other. Either side, and the values of any one
/// key, may be larger than memory. The first side is hashed. If it does not fit, both sides are divided into
/// partitions, of which some stay in memory and the others are spilled. One pair may take up to a 32nd of the task's share.
/// After any error the join has given up its memory and files.
///
/// ```
/// use tungsten::{Join, JoinKind, Joined, MemoryManager};
///
/// let mut names = Join::new(&MemoryManager::new(4 << 20).task(), JoinKind::Left)?;
/// names.write_batch([("W", "tungsten"), ("Sn", "tin")])?;
///
/// let mut rows = vec![];
/// let mut keep = |row: Joined<'_>| -> tungsten::Result<()> {
///     rows.push((row.key.to_vec(), row.right.map(<[u8]>::to_vec)));
///     Ok(())
/// };
/// let mut orders = names.probe()?;
/// orders.write_batch([("W", "3 kg"), ("Au", "1 g")], &mut keep)?;
/// orders.finish(&mut keep)?;
/// rows.sort();
/// assert_eq!(rows, [(b"Au".to_vec(), None), (b"W".to_vec(), Some(b"tungsten".to_vec()))]);
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct Join(Running);

struct Running {
    rules: Rules,
    /// `None` after a failure.
    strategy: Option<Strategy>,
}

enum Strategy {
    /// The batch gathers the caller's pairs as frames.
    Hash(Box<HashJoin>, FrameBatch),
    Sort(SortMerge, Resources),
}

/// The caller's function as a sink. It takes no more rows once that has failed.
struct Emitter<F, E> {
    emit: F,
    failure: Option<E>,
}

impl<E, F: FnMut(Joined<'_>) -> Result<(), E>> Sink for Emitter<F, E> {
    #[inline(always)]
    fn put(&mut self, row: Joined<'_>, _: u64) -> Result<bool> {
        Ok((self.emit)(row).map_err(|error| self.failure = Some(error)).is_ok())
    }
}

impl Join {
    /// A join whose build side is the right one, with default settings.
    pub fn new(task: &TaskMemory, kind: JoinKind) -> Result<Self> {
        Self::builder(kind).build(task)
    }

    /// Starts on a join with other settings.
    pub fn builder(kind: JoinKind) -> JoinBuilder {
        JoinBuilder::new(kind)
    }

    pub(super) fn start(
        rules: Rules,
        sorted: bool,
        headroom: Headroom,
        spill: &SpillSettings,
        task: &TaskMemory,
    ) -> Result<Self> {
        let strategy = if sorted {
            let mut resources = Resources::reserve(task, spill)?;
            Strategy::Sort(SortMerge::new(rules, &mut resources)?, resources)
        } else {
            let join = HashJoin::new(rules, false, headroom, spill, task)?;
            Strategy::Hash(Box::new(join), FrameBatch::allocate(task)?)
        };
        Ok(Self(Running { rules, strategy: Some(strategy) }))
    }

    /// Copies in keys and values of the build side.
    pub fn write_batch<'a, K, V>(&mut self, pairs: impl IntoIterator<Item = (&'a K, &'a V)>) -> Result<()>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
    {
        let pairs = pairs.into_iter().map(|(key, value)| (key.as_ref(), value.as_ref()));
        self.0.write(self.0.rules.build_side, pairs, no_rows)
    }

    /// Spills the hash table unless the task can reserve `bytes` beside it, say to read a long row.
    pub fn make_room(&mut self, bytes: usize) -> Result<()> {
        self.0.make_room(bytes)
    }

    /// Ends the build side.
    pub fn probe(mut self) -> Result<JoinProbe> {
        if let Strategy::Hash(join, _) = self.0.strategy.as_mut().ok_or_else(already_failed)? {
            let mut inputs = [None; 2];
            inputs[self.0.rules.probe_side() as usize] = Some(&[][..]);
            with_sink(no_rows, |sink| join.run(&mut inputs, sink))?;
        }
        Ok(JoinProbe(self.0))
    }
}

impl Running {
    fn make_room(&mut self, bytes: usize) -> Result<()> {
        let mut strategy = self.strategy.take().ok_or_else(already_failed)?;
        if let Strategy::Hash(join, batch) = &mut strategy
            && batch.task().try_reserve(bytes)?.is_none()
        {
            join.evict()?;
        }
        self.strategy = Some(strategy);
        Ok(())
    }

    fn write<'a, E: From<Error>>(
        &mut self,
        side: JoinSide,
        pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>,
        mut emit: impl FnMut(Joined<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut strategy, needs_values) =
            (self.strategy.take().ok_or_else(already_failed)?, self.rules.needs_values(side));
        let pairs = pairs.map(|(key, value)| (key, if needs_values { value } else { &[] }));
        match &mut strategy {
            Strategy::Sort(sorted, _) => sorted.write(side, pairs)?,
            Strategy::Hash(join, batch) => {
                let mut flush = |batch: &mut FrameBatch| {
                    let mut inputs = [Some(&[][..]); 2];
                    inputs[side as usize] = Some(batch.bytes());
                    with_sink(&mut emit, |sink| join.run(&mut inputs, sink)).map(|()| batch.clear())
                };
                for (key, value) in pairs {
                    let size = Frame::size_for(key.len(), value.len())?;
                    if batch.is_full_for(size) {
                        flush(batch)?;
                    }
                    copy_short(Frame::begin(batch.extend(size)?, &[], key), value);
                }
                flush(batch)?;
            }
        }
        self.strategy = Some(strategy);
        Ok(())
    }
}

/// Runs a matcher into `emit`, and returns the error of either.
fn with_sink<T, E: From<Error>, F: FnMut(Joined<'_>) -> Result<(), E>>(
    emit: F,
    run: impl FnOnce(&mut Emitter<F, E>) -> Result<T>,
) -> Result<(), E> {
    let mut sink = Emitter { emit, failure: None };
    run(&mut sink)?;
    sink.failure.map_or(Ok(()), Err)
}

fn no_rows(_: Joined<'_>) -> Result<()> {
    unreachable!("no row is yielded before the probe side comes")
}

/// A [`Join`] that has its build side, and takes the other one.
///
/// Rows of the result are passed to `emit`, whose error stops the join. They come during
/// [`write_batch`](Self::write_batch) or during [`finish`](Self::finish), so give both the same function.
pub struct JoinProbe(Running);

impl JoinProbe {
    /// Whether the whole build side is in one hash table, so that nothing is spilled or sorted.
    pub fn is_hashed(&self) -> bool {
        matches!(&self.0.strategy, Some(Strategy::Hash(join, _)) if join.is_in_memory())
    }

    /// As [`Join::make_room`]. But the table stays if the join yields build rows without a partner, since it records
    /// which of them have a match. Such a join can [leave memory free](JoinBuilder::leave_free) from its start.
    pub fn make_room(&mut self, bytes: usize) -> Result<()> {
        self.0.make_room(bytes)
    }

    /// Takes keys and values of the probe side.
    pub fn write_batch<'a, K, V, E>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'a K, &'a V)>,
        emit: impl FnMut(Joined<'_>) -> Result<(), E>,
    ) -> Result<(), E>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
        E: From<Error>,
    {
        let pairs = pairs.into_iter().map(|(key, value)| (key.as_ref(), value.as_ref()));
        self.0.write(self.0.rules.probe_side(), pairs, emit)
    }

    /// Ends the probe side, yields the remaining rows, and returns the figures of its memory and spills.
    pub fn finish<E: From<Error>>(
        self,
        emit: impl FnMut(Joined<'_>) -> Result<(), E>,
    ) -> Result<SpillMetrics, E> {
        match self.0.strategy.ok_or_else(already_failed)? {
            Strategy::Hash(mut join, batch) => {
                drop(batch);
                with_sink(emit, |sink| join.run(&mut [None; 2], sink)).map(|()| join.metrics())
            }
            Strategy::Sort(mut sorted, mut resources) => {
                sorted.end(&mut resources)?;
                with_sink(emit, |sink| sorted.run(sink)).map(|()| sorted.metrics())
            }
        }
    }
}

fn already_failed() -> Error {
    Error::AlreadyFailed { cause: "an error or a panic in this join".into() }
}

impl fmt::Debug for Join {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Join").field("rules", &self.0.rules).finish_non_exhaustive()
    }
}

impl fmt::Debug for JoinProbe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinProbe").field("is_hashed", &self.is_hashed()).finish_non_exhaustive()
    }
}
