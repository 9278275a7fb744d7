//! The join as an operator.

use std::fmt;

use super::builder::{JoinStrategy, RowJoinBuilder, Side};
use super::candidates::{Candidates, Condition, Gathering};
use super::input::{Input, Keeps};
use super::output::Output;
use super::reorder::Reorder;
use super::values::LargeValues;
use crate::error::Result;
use crate::join::{HashJoin, Headroom, Inputs, JoinKind, JoinSide, Joined, MergeJoin, Progress, Rules, Sink};
use crate::memory::{Reservation, TaskMemory};
use crate::spill::SpillMetrics;
use crate::sql::key::RowKey;
use crate::sql::operator::{Metrics, Operator, Step, unasked};
use crate::sql::row::{DataType, RowBatch, Rows};
use crate::store::Frame;

/// Joins the rows of port 0, the left side, with those of port 1. A key with a null in one of its columns matches nothing.
///
/// Either side, the rows of one key, and a single row or key may each be larger than the budget. It is the same code as
/// [`Join`](crate::Join) underneath.
///
/// ```
/// use tungsten::JoinKind;
/// use tungsten::sql::{DataType, JoinColumn, KeyColumn, Operator, RowJoin, RowKey};
///
/// // A row of longs, none of them null, after its length.
/// let row = |longs: &[i64]| -> Vec<u8> {
///     let words = [0].iter().chain(longs).flat_map(|long| long.to_le_bytes());
///     (8 + 8 * longs.len() as u32).to_be_bytes().into_iter().chain(words).collect()
/// };
/// let side = ([DataType::Long, DataType::Long], RowKey::new(2, [KeyColumn::new(0, DataType::Long)])?);
/// let mut join = RowJoin::builder(JoinKind::Inner, side.clone(), side)
///     .columns([JoinColumn::Left(1), JoinColumn::Right(1)])
///     .build(&tungsten::MemoryManager::new(4 << 20).task())?;
/// let rows = join.collect(&[&[row(&[74, 184]), row(&[79, 197])].concat(), &row(&[74, 3422])])?;
/// assert_eq!(rows, row(&[184, 3422]));
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct RowJoin {
    /// It is gone, with all its memory, after the last row.
    running: Option<Box<Running>>,
    /// The side that the last poll asked for.
    needs: Option<JoinSide>,
    metrics: Metrics,
}

struct Running {
    matching: Matching,
    candidates: Option<Candidates>,
    /// It is there while a join that keeps its order may have to restore it.
    reorder: Option<Reorder>,
    output: Output,
    large: LargeValues,
    _reserved: Reservation,
}

/// Both sides' frames, and what finds their pairs.
struct Matching {
    matcher: Matcher,
    inputs: [Input; 2],
    rules: Rules,
    /// The side that must have a key without nulls before the other is read, since without one the other's rows yield nothing.
    /// As in Spark's merge join, a side that is never read raises no error. It is `None` once the wait is over.
    awaited: Option<JoinSide>,
}

enum Matcher {
    Hash(Box<HashJoin>),
    Merge(Box<MergeJoin>),
}

/// The operator's output as a sink.
struct Writer<'a> {
    output: &'a Output,
    large: &'a LargeValues,
    out: &'a mut RowBatch,
}

impl Sink for Writer<'_> {
    #[inline(always)]
    fn put(&mut self, row: Joined<'_>, _: u64) -> Result<bool> {
        self.output.write([row.left, row.right], row.is_matched, self.large, self.out)
    }
}

impl RowJoin {
    /// Starts on a join. Each side is the types of its rows' fields, and its key. A field that is not in the key may have
    /// [`DataType::Bytes`] in place of any type of variable length.
    pub fn builder(
        kind: JoinKind,
        left: (impl Into<Vec<DataType>>, RowKey),
        right: (impl Into<Vec<DataType>>, RowKey),
    ) -> RowJoinBuilder {
        let sides =
            [Side { schema: left.0.into(), key: left.1 }, Side { schema: right.0.into(), key: right.1 }];
        RowJoinBuilder::new(kind, sides)
    }

