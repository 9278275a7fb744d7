//! Imports point down the layers, and name the module that they use rather than the crate's root.

use std::fs;
use std::path::{Path, PathBuf};

/// The library's modules, lowest first. Each may use those before it.
const LAYERS: &[&str] = &[
    "error",
    "cancel",
    "sync",
    "hardware",
    "memory",
    "codec",
    "storage::file",
    "storage::runs",
    "storage::output",
    "spill",
    "store",
    "sort",
    "aggregate",
    "join",
    "shuffle",
    "sql",
    "arrow",
    "testing",
];

/// What lies in `src` and is not checked.
const EXEMPT: &[&str] = &["lib", "bin", "storage::mod"];

/// The layer that a path such as `storage::file::Disk` lies in.
fn layer_of(path: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| is_within(path, layer))
}

fn is_within(path: &str, module: &str) -> bool {
    path.strip_prefix(module).is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The lines of a module that break the rule. Links in comments may point anywhere, and unit tests may use `testing`.
fn wrong_lines<'a>(module: &str, source: &'a str) -> Vec<&'a str> {
    let own = layer_of(module).unwrap_or_else(|| panic!("{module} is in no layer; add it to LAYERS"));
    let is_wrong = |line: &&str| {
        let line = line.replace("pub(in crate::", "");
        line.contains("super::super")
            || line
                .split("crate::")
                .skip(1)
                .any(|path| !is_within(path, "testing") && layer_of(path).is_none_or(|used| used > own))
    };
    source.lines().map(str::trim).filter(|line| !line.starts_with("//")).filter(is_wrong).collect()
}

#[test]
fn imports_name_a_module_that_is_no_higher() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = vec![];
    for file in files_in(&src) {
        let module = file.strip_prefix(&src).unwrap().with_extension("").to_str().unwrap().replace('/', "::");
        if !EXEMPT.iter().any(|exempt| is_within(&module, exempt)) {
            let source = fs::read_to_string(&file).unwrap();
            wrong.extend(wrong_lines(&module, &source).iter().map(|line| format!("{module}: {line}")));
        }
    }
    assert!(wrong.is_empty(), "these go up the layers, or through lib.rs:\n{}", wrong.join("\n"));
}

#[test]
fn the_check_finds_both_faults() {
    let source = "use crate::Error;\nuse crate::sort::Sorter;\nuse crate::memory::Page;\n// crate::Join";
    assert_eq!(wrong_lines("store::arena", source), ["use crate::Error;", "use crate::sort::Sorter;"]);
}
