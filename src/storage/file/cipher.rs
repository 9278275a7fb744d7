//! Encrypting a spill file as a whole.

use std::io;

use crate::codec::{EncryptionKey, Iv};
use crate::error::Result;

/// The bytes that are encrypted between two writes. They lie on the stack, so that a spill asks for no memory.
pub(in crate::storage) const CIPHER_BUFFER: usize = 64 << 10;

/// Makes a spill file one stream of the cipher, in which any part can be read or written by its position.
///
/// Each file has a random key of its own, which exists only here. So the IV can be fixed.
pub(super) struct SpillCipher(EncryptionKey);

impl SpillCipher {
    const IV: Iv = [0; _];

    pub(super) fn new() -> io::Result<Self> {
        EncryptionKey::random().map(Self)
    }

    pub(super) fn decrypt(&self, bytes: &mut [u8], position: u64) {
        self.0.apply(&Self::IV, position, bytes);
    }

    /// Passes `plain` to `write` encrypted, in pieces, each with its position.
    pub(super) fn encrypt(
        &self,
        plain: &[u8],
        position: u64,
        write: impl Fn(&[u8], u64) -> Result<()>,
    ) -> Result<()> {
        let mut buffer = [0; CIPHER_BUFFER];
        for (piece, position) in plain.chunks(CIPHER_BUFFER).zip((position..).step_by(CIPHER_BUFFER)) {
            let hidden = &mut buffer[..piece.len()];
            self.0.encrypt_into(&Self::IV, position, piece, hidden);
            write(hidden, position)?;
        }
        Ok(())
    }
}
