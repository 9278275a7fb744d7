//! Random trees of operators, each node with the rows that the model says it gives.

use std::path::Path;
use std::sync::Arc;

use tungsten::sql::*;
use tungsten::testing::{Faults, Rng};
use tungsten::{JoinKind, JoinSide, Result, Sorter, SorterBuilder, TaskMemory};

use crate::model::{Over, SortKey, Table, Value, buffer_types};

/// A join with more pairs than this is left out, which keeps a seed quick.
const MAX_PAIRS: usize = 1000;

/// What an operator is opened with.
pub struct Context<'a> {
    pub task: &'a TaskMemory,
    pub folder: &'a Path,
    pub faults: Arc<dyn Faults>,
    pub spill_after: u64,
}

type Open = Box<dyn Fn(&Context<'_>) -> Result<Box<dyn Operator>>>;

pub struct Node {
    /// It is `None` for a table, which the caller pushes.
    pub open: Option<Open>,
    pub inputs: Vec<Node>,
    pub result: Table,
}

impl Context<'_> {
    fn sorter(&self) -> SorterBuilder {
        Sorter::builder()
            .temp_dir(self.folder)
            .faults(self.faults.clone())
            .spill_after_records(self.spill_after)
    }

    fn aggregator(&self, settings: &RowAggregatorBuilder) -> RowAggregatorBuilder {
        settings
            .clone()
            .temp_dir(self.folder)
            .faults(self.faults.clone())
            .spill_after_records(self.spill_after)
    }
}

impl Node {
    pub fn random(rng: &mut Rng, depth: usize) -> Self {
        if depth == 0 {
            return Self::table(rng);
        }
        let input = Self::random(rng, depth - 1);
        match rng.below(7) {
            0 => {
                let keys = [input.some_key(rng), input.some_key(rng)];
                input.sort(&keys[rng.below(2)..])
            }
            1 | 2 => input.aggregate(rng),
            3 => input.window(rng),
            4 => input.top(rng),
            _ => {
                let other_depth = rng.below(depth);
                Self::join([input, Self::random(rng, other_depth)], rng)
            }
        }
    }

    /// A key, a text and the row's number. In a few tables some texts make a row large, or outgrow a key's head.
    fn table(rng: &mut Rng) -> Self {
        let has_large = rng.below(16) == 0;
        let most_rows = if has_large { 12 } else { rng.pick(&[4, 40, 40, 40, 100, 100, 400]) };
        let (count, kinds) = (rng.below(most_rows), rng.pick(&[2, 20, 300]));
        let row = |number| {
            let kind = rng.below(kinds);
            let len = if has_large { [5, 5000, 17_000, 33_000][kind % 4] } else { kind % 50 };
            let text = [vec![b'x'; len], kind.to_string().into_bytes()].concat();
            let mut row =
                vec![Value::Number(rng.below(kinds) as i64 - 1), Value::Bytes(text), Value::Number(number)];
            if let Some(value) = row.get_mut(rng.below(16)) {
                *value = Value::Null;
            }
            row
        };
        let schema = vec![DataType::Long, DataType::Bytes, DataType::Long];
        Self {
            open: None,
            inputs: vec![],
            result: Table { schema, rows: (0..count as i64).map(row).collect() },
        }
    }

    fn over<O: Operator + 'static>(
        inputs: impl Into<Vec<Self>>,
        result: Table,
        open: impl Fn(&Context<'_>) -> Result<O> + 'static,
    ) -> Self {
        Self {
            open: Some(Box::new(move |context| Ok(Box::new(open(context)?)))),
            inputs: inputs.into(),
            result,
        }
    }

    fn width(&self) -> usize {
        self.result.schema.len()
    }

    fn some_key(&self, rng: &mut Rng) -> SortKey {
        SortKey {
            column: rng.below(self.width()),
            descending: rng.below(2) == 0,
            nulls_last: rng.below(2) == 0,
        }
    }

