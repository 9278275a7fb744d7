//! Reading an event that holds a SQL plan into a flat list of its nodes.

use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::model::Unit;
use super::operators::{self, Operator, Source, Verdict};
use super::reasons;
use super::report::Fallback;

/// Nodes below this depth are passed over, so that no plan overflows the stack.
const DEEPEST: usize = 500;
/// A stack that holds the deepest plan several times over.
pub const STACK_SIZE: usize = 8 << 20;

#[derive(Default)]
pub struct Plan {
    pub execution: i64,
    /// An update of a plan has neither a description nor a time.
    pub description: String,
    pub millis: Option<f64>,
    /// Each node comes after its children.
    pub nodes: Vec<Node>,
    /// What the plug-in says that it left to Spark.
    pub fallbacks: Vec<Fallback>,
}

pub struct Node {
    pub depth: usize,
    pub operator: Option<(Operator, Verdict)>,
    /// The lowest id of its metrics. A plan repeats a node that is reused or cached, with the same metrics.
    pub identity: Option<i64>,
    /// The metric that counts the rows that it gives.
    pub output: Option<i64>,
    /// The unit of work that each input row counts as, if the node would be taken.
    pub takes: Option<Unit>,
    /// One of the node's own metrics, and the unit of work that each of its rows counts as.
    pub counts: Option<(i64, Unit)>,
}

impl Plan {
    pub fn read(event: &[u8]) -> serde_json::Result<Self> {
        let (mut plan, mut json) = (Self::default(), serde_json::Deserializer::from_slice(event));
        json.disable_recursion_limit();
        Walk { plan: &mut plan, depth: 0 }.deserialize(&mut json)?;
        Ok(plan)
    }
}

#[derive(Default)]
struct Fields {
    name: String,
    text: String,
    metrics: Vec<Metric>,
    source: Source,
}

#[derive(Deserialize)]
struct Metric {
    name: String,
    #[serde(rename = "accumulatorId")]
    id: i64,
}

impl Fields {
    fn node(&self, depth: usize) -> Node {
        let metric = |name| self.metrics.iter().find(|metric| metric.name == name).map(|metric| metric.id);
        let output = metric("number of output rows").or(metric("records read"));
        let operator = operators::judge(&self.name, &self.text, self.source);
        let (takes, counts) = match operator {
            Some((operator, Verdict::Fit)) => match operator {
                // Spark sorts the rows of a round robin first.
                Operator::Exchange if self.text.starts_with("Exchange RoundRobin") => {
                    (None, metric("shuffle records written").zip(Some(Unit::SortedRow)))
                }
                Operator::Exchange => (None, None),
                Operator::Aggregate if self.name == "HashAggregate" => (None, output.zip(Some(Unit::Group))),
                Operator::Aggregate => (Some(Unit::FoldedRow), None),
                Operator::Sort => (Some(Unit::SortedRow), None),
                Operator::Join => (Some(Unit::JoinedRow), None),
                Operator::Window => (Some(Unit::WindowedRow), None),
                Operator::TopN => (Some(Unit::RankedRow), None),
            },
            _ => (self.source.feeds_broadcast_join(&self.name).then_some(Unit::ProbingRow), None),
        };
        Node {
            depth,
            operator,
            identity: self.metrics.iter().map(|metric| metric.id).min(),
            output,
            takes,
            counts,
        }
    }
}

/// Visits an event, a node or a list of nodes, without keeping their texts.
struct Walk<'a> {
    plan: &'a mut Plan,
    /// A node and the list of its children are a level each.
    depth: usize,
}

impl Walk<'_> {
    fn below(&mut self) -> Walk<'_> {
        Walk { plan: self.plan, depth: self.depth + 1 }
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = Source;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Source, D::Error> {
        if self.depth > 2 * DEEPEST {
            return IgnoredAny::deserialize(json).map(|_| Source::default());
        }
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = Source;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plan")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut nodes: A) -> Result<Source, A::Error> {
        let mut all = Source::default();
        while let Some(source) = nodes.next_element_seed(self.below())? {
            all = all.or(source);
        }
        Ok(all)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Source, A::Error> {
        let mut fields = Fields::default();
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "sparkPlanInfo" | "children" => fields.source = map.next_value_seed(self.below())?,
                "nodeName" => fields.name = map.next_value()?,
                "simpleString" => fields.text = map.next_value()?,
                "metrics" => fields.metrics = map.next_value()?,
                "executionId" => self.plan.execution = map.next_value()?,
                "description" => self.plan.description = map.next_value::<Option<_>>()?.unwrap_or_default(),
                "physicalPlanDescription" => {
                    let details: Option<String> = map.next_value()?;
                    self.plan.fallbacks = reasons::in_details(&details.unwrap_or_default());
                }
                "time" => self.plan.millis = map.next_value()?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        if !fields.name.is_empty() {
            self.plan.nodes.push(fields.node(self.depth));
        }
        Ok(fields.source.through(&fields.name, &fields.text))
    }
}
