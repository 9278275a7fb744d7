//! Random trees of SQL operators in one task, driven as the Spark plug-in drives them, with lent pages taken back.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tungsten::internal::with_overdraft;
use tungsten::sql::{Exchange, Operator, Pipeline, RowBatch, RowPartitioner, Rows, Step};
use tungsten::testing::CountingLender;
use tungsten::{Error, Format, MapOutput, MemoryManager, Result, ShuffleReader, ShuffleWriter};

use crate::faults::FaultPlan;
use crate::model::{Row, batch};
use crate::plan::{Context, Node};
use crate::seeds;
use crate::support::*;

const PARTITIONS: u32 = 3;

/// One attempt at a tree.
struct Attempt<'a> {
    context: Context<'a>,
    faults: &'a FaultPlan,
    rng: &'a mut Rng,
    events: &'a mut Vec<&'static str>,
}

impl Attempt<'_> {
    /// It is `None` for a table.
    fn open(&self, node: &Node) -> Result<Option<Box<dyn Operator>>> {
        node.open.as_ref().map(|open| self.call(|| open(&self.context))).transpose()
    }

    /// Opens each operator below `root` when its rows are first asked for, and returns the root's rows.
    fn drive(&mut self, root: Box<dyn Operator>, inputs: &[Node]) -> Result<Vec<u8>> {
        let (mut pipeline, mut inputs) = (Pipeline::new(root), vec![inputs]);
        let (mut out, mut output) = (RowBatch::default(), vec![]);
        // For each port that is fed from here: the batch that is being pushed, and the rows after it.
        let mut leaves = BTreeMap::<usize, (Vec<u8>, &[Row])>::new();
        loop {
            self.disturb();
            let port = match self.call(|| pipeline.poll(&mut out))? {
                Step::Done => return Ok(output),
                Step::NeedsInput(port) => port,
                Step::Rows => {
                    self.disturb();
                    out.rows().append_to(&mut output)?;
                    out.clear();
                    continue;
                }
            };
            let Some((bytes, rest)) = leaves.get_mut(&port) else {
                let node = &inputs[port / Pipeline::MAX_PORTS][port % Pipeline::MAX_PORTS];
                match self.open(node)? {
                    Some(operator) => pipeline.connect(port, operator).map(|_| inputs.push(&node.inputs))?,
                    None => drop(leaves.insert(port, (vec![], &node.result.rows))),
                }
                continue;
            };
            if bytes.is_empty() {
                *bytes = batch(rest.split_off(..rest.len().min(1 + self.rng.below(100))).unwrap());
            }
            if bytes.is_empty() {
                self.call(|| pipeline.end(port))?;
                continue;
            }
            let mut rows = Rows::new(bytes);
            self.call(|| pipeline.push(port, &mut rows))?;
            let taken = bytes.len() - rows.size();
            bytes.drain(..taken);
        }
    }

    /// No lack of memory may fail an operator.
    fn call<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = with_overdraft(true, step);
        outcome.inspect_err(|error| assert!(!matches!(error, Error::BudgetTooSmall { .. }), "{error}"))
    }

    /// Does what other threads of an executor may do to a task between two of its calls.
    fn disturb(&mut self) {
        self.faults.before_step();
        if self.rng.below(8) == 0 {
            match self.context.task.return_lent(self.rng.pick(&[1, usize::MAX])) {
                Ok(returned) => self.events.extend((returned > 0).then_some("gave pages back")),
                // The runs are still lent, so the task goes on.
                Err(error) => assert!(self.faults.explains(&error), "{error:?}"),
            }
        }
    }

    fn collect(&mut self, tree: &Node) -> Result<()> {
        if let Some(root) = self.open(tree)? {
            assert!(self.drive(root, &tree.inputs)? == batch(&tree.result.rows), "the rows differ");
        }
        Ok(())
    }

    /// Deals the rows out to a writer that shares the task's memory, and reads them back.
    fn shuffle(&mut self, tree: &Node) -> Result<()> {
        let (task, format) = (self.context.task, Format::new(PARTITIONS)?);
        let settings =
            ShuffleWriter::builder(format).temp_dir(self.context.folder).faults(self.context.faults.clone());
        let writer = Arc::new(Mutex::new(settings.use_spare_room(self.rng.below(2) == 0).build(task)?));
        let shared = writer.clone();
        let write = move |rows: &[(u32, &[u8])]| shared.lock().unwrap().write_batch(rows.iter().copied());
        let exchange = Exchange::new(task, RowPartitioner::round_robin(PARTITIONS, -1)?, write);
        self.drive(Box::new(exchange), std::slice::from_ref(tree))?;

        let (writer, folder) =
            (Arc::into_inner(writer).unwrap().into_inner().unwrap(), tempfile::tempdir().unwrap());
        let output = writer.commit(&MapOutput::new(folder.path(), 0, 0))?.output;
        let reader =
            ShuffleReader::open(&MemoryManager::new(4 * MIB).task(), format, [output], 0..PARTITIONS)?;
        let read: Vec<u8> =
            tungsten::testing::read_rows(format, reader)?.into_iter().flat_map(|it| it.1).collect();
        let dealt = |partition| tree.result.rows.iter().skip(partition).step_by(PARTITIONS as usize);
        assert!(read == batch((0..PARTITIONS as usize).flat_map(dealt)), "the shuffled rows differ");
        self.events.push("shuffled");
        Ok(())
    }
}

