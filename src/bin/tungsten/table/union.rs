//! `--by-name`: one header that has the columns of all inputs, whichever order they are given in.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::io::Write;

use anyhow::{Result, ensure};
use tungsten::{Reservation, TaskMemory};

use super::header::MAX_HEADER;
use super::names::fold_name;
use super::reorder::Reorder;
use super::{Origin, Schema};
use crate::failure::note;

type Names = Vec<Vec<u8>>;

/// The different headers of some inputs.
pub struct Headers {
    /// The widest come first, and then their bytes decide, so the order of the inputs does not.
    all: BTreeSet<(Reverse<usize>, Names)>,
    /// An input that has each, for messages.
    origins: Vec<(Origin, Names)>,
    charge: Reservation,
}

impl Headers {
    pub fn new(task: &TaskMemory) -> Result<Self> {
        Ok(Self { all: BTreeSet::new(), origins: vec![], charge: task.reserve(0, "matching columns")? })
    }

    pub fn add(&mut self, schema: &Schema) -> Result<()> {
        let Some(header) = &schema.header else { return Ok(()) };
        let key = (Reverse(schema.width), schema.names().collect::<Names>());
        if !self.all.contains(&key) {
            self.charge.grow(2 * header.len() + Reorder::cost(schema.width), "matching columns")?;
            self.origins.push((schema.origin.clone(), key.1.iter().map(|name| fold_name(name)).collect()));
            self.all.insert(key);
        }
        Ok(())
    }

    /// The schema with every column, if that of the `first` input lacks some.
    pub fn union(mut self, first: &Schema) -> Result<Option<Schema>> {
        self.add(first)?;
        let own: BTreeSet<_> = first.names().map(|name| fold_name(&name)).collect();
        for (origin, names) in &self.origins {
            ensure!(
                names.iter().any(|name| !name.is_empty() && own.contains(name)),
                "{origin} has no column in common with {}; if they were renamed, use --any-header for --by-name",
                first.origin
            );
        }
        let (mut union, mut counts) = (vec![], HashMap::<_, usize>::new());
        for (_, names) in &self.all {
            // A name that one header has twice is two columns.
            let mut seen = HashMap::<_, usize>::new();
            for name in names {
                let (needed, present) =
                    (seen.entry(fold_name(name)).or_default(), counts.entry(fold_name(name)).or_default());
                *needed += 1;
                if *needed > *present {
                    *present += 1;
                    union.push(name);
                }
            }
        }
        if union.len() == first.width {
            return Ok(None);
        }
        let (dialect, mut header) = (first.dialect.for_writing(), vec![]);
        for (at, name) in union.iter().enumerate() {
            header.extend((at > 0).then_some(dialect.delimiter()));
            dialect.write_cell(std::iter::once(&name[..]), |bytes| Ok(header.write_all(bytes)?))?;
        }
        ensure!(
            header.len() <= MAX_HEADER,
            "the inputs' columns together are over a header's limit of 1 MiB"
        );
        note(format!(
            "the inputs have {} columns together, and a column that one lacks is empty",
            union.len()
        ));
        Ok(Some(Schema { header: Some(header), width: union.len(), ..first.clone() }))
    }
}
