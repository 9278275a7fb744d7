//! What the metrics of SQL plans count. A task's event gives only a metric's id, and the plan says whose it is.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// Ids only grow, so those that are forgotten beyond this many belong to queries that ended long ago.
const MOST_METRICS: usize = 100_000;
/// Nodes below this depth are passed over, so that no plan overflows the stack.
const DEEPEST: usize = 500;
const NATIVE_FUNCTIONS: [&str; 13] = [
    "count",
    "sum",
    "try_sum",
    "avg",
    "try_avg",
    "mean",
    "min",
    "max",
    "first",
    "first_value",
    "any_value",
    "last",
    "last_value",
];

/// What the rows that a metric counts have gone through.
#[derive(Clone, Copy, Default)]
pub struct Role {
    pub is_exchanged: bool,
    pub is_sorted: bool,
    pub is_grouped: bool,
    /// They come from an aggregate that stays with Spark.
    pub is_left: bool,
    /// The metric counts no rows, but the milliseconds of a sort.
    pub is_sort_time: bool,
}

#[derive(Default)]
pub struct Roles(BTreeMap<i64, Role>);

impl Roles {
    pub fn of(&self, metric: i64) -> Option<Role> {
        self.0.get(&metric).copied()
    }

    /// Takes in an event that holds a plan.
    pub fn learn(&mut self, event: &[u8]) -> serde_json::Result<()> {
        let mut json = serde_json::Deserializer::from_slice(event);
        json.disable_recursion_limit();
        Walk { roles: self, depth: 0 }.deserialize(&mut json).map(drop)
    }

    fn mark(&mut self, metrics: impl IntoIterator<Item = i64>, change: fn(&mut Role)) {
        for metric in metrics {
            change(self.0.entry(metric).or_default());
            if self.0.len() > MOST_METRICS {
                self.0.pop_first();
            }
        }
    }

    /// Returns the metrics that add up to the node's rows. A node that counts none passes on those of its `input`.
    fn add(&mut self, node: &Node, input: Vec<i64>) -> Vec<i64> {
        let metric = |name| node.metrics.iter().find(|metric| metric.name == name).map(|metric| metric.id);
        let output = metric("number of output rows").or(metric("records read"));
        match node.name.as_str() {
            "Sort" => {
                self.mark(input.iter().copied(), |role| role.is_sorted = true);
                self.mark(metric("sort time"), |role| role.is_sort_time = true);
            }
            "Exchange" => {
                let written = metric("shuffle records written");
                self.mark(written, |role| role.is_exchanged = true);
                if node.text.starts_with("Exchange RoundRobinPartitioning") {
                    self.mark(written, |role| role.is_sorted = true);
                }
            }
            _ if node.text.starts_with("HashAggregate(keys=[]") => {}
            "HashAggregate" if has_only_native_functions(&node.text) => {
                self.mark(output, |role| role.is_grouped = true);
            }
            "HashAggregate" | "ObjectHashAggregate" | "SortAggregate" => {
                self.mark(output, |role| role.is_left = true)
            }
            _ => {}
        }
        output.map_or(input, |metric| vec![metric])
    }
}

/// `text` is such as `HashAggregate(keys=[a#1], functions=[partial_sum((b#2 + 1)), partial_count(1)])`.
fn has_only_native_functions(text: &str) -> bool {
    let functions = text.split_once("functions=[").map_or("", |(_, list)| list);
    let mut depth = 0;
    functions.split_inclusive(['(', ')']).all(|piece| {
        let Some(before) = piece.strip_suffix('(') else {
            depth -= 1;
            return true;
        };
        depth += 1;
        let name = before.trim_start_matches([',', ' ']);
        let name = ["partial_", "merge_"].iter().find_map(|mode| name.strip_prefix(mode)).unwrap_or(name);
        depth != 1 || name == "FILTER " || NATIVE_FUNCTIONS.contains(&name)
    })
}

#[derive(Default)]
struct Node {
    name: String,
    text: String,
    metrics: Vec<Metric>,
}

#[derive(Deserialize)]
struct Metric {
    name: String,
    #[serde(rename = "accumulatorId")]
    id: i64,
}

/// Visits an event, a node or a list of nodes, without keeping the tree. Its value is that of [`Roles::add`].
struct Walk<'a> {
    roles: &'a mut Roles,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = Vec<i64>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Vec<i64>, D::Error> {
        // A node and the list of its children are a level each.
        if self.depth > 2 * DEEPEST {
            return IgnoredAny::deserialize(json).map(|_| vec![]);
        }
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = Vec<i64>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plan")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut nodes: A) -> Result<Vec<i64>, A::Error> {
        let mut all = vec![];
        while let Some(rows) = nodes.next_element_seed(Walk { roles: self.roles, depth: self.depth + 1 })? {
            all.extend(rows);
        }
        Ok(all)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Vec<i64>, A::Error> {
        let (mut node, mut input) = (Node::default(), vec![]);
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                "sparkPlanInfo" | "children" => {
                    input = fields.next_value_seed(Walk { roles: self.roles, depth: self.depth + 1 })?;
                }
                "nodeName" => node.name = fields.next_value()?,
                "simpleString" => node.text = fields.next_value()?,
                "metrics" => node.metrics = fields.next_value()?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(self.roles.add(&node, input))
    }
}
