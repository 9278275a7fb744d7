//! The reasons that the plug-in adds to the details of a query with a fallback, when the query ends.

use super::operators;
use super::report::Fallback;

const HEADING: &str = "\n== Tungsten ==\n";

/// `details` ends in a tree of lines such as `Sort [Spark, a fallback: a key is not deterministic]`.
pub fn in_details(details: &str) -> Vec<Fallback> {
    let tree = details.rsplit_once(HEADING).map_or("", |(_, tree)| tree);
    let mut all = vec![];
    for (node, reason) in tree.lines().filter_map(|line| line.split_once(" [Spark, a fallback: ")) {
        if let Some((operator, reason)) = operators::of_node(node.trim_start()).zip(reason.strip_suffix(']'))
        {
            Fallback::of_nodes(1, operator, reason).add_to(&mut all);
        }
    }
    all
}