    pub(super) fn open(
        &RowJoinBuilder { kind, ref sides, strategy, ref columns, ref spill }: &RowJoinBuilder,
        condition: Option<Box<dyn Condition>>,
        task: &TaskMemory,
    ) -> Result<Self> {
        let streamed = if kind == JoinKind::Right { JoinSide::Right } else { JoinSide::Left };
        let rules = match strategy {
            JoinStrategy::Hash(side) | JoinStrategy::HashInOrder(side) => Rules::new(kind, side),
            JoinStrategy::Merge => Rules::new(kind, streamed.other()),
        };
        // A semi, anti or existence join with a condition probes with the left side, as only a probe row can stop at a match.
        let rules =
            if condition.is_some() && !rules.pairs { Rules::new(kind, JoinSide::Right) } else { rules };
        let candidates = condition.map(|condition| Candidates::new(rules, condition));
        let matched_by = if candidates.is_some() { rules.for_candidates() } else { rules };
        let in_order = matches!(strategy, JoinStrategy::HashInOrder(_));
        let output = Output::new(sides, columns, if in_order { size_of::<u64>() } else { 0 })?;
        let buffers = 2 * Input::COST + candidates.as_ref().map_or(0, |_| Candidates::COST);
        let _reserved = task.reserve(buffers, "a join's batches")?;
        let matcher = match strategy {
            JoinStrategy::Merge => Matcher::Merge(Box::new(MergeJoin::new(matched_by, spill, task)?)),
            _ => Matcher::Hash(Box::new(HashJoin::new(matched_by, in_order, Headroom::FIFTH, spill, task)?)),
        };
        let inputs = [JoinSide::Left, JoinSide::Right].map(|side| {
            let rows = candidates.is_some() || rules.needs_values(side) && output.uses(side as usize);
            let repeats = candidates.is_some() || rules.needs_values(side);
            let keeps =
                Keeps { rows, numbers: in_order, null_keys: rules.alone(side).applies(false), repeats };
            Input::new(side, &sides[side as usize], keeps)
        });
        let awaited = (strategy != JoinStrategy::Merge && kind != JoinKind::Full).then_some(streamed);
        let running = Running {
            matching: Matching { matcher, inputs, rules: matched_by, awaited },
            candidates,
            reorder: in_order.then(|| Reorder::new(rules.build_side, spill, task)).transpose()?,
            output,
            large: LargeValues::new(task, spill)?,
            _reserved,
        };
        Ok(Self { running: Some(Box::new(running)), needs: None, metrics: Metrics::default() })
    }

    /// The running join, if it has asked for this port.
    fn asking(&mut self, port: usize) -> Result<&mut Running> {
        let is_asked = self.needs.take().is_some_and(|side| side as usize == port);
        self.running.as_deref_mut().filter(|_| is_asked).ok_or_else(unasked)
    }
}

impl Operator for RowJoin {
    fn push(&mut self, port: usize, rows: &mut Rows<'_>) -> Result<()> {
        let running = self.asking(port)?;
        running.matching.inputs[port].fill(rows, &mut running.large)
    }

    fn end(&mut self, port: usize) -> Result<()> {
        self.asking(port).map(|running| running.matching.inputs[port].end())
    }

    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        let progress = self.running.as_mut().map_or(Ok(Progress::Done), |running| running.fill(out))?;
        self.metrics.rows_out += out.count();
        Ok(match progress {
            _ if !out.is_empty() => Step::Rows,
            Progress::Needs(side) => Step::NeedsInput(*self.needs.insert(side) as usize),
            Progress::Full | Progress::Built => unreachable!("an empty batch takes any row"),
            Progress::Done => {
                (self.metrics, self.running) = (self.metrics(), None);
                Step::Done
            }
        })
    }

    fn metrics(&self) -> Metrics {
        let Some(running) = &self.running else { return self.metrics };
        let reordering = running.reorder.as_ref().map(Reorder::metrics).unwrap_or_default();
        Metrics {
            rows_in: running.matching.inputs.iter().map(|input| input.rows).sum(),
            spill: running.matching.metrics() + running.large.metrics() + reordering,
            ..self.metrics
        }
    }
}