fn workload(rng: &mut Rng) -> Vec<&'static str> {
    let depth = 1 + rng.below(3);
    let (tree, faults, mut events) =
        (Node::random(rng, depth), Arc::new(FaultPlan::random(rng, 60).with_many_consumers()), vec![]);
    let (budget, spill_after) = (rng.pick(&[MIB, 2 * MIB, 8 * MIB]), rng.pick(&[7, 50, u64::MAX]));
    let (folder, memory) = (tempfile::tempdir().unwrap(), pool(budget, small_pages()));
    let lender =
        CountingLender::with_spare(4096, rng.pick(&[8 << 10, 8 * MIB]), rng.pick(&[0, 16 << 10, 8 * MIB]));
    let [borrows, compresses, encrypts, shuffles] = [2, 4, 8, 8].map(|odds| rng.below(odds) == 0);
    let mut attempt = || {
        let task = memory.task_builder().compress_spills(compresses).encrypt_spills(encrypts);
        let task = if borrows { task.borrow_from(lender.clone()) } else { task };
        let outcome = faults.attempt(task, budget, |task| {
            let context = Context { task, folder: folder.path(), faults: faults.clone(), spill_after };
            let mut attempt = Attempt { context, faults: &faults, rng, events: &mut events };
            if shuffles { attempt.shuffle(&tree) } else { attempt.collect(&tree) }?;
            events.extend((task.spilled_bytes() > 0).then_some("spilled"));
            Ok(())
        });
        assert_eq!((memory.used(), lender.lent(), files(folder.path())), (0, 0, 0));
        outcome
    };
    if let Err(error) = attempt() {
        faults.end();
        attempt().unwrap();
        events.push(match error {
            Error::Cancelled => "recovered from a cancellation",
            Error::BudgetTooSmall { .. } => "recovered from a refusal",
            _ => "recovered from the disk",
        });
    }
    events.sort_unstable();
    events.dedup();
    events
}

#[test]
fn a_quick_set_of_seeds() {
    let counts = seeds::simulate(workload, 0..2000);
    assert!(counts.len() == 6 && counts.values().all(|&seeds| seeds >= 3), "{counts:?}");
}

/// The plug-in limits a task's overdraft by counting its operators, so none may grow with the share.
#[test]
fn an_operator_that_opens_in_a_full_pool_overdraws_little() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::new(1));
    for budget in [2 * MIB, 100 * MIB, 4096 * MIB] {
        let memory = MemoryManager::new(budget);
        let _all = memory.task().reserve(budget, "the whole pool").unwrap();
        let task = memory.task_builder().wait_limit(Duration::ZERO).compress_spills(true).build();
        let faults = Arc::new(FaultPlan::random(&mut rng, 60));
        faults.end();
        let context = Context { task: &task, folder: folder.path(), faults, spill_after: u64::MAX };
        for open in (0..200).filter_map(|_| Node::random(&mut rng, 1).open) {
            let _operator = with_overdraft(true, || open(&context)).unwrap();
            assert!(task.used() <= 640 << 10, "{} bytes beside a pool of {budget}", task.used());
        }
    }
}

#[test]
#[ignore = "`make soak` runs it"]
fn soak() {
    seeds::soak(workload);
}
