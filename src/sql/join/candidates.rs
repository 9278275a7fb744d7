//! A join's further condition, which its host evaluates for a batch of candidates at a time.
//!
//! The matcher yields every pair with equal keys as a candidate. They are gathered here, tested together, and then
//! passed on as the rows that the join would have yielded if only those that passed had matched.

use super::values::LargeValues;
use crate::error::{Error, Result};
use crate::join::{Alone, Joined, Rules, Sink};
use crate::sql::row::{MAX_SMALL_ROW, Part, Parts, RowBatch, Rows};
use crate::store::ReadAt;

/// The most rows in a batch.
const MAX_ROWS: usize = 1024;
/// Where one match is enough, the batch ends after this many candidates of one row, so that the others can be skipped.
/// The limit doubles for as long as none passes.
const FIRST_TRY: usize = 16;

/// What a row is to a [`Condition`].
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u8)]
pub enum Role {
    /// A row of the probe side. The candidates that follow are paired with it.
    Probe,
    /// The last batch's last probe row again, with more candidates.
    SameProbe,
    /// A row of the build side, which is to be tested.
    Candidate,
    /// A row that needs no test.
    Other,
}

/// A test of pairs of rows whose keys are equal.
#[doc(hidden)]
pub trait Condition: Send {
    /// Sets `passes` to 1 for each candidate that passes, and for no other row. Where one match is enough, it need not test
    /// a probe row's later candidates. Returns how many rows it got through, which is fewer than all if a test failed. The
    /// join then fails too, after it has given the rows before that one.
    fn test(&mut self, rows: Rows<'_>, roles: &[Role], passes: &mut [u8]) -> Result<usize>;
}

pub(super) struct Candidates {
    rules: Rules,
    condition: Box<dyn Condition>,
    /// The values, each after its length.
    values: Vec<u8>,
    /// Their size, and that of the large rows that they stand for.
    size: usize,
    entries: Vec<Entry>,
    roles: Vec<Role>,
    passes: Vec<u8>,
    /// Whether the last probe row may get more candidates, because the matcher has not yet marked its end.
    is_open: bool,
    /// How many candidates that row has in this batch, and may have.
    tried: usize,
    limit: usize,
    /// Once the batch is tested: the entries that are still to be passed on.
    unread: std::ops::Range<usize>,
    /// While entries are passed on: that of their probe row, and whether that has had a match.
    probe: usize,
    has_match: bool,
    has_failed: bool,
}

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    end: u32,
    build_row: u64,
    /// Whether it is its probe row's last.
    is_last: bool,
}

/// The candidates as the matcher's sink.
pub(super) struct Gathering<'a>(pub(super) &'a mut Candidates, pub(super) &'a LargeValues);

impl Candidates {
    /// The most memory that it holds.
    pub(super) const COST: usize = Self::VALUES + (MAX_ROWS + 1) * (size_of::<Entry>() + 2);
    const VALUES: usize = RowBatch::CAPACITY + 2 * MAX_SMALL_ROW + 64;

