//! Two runs of an application, paired by query.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use super::report::{Advice, Query};

#[derive(Serialize)]
pub struct Comparison {
    /// The runs as a whole. Their queries have moved to `queries`.
    pub before: Advice,
    pub after: Advice,
    pub queries: Vec<Pair>,
    pub notes: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct Pair {
    pub description: String,
    pub before: Option<Query>,
    pub after: Option<Query>,
}

impl Pair {
    fn task_seconds(&self) -> f64 {
        [&self.before, &self.after]
            .into_iter()
            .flatten()
            .map(|query| query.usage.task_seconds)
            .fold(0.0, f64::max)
    }
}

impl Comparison {
    /// Ids shift when a run has one query more, so queries pair by description, and those with the same one by their order.
    pub fn new(mut before: Advice, mut after: Advice) -> Self {
        let is_cut = [&before, &after].iter().any(|run| run.query_count > run.queries.len() as u64);
        let [earlier, later] = [&mut before, &mut after].map(|run| {
            let mut by_description = BTreeMap::<_, VecDeque<_>>::new();
            run.queries.sort_by_key(|query| query.number);
            for query in std::mem::take(&mut run.queries) {
                by_description.entry(query.description.clone()).or_default().push_back(query);
            }
            by_description
        });
        let is_doubtful =
            earlier.iter().any(|(key, all)| later.get(key).is_some_and(|it| it.len() != all.len()));
        let (mut queries, mut later) = (vec![], later);
        for query in earlier.into_values().flatten() {
            let after = later.get_mut(&query.description).and_then(VecDeque::pop_front);
            queries.push(Pair { description: query.description.clone(), before: Some(query), after });
        }
        for query in later.into_values().flatten() {
            queries.push(Pair { description: query.description.clone(), before: None, after: Some(query) });
        }
        queries.sort_by(|one, other| other.task_seconds().total_cmp(&one.task_seconds()));

        let notes = [
            (before.name != after.name, "The two applications have different names."),
            (before.tungsten && !after.tungsten, "Tungsten was on before, and off after."),
            (
                is_cut,
                "Only the longest queries were kept, so some may lack their partner or have a wrong one; raise --memory.",
            ),
            (
                is_doubtful,
                "A description occurs more often in one run, so its pairs may be wrong; give each query its own with \
                setJobDescription.",
            ),
        ];
        let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        Self { before, after, queries, notes }
    }
}
