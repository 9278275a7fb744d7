//! The names of the right table's columns in a joined header, which no left column may have too.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crate::table::fold_name;

/// The names in use. Only their hashes are kept, since a header is held outside the budget.
pub struct RightNames {
    hasher: RandomState,
    /// For each name, how many right columns have been renamed because of it. `None` if no left column has it.
    taken: HashMap<u64, Option<u32>>,
}

impl RightNames {
    pub fn new(left: impl Iterator<Item = Vec<u8>>, right: impl Iterator<Item = Vec<u8>>) -> Self {
        let mut names = Self { hasher: RandomState::new(), taken: HashMap::new() };
        for (name, renamed) in right.map(|name| (name, None)).chain(left.map(|name| (name, Some(0)))) {
            names.taken.insert(names.hash(&name), renamed);
        }
        names
    }

    /// The first free one of `NAME_right`, `NAME_right2` and so on, if a left column has this name.
    pub fn rename(&mut self, name: &[u8]) -> Option<Vec<u8>> {
        let (name, hash) = (Some(name.trim_ascii()).filter(|name| !name.is_empty())?, self.hash(name));
        loop {
            let renamed = self.taken.get_mut(&hash)?.as_mut()?;
            *renamed += 1;
            let suffix = if *renamed == 1 { "_right".into() } else { format!("_right{renamed}") };
            let new = [name, suffix.as_bytes()].concat();
            if !self.taken.contains_key(&self.hash(&new)) {
                return Some(new);
            }
        }
    }

    fn hash(&self, name: &[u8]) -> u64 {
        self.hasher.hash_one(fold_name(name))
    }
}
