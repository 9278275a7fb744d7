//! Parsing the rows in a read buffer, a batch at a time, with the values of the wanted columns.

use anyhow::Result;
use bumpalo::Bump;
use tungsten::{Reservation, TaskMemory};

use super::content::BYTE_ORDER_MARK;
use super::dialect::{Dialect, ENDS_AT_ONCE, Parsed};
use super::doubts::RowChecks;
use super::masks::{Baseline, Kernel};
use super::preamble::FENCE;
use super::reorder::Reorder;
use super::{Column, RowReader, Schema, TableOptions, hints};
use crate::refusal::Refusal;

const BATCH_ROWS: usize = 256;
/// What `bumpalo` may add to the capacity that it is asked for, and room for short unescaped values.
const ARENA_SLACK: usize = 16 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Row<'a> {
    /// The row as it is written, without its line ending.
    pub text: &'a [u8],
    /// The values of the wanted columns, unquoted.
    pub values: &'a [&'a [u8]],
    pub(super) line: u64,
}

/// The rows at the start of a read buffer.
pub struct Batch<'a> {
    pub rows: &'a [Row<'a>],
    /// The bytes and the lines that the rows cover, with any skipped lines between them.
    pub len: usize,
    pub lines: u64,
}

pub struct BatchParser<'a> {
    schema: &'a Schema,
    columns: &'a [Column],
    /// Whether any of the columns is respelled.
    respells: bool,
    options: &'a TableOptions,
    /// How to arrange the cells of the current input, if its columns are not the schema's.
    reorder: Option<Reorder>,
    pub checks: RowChecks<'a>,
    /// Where the current row's cells end, up to the last wanted column, and then scratch for the parser.
    ends: Vec<usize>,
    /// Holds a batch's rows and unescaped values. It never grows by itself, so the budget covers it.
    arena: Bump,
    reservation: Option<Reservation>,
    /// The room in the arena for unescaped values.
    spare: usize,
}

impl<'a> BatchParser<'a> {
    pub fn new(
        schema: &'a Schema,
        columns: &'a [Column],
        options: &'a TableOptions,
        task: &TaskMemory,
    ) -> Result<Self> {
        let mut parser = Self {
            schema,
            columns,
            respells: columns.iter().any(|column| column.canonical.is_some()),
            options,
            reorder: None,
            checks: RowChecks::new(schema, options),
            ends: vec![0; columns.iter().map(|column| column.index + ENDS_AT_ONCE).max().unwrap_or(0)],
            arena: Bump::new(),
            reservation: None,
            spare: 0,
        };
        parser.replace_arena(0, task)?;
        Ok(parser)
    }

    /// Starts on an input, whose cells are to be arranged so.
    pub fn start(&mut self, reorder: Option<Reorder>) {
        self.checks.start(reorder.as_ref().map(|reorder| &reorder.header[..]));
        self.reorder = reorder;
    }

    /// Doubles the room for unescaped values, after a batch came out empty for lack of it.
    pub fn grow(&mut self, task: &TaskMemory) -> Result<()> {
        self.replace_arena((2 * self.spare).max(ARENA_SLACK), task)
    }

