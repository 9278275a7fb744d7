//! `--sorted`, `--order-by` and `--limit`: sorting the groups by columns of the output, and then by key.

use anyhow::{Result, anyhow};
use tungsten::{KeyBuilder, Selection, SorterBuilder, TopSorter};

use super::printer::Printer;
use crate::number::NumberOptions;
use crate::order::{Comparison, OrderField};
use crate::pair_buffer::PairBuffer;
use crate::parts::Merged;

/// Columns that are shorter than this are encoded in memory that the budget does not count.
const SHORT_GROUP: usize = 16 << 10;

pub struct GroupOrder<'a> {
    fields: Vec<OrderField>,
    numbers: &'a NumberOptions,
}

impl<'a> GroupOrder<'a> {
    /// A column whose results are numbers is ordered by them, with no need for `:num`.
    pub fn new(order_by: &[String], printer: &Printer<'_>, numbers: &'a NumberOptions) -> Result<Self> {
        let parse = |text: &String| {
            let mut field = OrderField::parse(text, &printer.schema)?;
            let measure =
                field.column.index.checked_sub(printer.key.0).map(|at| &printer.layout.fields[at].measure);
            if measure.is_some_and(|measure| !measure.is_text) {
                field.comparison = Comparison::Number;
            }
            Ok(field)
        };
        Ok(Self { fields: order_by.iter().map(parse).collect::<Result<_>>()?, numbers })
    }

    /// Replaces the groups by sorted pairs, which [`group`](Self::group) turns back into groups.
    pub fn sort(
        &self,
        groups: &mut Merged,
        printer: &Printer<'_>,
        settings: &SorterBuilder,
        selection: Selection,
    ) -> Result<()> {
        let mut sorter = PairBuffer::new(TopSorter::new(settings, selection, &groups.task)?, &groups.task)?;
        let (mut order, mut buffer, mut scratch) = (KeyBuilder::new(), vec![], vec![]);
        let expansion: usize = self.fields.iter().map(|field| 1 + field.expansion()).sum();
        while let Some((key, state)) = groups.pairs.next_pair()? {
            let size = expansion * (key.len() + state.len());
            let long = (size > SHORT_GROUP).then(|| groups.task.reserve(size, "a long key")).transpose()?;
            order.clear();
            for field in &self.fields {
                let mut encode = |value: &[u8]| {
                    field
                        .encode(field.column.cut(value), self.numbers, &mut order, &mut scratch)
                        .map_err(|it| anyhow!(it))
                };
                let index = field.column.index;
                match index.checked_sub(printer.key.0).map(|at| &printer.layout.fields[at]) {
                    None => printer
                        .key
                        .decode(key, |at, value| if at == index { encode(value) } else { Ok(()) })?,
                    Some(measure) => match printer.layout.result(measure, state, &mut buffer) {
                        // The sum of both infinities has no place among the numbers, so it goes with the empty cells.
                        b"NaN" if !measure.measure.is_text => encode(b"")?,
                        value => encode(value)?,
                    },
                }
            }
            let key_start = (order.as_bytes().len() as u32).to_ne_bytes();
            sorter.push_parts(&[order.as_bytes(), key], &[&key_start, state])?;
            if long.is_some() {
                (order, scratch) = (KeyBuilder::new(), vec![]);
            }
        }
        let sorted = sorter.finish()?.finish_part()?;
        groups.stats.add_spills(&std::mem::replace(&mut groups.pairs, sorted).metrics());
        Ok(())
    }

    /// The key and the state in a sorted pair.
    pub fn group<'p>(sort_key: &'p [u8], value: &'p [u8]) -> (&'p [u8], &'p [u8]) {
        let (key_start, state) = value.split_first_chunk().expect("the value says where the key starts");
        (&sort_key[u32::from_ne_bytes(*key_start) as usize..], state)
    }
}
