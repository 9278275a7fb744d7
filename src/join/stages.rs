//! A join as callers see it: first it takes the build side, and then the probe side.

use std::fmt;

use super::hash_table::{HashTable, LOOKUP_BATCH};
use super::kind::{Alone, Rules};
use super::merge::merge;
use super::{JoinBuilder, JoinKind, Joined};
use crate::error::{Error, Result};
use crate::memory::{Reservation, TaskMemory};
use crate::sort::{Sorter, SorterBuilder};
use crate::spill::SpillMetrics;

/// Joins two inputs whose keys have equal bytes, in what memory the task's budget grants.
///
/// Write one side, call [`probe`](Self::probe), and write the other. Either side, and the values of any one
/// key, may be larger than memory. The first side is hashed if it fits in seven eighths of the task's share.
/// That table cannot be spilled once probing has begun. A key with one value may take a 32nd of the share.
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
pub struct Join {
    context: Context,
    /// `None` after a failure.
    build: Option<Build>,
}

struct Context {
    rules: Rules,
    sorter: SorterBuilder,
    task: TaskMemory,
}

enum Build {
    /// The reservation is for the sorter that takes over if the table is refused memory.
    Hashing(HashTable, Reservation),
    Sorting(Sorter),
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
        sorter: SorterBuilder,
        sorted: bool,
        task: &TaskMemory,
    ) -> Result<Self> {
        let minimum = sorter.minimum_budget(task.tuning());
        let build = match if sorted { None } else { task.try_reserve(minimum)? } {
            Some(reserve) => Build::Hashing(HashTable::new(task)?, reserve),
            None => Build::Sorting(sorter.build(task)?),
        };
        Ok(Self { context: Context { rules, sorter, task: task.clone() }, build: Some(build) })
    }

    /// Copies in keys and values of the build side.
    pub fn write_batch<'a, K, V>(&mut self, pairs: impl IntoIterator<Item = (&'a K, &'a V)>) -> Result<()>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
    {
        let (rules, build) = (self.context.rules, self.build.take().ok_or_else(already_failed)?);
        self.context.task.cancel_token().check()?;
        let mut pairs = pairs
            .into_iter()
            .map(|(key, value)| (key.as_ref(), rules.needed(rules.build, value.as_ref())))
            .peekable();
        let mut sorter = match build {
            Build::Sorting(sorter) => sorter,
            Build::Hashing(mut table, reserve) => {
                table.push_some(&mut pairs)?;
                if pairs.peek().is_none() && !self.context.task.is_over_share() {
                    self.build = Some(Build::Hashing(table, reserve));
                    return Ok(());
                }
                self.context.sort_instead(table, reserve)?
            }
        };
        sorter.write_batch(pairs)?;
        self.build = Some(Build::Sorting(sorter));
        Ok(())
    }

    /// Ends the build side.
    pub fn probe(self) -> Result<JoinProbe> {
        let Self { context, build } = self;
        let build = match build.ok_or_else(already_failed)? {
            Build::Sorting(sorter) => sorter,
            Build::Hashing(mut table, reserve) => {
                if table.try_index()? {
                    return Ok(JoinProbe { context, probe: Some(Probe::Hashed(table)) });
                }
                context.sort_instead(table, reserve)?
            }
        };
        let probe = context.sorter.build(&context.task)?;
        Ok(JoinProbe {
            context,
            probe: Some(Probe::Sorting { build: Box::new(build), probe: Box::new(probe) }),
        })
    }
}

impl Context {
    /// Moves the rows of a table that has been refused memory into a sorter.
    fn sort_instead(&self, table: HashTable, reserve: Reservation) -> Result<Sorter> {
        drop(reserve);
        table.into_sorter(&self.sorter)
    }
}

/// A [`Join`] that has its build side, and takes the other one.
///
/// Rows of the result are passed to `emit`, whose error stops the join. They come during
/// [`write_batch`](Self::write_batch) or during [`finish`](Self::finish), so give both the same function.
pub struct JoinProbe {
    context: Context,
    /// `None` after a failure.
    probe: Option<Probe>,
}

