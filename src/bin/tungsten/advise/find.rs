//! Finding event logs. One is a single file, or a series of files that Spark or Databricks rolls over.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Databricks writes to this file, and moves it to such as `eventlog-2025-06-14--20-00.gz` when it rolls over.
const DATABRICKS_LATEST: &str = "eventlog";

pub struct Log {
    pub path: PathBuf,
    /// Its files, in the order in which they were written.
    pub files: Vec<PathBuf>,
    pub bytes: u64,
    /// Whether it is an argument, and was not just found in a folder.
    pub was_named: bool,
    /// Whether the history server has dropped the events of its finished jobs.
    pub is_compacted: bool,
    pub lacks_parts: bool,
}

/// Every log in or below `roots`, each once.
pub fn logs(roots: &[PathBuf]) -> Result<Vec<Log>> {
    let mut files = vec![];
    for root in roots {
        if root.metadata().with_context(|| format!("cannot read {root:?}"))?.is_dir() {
            search(root, &mut files);
        } else if !is_companion(root) {
            files.push(root.clone());
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    files.sort_by_cached_key(|file| {
        (series(file), part_number(file), is_compacted(file), name(file) == DATABRICKS_LATEST, file.clone())
    });
    let named: HashSet<_> = roots.iter().collect();
    let logs = files.chunk_by(|one, other| series(one).is_some() && series(one) == series(other));
    Ok(logs.map(|files| Log::new(files, named.contains(&files[0]))).collect())
}

impl Log {
    fn new(files: &[PathBuf], was_named: bool) -> Self {
        // A compacted file takes the place of all those up to its number.
        let files = &files[files.iter().rposition(|file| is_compacted(file)).unwrap_or(0)..];
        let (first, is_compacted) = (&files[0], is_compacted(&files[0]));
        let start = part_number(first).filter(|_| is_compacted).unwrap_or(1);
        let mut numbers = files.iter().filter_map(|file| part_number(file)).zip(u64::from(start)..);
        let folder = first.parent().filter(|folder| {
            name(folder).starts_with("eventlog_v2_")
                || is_of_databricks(first) && files.len() > 1 && !name(folder).is_empty()
        });
        Self {
            path: folder.unwrap_or(first).to_owned(),
            files: files.to_vec(),
            bytes: files.iter().filter_map(|file| file.metadata().ok()).map(|it| it.len()).sum(),
            was_named,
            is_compacted,
            lacks_parts: numbers.any(|(number, expected)| u64::from(number) != expected),
        }
    }
}

fn search(folder: &Path, files: &mut Vec<PathBuf>) {
    let listing: io::Result<Vec<PathBuf>> =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    // Another user's folder must not stop the others. Taken as a log, it fails to open, and is reported with the cause.
    let Ok(paths) = listing else { return files.push(folder.to_owned()) };
    for path in paths.into_iter().filter(|path| !is_companion(path)) {
        if path.is_file() {
            files.push(path);
        } else if path.is_dir() && !path.is_symlink() {
            search(&path, files);
        }
    }
}

fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Hadoop keeps checksums in hidden files, and Spark keeps a rolling log's status in an empty `appstatus_` file.
fn is_companion(path: &Path) -> bool {
    [".", "appstatus_"].iter().any(|prefix| name(path).starts_with(prefix))
}

/// The 7 of `events_7_APPLICATION.zstd`.
fn part_number(path: &Path) -> Option<u32> {
    name(path).strip_prefix("events_")?.split_once('_')?.0.parse().ok()
}

fn is_of_databricks(path: &Path) -> bool {
    let shape = name(path).replace(|c: char| c.is_ascii_digit(), "0");
    shape
        .strip_prefix(DATABRICKS_LATEST)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with("-0000-00-00"))
}

/// The folder and the application of a file that is one of a series.
fn series(path: &Path) -> Option<(PathBuf, String)> {
    if is_of_databricks(path) {
        return Some((path.parent()?.to_owned(), String::new()));
    }
    part_number(path)?;
    let application = name(path).splitn(3, '_').nth(2)?.split('.').next()?.to_owned();
    Some((path.parent()?.to_owned(), application))
}

fn is_compacted(path: &Path) -> bool {
    name(path).ends_with(".compact")
}
