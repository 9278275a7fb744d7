//! File names that any file system takes and keeps apart, even one that ignores letter case.

use std::fmt::Write;

use crate::output::Conversion;
use crate::table::{Input, Syntax};

/// This many bytes of a value name its file. Even when escaped, they stay within the usual limit of 255.
const NAMED_BYTES: usize = 64;
/// Windows keeps these for devices, whatever follows the dot.
const DEVICES: [&[u8]; 4] = [b"con", b"prn", b"aux", b"nul"];
const NUMBERED_DEVICES: [&[u8]; 2] = [b"com", b"lpt"];

/// The part of `value` that names its file, in lower case. Values with the same one need numbered names.
pub fn caseless_stem<'a>(value: &[u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
    scratch.clear();
    scratch.extend(value.iter().take(NAMED_BYTES).map(u8::to_ascii_lowercase));
    scratch
}

pub struct Namer {
    extension: String,
    /// The last value's caseless stem, and how many values have had it.
    last: Option<(Vec<u8>, u64)>,
}

impl Namer {
    pub fn new(input: &Input, conversion: Conversion) -> Self {
        let usual = match conversion.to.unwrap_or(conversion.from).syntax {
            Syntax::Csv(_) => "csv",
            Syntax::Tsv(_) => "tsv",
            Syntax::Whitespace | Syntax::Lines => "txt",
        };
        let is_plain = |extension: &&str| {
            (1..=16).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
        };
        Self {
            extension: input
                .extension()
                .filter(|it| conversion.to.is_none() && is_plain(it))
                .unwrap_or(usual)
                .into(),
            last: None,
        }
    }

    pub fn partition(&self, partition: u64) -> String {
        format!("part-{partition:05}.{}", self.extension)
    }

    /// The name for a new value. Those of one caseless stem must come in a row: the later ones get a number.
    pub fn value(&mut self, value: &[u8]) -> String {
        let (value, like) =
            (&value[..value.len().min(NAMED_BYTES)], caseless_stem(value, &mut vec![]).to_vec());
        let stem = like.split(|&byte| byte == b'.').next().unwrap_or_default();
        let is_device = DEVICES.contains(&stem)
            || matches!(stem, [name @ .., b'0'..=b'9'] if NUMBERED_DEVICES.contains(&name));
        let mut name = String::from(if value.is_empty() { "%empty" } else { "" });
        for (at, &byte) in value.iter().enumerate() {
            let plain = match byte {
                b'.' | b'-' => at > 0,
                _ => (byte.is_ascii_alphanumeric() || byte == b'_') && !(at == 0 && is_device),
            };
            if plain { name.write_char(byte.into()) } else { write!(name, "%{byte:02X}") }
                .expect("a string takes any text");
        }
        let earlier = self.last.take().filter(|(last, _)| *last == like).map_or(0, |(_, count)| count);
        self.last = Some((like, earlier + 1));
        let number = if earlier > 0 { format!("~{}", earlier + 1) } else { String::new() };
        format!("{name}{number}.{}", self.extension)
    }
}
