//! The writers that a shuffle can get.

/// What a shuffle's maps do to their pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WriterKind {
    /// They go to their partitions as they are.
    Partitioning,
    /// A hash table combines them first.
    Combining,
    /// A sort by partition and key.
    Sorting,
    /// A hash table, and then that sort.
    CombiningAndSorting,
}

impl WriterKind {
    /// Why a shuffle gets this writer.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Partitioning => "its maps neither combine nor order keys, so records move as opaque bytes",
            Self::Combining => "it has a combiner, which runs on the map side while keys repeat",
            Self::Sorting => "it has an order, so each map sorts and readers only merge",
            Self::CombiningAndSorting => {
                "it has a combiner and an order, so each map combines and then sorts"
            }
        }
    }

    pub(super) fn combines(self) -> bool {
        matches!(self, Self::Combining | Self::CombiningAndSorting)
    }

    pub(super) fn sorts(self) -> bool {
        matches!(self, Self::Sorting | Self::CombiningAndSorting)
    }
}
