//! Where results go. Each appears whole or not at all.

mod file;
mod folder;
mod list;
mod table;
mod workers;

use std::fs::File;
use std::io;
use std::path::Path;

pub use file::OutputFile;
pub use folder::OutputFolder;
pub use list::FileList;
pub use table::{Conversion, OutputFormat, OutputOptions};
pub use workers::COMPRESSOR_SIZE;

/// Makes a file's bytes, or a folder's list of names, survive a power cut.
fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
