//! The machine's caches, CPUs and memory, detected once for the process.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use super::{caches, cgroup};

/// What was detected of the machine. [`Tuning`](super::Tuning) turns it into sizes.
///
/// Where the system does not tell, the figures are those of a small server core.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hardware {
    /// Bytes of level 1 data cache per core.
    pub l1_cache: usize,
    /// Bytes of level 2 cache per core.
    pub l2_cache: usize,
    /// Bytes of level 3 cache, shared between cores.
    pub l3_cache: usize,
    /// The vector and checksum extensions that the CPU has, of those our kernels and codecs can use.
    pub cpu_features: Vec<&'static str>,
    /// The kernel's policy on transparent huge pages.
    pub huge_pages: HugePages,
    /// The CPUs this process may use, after its affinity mask and its cgroup's quota.
    pub cpus: usize,
    /// Bytes of physical memory.
    pub physical_memory: u64,
    /// The cgroup's memory limit in bytes, if it has one.
    pub memory_limit: Option<u64>,
}

/// When the kernel backs anonymous memory with 2 MiB pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HugePages {
    /// Wherever it can.
    Always,
    /// Only where `madvise` asks for them, as the off-heap allocator does.
    Advised,
    /// Never, or the system does not say.
    Never,
}

impl Hardware {
    /// This machine.
    pub fn detect() -> &'static Self {
        static MACHINE: LazyLock<Hardware> = LazyLock::new(Hardware::probe);
        &MACHINE
    }

    fn probe() -> Self {
        let text = |path| fs::read_to_string(path).unwrap_or_default();
        let cache = |level| caches::data_cache_size(Path::new("/sys/devices/system/cpu/cpu0/cache"), level);
        Self {
            l1_cache: cache(1).unwrap_or(32 << 10),
            l2_cache: cache(2).unwrap_or(512 << 10),
            l3_cache: cache(3).unwrap_or(8 << 20),
            cpu_features: cpu_features(),
            huge_pages: huge_pages(&text("/sys/kernel/mm/transparent_hugepage/enabled")),
            cpus: std::thread::available_parallelism().map_or(1, usize::from),
            physical_memory: physical_memory(&text("/proc/meminfo")).unwrap_or(4 << 30),
            memory_limit: cgroup::memory_limit(Path::new("/sys/fs/cgroup"), &text("/proc/self/cgroup")),
        }
    }
}

fn huge_pages(setting: &str) -> HugePages {
    match setting.split_whitespace().find(|choice| choice.starts_with('[')) {
        Some("[always]") => HugePages::Always,
        Some("[madvise]") => HugePages::Advised,
        _ => HugePages::Never,
    }
}

fn physical_memory(meminfo: &str) -> Option<u64> {
    let total = meminfo.lines().find_map(|line| line.strip_prefix("MemTotal:"))?;
    Some(total.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}

fn cpu_features() -> Vec<&'static str> {
    #[allow(unused_macros, reason = "other architectures list nothing")]
    macro_rules! detected {
        ($probe:ident: $($name:tt),*) => {
            [$(($name, std::arch::$probe!($name))),*].into_iter().filter(|f| f.1).map(|f| f.0).collect()
        };
    }
    #[cfg(target_arch = "x86_64")]
    return detected!(is_x86_feature_detected: "sse4.2", "pclmulqdq", "avx2", "bmi2", "avx512bw", "avx512vbmi2");
    #[cfg(target_arch = "aarch64")]
    return detected!(is_aarch64_feature_detected: "neon", "crc");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_kernels_text() {
        assert_eq!(huge_pages("always [madvise] never\n"), HugePages::Advised);
        assert_eq!(huge_pages("[always] madvise never\n"), HugePages::Always);
        assert_eq!(huge_pages("always madvise [never]\n"), HugePages::Never);
        assert_eq!(physical_memory("MemTotal:       2048 kB\nMemFree: 1 kB\n"), Some(2 << 20));
    }
}
