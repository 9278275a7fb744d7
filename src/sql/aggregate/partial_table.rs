//! A hash table that combines packed rows while that shrinks them enough, and outputs its states rather than spill them.

use crate::aggregate::{BoundedTable, DistinctCount};
use crate::error::Result;
use crate::memory::TaskMemory;
use crate::store::{Frame, FrameBatch};

/// The number of rows from which it is judged whether combining pays.
const SAMPLE_ROWS: u64 = 1 << 16;

/// A key may be output several times, as *parts*. Those come in the order of their rows.
pub(super) struct PartialTable {
    table: BoundedTable,
    /// Packed rows. Those from `passed_from` on did not go into the table, and are given after its states.
    packed: FrameBatch,
    passed_from: usize,
    mode: Mode,
    policy: Policy,
    /// The rows taken since the table was last empty, or since they began to be passed through.
    rows: u64,
    pub(super) passed_rows: u64,
}

/// When a table combines its rows.
#[derive(Clone, Copy)]
pub(super) struct Policy {
    /// Combining pays if it leaves under this many tenths of the rows. With 0 it is never tried.
    pub(super) tenths: u64,
    /// Whether combining is tried again after it did not pay, once the keys that pass through start to repeat.
    pub(super) retries: bool,
    /// Whether combining ends for good when the table is first drained. A merge that is not associative needs that, since
    /// only a key's first part may then hold several rows.
    pub(super) combines_once: bool,
}

impl Policy {
    /// Combines even for a small gain, which suits states that do not grow with their rows.
    pub(super) const EAGER: Self = Self { tenths: 9, retries: true, combines_once: false };
}

enum Mode {
    /// Combining the first rows, to see whether it pays.
    Sampling,
    Combining,
    /// Rows bypass the table. Their distinct keys are counted, since keys that repeat only after many rows fool a sample.
    Passing(DistinctCount),
    PassingForGood,
}

impl PartialTable {
    pub(super) fn new(table: BoundedTable, policy: Policy, task: &TaskMemory) -> Result<Self> {
        let packed = FrameBatch::allocate(task)?;
        Ok(Self {
            table,
            packed,
            passed_from: 0,
            mode: if policy.tenths == 0 { Mode::PassingForGood } else { Mode::Sampling },
            policy,
            rows: 0,
            passed_rows: 0,
        })
    }

    /// Whether it must be [drained](Self::drain) before it can take more rows.
    pub(super) fn has_output(&self) -> bool {
        self.table.is_draining() || self.passed_from < self.packed.len()
    }

    /// Whether it holds nothing.
    pub(super) fn is_empty(&self) -> bool {
        self.table.len() == 0 && !self.has_output()
    }

    /// The number of keys that are being combined.
    pub(super) fn keys(&self) -> usize {
        self.table.len()
    }

    pub(super) fn is_combining(&self) -> bool {
        matches!(self.mode, Mode::Sampling | Mode::Combining)
    }

    pub(super) fn task(&self) -> &TaskMemory {
        self.packed.task()
    }

    /// The most bytes that the table has held.
    pub(super) fn peak(&self) -> u64 {
        self.table.peak() as u64
    }

    /// Takes the frames that `pack` adds to an empty batch.
    pub(super) fn insert(&mut self, pack: impl FnOnce(&mut FrameBatch) -> Result<()>) -> Result<()> {
        assert!(!self.has_output(), "the table is drained before it takes more");
        self.task().cancel_token().check()?;
        self.packed.clear();
        self.passed_from = 0;
        pack(&mut self.packed).inspect_err(|_| self.packed.clear())?;
        match self.mode {
            Mode::Sampling | Mode::Combining => self.combine()?,
            Mode::Passing(_) => self.count_passing(),
            Mode::PassingForGood => {}
        }
        Ok(())
    }

    /// Ends the input, so that all it holds is output.
    pub(super) fn end(&mut self) {
        self.table.start_draining();
    }

    /// Offers the keys and states of its output to `take`, until one is declined.
    #[inline]
    pub(super) fn drain(&mut self, mut take: impl FnMut(&[u8], &[u8]) -> Result<bool>) -> Result<()> {
        self.task().cancel_token().check()?;
        self.table.drain(&mut take)?;
        if !self.table.is_draining() {
            for frame in Frame::all(&self.packed.bytes()[self.passed_from..]) {
                if !take(frame.key(), frame.value())? {
                    break;
                }
                self.passed_from += frame.size();
                self.passed_rows += 1;
            }
        }
        Ok(())
    }

    /// Takes the frames that bypassed the table. It gives none while the table is draining, since its states come first.
    pub(super) fn take_passed(&mut self) -> &[u8] {
        let end = if self.table.is_draining() { self.passed_from } else { self.packed.len() };
        &self.packed.bytes()[std::mem::replace(&mut self.passed_from, end)..end]
    }

    fn combine(&mut self) -> Result<()> {
        let mut rest = self.packed.bytes();
        self.rows += self.table.insert(&mut rest)?;
        self.passed_from = self.packed.len() - rest.len();

        let is_full = !rest.is_empty();
        let is_sampled = matches!(self.mode, Mode::Sampling) && self.rows >= SAMPLE_ROWS;
        if is_full || is_sampled {
            let pays = (self.table.len() as u64) < self.rows / 10 * self.policy.tenths;
            self.mode = if pays { Mode::Combining } else { Mode::Passing(DistinctCount::new()) };
            if is_full || !pays {
                self.table.start_draining();
                self.rows = 0;
                if self.policy.combines_once || !(pays || self.policy.retries) {
                    self.mode = Mode::PassingForGood;
                }
            }
        }
        Ok(())
    }

    /// Goes back to combining once the rows passed through have had each key twice, on average.
    fn count_passing(&mut self) {
        let Mode::Passing(keys) = &mut self.mode else { return };
        let samples = self.rows / SAMPLE_ROWS;
        for frame in Frame::all(self.packed.bytes()) {
            keys.add(frame.key());
            self.rows += 1;
        }
        if self.rows / SAMPLE_ROWS > samples && 2 * keys.estimate() < self.rows {
            (self.mode, self.rows) = (Mode::Combining, 0);
        }
    }
}
