//! A column that a command reads, as the user named it.

use std::ops::Range;

use super::Canonical;

#[derive(Clone, Debug)]
pub struct Column {
    /// The position in the table, from 0.
    pub index: usize,
    /// The characters to take of each value, if not all.
    pub slice: Option<Range<usize>>,
    pub role: Role,
    /// How to respell each value, so that equal ones have equal bytes.
    pub canonical: Option<Canonical>,
}

/// What a command does with a column's values. It decides which warnings they deserve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// They are copied, or read as numbers or dates.
    Value,
    /// Their text is compared.
    Key,
}

impl Column {
    /// The column whose values are whole rows, with quotes only where they are needed.
    pub fn of_rows() -> Self {
        Self { index: 0, slice: None, role: Role::Value, canonical: Some(Canonical::Row) }
    }

    /// The same cells, neither respelled nor checked as keys.
    pub fn as_written(&self) -> Self {
        Self { index: self.index, slice: self.slice.clone(), role: Role::Value, canonical: None }
    }

    /// Splits `day[0:7]` into `day` and `0..7`. Either bound may be left out.
    pub(super) fn split_slice(text: &str) -> Option<(&str, Range<usize>)> {
        let (name, bounds) = text.strip_suffix(']')?.rsplit_once('[')?;
        let (from, until) = bounds.split_once(':')?;
        let bound = |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
        Some((name, bound(from, 0)?..bound(until, usize::MAX)?))
    }

    /// The part of `value` that the slice names. A byte that continues a UTF-8 character is not counted.
    #[inline(always)]
    pub fn cut<'a>(&self, value: &'a [u8]) -> &'a [u8] {
        let Some(slice) = &self.slice else { return value };
        let prefix = &value[..value.len().min(slice.end.saturating_add(1))];
        if prefix.is_ascii() {
            return &value[slice.start.min(value.len())..slice.end.min(value.len())];
        }
        let starts = || (0..value.len()).filter(|&at| at == 0 || value[at] & 0xC0 != 0x80);
        let offset = |characters| starts().nth(characters).unwrap_or(value.len());
        &value[offset(slice.start)..offset(slice.end)]
    }
}
