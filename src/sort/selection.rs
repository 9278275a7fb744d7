//! Reading only some of a sort's pairs: the first few, or the first of each key.

use super::{Groups, Pairs};
use crate::error::Result;
use crate::spill::SpillMetrics;

/// Which pairs of a sort are wanted.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Selection {
    pub(super) limit: Option<u64>,
    unique: bool,
}

impl Selection {
    /// Every pair.
    pub fn all() -> Self {
        Self { limit: None, unique: false }
    }

    /// Only the first so many, or with `None` any number.
    pub fn limit(self, pairs: impl Into<Option<u64>>) -> Self {
        Self { limit: pairs.into(), ..self }
    }

    /// Only the first pair of each key. A limit then counts keys.
    pub fn unique(self, unique: bool) -> Self {
        Self { unique, ..self }
    }
}

/// The pairs of a [`Selection`], lent one at a time.
#[derive(Debug)]
pub struct SelectedPairs {
    source: Source,
    left: u64,
}

#[derive(Debug)]
enum Source {
    Every(Pairs),
    FirstOfKey(Groups),
}

impl Pairs {
    /// The wanted ones among these pairs. A [`TopSorter`](super::TopSorter) saves sorting the others.
    pub fn select(self, selection: Selection) -> Result<SelectedPairs> {
        let source = if selection.unique { Source::FirstOfKey(self.groups()?) } else { Source::Every(self) };
        Ok(SelectedPairs { source, left: selection.limit.unwrap_or(u64::MAX) })
    }
}

impl SelectedPairs {
    /// The next key and its value. They last until the next call.
    #[inline(always)]
    pub fn next_pair(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        if self.left == 0 {
            return Ok(None);
        }
        let pair = match &mut self.source {
            Source::Every(pairs) => pairs.next_pair()?,
            Source::FirstOfKey(groups) => {
                groups.next_key()?;
                groups.next_pair()?
            }
        };
        self.left -= 1;
        Ok(pair)
    }

    /// The figures of the sort, so far.
    pub fn metrics(&self) -> SpillMetrics {
        match &self.source {
            Source::Every(pairs) => pairs.metrics(),
            Source::FirstOfKey(groups) => groups.metrics(),
        }
    }
}
