//! The memory that would have kept a run from spilling.

const MIB: f64 = (1 << 20) as f64;
const GIB: f64 = (1 << 30) as f64;
/// A run that needs more than this many times its memory needs smaller tasks instead.
const MOST_GROWTH: f64 = 4.0;

/// The setting that gives tasks their execution memory.
#[derive(Default)]
pub struct Memory {
    key: &'static str,
    bytes: f64,
    /// The fraction of any added memory that goes to execution.
    share: f64,
    cores_of_a_task: f64,
}

impl Memory {
    pub fn of<'a>(get: impl Fn(&str) -> Option<&'a str>) -> Self {
        let number = |key| get(key)?.parse().ok().filter(|number: &f64| number.is_normal() && *number > 0.0);
        let is_local =
            get("spark.master").is_some_and(|master| master == "local" || master.starts_with("local["));
        let (key, bare_unit, share) =
            if get("spark.memory.offHeap.enabled").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
                ("spark.memory.offHeap.size", 1.0, 1.0)
            } else {
                let key = if is_local { "spark.driver.memory" } else { "spark.executor.memory" };
                (key, MIB, number("spark.memory.fraction").unwrap_or(0.6))
            };
        let bytes = get(key).and_then(|text| size(text, bare_unit)).unwrap_or(GIB);
        Self { key, bytes, share, cores_of_a_task: number("spark.task.cpus").unwrap_or(1.0) }
    }

    /// The setting with which each task on an executor of these cores could also hold `spilled` bytes, if that is in reach.
    pub fn to_hold(&self, spilled: f64, cores: f64) -> Option<String> {
        let tasks = (cores / self.cores_of_a_task).floor().max(1.0);
        let needed = self.bytes + spilled.max(1.0) * tasks / self.share;
        (needed <= self.bytes.max(GIB) * MOST_GROWTH)
            .then(|| format!("{}={}g", self.key, (needed / GIB).ceil()))
    }
}

/// A size as Spark reads it. The unit of a bare number depends on the setting.
fn size(text: &str, bare_unit: f64) -> Option<f64> {
    match text.parse::<u64>() {
        Ok(number) => Some(number as f64 * bare_unit),
        Err(_) => crate::size::bytes(text).map(|bytes| bytes as f64),
    }
}
