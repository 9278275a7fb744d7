//! The names of the functions in a node's text. Their arguments may hold secrets, and are never returned.

const LONGEST_NAME: usize = 64;
/// Spark prints 25 functions of a node, so only huge arguments make a text longer than this.
const LONGEST_TEXT: usize = 64 << 10;

/// An opening parenthesis, the text since the parenthesis before it, and how many others are open.
struct Opening<'a> {
    before: &'a str,
    depth: usize,
}

impl<'a> Opening<'a> {
    fn name(&self) -> Option<&'a str> {
        let name = self.before.rsplit(|c: char| !c.is_alphanumeric() && !"_$".contains(c)).next()?;
        (1..=LONGEST_NAME).contains(&name.len()).then_some(name)
    }
}

/// Spark prints a string without quotes. If one has a lone parenthesis, no depth after it can be trusted, and this
/// returns `None`.
fn openings(text: &str) -> Option<Vec<Opening<'_>>> {
    let (mut all, mut depth) = (vec![], 0usize);
    for piece in Some(text).filter(|text| text.len() <= LONGEST_TEXT)?.split_inclusive(['(', ')']) {
        if let Some(before) = piece.strip_suffix('(') {
            all.push(Opening { before, depth });
            depth += 1;
        } else if piece.ends_with(')') {
            depth = depth.checked_sub(1)?;
        }
    }
    (depth == 0).then_some(all)
}

/// `text` is such as `keys=[a#1], functions=[partial_sum((b#2 + 1)), partial_count(1)])`.
pub fn of_aggregate(text: &str) -> Vec<&str> {
    let list = text.split_once("], functions=[").map_or("", |(_, list)| list.trim_end_matches(')'));
    let outermost = openings(list).into_iter().flatten().filter(|opening| opening.depth == 0);
    let names = outermost.filter_map(|opening| opening.name());
    names
        .map(|name| ["partial_", "merge_"].iter().find_map(|mode| name.strip_prefix(mode)).unwrap_or(name))
        .collect()
}

/// `text` is such as `[sum(b#2) windowspecdefinition(a#1) AS c#3], [a#1]`. A call may lie inside a cast.
pub fn of_window(text: &str) -> Vec<&str> {
    let (mut names, mut latest_by_depth) = (vec![], vec![]);
    for opening in openings(text).into_iter().flatten() {
        latest_by_depth.resize(opening.depth + 1, None);
        match opening.name() {
            Some("windowspecdefinition") => names.extend(latest_by_depth[opening.depth].take()),
            Some(name) => latest_by_depth[opening.depth] = Some(name),
            None => {}
        }
    }
    names
}