    fn row_key(&self, keys: &[SortKey]) -> RowKey {
        RowKey::new(self.width(), self.result.key_columns(keys)).unwrap()
    }

    fn sort(self, keys: &[SortKey]) -> Self {
        let (order, result) =
            (RowOrder::Key(RowKeyEncoder::new(self.row_key(keys))), self.result.sorted(keys));
        Self::over([self], result, move |it| RowSorter::new(it.task, order.clone(), &it.sorter()))
    }

    /// Gives one order to rows whose order may depend on the budget.
    fn sort_by_all(self) -> Self {
        let keys: Vec<_> = (0..self.width()).map(SortKey::ascending).collect();
        self.sort(&keys)
    }

    fn aggregate(self, rng: &mut Rng) -> Self {
        use Function::*;
        let (schema, first_key) = (&self.result.schema, rng.below(self.width()));
        let keys: Vec<_> = (first_key..self.width()).take(1 + rng.below(2)).collect();
        let functions = [Count, Min, Max, First { ignore_nulls: true }, Last { ignore_nulls: true }];
        let calls: Vec<_> =
            (0..rng.below(3)).map(|_| (rng.pick(&functions), rng.below(self.width()))).collect();
        let is_fixed =
            calls.iter().all(|&(function, column)| function == Count || schema[column] != DataType::Bytes);
        let settings =
            calls.iter().fold(RowAggregator::builder(schema.clone(), keys.clone()), |settings, call| {
                settings.function(call.0, Input::Values(call.1))
            });
        if !is_fixed || rng.below(4) == 0 {
            let few = rng.pick(&[0, 10, 128]);
            let result = self.result.aggregated(&keys, &calls, few);
            return Self::over([self], result, move |it| it.aggregator(&settings).build_sorted(it.task, few));
        }
        let result = self.result.aggregated(&keys, &calls, usize::MAX);
        if rng.below(2) == 0 {
            return Self::over([self], result, move |it| it.aggregator(&settings).build(it.task));
        }
        let mut merging = RowAggregator::builder(result.schema.clone(), Vec::from_iter(0..keys.len()));
        let mut start = keys.len();
        for &(function, column) in &calls {
            merging = merging.function(function, Input::Buffers(start));
            start += buffer_types(function, &schema[column]).len();
        }
        let parts =
            Self::over([self], result.clone(), move |it| it.aggregator(&settings).build_partial(it.task));
        Self::over([parts], result, move |it| it.aggregator(&merging).build(it.task)).sort_by_all()
    }

    fn window(self, rng: &mut Rng) -> Self {
        let (partition, order) = (rng.below(self.width()), self.some_key(rng));
        let some_function = |_| {
            let column = rng.below(self.width());
            let bounds = [(); 2]
                .map(|()| rng.pick(&[Bound::Unbounded, Bound::Rows(-3), Bound::Rows(0), Bound::Rows(5)]));
            let aggregate =
                Over::Aggregate(rng.pick(&[Function::Count, Function::Min, Function::Max]), column, bounds);
            let lead = Over::Lead(column, rng.pick(&[-12, -1, 2]));
            rng.pick(&[Over::RowNumber, Over::Rank, lead, aggregate, aggregate])
        };
        let functions = [(); 2].map(some_function);
        let settings =
            RowWindow::builder(self.result.schema.clone(), [partition], self.result.key_columns(&[order]));
        let settings = functions.iter().fold(settings, |settings, &function| {
            settings.function(match function {
                Over::RowNumber => WindowFunction::RowNumber,
                Over::Rank => WindowFunction::Rank,
                Over::Lead(column, rows) => {
                    WindowFunction::Offset { column, rows, ignore_nulls: false, otherwise: Otherwise::Null }
                }
                Over::Aggregate(function, column, [lower, upper]) => WindowFunction::Aggregate {
                    function,
                    input: Input::Values(column),
                    frame: Frame::between(lower, upper),
                },
            })
        });
        let sorted = self.sort(&[SortKey::ascending(partition), order]);
        let result = sorted.result.windowed(partition, order, &functions);
        Self::over([sorted], result, move |it| {
            settings.clone().temp_dir(it.folder).faults(it.faults.clone()).build(it.task)
        })
    }

