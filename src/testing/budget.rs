//! A budget that does as a test tells it.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::memory::Budget;

type Script = Arc<dyn Fn(usize) -> usize + Send + Sync>;

/// Grants up to a limit, and counts.
pub struct ScriptedBudget {
    limit: usize,
    held: AtomicUsize,
    requests: AtomicUsize,
    script: Mutex<Option<Script>>,
}

impl ScriptedBudget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, held: 0.into(), requests: 0.into(), script: Mutex::new(None) })
    }

    /// From now on `script` runs inside each request, and says how much of it may be granted.
    pub fn on_request(&self, script: impl Fn(usize) -> usize + Send + Sync + 'static) {
        *self.script.lock().unwrap() = Some(Arc::new(script));
    }

    /// Bytes granted and not given back.
    pub fn held(&self) -> usize {
        self.held.load(SeqCst)
    }

    pub fn requests(&self) -> usize {
        self.requests.load(SeqCst)
    }
}

impl Budget for ScriptedBudget {
    fn acquire(&self, bytes: usize) -> usize {
        self.requests.fetch_add(1, SeqCst);
        let script = self.script.lock().unwrap().clone();
        let granted = script.map_or(bytes, |script| script(bytes)).min(self.limit - self.held());
        self.held.fetch_add(granted, SeqCst);
        granted
    }

    fn release(&self, bytes: usize) {
        assert!(self.held.fetch_sub(bytes, SeqCst) >= bytes, "more was given back than was granted");
    }

    fn expected_share(&self) -> usize {
        self.limit
    }
}
