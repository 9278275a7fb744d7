//! Keys and states as rows, in the output's format.

use std::io::Write;

use anyhow::Result;

use super::keys::GroupKey;
use super::state::StateLayout;
use crate::keys::LeadingValues;
use crate::output::{Conversion, OutputFile};
use crate::table::{Column, Schema};

pub struct Printer<'a> {
    conversion: Conversion,
    pub key: LeadingValues,
    pub layout: &'a StateLayout,
    /// The columns that are printed. They have names if the input's do.
    pub schema: Schema,
    /// For each key, the field with its first spelling, if the key is stored in another form. Those fields come after
    /// the printed ones.
    spellings: Vec<Option<usize>>,
    measures: usize,
    buffer: Vec<u8>,
}

impl<'a> Printer<'a> {
    pub fn new(
        input: &Schema,
        keys: &[GroupKey],
        layout: &'a StateLayout,
        conversion: Conversion,
    ) -> Result<Self> {
        let spellings: Vec<_> = keys.iter().map(|key| key.spelling).collect();
        let measures = layout.fields.len() - spellings.iter().flatten().count();
        let names = layout.fields[..measures].iter().map(|field| {
            let kind = field.measure.kind.flag().replace('-', "_").into_bytes();
            match &field.measure.column {
                Some(column) => [&kind, &b"_"[..], name_of(column, input).trim_ascii()].concat(),
                None => kind,
            }
        });
        let (mut header, mut width) = (vec![], 0);
        for name in keys.iter().map(|key| name_of(&key.column, input)).chain(names) {
            header.extend((width > 0).then_some(conversion.target().delimiter()));
            conversion.write_cell(&name, |bytes| Ok(header.write_all(bytes)?))?;
            width += 1;
        }
        let header = input.header.is_some().then_some(header);
        let schema = Schema::of_output(conversion.target(), header, if input.width == 0 { 0 } else { width });
        Ok(Self {
            conversion,
            key: LeadingValues(keys.len()),
            layout,
            schema,
            spellings,
            measures,
            buffer: vec![],
        })
    }

    #[inline]
    pub fn row(&mut self, key: &[u8], state: &[u8], output: &mut OutputFile) -> Result<()> {
        let (conversion, delimiter) = (self.conversion, [self.schema.dialect.delimiter()]);
        let mut put = |at: usize, value: &[u8]| {
            if at > 0 {
                output.write(&delimiter)?;
            }
            conversion.write_cell(value, |bytes| output.write(bytes))
        };
        self.key.decode(key, |at, value| match self.spellings[at] {
            Some(field) => put(at, self.layout.result(field, state, &mut self.buffer)),
            None => put(at, value),
        })?;
        for field in 0..self.measures {
            put(self.key.0 + field, self.layout.result(field, state, &mut self.buffer))?;
        }
        output.write_row(b"")
    }
}

/// The column's name in the header, with its slice.
fn name_of(column: &Column, schema: &Schema) -> Vec<u8> {
    let mut name = schema.names().nth(column.index).unwrap_or_default();
    if let Some(slice) = &column.slice {
        let until = if slice.end == usize::MAX { String::new() } else { slice.end.to_string() };
        name.extend(format!("[{}:{until}]", slice.start).bytes());
    }
    name
}
