//! What each operator gives, worked out plainly from rows of values.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use tungsten::sql::{Bound, DataType, Function, JoinColumn, JoinStrategy, KeyColumn, Limit};
use tungsten::testing::{Field, push_row};
use tungsten::{JoinKind, JoinSide};

/// Values of one type compare as in Spark, with nulls first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Null,
    Number(i64),
    Bytes(Vec<u8>),
}

pub type Row = Vec<Value>;

#[derive(Clone)]
pub struct Table {
    pub schema: Vec<DataType>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
    pub nulls_last: bool,
}

/// The window functions that the model knows.
#[derive(Clone, Copy)]
pub enum Over {
    RowNumber,
    Rank,
    /// A column's value so many rows later.
    Lead(usize, i32),
    /// `Count`, `Min` or `Max` of a column, between two bounds.
    Aggregate(Function, usize, [Bound; 2]),
}

impl SortKey {
    pub fn ascending(column: usize) -> Self {
        Self { column, descending: false, nulls_last: false }
    }
}

fn compare(keys: &[SortKey], a: &Row, b: &Row) -> Ordering {
    let by = |key: &SortKey| {
        let (a, b) = (&a[key.column], &b[key.column]);
        let has_null = *a == Value::Null || *b == Value::Null;
        if if has_null { key.nulls_last } else { key.descending } { b.cmp(a) } else { a.cmp(b) }
    };
    keys.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// The row's rank among the sorted `rows` of its partition.
fn rank(rows: &[Row], at: usize, order: SortKey) -> usize {
    1 + rows.partition_point(|row| compare(&[order], row, &rows[at]).is_lt())
}

/// The buffer of a function over some values.
fn buffer<'a>(function: Function, values: impl DoubleEndedIterator<Item = &'a Value>) -> Vec<Value> {
    let mut present = values.filter(|value| **value != Value::Null);
    let or_null = |value: Option<&Value>| value.cloned().unwrap_or(Value::Null);
    let picked = |value: Option<&Value>| vec![or_null(value), Value::Number(value.is_some().into())];
    match function {
        Function::Count => vec![Value::Number(present.count() as i64)],
        Function::Min => vec![or_null(present.min())],
        Function::Max => vec![or_null(present.max())],
        Function::First { ignore_nulls: true } => picked(present.next()),
        Function::Last { ignore_nulls: true } => picked(present.next_back()),
        _ => unimplemented!("the model lacks {function:?}"),
    }
}

/// The types of the buffer of a function over values of `input`.
pub fn buffer_types(function: Function, input: &DataType) -> Vec<DataType> {
    match function {
        Function::Count => vec![DataType::Long],
        Function::Min | Function::Max => vec![input.clone()],
        _ => vec![input.clone(), DataType::Byte],
    }
}

/// The rows as an operator takes or gives them.
pub fn batch<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<u8> {
    let field = |value: &Value| match value {
        Value::Null => Field::Null,
        Value::Number(number) => Field::Word(*number as u64),
        Value::Bytes(bytes) => Field::Bytes(bytes.clone()),
    };
    let mut batch = vec![];
    rows.into_iter().for_each(|row| push_row(&mut batch, &row.iter().map(field).collect::<Vec<_>>()));
    batch
}

impl Table {
    pub fn key_columns(&self, keys: &[SortKey]) -> Vec<KeyColumn> {
        let column = |key: &SortKey| KeyColumn::new(key.column, self.schema[key.column].clone());
        keys.iter().map(|key| column(key).descending(key.descending).nulls_last(key.nulls_last)).collect()
    }

    pub fn sorted(&self, keys: &[SortKey]) -> Self {
        let mut sorted = self.clone();
        sorted.rows.sort_by(|a, b| compare(keys, a, b));
        sorted
    }

