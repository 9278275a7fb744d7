//! A feed that runs on a thread of its own, a few buffers ahead of its reader.

use super::Feed;
use crate::Result;
use crate::memory::Crew;
use crate::sort::Frames;
use crate::sync::{Mutex, lock};

/// Empty buffers go to the thread, and full ones come back.
pub(crate) struct ReadAhead(Crew<Frames>);

impl ReadAhead {
    pub(crate) fn start(feed: Box<dyn Feed>, buffers: Vec<Frames>) -> Result<Self> {
        let feed = Mutex::new(feed);
        let mut crew = Crew::new("tungsten-merge", 1, move |frames| lock(&feed).fill(frames));
        buffers.into_iter().try_for_each(|frames| crew.give(frames))?;
        Ok(Self(crew))
    }
}

impl Feed for ReadAhead {
    fn fill(&mut self, out: &mut Frames) -> Result<()> {
        let full = self.0.take(out.task().cancel_token())?;
        self.0.give(std::mem::replace(out, full))
    }
}
