//! The command's table reader on several threads against itself on one: the same rows, or the same error.
#![no_main]
#![allow(dead_code, unused_imports)]

include!("command/modules.rs");

use table::{Column, Input, Mentions, Resources, Role, Row, RowSink, Table, TableOptions};
use tungsten::{Allocator, CancelToken, MemoryManager};

struct Collect(Vec<[Vec<u8>; 2]>);

impl RowSink for Collect {
    type Output = Vec<[Vec<u8>; 2]>;

    fn take(&mut self, rows: &[Row<'_>]) -> anyhow::Result<()> {
        self.0.extend(rows.iter().map(|row| [row.text.to_vec(), row.values[0].to_vec()]));
        Ok(())
    }

    fn finish(self) -> anyhow::Result<Self::Output> {
        Ok(self.0)
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, [bool; 3], &[u8])| {
    let (threads, [no_header, ragged, twice], text) = input;
    let file =
        tempfile::NamedTempFile::with_suffix([".csv", ".csv", ".tsv", ".txt"][usize::from(threads >> 6)])
            .unwrap();
    std::fs::write(&file, text).unwrap();
    let inputs = vec![Input::find(file.path()).unwrap(); 1 + usize::from(twice)];
    let options = TableOptions { no_header, ragged, ..TableOptions::default() };
    let [sequential, parallel] = [1, 2 + usize::from(threads % 5)].map(|threads| {
        let memory = MemoryManager::builder().budget(64 << 20).allocator(Allocator::OnHeap).build();
        let (cancel, progress) = (CancelToken::new(), indicatif::ProgressBar::hidden());
        let resources =
            Resources { memory, threads, has_spare_thread: false, max_row: 1 << 20, cancel, progress };
        let column = Column { index: 0, slice: None, role: Role::Key, canonical: None };
        let task = resources.task();
        let spans = Table::open(&inputs, &options, &Mentions::new([""; 0]), &resources, &task)
            .and_then(|table| table.scan(&[column], |_, _| Ok(Collect(vec![]))));
        spans.map(|spans| spans.concat()).map_err(|error| error.to_string())
    });
    assert_eq!(sequential, parallel);
});