    fn replace_arena(&mut self, spare: usize, task: &TaskMemory) -> Result<()> {
        (self.arena, self.reservation) = (Bump::new(), None);
        let lists = BATCH_ROWS * (size_of::<Row<'_>>() + self.columns.len() * size_of::<&[u8]>());
        let capacity = lists + spare + ARENA_SLACK / 2;
        self.reservation =
            Some(task.reserve(capacity + ARENA_SLACK + size_of_val(&self.ends[..]), "a batch of rows")?);
        self.arena = Bump::try_with_capacity(capacity)
            .map_err(|_| anyhow::anyhow!("the system is out of memory; lower --memory"))?;
        self.arena.set_allocation_limit(Some(self.arena.allocated_bytes()));
        self.spare = spare;
        Ok(())
    }

    /// Parses whole rows that start within `limit` bytes. It stops before a row that is unfinished or
    /// malformed, which [`RowReader::load`] then completes or reports.
    pub fn parse<'b>(&'b mut self, reader: &'b RowReader, limit: usize) -> Result<Batch<'b>> {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = super::masks::Avx2::detect() {
            return avx2.run(
                #[inline(always)]
                move || self.parse_with(avx2, reader, limit),
            );
        }
        self.parse_with(Baseline, reader, limit)
    }

    #[inline(always)]
    fn parse_with<'b>(
        &'b mut self,
        kernel: impl Kernel,
        reader: &'b RowReader,
        limit: usize,
    ) -> Result<Batch<'b>> {
        self.arena.reset();
        let (arena, dialect) = (&self.arena, self.schema.dialect);
        let width = self.reorder.as_ref().map_or(self.schema.width, Reorder::width);
        let rows = arena.try_alloc_slice_fill_copy(BATCH_ROWS, Row::default()).expect("the lists fit");
        let mut lists =
            arena.try_alloc_slice_fill_copy(BATCH_ROWS * self.columns.len(), &[][..]).expect("the lists fit");
        let (bytes, mut len, mut lines, mut count) = (reader.unread(), 0, 0, 0);
        'rows: while count < BATCH_ROWS && len < limit.min(bytes.len()) {
            let (rest, line) = (&bytes[len..], reader.line + lines);
            // Each of the files that `cat` has joined may start with a byte-order mark.
            if rest[0] == BYTE_ORDER_MARK[0] && rest.starts_with(BYTE_ORDER_MARK) {
                (len, self.checks.marked_line) = (len + BYTE_ORDER_MARK.len(), line);
                continue;
            }
            let Parsed::Row(shape) = dialect.parse_cells(kernel, rest, reader.last, &mut self.ends) else {
                break;
            };
            if shape.len > reader.max_row {
                break;
            }
            let is_skipped = if shape.cells == width {
                self.options.skip_empty_rows && shape.len + 1 == width
            } else if shape.is_blank_or_comment(rest) || &rest[..shape.len] == FENCE {
                true
            } else if self.options.ragged {
                false
            } else if count > 0 {
                // The rows before this one go to the sink first, since one of them may have an earlier fault.
                break;
            } else {
                let model = if self.schema.header.is_some() { "the header" } else { "the first row" };
                let remedy = hints::for_wrong_width(rest, width, self.schema);
                let problem = format!("the row has {} cells and {model} has {width}; {remedy}", shape.cells);
                return Err(reader.malformed(line, problem));
            };
            if !is_skipped && self.checks.check(rest, shape, line) {
                let (mut text, mut cells) = (&rest[..shape.len], shape.cells);
                if let Some(reorder) = &mut self.reorder {
                    let Some(reordered) = reorder.apply(text, cells, arena) else { break };
                    (text, cells) = (reordered, self.schema.width);
                    Dialect { comment: None, ..dialect }.parse_plainly(text, true, &mut self.ends);
                }
                let values;
                (values, lists) = lists.split_at_mut(self.columns.len());
                for (value, column) in values.iter_mut().zip(self.columns).filter(|(_, it)| it.index < cells)
                {
                    let start = if column.index == 0 { 0 } else { self.ends[column.index - 1] + 1 };
                    let cell = &text[start..self.ends[column.index]];
                    let Some(whole) = dialect.simple_value(cell).or_else(|| unescape(dialect, cell, arena))
                    else {
                        break 'rows;
                    };
                    *value = column.cut(whole);
                }
                if self.respells {
                    match respell(self.columns, values, text, dialect, arena) {
                        Ok(Some(())) => {}
                        Err(refusal) if count == 0 => return Err(reader.malformed(line, refusal)),
                        Ok(None) | Err(_) => break,
                    }
                }
                rows[count] = Row { text, values, line };
                count += 1;
            }
            (len, lines) = (len + shape.next, lines + 1 + shape.inner_breaks);
        }
        if let Some(row) =
            rows[..count].last().filter(|_| reader.last && bytes[len..].trim_ascii().is_empty())
        {
            self.checks.check_last_row(row.text, row.line);
        }
        Ok(Batch { rows: &rows[..count], len, lines })
    }
}

/// Gives the `values` of `row` their canonical spellings. `None` if the arena has no room.
#[inline(never)]
fn respell<'a>(
    columns: &[Column],
    values: &mut [&'a [u8]],
    row: &'a [u8],
    dialect: Dialect,
    arena: &'a Bump,
) -> Result<Option<()>, Refusal> {
    for (value, column) in values.iter_mut().zip(columns) {
        let Some(canonical) = &column.canonical else { continue };
        let Some(spelled) = canonical.spell(value, row, dialect, arena)? else { return Ok(None) };
        *value = spelled;
    }
    Ok(Some(()))
}

/// A cell's value, copied to the arena if it is in several pieces. `None` if the arena has no room.
fn unescape<'a>(dialect: Dialect, cell: &'a [u8], arena: &'a Bump) -> Option<&'a [u8]> {
    let mut pieces = dialect.value(cell);
    if pieces.clone().nth(1).is_none() {
        return Some(pieces.next().unwrap_or_default());
    }
    let value = arena.try_alloc_slice_fill_copy(pieces.clone().map(<[u8]>::len).sum(), 0).ok()?;
    value.iter_mut().zip(pieces.flatten()).for_each(|(slot, byte)| *slot = *byte);
    Some(value)
}
