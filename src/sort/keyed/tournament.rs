//! A loser tree that says which of many sorted sources has the next key.
//!
//! Sources are the leaves. Each inner node keeps the loser of the match played there, and node 0 keeps the
//! overall winner. When the winner's source moves on, only the matches on its way to the root are replayed.
//!
//! ```text
//!                [0] a           node n has the children 2n and 2n + 1,
//!                [1] b           and source s is the leaf `nodes + s`
//!           [2] c     [3] d
//!           a   c     d   b      the next key of sources 0 to 3
//! ```
//!
//! Nodes hold offset-value codes in place of keys: a key is known by the first 8-byte column in which it
//! differs from the key that beat it, and by its bytes there. Two codes that are relative to the same key
//! order as their keys do, so most matches compare two numbers, however many leading bytes the keys share.
//!
//! A tree has at most 2^24 sources, and each must yield its keys in order.

use std::cmp::Ordering;

use super::Order;

const SOURCE_BITS: u32 = 24;
/// The code of a key equal to the one that beat it.
const EQUAL: u128 = 0;
/// The code of every key under a comparator, so that each match is a tie for it to settle.
const UNKNOWN: u128 = 1 << SOURCE_BITS;
/// The code of a source that has no more keys. It loses to every other.
const EXHAUSTED: u128 = u128::MAX << SOURCE_BITS;
const COLUMN: usize = 8;

const _: () = assert!(EQUAL < UNKNOWN && (COLUMN as u128 + 1) << SOURCE_BITS < 1 << 32);

pub(crate) struct Tournament {
    order: Order,
    /// The winner, then each match's loser: a code, with its source in the low bits to break ties.
    nodes: Vec<u128>,
}

impl Tournament {
    pub(crate) const MAX_SOURCES: usize = 1 << SOURCE_BITS;
    /// The most memory per source.
    pub(crate) const SOURCE_COST: usize = 2 * size_of::<u128>();

    /// `key` gives a source's first key, or `None` if it has none.
    pub(crate) fn new<'a>(order: Order, sources: usize, key: impl Fn(usize) -> Option<&'a [u8]>) -> Self {
        assert!(sources <= Self::MAX_SOURCES, "a source's number has {SOURCE_BITS} bits");
        // With every leaf at one depth, the CPU predicts where a replay ends. The extra leaves are exhausted.
        let mut tree = Self { order, nodes: vec![EXHAUSTED; sources.next_power_of_two()] };
        tree.nodes[0] = tree.play_below(1, &|source| if source < sources { key(source) } else { None });
        tree
    }

    /// Plays the first matches under `node`, and returns their winner.
    fn play_below<'a>(&mut self, node: usize, key: &impl Fn(usize) -> Option<&'a [u8]>) -> u128 {
        if let Some(source) = node.checked_sub(self.nodes.len()) {
            let first = |key| if self.order.is_bytewise() { code(key, 0) } else { UNKNOWN };
            return key(source).map_or(EXHAUSTED, first) | source as u128;
        }
        let (left, right) = (self.play_below(2 * node, key), self.play_below(2 * node + 1, key));
        let winner;
        (winner, self.nodes[node]) = play(&self.order, left, right, key);
        winner
    }

    /// The source of the lowest key. Of equal keys, the earliest source's wins.
    #[inline(always)]
    pub(crate) fn winner(&self) -> Option<usize> {
        (self.nodes[0] < EXHAUSTED).then(|| source(self.nodes[0]))
    }

    /// False if the winner's key is known to differ from the last winner's.
    #[inline(always)]
    pub(crate) fn may_repeat(&self) -> bool {
        self.nodes[0] >> SOURCE_BITS <= UNKNOWN >> SOURCE_BITS
    }

    /// Finds the next winner, once the last winner's source has moved on. `beaten` is the key that has just
    /// won, to which the code of that source's next key is relative. `key` gives each source's current key.
    #[inline(always)]
    pub(crate) fn replay<'a>(&mut self, beaten: &[u8], key: impl Fn(usize) -> Option<&'a [u8]>) {
        let moved = source(self.nodes[0]);
        debug_assert!(self.winner().is_some(), "an exhausted tree has no match to replay");
        let entrant = match key(moved) {
            None => EXHAUSTED,
            Some(_) if !self.order.is_bytewise() => UNKNOWN,
            Some(next) => first_difference(beaten, next, 0).map_or(EQUAL, |(_, code)| code),
        };
        let (mut winner, mut node) = (entrant | moved as u128, (moved + self.nodes.len()) / 2);
        while node > 0 {
            (winner, self.nodes[node]) = play(&self.order, winner, self.nodes[node], &key);
            node /= 2;
        }
        self.nodes[0] = winner;
    }
}

/// The winner and the loser of two keys whose codes are relative to the same key.
#[inline(always)]
fn play<'a>(order: &Order, a: u128, b: u128, key: &impl Fn(usize) -> Option<&'a [u8]>) -> (u128, u128) {
    let winner = std::hint::select_unpredictable(a < b, a, b);
    let loser = a ^ b ^ winner;
    if (a ^ b) >> SOURCE_BITS != 0 { (winner, loser) } else { settle(order, winner, loser, key) }
}

