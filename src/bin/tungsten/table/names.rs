//! The names of columns: when two are the same, and which ones a command line mentions.

/// A name without its letter case and the spaces around it. Bytes that are not UTF-8 stay distinct.
pub fn fold_name(name: &[u8]) -> Vec<u8> {
    match str::from_utf8(name) {
        Ok(name) => name.trim().to_lowercase().into_bytes(),
        Err(_) => name.trim_ascii().to_ascii_lowercase(),
    }
}

/// The columns that a command asks for, known before there is a header to tell a name from its suffixes.
pub struct Mentions(Vec<Vec<u8>>);

impl Mentions {
    /// Each of `wanted` is a name or a number, and then perhaps a slice and suffixes.
    pub fn new(wanted: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self(wanted.into_iter().map(|text| fold_name(text.as_ref())).collect())
    }

    /// Whether any of a row's `values` is mentioned. A number up to its `width` means a column's place.
    pub fn name_any(&self, mut values: impl Iterator<Item = Vec<u8>>, width: usize) -> bool {
        let is_place =
            |name: &[u8]| str::from_utf8(name).is_ok_and(|it| it.parse().is_ok_and(|it: usize| it <= width));
        values.any(|value| {
            let name = fold_name(&value);
            let mut endings = self.0.iter().filter_map(|wanted| wanted.strip_prefix(&name[..]));
            !name.is_empty() && !is_place(&name) && endings.any(|it| matches!(it, [] | [b':' | b'[', ..]))
        })
    }
}
