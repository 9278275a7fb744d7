//! Remembering a failure, so that work which has lost records goes no further.

use crate::error::{Error, Result};

/// The message of the first step that failed or panicked, if one has.
#[derive(Default)]
pub(crate) struct FailureLatch(Option<std::borrow::Cow<'static, str>>);

impl FailureLatch {
    #[inline]
    pub(crate) fn has_failed(&self) -> bool {
        self.0.is_some()
    }

    /// Runs `step`, unless an earlier one has failed: then the result is [`Error::AlreadyFailed`].
    #[inline]
    pub(crate) fn run<T>(&mut self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(cause) = &self.0 {
            return Err(Error::AlreadyFailed { cause: cause.to_string() });
        }
        // This cause stays if the step never returns.
        self.0 = Some("a panic".into());
        let outcome = step();
        self.0 = outcome.as_ref().err().map(|error| error.to_string().into());
        outcome
    }
}
