//! The forms of a sort key, `COLUMN[:num|:natural][:nocase][:desc]`, and bytes that order as each form does.

use anyhow::Result;
use tungsten::KeyBuilder;

use crate::failure::usage;
use crate::number::NumberOptions;
use crate::table::{Column, Role, Schema};

/// At worst, folding case and marking numbers make a key and its scratch this many times as long as its cell.
const MAX_EXPANSION: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Bytes,
    Number,
    /// Runs of digits compare as numbers, and the rest by bytes.
    Natural,
}

#[derive(Debug)]
pub struct OrderField {
    pub name: String,
    pub column: Column,
    pub comparison: Comparison,
    ignores_case: bool,
    descending: bool,
}

impl OrderField {
    /// Takes off the suffixes, unless they are part of a column's name.
    pub fn parse(text: &str, schema: &Schema) -> Result<Self> {
        let (mut name, mut suffixes) = (text, vec![]);
        while !schema.has_name(name)
            && let Some((rest, suffix @ ("num" | "natural" | "nocase" | "desc"))) = name.rsplit_once(':')
        {
            suffixes.push(suffix);
            name = rest;
        }
        let has = |suffix| suffixes.contains(&suffix);
        let (comparison, role) = match (has("num"), has("natural")) {
            (true, true) => return Err(usage(format!("{text:?} has both :num and :natural; choose one"))),
            (true, false) => (Comparison::Number, Role::Value),
            (false, true) => (Comparison::Natural, Role::Ordered),
            (false, false) => (Comparison::Bytes, Role::Ordered),
        };
        let column = schema.column(name, role)?;
        Ok(Self {
            name: name.into(),
            column,
            comparison,
            ignores_case: has("nocase"),
            descending: has("desc"),
        })
    }

    /// Whether a cell's own bytes are in the right order.
    pub fn is_plain(&self) -> bool {
        self.comparison == Comparison::Bytes && !self.ignores_case && !self.descending
    }

    /// How many bytes encoding may need for each byte of a cell, apart from the escapes of zeros.
    pub fn expansion(&self) -> usize {
        if self.comparison == Comparison::Natural || self.ignores_case { MAX_EXPANSION } else { 1 }
    }

    /// Adds `cell` to `key`. The error says why the cell is not a number.
    #[inline]
    pub fn encode(
        &self,
        cell: &[u8],
        numbers: &NumberOptions,
        key: &mut KeyBuilder,
        scratch: &mut Vec<u8>,
    ) -> Result<(), String> {
        let mut add = |bytes: &[u8]| {
            if self.descending { key.descending() } else { &mut *key }.bytes(bytes);
        };
        scratch.clear();
        if self.comparison == Comparison::Number {
            numbers.read(cell, &self.name)?.inspect(|number| number.put_sort_key(scratch));
            add(scratch);
            return Ok(());
        }
        if self.ignores_case {
            fold_case(cell, scratch);
        } else if self.comparison == Comparison::Natural {
            scratch.extend_from_slice(cell);
        } else {
            add(cell);
            return Ok(());
        }
        let text_len = scratch.len();
        if self.comparison == Comparison::Natural {
            append_natural(scratch);
            add(&scratch[text_len..]);
        }
        // After a natural key this keeps `a01` and `a1` apart, which would otherwise be one key.
        add(&scratch[..text_len]);
        Ok(())
    }
}

/// Appends `text` in lower case. Going through upper case first makes `ß` equal `ss`, and `ς` equal `σ`.
fn fold_case(text: &[u8], out: &mut Vec<u8>) {
    if text.is_ascii() {
        return out.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase) {
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
        out.extend_from_slice(chunk.invalid());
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