enum Probe {
    Hashed(HashTable),
    Sorting { build: Box<Sorter>, probe: Box<Sorter> },
}

impl JoinProbe {
    /// Whether the build side fitted in memory, so that nothing is sorted.
    pub fn is_hashed(&self) -> bool {
        matches!(self.probe, Some(Probe::Hashed(_)))
    }

    /// Takes keys and values of the probe side.
    pub fn write_batch<'a, K, V, E>(
        &mut self,
        pairs: impl IntoIterator<Item = (&'a K, &'a V)>,
        mut emit: impl FnMut(Joined<'_>) -> Result<(), E>,
    ) -> Result<(), E>
    where
        K: AsRef<[u8]> + ?Sized + 'a,
        V: AsRef<[u8]> + ?Sized + 'a,
        E: From<Error>,
    {
        let (rules, mut state) = (self.context.rules, self.probe.take().ok_or_else(already_failed)?);
        let mut pairs =
            pairs.into_iter().map(|(key, value)| (key.as_ref(), rules.needed(rules.probe, value.as_ref())));
        match &mut state {
            Probe::Sorting { probe, .. } => probe.write_batch(pairs)?,
            Probe::Hashed(table) => loop {
                self.context.task.cancel_token().check()?;
                let (mut keys, mut values, mut len) = ([&[][..]; LOOKUP_BATCH], [&[][..]; LOOKUP_BATCH], 0);
                for pair in pairs.by_ref().take(LOOKUP_BATCH) {
                    (keys[len], values[len]) = pair;
                    len += 1;
                }
                let found = table.find_all(&keys[..len]);
                for ((key, value), first) in keys.into_iter().zip(values).zip(found).take(len) {
                    if rules.probe.applies(first.is_some()) {
                        emit(rules.row(key, None, Some(value)))?;
                    }
                    let Some(first) = first else { continue };
                    if rules.build != Alone::Never {
                        table.mark_matched(first);
                    }
                    if rules.pairs {
                        table
                            .values(first)
                            .try_for_each(|build| emit(rules.row(key, Some(build), Some(value))))?;
                    }
                }
                if len < LOOKUP_BATCH {
                    break;
                }
            },
        }
        self.probe = Some(state);
        Ok(())
    }

    /// Ends the probe side, yields the remaining rows, and returns what sorting the sides took, if anything.
    pub fn finish<E: From<Error>>(
        self,
        mut emit: impl FnMut(Joined<'_>) -> Result<(), E>,
    ) -> Result<SpillMetrics, E> {
        let Context { rules, sorter, task } = self.context;
        match self.probe.ok_or_else(already_failed)? {
            Probe::Sorting { build, probe } => {
                // A merge of spills takes up to half of what is free. The headroom keeps the second one from
                // taking what a key with many values will need.
                let build = build.finish()?;
                let headroom = if build.metrics().spills > 0 {
                    task.try_reserve(task.expected_share() / 4)?
                } else {
                    None
                };
                let sides = [build, probe.finish()?];
                drop(headroom);
                merge(sides, rules, &sorter.config().spill, &task, emit)
            }
            Probe::Hashed(_) if rules.build == Alone::Never => Ok(SpillMetrics::default()),
            Probe::Hashed(table) => {
                for record in table.records().filter(|record| rules.build.applies(record.is_matched)) {
                    task.cancel_token().check()?;
                    emit(rules.row(record.key, Some(record.value), None))?;
                }
                Ok(SpillMetrics::default())
            }
        }
    }
}

fn already_failed() -> Error {
    Error::AlreadyFailed { cause: "an error or a panic in this join".into() }
}

impl fmt::Debug for Join {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Join").field("rules", &self.context.rules).finish_non_exhaustive()
    }
}

impl fmt::Debug for JoinProbe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinProbe").field("is_hashed", &self.is_hashed()).finish_non_exhaustive()
    }
}
