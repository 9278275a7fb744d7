//! Finding event logs. One is a single file, or a folder of numbered files that Spark rolls over.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub struct Log {
    pub path: PathBuf,
    /// Its files, in the order in which they were written.
    pub files: Vec<PathBuf>,
    pub bytes: u64,
    /// Whether it is an argument, and was not just found in a folder.
    pub was_named: bool,
    /// Whether the history server has dropped the events of its finished jobs.
    pub is_compacted: bool,
}

/// Every log in or below `roots`, each once.
pub fn logs(roots: &[PathBuf]) -> Result<Vec<Log>> {
    let mut logs = vec![];
    for root in roots {
        if root.metadata().with_context(|| format!("cannot read {root:?}"))?.is_dir() {
            search(root, &mut logs)?;
        } else {
            logs.push(Log { was_named: true, ..Log::new(root, vec![root.clone()]) });
        }
    }
    let mut seen = HashSet::new();
    logs.retain(|log| seen.insert(log.path.canonicalize().unwrap_or_else(|_| log.path.clone())));
    Ok(logs)
}

impl Log {
    fn new(path: &Path, files: Vec<PathBuf>) -> Self {
        let bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum();
        let is_compacted = is_compacted(&files[0]);
        Self { path: path.to_owned(), files, bytes, was_named: false, is_compacted }
    }
}

fn search(folder: &Path, logs: &mut Vec<Log>) -> Result<()> {
    let listing = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.with_context(|| format!("cannot read {folder:?}"))?;
    // Hadoop keeps checksums in hidden files, and a rolling log's status is an empty one.
    paths.retain(|path| ![".", "appstatus_"].iter().any(|prefix| name(path).starts_with(prefix)));
    paths.sort_by_cached_key(|path| (part_number(path), is_compacted(path), path.clone()));

    let mut parts = paths.split_off(paths.partition_point(|path| part_number(path).is_none()));
    if !parts.is_empty() {
        // A compacted file takes the place of all those up to its number.
        parts.drain(..parts.iter().rposition(|part| is_compacted(part)).unwrap_or(0));
        logs.push(Log::new(folder, parts));
    }
    for path in paths {
        if path.is_file() {
            logs.push(Log::new(&path, vec![path.clone()]));
        } else if path.is_dir() && !path.is_symlink() {
            search(&path, logs)?;
        }
    }
    Ok(())
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The 7 of `events_7_APPLICATION.zstd`.
fn part_number(path: &Path) -> Option<u64> {
    name(path).strip_prefix("events_")?.split_once('_')?.0.parse().ok().filter(|_| path.is_file())
}

fn is_compacted(path: &Path) -> bool {
    name(path).ends_with(".compact")
}
