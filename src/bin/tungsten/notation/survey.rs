//! Gathering what some columns show of their numbers and dates, from the first rows or from all.

use anyhow::Result;

use crate::date::DateEvidence;
use crate::missing::Missing;
use crate::number::NumberEvidence;
use crate::table::{Column, Row, RowSink, Table};

#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    pub numbers: NumberEvidence,
    pub dates: DateEvidence,
}

impl Evidence {
    pub fn of_first_rows(table: &Table<'_>, column: &Column, missing: &Missing) -> Self {
        let mut evidence = Self::default();
        table.first_values(column.index).for_each(|value| evidence.add(column.cut(&value), missing));
        evidence
    }

    /// Reads the whole table, and returns the evidence of each of the `columns`.
    pub fn of_all_rows(table: Table<'_>, columns: &[Column], missing: &Missing) -> Result<Vec<Self>> {
        let mut all = vec![Self::default(); columns.len()];
        for part in table.scan(columns, |_, _| Ok(Survey { columns: all.clone(), missing }))? {
            for (evidence, more) in all.iter_mut().zip(part) {
                evidence.numbers.merge(more.numbers);
                evidence.dates.merge(more.dates);
            }
        }
        Ok(all)
    }

    fn add(&mut self, cell: &[u8], missing: &Missing) {
        let text = cell.trim_ascii();
        if !missing.includes(text) {
            self.numbers.add(text);
            self.dates.add(text);
        }
    }
}

struct Survey<'a> {
    columns: Vec<Evidence>,
    missing: &'a Missing,
}

impl RowSink for Survey<'_> {
    type Output = Vec<Evidence>;

    fn take(&mut self, rows: &[Row<'_>]) -> Result<()> {
        for row in rows {
            self.columns.iter_mut().zip(row.values).for_each(|(column, cell)| column.add(cell, self.missing));
        }
        Ok(())
    }

    fn finish(self) -> Result<Self::Output> {
        Ok(self.columns)
    }
}
