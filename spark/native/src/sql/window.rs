//! The window, as `WindowSpec.scala` describes it.

use serde::Deserialize;
use tungsten::sql::{DataType, KeyColumn, Operator, RowWindow, WindowFunction};

use super::Context;
use crate::exception::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Window {
    schema: Vec<DataType>,
    partition_by: Vec<usize>,
    order_by: Vec<KeyColumn>,
    functions: Vec<WindowFunction>,
}

impl Window {
    pub(super) fn open(self, Context { task, spill, .. }: &Context<'_>) -> Result<Box<dyn Operator>> {
        let settings = RowWindow::builder(self.schema, self.partition_by, self.order_by);
        let settings = self.functions.into_iter().fold(settings, |settings, it| settings.function(it));
        let settings = spill.folders.iter().fold(settings, |settings, folder| settings.temp_dir(folder));
        Ok(Box::new(settings.build(task)?))
    }
}
