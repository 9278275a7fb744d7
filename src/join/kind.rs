//! The kinds of join, and which rows each one yields.

/// Which rows a [`Join`](crate::Join) yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JoinKind {
    /// Each left value with each right value of its key.
    Inner,
    /// The rows of `Inner`, and each left value whose key the right side lacks.
    Left,
    /// The rows of `Left`, and each right value whose key the left side lacks.
    Full,
    /// Each left value whose key the right side has, once.
    Semi,
    /// Each left value whose key the right side lacks.
    Anti,
}

/// One of a join's two inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinSide {
    /// The input whose rows a left, semi or anti join keeps.
    Left,
    /// The other input.
    Right,
}

/// One row of a join's result. It has a value of at least one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Joined<'a> {
    /// The key.
    pub key: &'a [u8],
    /// The left value, unless this is an unmatched right row.
    pub left: Option<&'a [u8]>,
    /// The right value, unless this is an unmatched left row or the join is semi or anti.
    pub right: Option<&'a [u8]>,
}

/// Which of one side's rows are yielded without a partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Alone {
    Never,
    IfMatched,
    IfUnmatched,
}

impl Alone {
    pub(super) fn applies(self, is_matched: bool) -> bool {
        self == if is_matched { Self::IfMatched } else { Self::IfUnmatched }
    }
}

/// A kind of join, restated for the build side and the probe side.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    build_side: JoinSide,
    /// Whether matching rows are yielded in pairs.
    pub(super) pairs: bool,
    pub(super) build: Alone,
    pub(super) probe: Alone,
}

impl Rules {
    pub(super) fn new(kind: JoinKind, build_side: JoinSide) -> Self {
        let (pairs, left, right) = match kind {
            JoinKind::Inner => (true, Alone::Never, Alone::Never),
            JoinKind::Left => (true, Alone::IfUnmatched, Alone::Never),
            JoinKind::Full => (true, Alone::IfUnmatched, Alone::IfUnmatched),
            JoinKind::Semi => (false, Alone::IfMatched, Alone::Never),
            JoinKind::Anti => (false, Alone::IfUnmatched, Alone::Never),
        };
        let (build, probe) = if build_side == JoinSide::Left { (left, right) } else { (right, left) };
        Self { build_side, pairs, build, probe }
    }

    /// What to store of a value on the side with this rule: nothing, if it can never be yielded.
    #[inline]
    pub(super) fn needed(self, side: Alone, value: &[u8]) -> &[u8] {
        if self.pairs || side != Alone::Never { value } else { &[] }
    }

    #[inline]
    pub(super) fn row<'a>(
        self,
        key: &'a [u8],
        build: Option<&'a [u8]>,
        probe: Option<&'a [u8]>,
    ) -> Joined<'a> {
        let (left, right) = if self.build_side == JoinSide::Left { (build, probe) } else { (probe, build) };
        Joined { key, left, right }
    }
}