    pub(super) fn new(rules: Rules, condition: Box<dyn Condition>) -> Self {
        Self {
            rules,
            condition,
            values: Vec::with_capacity(Self::VALUES),
            size: 0,
            entries: Vec::with_capacity(MAX_ROWS + 1),
            roles: vec![],
            passes: vec![],
            is_open: false,
            tried: 0,
            limit: 0,
            unread: 0..0,
            probe: 0,
            has_match: false,
            has_failed: false,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Runs the condition on the batch, and calls `mark` with each build row that has passed, if the join needs to know.
    pub(super) fn test(&mut self, large: &LargeValues, mut mark: impl FnMut(u64)) -> Result<()> {
        self.passes.clear();
        self.passes.resize(self.entries.len(), 0);
        let tested = if !self.roles.contains(&Role::Candidate) {
            self.entries.len()
        } else if self.size == self.values.len() {
            self.condition.test(Rows::new(&self.values), &self.roles, &mut self.passes)?
        } else {
            let part = |value: &[u8]| large.row(value).map_or_else(|| Part::Bytes(value.into()), Part::Blob);
            let parts = (0..self.entries.len()).map(|entry| part(self.value(entry)));
            let rows = Parts(parts.flat_map(|part| [Part::prefix(part.size()), part]).collect());
            self.condition.test(Rows::in_pieces(&rows), &self.roles, &mut self.passes)?
        };
        (self.unread, self.has_failed) = (0..tested, tested < self.entries.len());
        if self.rules.build != Alone::Never {
            self.entries.iter().zip(&self.passes).filter(|it| *it.1 == 1).for_each(|it| mark(it.0.build_row));
        }
        Ok(())
    }

    /// Passes the rows of the tested batch to `sink`, and empties it. Returns false if the sink is full first.
    pub(super) fn pass_on(&mut self, sink: &mut impl Sink) -> Result<bool> {
        let rules = self.rules;
        for entry in self.unread.clone() {
            let role = self.roles[entry];
            if matches!(role, Role::Probe | Role::SameProbe) {
                (self.probe, self.has_match) = (entry, self.has_match && role == Role::SameProbe);
            } else if role == Role::Other
                && !sink.put(rules.row(&[], Some(self.value(entry)), None, false), 0)?
            {
                return Ok(false);
            } else if role == Role::Candidate && self.passes[entry] == 1 {
                let pair = rules.row(&[], Some(self.value(entry)), Some(self.value(self.probe)), true);
                if rules.pairs && !sink.put(pair, 0)? {
                    return Ok(false);
                }
                (self.passes[entry], self.has_match) = (0, true);
            }
            if self.entries[entry].is_last
                && rules.probe.applies(self.has_match)
                && !sink.put(rules.row(&[], None, Some(self.value(self.probe)), self.has_match), 0)?
            {
                return Ok(false);
            }
            self.unread.start += 1;
        }
        self.values.clear();
        self.entries.clear();
        self.roles.clear();
        self.size = 0;
        Ok(true)
    }

    /// Fails if a test has failed.
    pub(super) fn check(&self) -> Result<()> {
        if self.has_failed { Err(Error::caller("the join's condition has failed")) } else { Ok(()) }
    }

    /// Whether the matcher has stopped among the candidates of a row that needs no more.
    pub(super) fn is_satisfied(&self) -> bool {
        self.is_open && self.has_match && !self.rules.pairs
    }

    #[inline(always)]
    fn value(&self, entry: usize) -> &[u8] {
        &self.values[self.entries[entry].start as usize..self.entries[entry].end as usize]
    }

    #[inline(always)]
    fn add(&mut self, role: Role, value: &[u8], build_row: u64, large: &LargeValues) {
        let before = self.values.len();
        self.values.extend_from_slice(&(value.len() as u32).to_be_bytes());
        let start = self.values.len();
        self.values.extend_from_slice(value);
        self.entries.push(Entry {
            start: start as u32,
            end: self.values.len() as u32,
            build_row,
            is_last: false,
        });
        self.roles.push(role);
        self.size += self.values.len() - before + large.row(value).map_or(0, |row| row.size());
    }
}

impl Sink for Gathering<'_> {
    #[inline(always)]
    fn put(&mut self, row: Joined<'_>, build_row: u64) -> Result<bool> {
        let Self(batch, large) = self;
        let (build, probe) = (row.value(batch.rules.build_side), row.value(batch.rules.probe_side()));
        let has_probe = batch.is_open && !batch.entries.is_empty();
        let is_full = batch.size >= RowBatch::CAPACITY || batch.entries.len() >= MAX_ROWS;
        if has_probe && build.is_some() && (is_full || !batch.rules.pairs && batch.tried == batch.limit)
            || !has_probe && is_full
        {
            return Ok(false);
        }
        if let Some(probe) = probe.filter(|_| !has_probe) {
            batch.add(if batch.is_open { Role::SameProbe } else { Role::Probe }, probe, 0, large);
            (batch.tried, batch.limit) =
                (0, if batch.is_open { MAX_ROWS.min(2 * batch.limit) } else { FIRST_TRY });
        }
        match (build, probe) {
            (Some(build), Some(_)) => batch.add(Role::Candidate, build, build_row, large),
            (Some(build), None) => batch.add(Role::Other, build, 0, large),
            (None, _) => batch.entries.last_mut().expect("the probe row is there").is_last = true,
        }
        (batch.is_open, batch.tried) = (build.is_some() && probe.is_some(), batch.tried + 1);
        Ok(true)
    }

    fn owes_marks(&self) -> bool {
        !self.0.is_empty()
    }
}
