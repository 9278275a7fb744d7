//! The build side's values of one key, which a merge join reads again for each probe value of that key.

use crate::error::{Error, Result};
use crate::memory::TaskMemory;
use crate::storage::runs::SpillSettings;
use crate::store::{RowCursor, RowStore};

pub(super) struct StoredGroup {
    pub(super) values: RowStore,
    cursor: RowCursor,
}

impl StoredGroup {
    pub(super) fn new(spill: &SpillSettings, task: &TaskMemory) -> Result<Self> {
        let values = RowStore::new(spill, task)?;
        Ok(Self { cursor: values.cursor()?, values })
    }

    /// Visits the values in order.
    #[inline]
    pub(super) fn for_each<E: From<Error>>(
        &mut self,
        mut visit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.cursor.rewind();
        while let Some(mut values) = self.cursor.next_rows(&self.values)? {
            values.try_for_each(&mut visit)?;
        }
        Ok(())
    }
}
