//! The instruction set that the vector kernels use, detected once for the process.
#![allow(unsafe_code)]

use std::sync::LazyLock;

/// Proof that this CPU has every feature of a [`Level`]. Only detection makes one, so a function that
/// takes an `Isa` may use those features and still be safe to call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Isa(Level);

/// A set of CPU features. A kernel may enable those of its level and no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    /// All of `Avx2`, and AVX-512 F, BW and VBMI2.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// AVX2, BMI1, BMI2, LZCNT and POPCNT.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    /// Only what the compilation target guarantees.
    Portable,
}

impl Isa {
    /// The fastest level that this CPU has.
    pub(crate) fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| Isa::available().next().expect("one is portable"));
        *BEST
    }

    /// Every level that this CPU has, the fastest first and the portable one last.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let (avx2, avx512) = {
            macro_rules! has {
                ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
            }
            // The lists include the features that the compiler takes the others to imply.
            let avx2 = has!("ssse3", "sse4.1", "sse4.2", "avx", "avx2", "bmi1", "bmi2", "lzcnt", "popcnt");
            (avx2, avx2 && has!("fma", "f16c", "avx512f", "avx512bw", "avx512vbmi2"))
        };
        let levels = [
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, avx512),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, avx2),
            #[cfg(target_arch = "aarch64")]
            (Level::Neon, std::arch::is_aarch64_feature_detected!("neon")),
            (Level::Portable, true),
        ];
        levels.into_iter().filter(|(_, present)| *present).map(|(level, _)| Self(level))
    }

    pub(crate) fn level(self) -> Level {
        self.0
    }

    /// Whether the CPU has the features of [`Level::Avx2`].
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn has_avx2(self) -> bool {
        self.0 != Level::Portable
    }

    /// Runs plain code that the compiler may vectorize for this CPU. The closure, and the functions that
    /// it calls, must be `#[inline(always)]`, since only inlined code is compiled with the wider features.
    #[inline(always)]
    pub(crate) fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2() {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: `self` proves these features.
            return unsafe { with_avx2(work) };
        }
        #[inline(never)]
        fn portably<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        portably(work)
    }
}
