//! The forms of a sort key, `COLUMN[:num|:date|:natural|:text][:nocase][:desc]`, and bytes that order as each does.

use anyhow::Result;
use tungsten::KeyBuilder;

use crate::case;
use crate::date::{DateReader, iso_parts};
use crate::failure::usage;
use crate::notation::Notations;
use crate::number::NumberReader;
use crate::refusal::Refusal;
use crate::table::{Column, Role, Schema, Table};

/// At worst, folding case and marking numbers make a key and its scratch this many times as long as its cell.
const MAX_EXPANSION: usize = 8;
/// The key of a longer cell is measured, since the worst case could be more than the budget has.
const SHORT_CELL: usize = 1 << 10;

#[derive(Clone, Debug)]
pub enum Comparison {
    Bytes,
    Number(NumberReader),
    Date(DateReader),
    /// Dates such as 2024-01-31, which need no calendar to be ordered, and any text among them.
    IsoDate(DateReader),
    /// Runs of digits compare as numbers, and the rest by bytes.
    Natural,
}

impl Comparison {
    /// The comparison that the values of `column` call for, where no suffix chooses one.
    pub fn by_notation(
        table: &Table<'_>,
        column: &Column,
        name: &str,
        notations: &mut Notations,
    ) -> Result<Self> {
        Ok(match notations.dates_to_order(table, column, name)? {
            Some(dates) => Self::Date(dates),
            None => notations.iso_dates(table, column, name).map_or(Self::Bytes, Self::IsoDate),
        })
    }
}

/// A sort key as the user typed it.
pub struct OrderSpec<'a> {
    pub name: &'a str,
    pub column: Column,
    /// The suffix that chooses the comparison, if there is one.
    kind: Option<&'a str>,
    ignores_case: bool,
    descending: bool,
}

impl<'a> OrderSpec<'a> {
    /// Takes off the suffixes, unless they are part of a column's name.
    pub fn parse(text: &'a str, schema: &Schema) -> Result<Self> {
        let (mut name, mut kind, mut ignores_case, mut descending) = (text, None, false, false);
        while !schema.has_name(name)
            && let Some((rest, suffix)) = name.rsplit_once(':')
        {
            match suffix {
                "nocase" => ignores_case = true,
                "desc" => descending = true,
                "num" | "date" | "natural" | "text" => {
                    if let Some(other) = kind.replace(suffix).filter(|&other| other != suffix) {
                        return Err(usage(format!("{text:?} has both :{suffix} and :{other}; choose one")));
                    }
                }
                _ => break,
            }
            name = rest;
        }
        let role = if matches!(kind, Some("num" | "date")) { Role::Value } else { Role::Key };
        Ok(Self { name, column: schema.column(name, role)?, kind, ignores_case, descending })
    }

    /// Whether no suffix says how values are compared, so that their notation does.
    pub fn is_open(&self) -> bool {
        self.kind.is_none() && !self.ignores_case
    }

    /// The comparison for values that come from the `source` column of `table`.
    pub fn comparison(
        &self,
        table: &Table<'_>,
        source: &Column,
        notations: &mut Notations,
    ) -> Result<Comparison> {
        Ok(match self.kind {
            Some("num") => Comparison::Number(notations.numbers(table, source, self.name)),
            Some("date") => Comparison::Date(notations.dates(table, source, self.name)),
            Some("natural") => Comparison::Natural,
            _ if self.is_open() => Comparison::by_notation(table, source, self.name, notations)?,
            _ => Comparison::Bytes,
        })
    }

    pub fn into_field(self, comparison: Comparison) -> OrderField {
        OrderField {
            column: self.column,
            comparison,
            ignores_case: self.ignores_case,
            descending: self.descending,
        }
    }
}

#[derive(Debug)]
pub struct OrderField {
    pub column: Column,
    comparison: Comparison,
    ignores_case: bool,
    descending: bool,
}

