//! AES in counter mode, as Spark's `AES/CTR/NoPadding` has it. The cipher is RustCrypto's, which uses the CPU's
//! AES instructions where it finds them.
//!
//! Counter mode hides bytes and does not authenticate them. Checksums still catch accidents.

use std::fmt;

use aes::cipher::consts::U16;
use aes::cipher::inout::InOutBuf;
use aes::cipher::{BlockCipherEncrypt, InnerIvInit, KeyInit, StreamCipher, StreamCipherSeek};
use aes::{Aes128Enc, Aes192Enc, Aes256Enc};
use ctr::{Ctr128BE, CtrCore};
use zeroize::Zeroizing;

use crate::error::{Error, Result};

/// The first value of a stream's counter, which is a big-endian number of 128 bits.
pub(crate) type Iv = [u8; 16];

/// Bytes to read and a place to write them, which may be the same.
type Bytes<'from, 'to> = InOutBuf<'from, 'to, u8>;

/// An AES key. It cannot be read back or printed, and it is wiped when it is dropped.
///
/// See [`ShuffleWriter::write_encrypted_data_file`](crate::ShuffleWriter::write_encrypted_data_file).
pub struct EncryptionKey(Schedule);

/// Boxed, so that moving a key leaves no copies of it behind.
enum Schedule {
    Aes128(Box<Aes128Enc>),
    Aes192(Box<Aes192Enc>),
    Aes256(Box<Aes256Enc>),
}

impl EncryptionKey {
    /// Takes a key of 16, 24 or 32 bytes.
    pub fn new(key: &[u8]) -> Result<Self> {
        let schedule = match key.len() {
            16 => Aes128Enc::new_from_slice(key).map(|cipher| Schedule::Aes128(cipher.into())),
            24 => Aes192Enc::new_from_slice(key).map(|cipher| Schedule::Aes192(cipher.into())),
            _ => Aes256Enc::new_from_slice(key).map(|cipher| Schedule::Aes256(cipher.into())),
        };
        schedule.map(Self).map_err(|_| {
            Error::InvalidArgument(format!("an AES key must have 16, 24 or 32 bytes, not {}", key.len()))
        })
    }

    /// A new key of 256 bits, from the system's random source.
    pub(crate) fn random() -> std::io::Result<Self> {
        let mut key = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *key)?;
        Ok(Self(Schedule::Aes256(Aes256Enc::new((&*key).into()).into())))
    }

    /// Encrypts or decrypts `bytes`, which lie at `position` in the stream that starts from `iv`.
    pub(crate) fn apply(&self, iv: &Iv, position: u64, bytes: &mut [u8]) {
        self.apply_to(iv, position, bytes.into());
    }

    /// The same, from `plain` into `hidden`, which is as long. That saves a pass to copy the bytes.
    pub(crate) fn encrypt_into(&self, iv: &Iv, position: u64, plain: &[u8], hidden: &mut [u8]) {
        self.apply_to(iv, position, InOutBuf::new(plain, hidden).expect("the lengths are equal"));
    }

    fn apply_to(&self, iv: &Iv, position: u64, bytes: Bytes<'_, '_>) {
        fn with(
            cipher: impl BlockCipherEncrypt<BlockSize = U16>,
            iv: &Iv,
            position: u64,
            bytes: Bytes<'_, '_>,
        ) {
            let mut stream = Ctr128BE::from_core(CtrCore::inner_iv_init(cipher, iv.into()));
            stream.seek(position);
            stream.apply_keystream_inout(bytes);
        }
        match &self.0 {
            Schedule::Aes128(cipher) => with(&**cipher, iv, position, bytes),
            Schedule::Aes192(cipher) => with(&**cipher, iv, position, bytes),
            Schedule::Aes256(cipher) => with(&**cipher, iv, position, bytes),
        }
    }
}

impl fmt::Debug for EncryptionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EncryptionKey").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first two blocks of example F.5.1 in NIST SP 800-38A.
    #[test]
    fn any_part_of_a_stream_matches_the_standard() {
        let key = EncryptionKey::new(&0x2b7e1516_28aed2a6_abf71588_09cf4f3c_u128.to_be_bytes()).unwrap();
        let iv = 0xf0f1f2f3_f4f5f6f7_f8f9fafb_fcfdfeff_u128.to_be_bytes();
        let blocks = |blocks: [u128; 2]| blocks.map(u128::to_be_bytes).concat();
        let plain = blocks([0x6bc1bee2_2e409f96_e93d7e11_7393172a, 0xae2d8a57_1e03ac9c_9eb76fac_45af8e51]);
        let hidden = blocks([0x874d6191_b620e326_1bef6864_990db6ce, 0x9806f66b_7970fdff_8617187b_b9fffdff]);
        for start in 0..plain.len() {
            let mut bytes = plain[start..].to_vec();
            key.apply(&iv, start as u64, &mut bytes);
            assert_eq!(bytes, hidden[start..]);
            bytes.fill(0);
            key.encrypt_into(&iv, start as u64, &plain[start..], &mut bytes);
            assert_eq!(bytes, hidden[start..]);
        }
    }

    /// Java's and OpenSSL's counters do. A narrower one would garble only the rare segment whose IV is near its end.
    #[test]
    fn the_counter_carries_through_all_128_bits() {
        let key = EncryptionKey::new(&[7; 24]).unwrap();
        for last in [u32::MAX.into(), u64::MAX.into(), u128::MAX] {
            let (mut across, mut after) = ([0; 32], [0; 16]);
            key.apply(&last.to_be_bytes(), 0, &mut across);
            key.apply(&last.wrapping_add(1).to_be_bytes(), 0, &mut after);
            assert_eq!(across[16..], after);
        }
    }

    #[test]
    fn no_message_shows_a_key() {
        assert_eq!(format!("{:?}", EncryptionKey::new(&[7; 32]).unwrap()), "EncryptionKey { .. }");
        let refusal = EncryptionKey::new(b"secret").unwrap_err().to_string();
        assert_eq!(refusal, "an AES key must have 16, 24 or 32 bytes, not 6");
    }
}
