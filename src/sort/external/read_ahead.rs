//! A source that runs on a thread of its own, a few buffers ahead of its reader.

use super::BatchSource;
use crate::error::Result;
use crate::store::FrameBatch;
use crate::sync::{Mutex, OrderedWorkers, lock};

/// Empty buffers go to the thread, and full ones come back.
pub(crate) struct ReadAhead(OrderedWorkers<FrameBatch>);

impl ReadAhead {
    pub(crate) fn start(source: Box<dyn BatchSource>, buffers: Vec<FrameBatch>) -> Result<Self> {
        let source = Mutex::new(source);
        let mut workers = OrderedWorkers::new("tungsten-merge", 1, move |frames| lock(&source).fill(frames));
        buffers.into_iter().try_for_each(|frames| workers.submit(frames))?;
        Ok(Self(workers))
    }
}

impl BatchSource for ReadAhead {
    fn fill(&mut self, out: &mut FrameBatch) -> Result<()> {
        let full = self.0.take(out.task().cancel_token())?;
        self.0.submit(std::mem::replace(out, full))
    }
}
