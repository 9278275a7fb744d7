//! The kinds of join, and which rows each one yields.

use crate::store::Frame;

/// Which rows a join yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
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
    /// The rows of `Inner`, and each right value whose key the left side lacks.
    Right,
    /// Each left value once, with [whether](Joined::is_matched) the right side has its key.
    Existence,
}

/// One of a join's two inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "unstable-serde", derive(serde::Deserialize))]
pub enum JoinSide {
    /// The input whose rows a left, semi or anti join keeps.
    Left,
    /// The other input.
    Right,
}

impl JoinSide {
    pub(crate) fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

/// One row of a join's result. It has a value of at least one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Joined<'a> {
    /// The key.
    pub key: &'a [u8],
    /// The left value, unless this is an unmatched right row.
    pub left: Option<&'a [u8]>,
    /// The right value, unless this is an unmatched left row or the join yields only left values.
    pub right: Option<&'a [u8]>,
    /// Whether both sides have the key.
    pub is_matched: bool,
}

impl<'a> Joined<'a> {
    #[inline(always)]
    pub(crate) fn value(&self, side: JoinSide) -> Option<&'a [u8]> {
        if side == JoinSide::Left { self.left } else { self.right }
    }
}

/// Which of one side's rows are yielded without a partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alone {
    Never,
    IfMatched,
    IfUnmatched,
    Always,
}

impl Alone {
    #[inline(always)]
    pub(crate) fn applies(self, is_matched: bool) -> bool {
        self == Self::Always || self == if is_matched { Self::IfMatched } else { Self::IfUnmatched }
    }
}

/// A kind of join, restated for the build side, which is held, and the probe side, which is streamed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) build_side: JoinSide,
    /// Whether matching rows are yielded in pairs.
    pub(crate) pairs: bool,
    pub(crate) build: Alone,
    pub(crate) probe: Alone,
    /// Whether a pair is only a candidate. Its build row then counts as matched once the caller has marked it.
    pub(crate) has_condition: bool,
}

impl Rules {
    pub(crate) fn new(kind: JoinKind, build_side: JoinSide) -> Self {
        let (pairs, left, right) = match kind {
            JoinKind::Inner => (true, Alone::Never, Alone::Never),
            JoinKind::Left => (true, Alone::IfUnmatched, Alone::Never),
            JoinKind::Right => (true, Alone::Never, Alone::IfUnmatched),
            JoinKind::Full => (true, Alone::IfUnmatched, Alone::IfUnmatched),
            JoinKind::Semi => (false, Alone::IfMatched, Alone::Never),
            JoinKind::Anti => (false, Alone::IfUnmatched, Alone::Never),
            JoinKind::Existence => (false, Alone::Always, Alone::Never),
        };
        let (build, probe) = if build_side == JoinSide::Left { (left, right) } else { (right, left) };
        Self { build_side, pairs, build, probe, has_condition: false }
    }

    /// The same join with the other side held.
    pub(super) fn reversed(self) -> Self {
        Self { build_side: self.probe_side(), build: self.probe, probe: self.build, ..self }
    }

    /// The rules for the matcher of a join with a further condition. It yields every pair with equal keys as a candidate,
    /// and then the probe row alone, which marks the end of that row's candidates.
    pub(crate) fn for_candidates(self) -> Self {
        let probe = if self.probe.applies(false) { Alone::Always } else { Alone::IfMatched };
        Self { pairs: true, probe, has_condition: true, ..self }
    }

    #[inline(always)]
    pub(crate) fn probe_side(self) -> JoinSide {
        self.build_side.other()
    }

    pub(crate) fn alone(self, side: JoinSide) -> Alone {
        if side == self.build_side { self.build } else { self.probe }
    }

    /// Whether a value of this side can ever be yielded. If not, none is stored.
    pub(crate) fn needs_values(self, side: JoinSide) -> bool {
        self.pairs || self.alone(side) != Alone::Never
    }

    #[inline(always)]
    pub(crate) fn row<'a>(
        self,
        key: &'a [u8],
        build: Option<&'a [u8]>,
        probe: Option<&'a [u8]>,
        is_matched: bool,
    ) -> Joined<'a> {
        let (left, right) = if self.build_side == JoinSide::Left { (build, probe) } else { (probe, build) };
        Joined { key, left, right, is_matched }
    }

    #[inline(always)]
    pub(super) fn pair<'a>(self, build: &'a [u8], probe: Frame<'a>) -> Joined<'a> {
        self.row(probe.key(), Some(build), Some(probe.value()), true)
    }

    #[inline(always)]
    pub(super) fn build_alone(self, build: Frame<'_>, is_matched: bool) -> Joined<'_> {
        self.row(build.key(), Some(build.value()), None, is_matched)
    }

    #[inline(always)]
    pub(crate) fn probe_alone(self, probe: Frame<'_>, is_matched: bool) -> Joined<'_> {
        self.row(probe.key(), None, Some(probe.value()), is_matched)
    }
}
