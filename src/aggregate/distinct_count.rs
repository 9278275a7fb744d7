//! Estimating how many different keys have been seen, in a fixed kilobyte: a HyperLogLog sketch.
//!
//! The estimate is within about 3% from some thousands of keys on. Below that it is too high.

use std::hash::BuildHasher;

const INDEX_BITS: u32 = 10;
const REGISTERS: usize = 1 << INDEX_BITS;
/// The sketch's bias correction for this many registers.
const BIAS: f64 = 0.7213 / (1.0 + 1.079 / REGISTERS as f64);
const POWERS_OF_A_HALF: [f64; 256] = {
    let (mut powers, mut power) = ([1.0; 256], 1);
    while power < powers.len() {
        powers[power] = powers[power - 1] / 2.0;
        power += 1;
    }
    powers
};

/// Each register holds the most leading zeros, plus one, among the hashes that fell to it.
pub(crate) struct DistinctCount(Box<[u8; REGISTERS]>);

impl DistinctCount {
    pub(crate) fn new() -> Self {
        Self(Box::new([0; REGISTERS]))
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, key: &[u8]) {
        // The seed is fixed so that a task that is run again decides alike.
        let hash = foldhash::quality::FixedState::with_seed(0).hash_one(key);
        let register = &mut self.0[hash as usize % REGISTERS];
        *register = (*register).max(hash.leading_zeros() as u8 + 1);
    }

    pub(crate) fn estimate(&self) -> u64 {
        let sum: f64 = self.0.iter().map(|&rank| POWERS_OF_A_HALF[usize::from(rank)]).sum();
        (BIAS * (REGISTERS * REGISTERS) as f64 / sum) as u64
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_estimate_is_close_however_often_keys_repeat() {
        for keys in [10_000_u64, 300_000] {
            let mut count = super::DistinctCount::new();
            (0..3 * keys).for_each(|row| count.add(&(row % keys).to_le_bytes()));
            assert!(count.estimate().abs_diff(keys) < keys / 10, "{} for {keys}", count.estimate());
        }
    }
}
