//! Lists and sets on their way in. A state holds their elements in the order in which they came, repeats included.
//!
//! ```text
//! element   length | its collection's number | cell
//! ```

use super::cell::{Cell, Layout, LongValues, push_cell};
use super::items::{Items, LENGTH, put_length};
use crate::error::Result;
use crate::sql::aggregate::{Function, Input};
use crate::sql::key::LongKeys;
use crate::sql::row::{Bytes, DataType, Row, Value};

const NUMBER: usize = size_of::<u16>();

pub(super) struct Collection {
    number: u16,
    column: usize,
    pub(super) layout: Layout,
    /// The type of the column, if it holds buffers.
    buffer: Option<DataType>,
    pub(super) is_set: bool,
    ignore_nulls: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    pub(super) collection: u16,
    pub(super) cell: Cell<'a>,
}

pub(super) struct Elements<'a>(pub(super) &'a [u8]);

impl Collection {
    /// `None` if this is no such function, or does not fit the schema.
    pub(super) fn new(number: usize, function: Function, input: Input, schema: &[DataType]) -> Option<Self> {
        let (Function::CollectList { ignore_nulls } | Function::CollectSet { ignore_nulls }) = function
        else {
            return None;
        };
        let (Input::Values(column) | Input::Buffers(column)) = input else { return None };
        let (layout, buffer) = match (input, schema.get(column)?) {
            (Input::Values(_), element) => (Layout::of(element), None),
            (_, buffer @ DataType::Struct(fields)) => match &fields[..] {
                [DataType::Array(element)] => (Layout::of(element), Some(buffer.clone())),
                _ => return None,
            },
            _ => return None,
        };
        let is_set = matches!(function, Function::CollectSet { .. });
        Some(Self { number: number as u16, column, layout, buffer, is_set, ignore_nulls })
    }

    pub(super) fn takes_buffers(&self) -> bool {
        self.buffer.is_some()
    }

    /// Passes the elements of a short row to `take`.
    #[inline(always)]
    pub(super) fn for_each_element<'a>(
        &self,
        row: Row<&'a [u8]>,
        take: &mut impl FnMut(Element<'a>) -> Result<()>,
    ) -> Result<()> {
        self.for_each_value(
            row,
            #[inline(always)]
            |value| take(Element { collection: self.number, cell: Cell::of(value) }),
        )
    }

    /// The same for a row of any size, whose long values go to `store`. `cell` is scratch.
    pub(super) fn store_each_element(
        &self,
        row: Row<impl Bytes>,
        store: &mut LongKeys,
        cell: &mut Vec<u8>,
        mut take: impl FnMut(Element<'_>) -> Result<()>,
    ) -> Result<()> {
        self.for_each_value(row, |value| {
            cell.clear();
            push_cell(
                value,
                if self.is_set { LongValues::Shared(store) } else { LongValues::Appended(store) },
                cell,
            )?;
            take(Element { collection: self.number, cell: Cell::read(cell) })
        })
    }

    #[inline(always)]
    fn for_each_value<B: Bytes>(
        &self,
        row: Row<B>,
        mut take: impl FnMut(Option<B>) -> Result<()>,
    ) -> Result<()> {
        let (values, indices) = match &self.buffer {
            None if self.ignore_nulls && row.is_null(self.column) => return Ok(()),
            None => (row, self.column..self.column + 1),
            Some(buffer) => {
                let Value::Struct(buffer, [array]) = row.value(self.column, buffer)? else { return Ok(()) };
                let Value::Array(array, _) = buffer.value(0, array)? else { return Ok(()) };
                (array, 0..array.len())
            }
        };
        for index in indices {
            take(self.layout.read(values, index)?)?;
        }
        Ok(())
    }
}

impl<'a> Element<'a> {
    /// The element whose bytes after its length these are.
    #[inline(always)]
    pub(super) fn of_item(item: &'a [u8]) -> Self {
        let (&number, cell) = item.split_first_chunk().expect("an element starts with its collection");
        Self { collection: u16::from_le_bytes(number), cell: Cell::read(cell) }
    }

    /// The bytes that it takes in a state.
    #[inline(always)]
    pub(super) fn len(self) -> usize {
        LENGTH + NUMBER + self.cell.len()
    }

    /// Writes it at the start of `room`.
    #[inline(always)]
    pub(super) fn write(self, room: &mut [u8]) {
        let (number, cell) = put_length(room, self.len() - LENGTH).split_at_mut(NUMBER);
        number.copy_from_slice(&self.collection.to_le_bytes());
        self.cell.write(cell);
    }

    pub(super) fn append_to(self, out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + self.len(), 0);
        self.write(&mut out[start..]);
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = Element<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Element<'a>> {
        let mut items = Items(self.0);
        let item = items.next()?;
        self.0 = items.0;
        Some(Element::of_item(item))
    }
}
