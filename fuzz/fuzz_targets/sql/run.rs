//! Opening an operator from its description, as the plug-in does, and running it.

use serde_json::{Value, from_value, json};
use tungsten::sql::{Condition, Role, Rows};
use tungsten::{Allocator, Error, MemoryManager, Tuning};

use crate::exception::Failure;
use crate::sql::{Context, Description};

struct PassesAll;

impl Condition for PassesAll {
    fn test(&mut self, _: Rows<'_>, roles: &[Role], passes: &mut [u8]) -> tungsten::Result<usize> {
        passes.iter_mut().zip(roles).for_each(|(passes, role)| *passes = (*role == Role::Candidate).into());
        Ok(roles.len())
    }
}

/// The operator's rows with `input` at each of its ports, or `None` if it refuses the description or the rows.
pub fn run(description: &Value, input: &[u8], spill_after: u64) -> Option<Vec<u8>> {
    let description: Description = from_value(description.clone()).expect("the description is well-formed");
    let tuning = Tuning::detect().with_page_size(4096).unwrap();
    // The sanitizer watches the heap, and not our mappings.
    let memory = MemoryManager::builder().budget(4 << 20).tuning(tuning).allocator(Allocator::OnHeap).build();
    let spill = from_value(json!({"folders": [], "afterRecords": spill_after})).unwrap();
    let context = Context { task: &memory.task(), spill, condition: &|| Ok(Box::new(PassesAll)) };
    let outcome = description.open(&context).and_then(|mut operator| Ok(operator.collect(&[input; 2])?));
    assert_eq!(memory.used(), 0);
    match outcome {
        Ok(rows) => Some(rows),
        Err(Failure::Engine(
            Error::InvalidArgument(_) | Error::Overflow { .. } | Error::BudgetTooSmall { .. },
        )) => None,
        Err(other) => panic!("{other:?}"),
    }
}
