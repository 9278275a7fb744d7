//! The SQL operators, for the JVM's `sql` package. Each has a description, in which the JVM names its settings.

mod aggregate;
mod condition;
mod cutoff;
mod exchange;
mod join;
mod key;
mod pipeline;
mod sort;
mod top_n;
mod window;

use serde::Deserialize;
use tungsten::TaskMemory;
use tungsten::sql::{Condition, Operator};

use crate::exception::Result;

/// Lists the operators. The JVM knows each by the name that it has here.
macro_rules! operators {
    ($($name:ident($description:ty),)*) => {
        #[derive(Deserialize)]
        pub(crate) enum Description {
            $($name($description),)*
        }

        impl Description {
            /// Waits for the operator's minimum memory.
            pub(crate) fn open(self, context: &Context<'_>) -> Result<Box<dyn Operator>> {
                match self {
                    $(Self::$name(description) => description.open(context),)*
                }
            }
        }
    };
}

operators! {
    Aggregate(aggregate::Aggregate),
    Cutoff(cutoff::Cutoff),
    Exchange(exchange::Exchange),
    Join(join::Join),
    Sort(sort::Sort),
    TopN(top_n::TopN),
    Window(window::Window),
}

/// What every operator gets from its task.
pub(crate) struct Context<'a> {
    pub(crate) task: &'a TaskMemory,
    pub(crate) spill: Spill,
    /// Makes the further condition of a join that has one.
    pub(crate) condition: &'a dyn Fn() -> Result<Box<dyn Condition>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Spill {
    folders: Vec<String>,
    after_records: u64,
}
