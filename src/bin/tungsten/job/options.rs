//! The flags that every subcommand takes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::size;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Any command")]
pub struct JobOptions {
    /// The most memory to use, such as 256m or 4g [default: a quarter of what the process may use]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size::budget)]
    pub(super) memory: Option<usize>,

    /// The most threads to use [default: one per CPU]
    #[arg(long, global = true, value_name = "N")]
    pub(super) threads: Option<NonZeroUsize>,

    /// Where to spill. Repeat it to spread spills over disks [default: $TMPDIR, else /tmp]
    #[arg(long = "temp-dir", global = true, value_name = "DIR")]
    pub temp_dirs: Vec<PathBuf>,

    /// Write figures about the run to this file, as JSON
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) stats: Option<PathBuf>,

    /// Print no progress and no summary
    #[arg(short, long, global = true)]
    pub(super) quiet: bool,

    /// Write to a folder that is not empty, replacing what tungsten wrote there. Other files stay
    #[arg(long, global = true)]
    pub overwrite: bool,

    /// Make the output survive a power cut
    #[arg(long, global = true)]
    pub sync: bool,
}
