//! `--sorted`, `--order-by` and `--limit`: sorting the groups by columns of the output, and then by key.

use anyhow::Result;
use tungsten::{KeyBuilder, TopSorter};

use super::keys::GroupKey;
use super::measures::Reading;
use super::printer::Printer;
use crate::job::Job;
use crate::missing::Missing;
use crate::notation::Notations;
use crate::number::{Basis, NumberFormat, NumberReader};
use crate::order::{Comparison, OrderField, OrderSpec};
use crate::parts::{Merged, PairLimit};
use crate::table::{Column, Table};

/// Columns that are shorter than this are encoded in memory that the budget does not count.
const SHORT_VALUE: usize = 16 << 10;

/// Where a group has the value that it is ordered by.
#[derive(Clone, Copy)]
enum Source {
    /// At this place among the values of its key.
    Key(usize),
    /// In the field of its state with this index.
    Field(usize),
}

pub struct GroupOrder(Vec<(OrderField, Source)>);

impl GroupOrder {
    /// The order of these columns of the output. A column of counts or sums needs no `:num`.
    pub fn by_columns(
        order_by: &[String],
        keys: &[GroupKey],
        printer: &Printer<'_>,
        table: &Table<'_>,
        notations: &mut Notations,
    ) -> Result<Self> {
        let mut resolve = |text: &String| {
            let spec = OrderSpec::parse(text, &printer.schema)?;
            let sliced = |column: &Column| Column {
                slice: column.slice.clone().or(spec.column.slice.clone()),
                ..column.as_written()
            };
            if let Some(key) = keys.get(spec.column.index) {
                let source = key.spelling.map_or(Source::Key(spec.column.index), Source::Field);
                let comparison = spec.comparison(table, &sliced(&key.column), notations)?;
                return Ok((spec.into_field(comparison), source));
            }
            let at = spec.column.index - keys.len();
            let measure = &printer.layout.fields[at].measure;
            let comparison = match (&measure.column, &measure.reading) {
                (Some(_), Reading::Text)
                    if measure.is_text && measure.kind.is_extreme() && spec.is_open() =>
                {
                    Comparison::Bytes
                }
                (Some(_), Reading::Date(dates)) if spec.is_open() && spec.column.slice.is_none() => {
                    Comparison::Date(dates.clone())
                }
                (Some(column), _) if measure.is_text => spec.comparison(table, &sliced(column), notations)?,
                _ => Comparison::Number(NumberReader {
                    column: spec.name.into(),
                    missing: Missing::default(),
                    format: NumberFormat { point: measure.point(), thousands: None },
                    basis: Basis::Flags,
                }),
            };
            Ok((spec.into_field(comparison), Source::Field(at)))
        };
        order_by.iter().map(&mut resolve).collect::<Result<_>>().map(Self)
    }

    /// The order of the keys. Their bytes give it, unless one holds dates.
    pub fn by_keys(keys: &[GroupKey], table: &Table<'_>, notations: &mut Notations) -> Result<Self> {
        let mut fields = vec![];
        for (at, key) in keys.iter().enumerate() {
            let comparison = match key.is_open {
                true => Comparison::by_notation(table, &key.column, &key.name, notations)?,
                false => Comparison::Bytes,
            };
            let whole = Column { slice: None, ..key.column.as_written() };
            fields.push((OrderField::ascending(whole, comparison), Source::Key(at)));
        }
        // The whole key ends every sort key.
        while fields.pop_if(|(field, _)| field.is_plain()).is_some() {}
        Ok(Self(fields))
    }

    /// Turns the groups into sorted pairs, which [`group`](Self::group) turns back into groups.
    pub fn sort(
        &self,
        job: &Job,
        groups: Merged,
        printer: &Printer<'_>,
        sorter: TopSorter,
    ) -> Result<Merged> {
        let (task, limit) = (groups.task.clone(), PairLimit::of_sort(job.longest_row()));
        let (mut order, mut buffer, mut scratch) = (KeyBuilder::new(), vec![], vec![]);
        groups.feed(job, sorter, |key, state, stage| {
            let mut charges = vec![];
            order.clear();
            for (field, source) in &self.0 {
                let mut encode = |value: &[u8]| {
                    let value = field.column.cut(value);
                    if field.size_for(value) > SHORT_VALUE {
                        limit.check(order.as_bytes().len() + value.len() + key.len() + state.len())?;
                        charges.push(task.reserve(field.size_for(value), "a long key")?);
                    }
                    Ok(field.encode(value, &mut order, &mut scratch)?)
                };
                match *source {
                    Source::Key(place) => printer
                        .key
                        .decode(key, |at, value| if at == place { encode(value) } else { Ok(()) })?,
                    Source::Field(at) => match printer.layout.result(at, state, &mut buffer) {
                        // The sum of both infinities has no place among the numbers, so it goes with the empty cells.
                        b"NaN" if !printer.layout.fields[at].measure.is_text => encode(b"")?,
                        value => encode(value)?,
                    },
                }
            }
            let key_start = (order.as_bytes().len() as u32).to_ne_bytes();
            stage.push(&[order.as_bytes(), key], &[&key_start, state])?;
            if !charges.is_empty() {
                (order, scratch) = (KeyBuilder::new(), vec![]);
            }
            Ok(())
        })
    }

    /// The key and the state in a sorted pair.
    pub fn group<'p>(sort_key: &'p [u8], value: &'p [u8]) -> (&'p [u8], &'p [u8]) {
        let (key_start, state) = value.split_first_chunk().expect("the value says where the key starts");
        (&sort_key[u32::from_ne_bytes(*key_start) as usize..], state)
    }
}