impl OrderField {
    pub fn ascending(column: Column, comparison: Comparison) -> Self {
        Self { column, comparison, ignores_case: false, descending: false }
    }

    /// Whether a cell's own bytes are in the right order.
    pub fn is_plain(&self) -> bool {
        matches!(self.comparison, Comparison::Bytes) && !self.ignores_case && !self.descending
    }

    /// The most bytes that encoding `cell` needs, in the key and in scratch, apart from the escapes of zeros.
    #[inline]
    pub fn size_for(&self, cell: &[u8]) -> usize {
        match (matches!(self.comparison, Comparison::Natural), self.ignores_case) {
            _ if matches!(self.comparison, Comparison::IsoDate(_)) => 2 * cell.len(),
            (false, false) => cell.len(),
            _ if cell.len() <= SHORT_CELL => MAX_EXPANSION * cell.len(),
            _ => self.measure(cell),
        }
    }

    #[cold]
    fn measure(&self, cell: &[u8]) -> usize {
        let text = if self.ignores_case { case::folded_len(cell) } else { cell.len() };
        let runs = cell.chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
        // A number's mark has two bytes, or ten for 255 digits or more.
        let natural = || text + text / 32 + 2 * runs.filter(|run| run[0].is_ascii_digit()).count();
        2 * (text + if matches!(self.comparison, Comparison::Natural) { natural() } else { 0 })
    }

    /// Adds `cell` to `key`, unless it is not the number or the date that it should be.
    #[inline]
    pub fn encode(&self, cell: &[u8], key: &mut KeyBuilder, scratch: &mut Vec<u8>) -> Result<(), Refusal> {
        let mut add = |bytes: &[u8]| {
            if self.descending { key.descending() } else { &mut *key }.bytes(bytes);
        };
        scratch.clear();
        match &self.comparison {
            Comparison::Bytes if !self.ignores_case => add(cell),
            Comparison::Number(numbers) => {
                numbers.read(cell, |number| number.put_sort_key(scratch))?;
                add(scratch);
            }
            Comparison::Date(dates) => add(dates.read(cell)?.as_ref().map_or(&[], |instant| instant)),
            Comparison::IsoDate(dates) => match iso_parts(dates.among_iso(cell)?) {
                (day, []) => add(day),
                (day, time) => {
                    [day, b" ", time].into_iter().for_each(|part| scratch.extend_from_slice(part));
                    add(scratch);
                }
            },
            Comparison::Bytes | Comparison::Natural => {
                if self.ignores_case {
                    case::fold(cell, |byte| scratch.push(byte));
                } else {
                    scratch.extend_from_slice(cell);
                }
                let text_len = scratch.len();
                if matches!(self.comparison, Comparison::Natural) {
                    append_natural(scratch);
                    add(&scratch[text_len..]);
                }
                // After a natural key this keeps `a01` and `a1` apart, which would otherwise be one key.
                add(&scratch[..text_len]);
            }
        }
        Ok(())
    }
}

/// Appends a copy of `bytes` in which each run of digits has lost its leading zeros, and follows a `0` and
/// its length. A longer number is then the greater one, and digits keep their place among other characters.
fn append_natural(bytes: &mut Vec<u8>) {
    let (mut at, end) = (0, bytes.len());
    while at < end {
        let is_number = bytes[at].is_ascii_digit();
        let run_end =
            at + bytes[at..end].iter().take_while(|byte| byte.is_ascii_digit() == is_number).count();
        if is_number {
            at += bytes[at..run_end - 1].iter().take_while(|&&digit| digit == b'0').count();
            bytes.push(b'0');
            match u8::try_from(run_end - at) {
                Ok(len) if len < u8::MAX => bytes.push(len),
                _ => bytes.extend([u8::MAX].into_iter().chain(((run_end - at) as u64).to_be_bytes())),
            }
        }
        bytes.extend_from_within(at..run_end);
        at = run_end;
    }
}
