//! A tree of operators that pass rows to one another, and that is itself an operator.

use std::fmt;
use std::time::{Duration, Instant};

use super::operator::{Metrics, Operator, Step, unasked};
use super::row::{RowBatch, Rows};
use crate::error::Result;

/// Operators that feed one another. Its output is that of its first operator, the root.
///
/// Operators are numbered from 0 as they are added. Each of their ports that no other operator feeds is a port of the
/// pipeline, with the number [`Pipeline::port`].
///
/// ```
/// use tungsten::sql::{DataType, KeyColumn, Operator, Pipeline, RowAggregator, RowKey, RowKeyEncoder, RowOrder, RowSorter};
///
/// let rows = |numbers: &[i64]| -> Vec<u8> {
///     numbers.iter().flat_map(|n| [&16u32.to_be_bytes()[..], &[0; 8], &n.to_le_bytes()].concat()).collect()
/// };
/// let task = tungsten::MemoryManager::new(8 << 20).task();
/// let order = RowOrder::Key(RowKeyEncoder::new(RowKey::new(1, [KeyColumn::new(0, DataType::Long)])?));
///
/// let mut pipeline = Pipeline::new(Box::new(RowSorter::new(&task, order, &tungsten::Sorter::builder())?));
/// let distinct = RowAggregator::builder([DataType::Long], [0]).build(&task)?;
/// let distinct = pipeline.connect(Pipeline::port(0, 0), Box::new(distinct))?;
///
/// let input = rows(&[74, 50, 74]);
/// let mut inputs = [&[][..]; 3];
/// inputs[Pipeline::port(distinct, 0)] = &input;
/// assert_eq!(pipeline.collect(&inputs)?, rows(&[50, 74]));
/// # Ok::<(), tungsten::Error>(())
/// ```
pub struct Pipeline {
    nodes: Vec<Node>,
    /// The operator that was called last. A poll goes on from there.
    current: usize,
}

struct Node {
    operator: Box<dyn Operator>,
    /// The operator that feeds each port, if one does.
    children: [Option<usize>; Pipeline::MAX_PORTS],
    /// The operator and the port that this one feeds. The root has none.
    parent: Option<(usize, usize)>,
    /// The rows that it has given and its parent has not yet taken.
    output: RowBatch,
    joined: Instant,
    input_time: Duration,
}

impl Pipeline {
    /// The most ports that an operator in a pipeline may have.
    pub const MAX_PORTS: usize = 2;

    /// A pipeline of one operator.
    pub fn new(root: Box<dyn Operator>) -> Self {
        Self { nodes: vec![Node::new(root, None)], current: 0 }
    }

    /// The pipeline's number for a port of one of its operators.
    pub const fn port(operator: usize, port: usize) -> usize {
        operator * Self::MAX_PORTS + port
    }

    /// Has `operator` feed a port of the pipeline from now on, and returns the operator's number.
    ///
    /// The caller may put this off until a poll asks for the port, so that an operator holds no memory before it is needed.
    pub fn connect(&mut self, port: usize, operator: Box<dyn Operator>) -> Result<usize> {
        let ((parent, port), number) = (self.open_port(port)?, self.nodes.len());
        self.nodes[parent].children[port] = Some(number);
        self.nodes.push(Node::new(operator, Some((parent, port))));
        Ok(number)
    }

    /// The number of the operator that was called last. After an error, it is the one that failed.
    pub fn current_operator(&self) -> usize {
        self.current
    }

    /// What each operator has done so far, in the order of their numbers.
    pub fn metrics_by_operator(&self) -> impl Iterator<Item = Metrics> {
        self.nodes.iter().map(Node::metrics)
    }

    /// The operator and its port that a port of the pipeline stands for.
    fn open_port(&self, port: usize) -> Result<(usize, usize)> {
        let (operator, port) = (port / Self::MAX_PORTS, port % Self::MAX_PORTS);
        let node = self.nodes.get(operator).filter(|node| node.children[port].is_none());
        node.map(|_| (operator, port)).ok_or_else(unasked)
    }

    /// Frees the operators below one that is done. A join may end before its inputs have.
    fn release_below(&mut self, done: usize) {
        let mut below: Vec<_> = self.nodes[done].children.into_iter().flatten().collect();
        while let Some(number) = below.pop() {
            let node = &mut self.nodes[number];
            (node.operator, node.output) = (Box::new(Released(node.operator.metrics())), RowBatch::default());
            below.extend(std::mem::take(&mut node.children).into_iter().flatten());
        }
    }

    /// Pushes the pending output of `child` to the current operator. If there is none, the child becomes the current one.
    fn feed(&mut self, port: usize, child: usize) -> Result<()> {
        let [node, child_node] =
            self.nodes.get_disjoint_mut([self.current, child]).expect("a child comes later");
        if child_node.output.is_empty() {
            self.current = child;
            return Ok(());
        }
        child_node.output.consume(|rows| node.operator.push(port, rows))
    }
}

impl Node {
    fn new(operator: Box<dyn Operator>, parent: Option<(usize, usize)>) -> Self {
        Self {
            operator,
            children: [None; _],
            parent,
            output: RowBatch::default(),
            joined: Instant::now(),
            input_time: Duration::ZERO,
        }
    }

    fn end(&mut self, port: usize) -> Result<()> {
        self.operator.end(port).map(|()| self.input_time = self.joined.elapsed())
    }

    fn metrics(&self) -> Metrics {
        Metrics { input_time: self.input_time, ..self.operator.metrics() }
    }
}

/// What is left of an operator whose rows are no longer needed.
struct Released(Metrics);

impl Operator for Released {
    fn push(&mut self, _: usize, _: &mut Rows<'_>) -> Result<()> {
        Err(unasked())
    }

    fn end(&mut self, _: usize) -> Result<()> {
        Err(unasked())
    }

    fn poll(&mut self, _: &mut RowBatch) -> Result<Step> {
        Ok(Step::Done)
    }

    fn metrics(&self) -> Metrics {
        self.0
    }
}

impl Operator for Pipeline {
    fn push(&mut self, port: usize, rows: &mut Rows<'_>) -> Result<()> {
        let (operator, port) = self.open_port(port)?;
        self.current = operator;
        self.nodes[operator].operator.push(port, rows)
    }

    fn end(&mut self, port: usize) -> Result<()> {
        let (operator, port) = self.open_port(port)?;
        self.current = operator;
        self.nodes[operator].end(port)
    }

    /// Walks down to the operator that can work and back up with its rows, in a loop, so depth costs no stack.
    fn poll(&mut self, out: &mut RowBatch) -> Result<Step> {
        loop {
            let Node { operator, children, parent, output, .. } = &mut self.nodes[self.current];
            match (operator.poll(if parent.is_some() { output } else { &mut *out })?, *parent) {
                (Step::NeedsInput(port), _) => match children[port] {
                    Some(child) => self.feed(port, child)?,
                    None => return Ok(Step::NeedsInput(Self::port(self.current, port))),
                },
                (step, None) => return Ok(step),
                (Step::Rows, Some((parent, _))) => self.current = parent,
                (Step::Done, Some((parent, port))) => {
                    self.release_below(self.current);
                    self.current = parent;
                    self.nodes[parent].end(port)?;
                }
            }
        }
    }

    /// The root's figures.
    fn metrics(&self) -> Metrics {
        self.nodes[0].metrics()
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("operators", &self.nodes.len()).finish_non_exhaustive()
    }
}
