//! Which nodes of a plan the plug-in takes, as far as their text shows.
//!
//! The names are in `taken.json`. The plug-in's `AdviceTest` checks that file against the planner's rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::calls;

const MOST_ROWS_OF_A_CUTOFF: u32 = 10_000;

static TAKEN: LazyLock<Taken> =
    LazyLock::new(|| serde_json::from_str(include_str!("taken.json")).expect("taken.json is valid"));

#[derive(Deserialize)]
struct Taken {
    nodes: BTreeMap<String, Operator>,
    hash_aggregate_functions: BTreeSet<String>,
    window_functions: BTreeSet<String>,
}

/// The plug-in's operators, by their names in its settings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Operator {
    Exchange,
    Sort,
    Aggregate,
    Join,
    Window,
    TopN,
}

impl Operator {
    pub const ALL: [Self; 6] =
        [Self::Exchange, Self::Sort, Self::Aggregate, Self::Join, Self::Window, Self::TopN];

    pub fn noun(self) -> &'static str {
        ["exchange", "sort", "aggregate", "join", "window", "top-N"][self as usize]
    }

    fn our_node(self) -> &'static str {
        ["Exchange", "Sort", "Aggregate", "Join", "Window", "TopN"][self as usize]
    }
}

#[derive(PartialEq)]
pub enum Verdict {
    /// The node is one of Tungsten's.
    Ours,
    /// The node is Spark's, and nothing in its text speaks against taking it.
    Fit,
    Unfit(Box<str>),
}

/// What a node's input comes from, as far as that decides whether the plug-in takes the node.
#[derive(Clone, Copy, Default)]
pub struct Source {
    sort: bool,
    join: bool,
    /// A scan of column batches, with only nodes between that we run by the column.
    column_batches: bool,
    /// Such a scan, anywhere in the same pipeline.
    scan: bool,
}

impl Source {
    /// The source that a node is for its parent, if `self` is that of its children.
    pub fn through(self, name: &str, text: &str) -> Self {
        let none = Self::default();
        match class(name) {
            "WholeStageCodegen" | "InputAdapter" => self,
            "Sort" | "TungstenSort" => Self { sort: true, ..none },
            "SortMergeJoin" | "TungstenJoin" => Self { join: true, ..none },
            "BroadcastHashJoin" => Self { join: self.join, scan: self.scan, ..none },
            "ColumnarToRow" => Self { column_batches: true, scan: true, ..none },
            "Project" | "Filter" => {
                let only_tests_nulls = || text.split(" AND ").all(|test| test.contains("isnotnull("));
                let is_plain = if name == "Project" { !text.contains(" AS ") } else { only_tests_nulls() };
                Self { sort: false, column_batches: self.column_batches && is_plain, ..self }
            }
            _ => none,
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            sort: self.sort || other.sort,
            join: self.join || other.join,
            column_batches: self.column_batches || other.column_batches,
            scan: self.scan || other.scan,
        }
    }

    /// Whether a node with this source is a broadcast join whose scan `TungstenJoinFilter` could serve.
    pub fn feeds_broadcast_join(self, name: &str) -> bool {
        self.scan && class(name) == "BroadcastHashJoin"
    }
}

/// A node's name without such additions as `(skew=true)`.
fn class(name: &str) -> &str {
    name.split([' ', '(']).next().unwrap_or(name)
}

/// The operator that takes Spark's nodes of this name.
pub fn of_node(name: &str) -> Option<Operator> {
    TAKEN.nodes.get(class(name)).copied()
}

/// Returns `None` for a node that needs no taking, such as a filter or an aggregate without keys.
pub fn judge(name: &str, text: &str, source: Source) -> Option<(Operator, Verdict)> {
    let class = class(name);
    if let Some(ours) = class.strip_prefix("Tungsten") {
        return Some((Operator::ALL.into_iter().find(|it| it.our_node() == ours)?, Verdict::Ours));
    }
    let operator = of_node(name)?;
    let details = text.strip_prefix(name).unwrap_or(text).trim_start_matches([' ', '(']);
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| details.starts_with(prefix));
    let lacked = |called: Vec<&str>, known: &BTreeSet<String>, place: &str| {
        let name = called.into_iter().find(|name| !known.contains(*name))?;
        Some(format!("Tungsten lacks the function {name}{place}"))
    };
    let obstacle = match class {
        _ if starts(&["keys=[]", "key=[]", "SinglePartition"]) => return None,
        "TakeOrderedAndProject" if !(source.column_batches && suits_cutoff(details)) => return None,
        // With its input in order already, such a node holds no rows.
        "SortAggregate" | "WindowGroupLimit" if !source.sort => return None,
        "SortMergeJoin" if !source.sort && !source.join => return None,
        "Exchange" if !starts(&["hashpartitioning", "rangepartitioning", "RoundRobinPartitioning"]) => {
            Some("Tungsten lacks its partitioning".into())
        }
        "HashAggregate" => lacked(calls::of_aggregate(details), &TAKEN.hash_aggregate_functions, ""),
        "Window" => lacked(calls::of_window(details), &TAKEN.window_functions, " in a window"),
        _ => None,
    };
    Some((operator, obstacle.map_or(Verdict::Fit, |reason| Verdict::Unfit(reason.into()))))
}

/// `details` is such as `limit=10, orderBy=[a#1 ASC NULLS FIRST]`. A cutoff needs a small limit and plain keys.
fn suits_cutoff(details: &str) -> bool {
    let limit = details.strip_prefix("limit=").and_then(|rest| rest.split(',').next()?.parse().ok());
    !details.contains('(') && limit.is_some_and(|limit| (1..=MOST_ROWS_OF_A_CUTOFF).contains(&limit))
}
