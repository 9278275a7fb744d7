//! Spark's HyperLogLog++ sketch, for `approx_count_distinct`.
//!
//! Spark's buffer packs ten 6-bit registers into each long. A state has a status and then a byte for each register, which
//! makes merging one vector loop. A row's value touches one register, so its state names just that one.

use crate::error::Result;
use crate::sql::key::xxhash64;
use crate::sql::row::{Bytes, DataType, Row, RowWriter};

const REGISTERS_PER_WORD: usize = 10;
const REGISTER_BITS: usize = 6;

/// The state is a register's value, and then its number in four bytes.
const ONE_REGISTER: u8 = 0;
const ONE_REGISTER_SIZE: usize = 6;
const ALL_REGISTERS: u8 = 1;

#[derive(Clone, Debug)]
pub(super) struct Sketch {
    pub(super) column: usize,
    /// The type of the values. Without one, the input is buffers.
    pub(super) of: Option<DataType>,
    /// How many of a hash's top bits choose its register.
    pub(super) index_bits: u8,
}

impl Sketch {
    pub(super) fn size(&self) -> usize {
        1 + self.registers()
    }

    /// The fields of the buffer.
    pub(super) fn fields(&self) -> usize {
        self.registers() / REGISTERS_PER_WORD + 1
    }

    fn registers(&self) -> usize {
        1 << self.index_bits
    }

    #[inline]
    pub(super) fn start(&self, state: &mut [u8], row: Row<impl Bytes>) -> Result<()> {
        let Some(data_type) = &self.of else {
            state[0] = ALL_REGISTERS;
            for (registers, column) in state[1..self.size()].chunks_mut(REGISTERS_PER_WORD).zip(self.column..)
            {
                let mut word = u64::from_le_bytes(row.slot(column));
                for register in registers {
                    (*register, word) = (word as u8 % (1 << REGISTER_BITS), word >> REGISTER_BITS);
                }
            }
            return Ok(());
        };
        let hash = xxhash64(row.value(self.column, data_type)?)?;
        let rank = (hash << self.index_bits | 1 << (self.index_bits - 1)).leading_zeros() as u8 + 1;
        (state[0], state[1]) = (ONE_REGISTER, if row.is_null(self.column) { 0 } else { rank });
        state[2..6].copy_from_slice(&((hash >> (64 - self.index_bits)) as u32).to_le_bytes());
        Ok(())
    }

    #[inline]
    pub(super) fn add_row(&self, state: &mut [u8], row: Row<&[u8]>) -> Result<()> {
        let (mut of_value, mut of_buffer) = ([0; ONE_REGISTER_SIZE], vec![]);
        let later = if self.of.is_some() {
            &mut of_value[..]
        } else {
            of_buffer.resize(self.size(), 0);
            &mut of_buffer[..]
        };
        self.start(later, row).map(|()| self.merge(state, later))
    }

    #[inline]
    pub(super) fn merge(&self, state: &mut [u8], later: &[u8]) {
        if let Some((number, rank)) = only_register(state) {
            state[..self.size()].fill(0);
            (state[0], state[1 + number]) = (ALL_REGISTERS, rank);
        }
        let registers = &mut state[1..self.size()];
        match only_register(later) {
            Some((number, rank)) => registers[number] = registers[number].max(rank),
            None => registers
                .iter_mut()
                .zip(&later[1..])
                .for_each(|(register, &rank)| *register = rank.max(*register)),
        }
    }

    pub(super) fn write(&self, state: &[u8], out: &mut RowWriter<'_>) {
        let only = only_register(state);
        for first in (0..self.fields()).map(|field| field * REGISTERS_PER_WORD) {
            let numbers = first..self.registers().min(first + REGISTERS_PER_WORD);
            out.slot(match only {
                Some((number, rank)) if numbers.contains(&number) => {
                    u64::from(rank) << (REGISTER_BITS * (number - first))
                }
                Some(_) => 0,
                None => {
                    state[1..][numbers].iter().rfold(0, |word, &rank| word << REGISTER_BITS | u64::from(rank))
                }
            });
        }
    }
}

/// The number and the value of a state's register, if it has just one.
#[inline(always)]
fn only_register(state: &[u8]) -> Option<(usize, u8)> {
    let number = || u32::from_le_bytes(state[2..6].try_into().expect("there are four bytes")) as usize;
    (state[0] == ONE_REGISTER).then(|| (number(), state[1]))
}
