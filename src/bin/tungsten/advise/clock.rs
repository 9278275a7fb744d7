//! An application's wall time, and the cores that its executors held in it.

use std::collections::BTreeMap;

use super::events::ExecutorEvent;
use super::report::shortened;

/// Spark may drop the event of an executor's removal. Beyond this many executors, one is taken as removed.
const MOST_EXECUTORS: usize = 20_000;

/// Times are milliseconds since 1970.
#[derive(Default)]
pub struct Clock {
    pub start: Option<f64>,
    /// The latest time that an event has given.
    now: f64,
    /// Each executor's cores, and since when it has had them.
    executors: BTreeMap<String, (f64, f64)>,
    released_core_millis: f64,
    pub most_cores: f64,
}

impl Clock {
    pub fn advance(&mut self, millis: Option<f64>) {
        self.now = self.now.max(millis.unwrap_or(0.0));
    }

    /// Records that an executor was added or removed.
    pub fn on_executor(&mut self, event: ExecutorEvent) {
        self.advance(Some(event.millis));
        let id = shortened(&event.id);
        let ended = match event.info {
            Some(info) => {
                self.most_cores = self.most_cores.max(info.cores);
                self.executors.insert(id, (info.cores, event.millis))
            }
            None => self.executors.remove(&id),
        };
        let excess = (self.executors.len() > MOST_EXECUTORS).then(|| self.executors.pop_first()).flatten();
        for (cores, since) in ended.into_iter().chain(excess.map(|(_, held)| held)) {
            self.released_core_millis += cores * (event.millis - since).max(0.0);
        }
    }

    pub fn wall_seconds(&self) -> Option<f64> {
        self.start.map(|start| (self.now - start).max(0.0) / 1e3)
    }

    pub fn core_hours(&self) -> Option<f64> {
        let held: f64 = self.executors.values().map(|(cores, since)| cores * (self.now - since)).sum();
        (self.most_cores > 0.0).then_some((self.released_core_millis + held) / 3600e3)
    }
}
