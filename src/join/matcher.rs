//! How the hash join and the merge join are driven: frames go in, and rows go to a sink until one of the two runs out.

use super::{JoinSide, Joined};
use crate::error::Result;

/// The next frames of the left side and of the right one, or `None` for a side that has ended.
///
/// A matcher moves past the frames that it is done with, and must be offered the others again.
pub(crate) type Inputs<'a> = [Option<&'a [u8]>; 2];

/// Why a matcher has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It is done with all the frames of this side.
    Needs(JoinSide),
    /// The sink has refused a row, or holds candidates that must be tested before the matcher can go on.
    Full,
    /// A hash join has taken all of its build side, and has yielded no row yet.
    Built,
    Done,
}

pub(crate) trait Sink {
    /// Takes a row, or returns false, and is then offered the same row on the next run. For a pair, `build_row` is the
    /// number by which its build row can be marked.
    fn put(&mut self, row: Joined<'_>, build_row: u64) -> Result<bool>;

    /// Whether it holds untested candidates, whose build rows may yet be marked as matched.
    fn owes_marks(&self) -> bool {
        false
    }
}
