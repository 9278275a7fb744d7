//! `tungsten hardware`: what was detected, and the sizes that follow from it.

use anyhow::Result;
use indicatif::HumanBytes;
use tungsten::{Hardware, Tuning};

use crate::job::Job;
use crate::output::OutputFile;
use crate::stats::Stats;

pub fn run(job: Job) -> Result<()> {
    let (hardware, tuning) = (Hardware::detect(), Tuning::detect());
    let size = |bytes: usize| HumanBytes(bytes as u64).to_string();
    let mut output = OutputFile::create(None, false)?;
    for (name, value) in [
        ("CPUs", hardware.cpus.to_string()),
        ("CPU features", hardware.cpu_features.join(" ")),
        ("L1 data cache", size(hardware.l1_cache)),
        ("L2 cache", size(hardware.l2_cache)),
        ("L3 cache", size(hardware.l3_cache)),
        ("huge pages", format!("{:?}", hardware.huge_pages).to_lowercase()),
        ("physical memory", HumanBytes(hardware.physical_memory).to_string()),
        ("cgroup limit", hardware.memory_limit.map_or("none".into(), |limit| HumanBytes(limit).to_string())),
        ("budget", size(job.budget)),
        ("threads", job.most_threads().to_string()),
        ("page size", size(tuning.page_size(job.budget / job.most_threads()))),
        ("radix digit", format!("{} bits", tuning.radix_bits())),
        ("block size", size(tuning.block_size())),
    ] {
        output.write_row(format!("{name:<16} {value}").as_bytes())?;
    }
    job.write_stats(&mut Stats::of_output(output.commit()?))
}
