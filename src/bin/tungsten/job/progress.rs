//! The progress bar on standard error.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::output::OutputFile;

pub struct Progress {
    pub(super) bar: ProgressBar,
}

impl Progress {
    /// The bar hides by itself when standard error is not a terminal.
    pub(super) fn new(quiet: bool) -> Self {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        Self { bar: bar.with_finish(ProgressFinish::AndClear) }
    }

    /// Starts the bar again, for a phase that will count this many bytes.
    pub fn begin(&self, phase: &'static str, bytes: Option<u64>) {
        let template = match bytes {
            Some(_) => "{msg} {wide_bar} {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
            None => "{msg} {bytes}, {bytes_per_sec}",
        };
        self.bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        self.bar.set_length(bytes.unwrap_or(0));
        self.bar.reset();
        self.bar.set_message(phase);
    }

    /// Has the bar follow `output`, which will take this many bytes.
    pub fn follow(&self, output: &mut OutputFile, bytes: Option<u64>) {
        self.begin("writing", bytes);
        output.show_on(self.bar.clone());
        self.make_way_for(output);
    }

    /// Takes the bar off a terminal that rows are about to be printed to.
    pub fn make_way_for(&self, output: &OutputFile) {
        if output.is_terminal() {
            self.bar.finish_and_clear();
            self.bar.set_draw_target(ProgressDrawTarget::hidden());
        }
    }
}
