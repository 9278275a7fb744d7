//! `--missing`: the texts that count as an empty cell.

use crate::case;

#[derive(Clone, Debug, Default)]
pub struct Missing(Vec<Vec<u8>>);

impl Missing {
    pub fn new(texts: &[String]) -> Self {
        Self(texts.iter().map(|text| text.clone().into_bytes()).collect())
    }

    /// The same texts, for cells whose letter case has been folded.
    pub fn folded(&self) -> Self {
        let fold = |text: &Vec<u8>| {
            let mut folded = vec![];
            case::fold(text, |byte| folded.push(byte));
            folded
        };
        Self(self.0.iter().map(fold).collect())
    }

    /// Whether `cell` is empty, or counts as empty.
    #[inline]
    pub fn includes(&self, cell: &[u8]) -> bool {
        cell.is_empty() || self.0.iter().any(|text| text == cell.trim_ascii())
    }
}