impl Running {
    fn fill(&mut self, out: &mut RowBatch) -> Result<Progress> {
        let Self { matching, candidates, reorder, output, large, .. } = self;
        let writer = &mut Writer { output, large, out };
        loop {
            // Rows that are yielded while a key is awaited come first in any case, so they bypass the reordering.
            let progress = match reorder.as_mut().filter(|_| matching.awaited.is_none()) {
                Some(reorder) => matching.run_through(candidates, large, reorder, |_| false)?,
                None => matching.run_through(candidates, large, writer, |writer| !writer.out.is_empty())?,
            };
            match (progress, &mut *reorder, &matching.matcher) {
                (Progress::Built, _, Matcher::Hash(join)) if join.is_in_memory() => *reorder = None,
                (Progress::Built, ..) => {}
                (Progress::Done, Some(reorder), _) => {
                    return Ok(if reorder.drain(writer)? { Progress::Done } else { Progress::Full });
                }
                _ => return Ok(progress),
            }
        }
    }
}

impl Matching {
    /// Runs the matcher into `sink`, by way of the candidates if there is a condition. A failed condition is reported
    /// only when the sink no longer `has_rows` that came before it.
    #[inline]
    fn run_through<S: Sink>(
        &mut self,
        candidates: &mut Option<Candidates>,
        large: &LargeValues,
        sink: &mut S,
        has_rows: impl Fn(&S) -> bool,
    ) -> Result<Progress> {
        let Some(candidates) = candidates else { return self.run(large, sink) };
        loop {
            if !candidates.pass_on(sink)? || candidates.check().is_err() && has_rows(sink) {
                return Ok(Progress::Full);
            }
            candidates.check()?;
            match &mut self.matcher {
                Matcher::Hash(join) if candidates.is_satisfied() => join.skip_partners(),
                Matcher::Merge(join) if candidates.is_satisfied() => join.skip_partners(),
                _ => {}
            }
            let progress = self.run(large, &mut Gathering(candidates, large))?;
            if candidates.is_empty() {
                return Ok(progress);
            }
            candidates.test(large, |build_row| match &mut self.matcher {
                Matcher::Hash(join) => join.mark(build_row),
                Matcher::Merge(join) => join.mark(build_row),
            })?;
        }
    }

    #[inline]
    fn run(&mut self, large: &LargeValues, sink: &mut impl Sink) -> Result<Progress> {
        if let Some(side) = self.awaited
            && let Some(progress) = self.await_key(side, sink)?
        {
            return Ok(progress);
        }
        let mut inputs: Inputs<'_> = self.inputs.each_ref().map(Input::frames);
        let progress = match &mut self.matcher {
            Matcher::Hash(join) => join.run(&mut inputs, sink)?,
            Matcher::Merge(join) => join.run(&mut inputs, |a, b| large.compare(a, b), sink)?,
        };
        let left = inputs.map(|frames| frames.map_or(0, <[u8]>::len));
        self.inputs.iter_mut().zip(left).for_each(|(input, len)| input.keep_last(len));
        Ok(progress)
    }

    /// Waits for the first key of `side`. A probe side's rows before that are yielded as unmatched, and if no key comes,
    /// the other side is ended unread. Returns `None` if the matcher is to run.
    #[cold]
    fn await_key(&mut self, side: JoinSide, sink: &mut impl Sink) -> Result<Option<Progress>> {
        let input = &mut self.inputs[side as usize];
        match input.frames() {
            _ if input.has_key => self.awaited = None,
            None => {
                self.inputs[side.other() as usize].end();
                self.awaited = None;
            }
            Some(_) if side == self.rules.build_side => {}
            Some(frames) => {
                let mut left = frames.len();
                for frame in Frame::all(frames) {
                    if !sink.put(self.rules.probe_alone(frame, false), 0)? {
                        break;
                    }
                    left -= frame.size();
                }
                input.keep_last(left);
                return Ok(Some(if left == 0 { Progress::Needs(side) } else { Progress::Full }));
            }
        }
        Ok(None)
    }

    fn metrics(&self) -> SpillMetrics {
        match &self.matcher {
            Matcher::Hash(join) => join.metrics(),
            Matcher::Merge(join) => join.metrics(),
        }
    }
}

impl fmt::Debug for RowJoin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowJoin").field("metrics", &self.metrics()).finish_non_exhaustive()
    }
}
