//! Map outputs: their format and their files, publishing them, and reading their blocks.

mod block_source;
mod commit;
mod encrypted;
mod format;
mod index;
mod indexed;
mod map_output;
mod pieces;

pub use block_source::{Block, BlockSource};
pub(crate) use commit::Staging;
pub(crate) use encrypted::EncryptedSegments;
pub(crate) use format::LENGTH_PREFIX;
pub use format::{Format, Framing};
pub(crate) use index::Index;
pub(crate) use indexed::IndexedFiles;
pub use map_output::MapOutput;
pub use pieces::Piece;
pub(crate) use pieces::Pieces;
