//! The SQL operators, for the JVM's `sql` package. Each has a description, in which the JVM names its settings.

mod aggregate;
mod cutoff;
mod exchange;
mod join;
mod key;
mod pipeline;
mod sort;
mod top_n;
mod window;

use jni::Env;
use jni::objects::JObject;
use serde::Deserialize;
use tungsten::TaskMemory;
use tungsten::sql::Operator;

use crate::exception::Result;

/// Lists the operators. The JVM knows each by the name that it has here.
macro_rules! operators {
    ($($name:ident($description:ty),)*) => {
        #[derive(Deserialize)]
        enum Description {
            $($name($description),)*
        }

        impl Description {
            /// Waits for the operator's minimum memory.
            fn open(self, context: &Context<'_>) -> Result<Box<dyn Operator>> {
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
struct Context<'a> {
    task: &'a TaskMemory,
    spill: Spill,
    owner: Owner<'a>,
}

/// The Java object that an operator calls back, and the operator's number there.
struct Owner<'a> {
    env: &'a Env<'a>,
    pipeline: &'a JObject<'a>,
    operator: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Spill {
    folders: Vec<String>,
    after_records: u64,
}