    fn top(mut self, rng: &mut Rng) -> Self {
        let (order, count) = (self.some_key(rng), rng.pick(&[1, 3, 50]));
        let partition = Vec::from_iter((rng.below(3) > 0).then(|| self.some_key(rng)));
        let limit = rng.pick(&[Limit::RowNumber(count), Limit::Rank(count), Limit::DenseRank(count)]);
        if partition.is_empty() && limit == Limit::RowNumber(count) {
            // A cutoff may pass on all rows, so its input is one of its right results.
            let (key, result) = (RowKeyEncoder::new(self.row_key(&[order])), self.result.clone());
            self = Self::over([self], result, move |it| {
                Ok(RowCutoff::new(it.task, key.clone(), count)?.temp_dir(it.folder).faults(it.faults.clone()))
            });
        }
        let (fields, result) = (self.width(), self.result.top(&partition, order, limit));
        let [partition, order] = [&partition[..], &[order]].map(|keys| self.result.key_columns(keys));
        Self::over([self], result, move |it| {
            RowTopN::new(it.task, fields, &partition, &order, limit, &it.sorter())
        })
    }

    fn join(mut sides: [Self; 2], rng: &mut Rng) -> Self {
        use JoinKind::*;
        let left_key = rng.below(sides[0].width());
        let [left, right] = sides.each_ref().map(|side| &side.result);
        let has_few_pairs = |&key: &usize| {
            let mut values: Vec<_> = right.rows.iter().map(|row| &row[key]).collect();
            values.sort();
            let partners =
                |value| values.partition_point(|it| *it <= value) - values.partition_point(|it| *it < value);
            left.rows.iter().map(|row| partners(&row[left_key])).sum::<usize>() <= MAX_PAIRS
        };
        let right_key = (0..right.schema.len())
            .filter(|&key| right.schema[key] == left.schema[left_key])
            .find(has_few_pairs);
        let Some(keys) = right_key.map(|key| [left_key, key]) else {
            let [left, _] = sides;
            return left;
        };
        let (kind, side) = (
            rng.pick(&[Inner, Left, Right, Full, Semi, Anti, Existence]),
            rng.pick(&[JoinSide::Left, JoinSide::Right]),
        );
        let strategy =
            rng.pick(&[JoinStrategy::Merge, JoinStrategy::Hash(side), JoinStrategy::HashInOrder(side)]);
        let last = match kind {
            Semi | Anti => JoinColumn::Left(left_key),
            Existence => JoinColumn::IsMatched,
            _ => JoinColumn::Right(rng.below(right.schema.len())),
        };
        let columns =
            [JoinColumn::Left(rng.below(left.schema.len())), JoinColumn::Left(left.schema.len() - 1), last];
        if strategy == JoinStrategy::Merge {
            let [left, right] = sides;
            sides = [left.sort(&[SortKey::ascending(keys[0])]), right.sort(&[SortKey::ascending(keys[1])])];
        }
        let [left, right] = [0, 1]
            .map(|at| (sides[at].result.schema.clone(), sides[at].row_key(&[SortKey::ascending(keys[at])])));
        let settings = RowJoin::builder(kind, left, right).strategy(strategy).columns(columns);
        let result =
            Table::joined(sides.each_ref().map(|side| &side.result), keys, (kind, strategy), &columns);
        let join = Self::over(sides, result, move |it| {
            let settings = settings.clone().temp_dir(it.folder).faults(it.faults.clone());
            settings.spill_after_records(it.spill_after).build(it.task)
        });
        if let JoinStrategy::Hash(_) = strategy { join.sort_by_all() } else { join }
    }
}