    /// Groups come in the order of their first rows if they are fewer than `few`, and else in that of their keys.
    pub fn aggregated(&self, keys: &[usize], calls: &[(Function, usize)], few: usize) -> Self {
        let mut groups = BTreeMap::<Row, Vec<usize>>::new();
        for (at, row) in self.rows.iter().enumerate() {
            groups.entry(keys.iter().map(|&key| row[key].clone()).collect()).or_default().push(at);
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        if groups.len() < few {
            groups.sort_by_key(|(_, members)| members[0]);
        }
        let result = |(mut row, members): (Row, Vec<usize>)| {
            for &(function, column) in calls {
                row.extend(buffer(function, members.iter().map(|&at| &self.rows[at][column])));
            }
            row
        };
        let buffers =
            calls.iter().flat_map(|&(function, column)| buffer_types(function, &self.schema[column]));
        let schema = keys.iter().map(|&key| self.schema[key].clone()).chain(buffers).collect();
        Self { schema, rows: groups.into_iter().map(result).collect() }
    }

    /// The rows must be sorted by `partition` and then by `order`.
    pub fn windowed(&self, partition: usize, order: SortKey, functions: &[Over]) -> Self {
        let result = |rows: &[Row], at: usize, function| match function {
            Over::RowNumber => Value::Number(at as i64 + 1),
            Over::Rank => Value::Number(rank(rows, at, order) as i64),
            Over::Lead(column, by) => {
                rows.get(at.wrapping_add_signed(by as isize)).map_or(Value::Null, |row| row[column].clone())
            }
            Over::Aggregate(function, column, bounds) => {
                let [start, end] = [0, 1].map(|upper| match bounds[upper] {
                    Bound::Rows(by) => (at + upper).saturating_add_signed(by as isize).min(rows.len()),
                    _ => upper * rows.len(),
                });
                buffer(function, rows[start.min(end)..end].iter().map(|row| &row[column])).remove(0)
            }
        };
        let mut table = Self { schema: self.schema.clone(), rows: vec![] };
        table.schema.extend(functions.iter().map(|&function| match function {
            Over::RowNumber | Over::Rank => DataType::Int,
            Over::Lead(column, _) => self.schema[column].clone(),
            Over::Aggregate(function, column, _) => buffer_types(function, &self.schema[column]).remove(0),
        }));
        for rows in self.rows.chunk_by(|a, b| a[partition] == b[partition]) {
            for (at, row) in rows.iter().enumerate() {
                let results = functions.iter().map(|&function| result(rows, at, function));
                table.rows.push(row.iter().cloned().chain(results).collect());
            }
        }
        table
    }

    pub fn top(&self, partition: &[SortKey], order: SortKey, limit: Limit) -> Self {
        let (sorted, mut kept) = (self.sorted(&[partition, &[order]].concat()), vec![]);
        for rows in sorted.rows.chunk_by(|a, b| compare(partition, a, b).is_eq()) {
            let peers = rows.chunk_by(|a, b| compare(&[order], a, b).is_eq());
            let count = match limit {
                Limit::RowNumber(count) => rows.len().min(count as usize),
                Limit::Rank(count) => {
                    (0..rows.len()).filter(|&at| rank(rows, at, order) <= count as usize).count()
                }
                Limit::DenseRank(count) => peers.take(count as usize).map(<[Row]>::len).sum(),
                _ => unimplemented!("the model lacks {limit:?}"),
            };
            kept.extend_from_slice(&rows[..count]);
        }
        Self { rows: kept, ..sorted }
    }

    /// Joins by the column `keys` of each side, with the rows in the order that the strategy promises.
    pub fn joined(
        sides: [&Self; 2],
        keys: [usize; 2],
        (kind, strategy): (JoinKind, JoinStrategy),
        columns: &[JoinColumn],
    ) -> Self {
        use JoinKind::*;
        let held = match strategy {
            JoinStrategy::HashInOrder(side) => usize::from(side == JoinSide::Right),
            _ => usize::from(kind != Right),
        };
        let (mut results, mut is_matched) = (vec![], vec![false; sides[held].rows.len()]);
        let mut give = |streamed: Option<&Row>, partner: Option<&Row>, has_match: bool| {
            let [left, right] = if held == 1 { [streamed, partner] } else { [partner, streamed] };
            let is_given = match (left, right) {
                (Some(_), Some(_)) => matches!(kind, Inner | Left | Right | Full),
                (Some(_), None) if has_match => matches!(kind, Semi | Existence),
                (Some(_), None) => matches!(kind, Left | Full | Anti | Existence),
                (None, _) => !has_match && matches!(kind, Right | Full),
            };
            let field = |column: &JoinColumn| match *column {
                JoinColumn::Left(at) => left.map_or(Value::Null, |row| row[at].clone()),
                JoinColumn::Right(at) => right.map_or(Value::Null, |row| row[at].clone()),
                _ => Value::Number(has_match.into()),
            };
            if is_given {
                let key = left.map_or_else(|| &right.unwrap()[keys[1]], |row| &row[keys[0]]);
                results.push((key.clone(), columns.iter().map(field).collect()));
            }
        };
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        for (at, row) in sides[held].rows.iter().enumerate().filter(|(_, row)| row[keys[held]] != Value::Null)
        {
            by_key.entry(&row[keys[held]]).or_default().push(at);
        }
        if strategy != JoinStrategy::Merge {
            by_key.values_mut().for_each(|partners| partners.reverse());
        }
        for row in &sides[1 - held].rows {
            let partners = by_key.get(&row[keys[1 - held]]);
            for &at in partners.into_iter().flatten() {
                is_matched[at] = true;
                give(Some(row), Some(&sides[held].rows[at]), true);
            }
            give(Some(row), None, partners.is_some());
        }
        sides[held].rows.iter().zip(is_matched).for_each(|(row, has_match)| give(None, Some(row), has_match));
        if strategy == JoinStrategy::Merge {
            results.sort_by(|a, b| a.0.cmp(&b.0));
        }
        let data_type = |column: &JoinColumn| match *column {
            JoinColumn::Left(at) => sides[0].schema[at].clone(),
            JoinColumn::Right(at) => sides[1].schema[at].clone(),
            _ => DataType::Byte,
        };
        Self {
            schema: columns.iter().map(data_type).collect(),
            rows: results.into_iter().map(|it| it.1).collect(),
        }
    }
}
