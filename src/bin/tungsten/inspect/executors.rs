//! Telling which block manager folders belong to one executor.
//!
//! Spark makes one such folder in each of its local directories, with unrelated names, and spreads the files
//! of a map over them. So two folders are joined if they hold different files of the same map.

use std::collections::BTreeMap;
use std::path::Path;

use super::find::{Shuffle, ShuffleKey};

pub fn join_folders(shuffles: &mut BTreeMap<ShuffleKey, Shuffle>) {
    let keys: Vec<_> = shuffles.iter().filter(|(_, it)| it.is_sparks).map(|(key, _)| key.clone()).collect();
    for key in &keys {
        while let Some(shuffle) = shuffles.get(key) {
            let others = keys.iter().filter(|other| other.1 == key.1 && *other != key);
            let partners =
                others.filter(|other| shuffles.get(other).is_some_and(|it| completes(shuffle, it)));
            // Several applications may have a shuffle of this number. The most similar path is likeliest to be the same
            // application's.
            let Some(partner) = partners.max_by_key(|other| common_names(&key.0, &other.0)) else { break };
            let maps = shuffles.remove(partner).expect("it was just found").maps;
            let shuffle = shuffles.get_mut(key).expect("it is not its own partner");
            for (map, theirs) in maps {
                let ours = shuffle.maps.entry(map).or_default();
                ours.data = ours.data.take().or(theirs.data);
                ours.index = ours.index.take().or(theirs.index);
                ours.checksums = ours.checksums.take().or(theirs.checksums);
            }
        }
    }
}

/// Whether the two have a map in common, and never both have the same kind of file for a map.
fn completes(one: &Shuffle, other: &Shuffle) -> bool {
    let mut shared = one.maps.iter().filter_map(|(map, ours)| Some((ours, other.maps.get(map)?))).peekable();
    shared.peek().is_some()
        && shared.all(|(ours, theirs)| {
            (ours.data.is_none() || theirs.data.is_none())
                && (ours.index.is_none() || theirs.index.is_none())
                && (ours.checksums.is_none() || theirs.checksums.is_none())
        })
}

fn common_names(one: &Path, other: &Path) -> usize {
    one.iter().rev().zip(other.iter().rev()).filter(|(ours, theirs)| ours == theirs).count()
}
