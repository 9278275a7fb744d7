//! What the metrics of SQL plans count. A task's event gives only a metric's id, and the plan says whose it is.

use std::collections::{BTreeMap, BTreeSet};

use super::model::Unit;
use super::operators::{Operator, Verdict};
use super::plan::Plan;

/// Ids only grow, so those that are forgotten beyond this many belong to queries that ended long ago.
const MOST_METRICS: usize = 50_000;

/// How many units of each kind of work one row of a metric counts as. A row may be sorted twice before another metric
/// counts it.
pub type Role = [u8; Unit::COUNT];

#[derive(Default)]
pub struct Roles {
    by_metric: BTreeMap<i64, Role>,
    /// The execution that first showed a node, by the node's identity.
    owners: BTreeMap<i64, i64>,
}

impl Roles {
    pub fn of(&self, metric: i64) -> Option<&Role> {
        self.by_metric.get(&metric)
    }

    /// Takes in a plan, in time that is linear in its nodes. Returns its operators, each once, and without those of a
    /// cache that an earlier query filled.
    pub fn learn(&mut self, plan: Plan) -> Vec<(Operator, Verdict)> {
        let (mut roles, mut seen, mut operators) = (BTreeMap::<i64, Role>::new(), BTreeSet::new(), vec![]);
        // The nodes above the present one, each with the role of its input.
        let mut above: Vec<(usize, Role)> = vec![];
        for node in plan.nodes.into_iter().rev() {
            above.truncate(above.partition_point(|&(depth, _)| depth < node.depth));
            let mut role = above.last().map(|&(_, role)| role).unwrap_or_default();
            if let Some(metric) = node.output {
                // A reused exchange has one metric for all its readers.
                let known = roles.entry(metric).or_default();
                *known = std::array::from_fn(|unit| known[unit].max(role[unit]));
                role = Role::default();
            }
            if let Some((metric, unit)) = node.counts {
                let known = &mut roles.entry(metric).or_default()[unit as usize];
                *known = 1.max(*known);
            }
            if let Some(unit) = node.takes {
                role[unit as usize] = role[unit as usize].saturating_add(1);
            }
            above.push((node.depth, role));

            let mut is_new =
                |id| seen.insert(id) && *self.owners.entry(id).or_insert(plan.execution) == plan.execution;
            operators.extend(node.operator.filter(|_| node.identity.is_none_or(&mut is_new)));
        }
        // Adaptive execution gives a finished stage new readers, so a later plan replaces a metric's role.
        for (metric, role) in roles {
            if role == Role::default() {
                self.by_metric.remove(&metric);
            } else {
                self.by_metric.insert(metric, role);
            }
        }
        forget_oldest(&mut self.by_metric, MOST_METRICS);
        forget_oldest(&mut self.owners, MOST_METRICS);
        operators
    }
}

pub fn forget_oldest<V>(by_id: &mut BTreeMap<i64, V>, most: usize) {
    while by_id.len() > most {
        by_id.pop_first();
    }
}