/// Decides between equal codes by reading the keys, and returns the winner and the loser, whose code becomes
/// relative to the winner. `early` has the lower source number, so it wins if the keys are equal.
#[inline]
fn settle<'a>(
    order: &Order,
    early: u128,
    late: u128,
    key: &impl Fn(usize) -> Option<&'a [u8]>,
) -> (u128, u128) {
    if !(UNKNOWN..EXHAUSTED).contains(&early) {
        return (early, late);
    }
    let [a, b] = [early, late].map(|node| key(source(node)).expect("the source is not exhausted"));
    if !order.is_bytewise() {
        return if order.compare(a, b) == Ordering::Greater { (late, early) } else { (early, late) };
    }
    match first_difference(a, b, column_of(early)) {
        None => (early, EQUAL | source(late) as u128),
        Some((code_a, code_b)) if code_a < code_b => (early, code_b | source(late) as u128),
        Some((code_a, _)) => (late, code_a | source(early) as u128),
    }
}

/// The codes of both keys in the first column, from `column` on, in which they differ. `None` for equal keys.
#[inline(always)]
fn first_difference(a: &[u8], b: &[u8], mut column: usize) -> Option<(u128, u128)> {
    // The loop skips no key's last column, because only the codes tell a short column from one that ends in
    // zeros.
    let (inner_a, inner_b) = (inner_columns(a), inner_columns(b));
    while inner_a.get(column).is_some_and(|word| inner_b.get(column) == Some(word)) {
        column += 1;
    }
    let codes = (code(a, column), code(b, column));
    (codes.0 != codes.1).then_some(codes)
}

#[inline(always)]
fn inner_columns(key: &[u8]) -> &[[u8; COLUMN]] {
    key[..key.len().saturating_sub(1)].as_chunks().0
}

/// The code of `key` at `column`. From the highest bits down, it holds:
///
/// - 32 bits: the column, counted down, so that a key which shares more with the key that beat it is lower.
/// - 64 bits: the column's bytes, padded with zeros.
/// - 8 bits: the key's length from this column on, capped at 9, so that a key is lower than its extensions.
/// - 24 bits: zeros, where a node keeps its source.
#[inline(always)]
fn code(key: &[u8], column: usize) -> u128 {
    let rest = &key[column * COLUMN..];
    let word = match (rest.first_chunk(), key.last_chunk()) {
        (Some(&word), _) => u64::from_be_bytes(word),
        (None, Some(&last)) => u64::from_be_bytes(last).unbounded_shl(8 * (COLUMN - rest.len()) as u32),
        (None, None) => (rest.iter().zip((0..64).step_by(8).rev()))
            .fold(0, |word, (&byte, shift)| word | u64::from(byte) << shift),
    };
    let left = rest.len().min(COLUMN + 1) as u128;
    u128::from(u32::MAX - 1 - column as u32) << 96 | u128::from(word) << 32 | left << SOURCE_BITS
}

fn column_of(node: u128) -> usize {
    (u32::MAX - 1 - (node >> 96) as u32) as usize
}

#[inline(always)]
fn source(node: u128) -> usize {
    node as usize & (Tournament::MAX_SOURCES - 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sort::KeyOrder;
    use crate::testing::Rng;

    #[test]
    fn merges_as_a_stable_sort_would_with_keys_that_end_around_a_column() {
        let mut rng = Rng::new(5);
        for round in 0..2000 {
            let keys = if round % 2 == 0 { KeyOrder::bytes() } else { KeyOrder::by(|a, b| a.cmp(b)) };
            let mut sources = vec![vec![]; round % 11];
            for source in &mut sources {
                for _ in 0..rng.below(6) {
                    let len = rng.pick(&[0, 1, 7, 8, 9, 16, 17]);
                    source.push(Vec::from_iter((0..len).map(|_| u8::from(rng.below(12) == 0))));
                }
                source.sort();
            }
            let mut expected = Vec::from_iter(
                sources.iter().zip(0..).flat_map(|(keys, at)| keys.iter().map(move |key| (&key[..], at))),
            );
            expected.sort();

            let mut rest = Vec::from_iter(sources.iter().map(Vec::as_slice));
            let first = |at: usize| sources[at].first().map(Vec::as_slice);
            let mut tree = Tournament::new(Order { keys, ..Order::default() }, sources.len(), first);
            for (index, &(key, source)) in expected.iter().enumerate() {
                assert_eq!(tree.winner(), Some(source), "round {round}");
                assert!(tree.may_repeat() || index == 0 || expected[index - 1].0 != key);
                rest[source] = &rest[source][1..];
                tree.replay(key, |at| rest[at].first().map(Vec::as_slice));
            }
            assert_eq!(tree.winner(), None);
        }
    }
}
