//! Ctrl-C, SIGTERM and SIGHUP. They end the process at once, unless there are named files to remove first.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::{flag, low_level};
use tungsten::CancelToken;

static CANCELLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn token() -> CancelToken {
    CANCELLED.clone().into()
}

/// From now on a first signal cancels the [`token`], so that the job unwinds. A second one ends the process.
pub fn defer() -> io::Result<()> {
    static DEFERRED: AtomicBool = AtomicBool::new(false);
    if !DEFERRED.swap(true, Ordering::Relaxed) {
        let hangup = (!is_hangup_ignored()).then_some(libc::SIGHUP);
        for signal in [libc::SIGINT, libc::SIGTERM].into_iter().chain(hangup) {
            flag::register_conditional_default(signal, CANCELLED.clone())?;
            flag::register_usize(signal, SIGNAL.clone(), signal as usize)?;
            flag::register(signal, CANCELLED.clone())?;
        }
    }
    Ok(())
}

/// Whether the job runs under `nohup`, and must outlive its terminal. If the system does not say, that is assumed.
fn is_hangup_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_none_or(|ignored| ignored >> (libc::SIGHUP - 1) & 1 == 1)
}

/// A write past the limit on file size then fails like any other, and the job unwinds.
pub fn survive_size_limit() -> io::Result<()> {
    flag::register(libc::SIGXFSZ, Arc::default()).map(drop)
}

/// Dies of a deferred signal, if there was one, so that a calling script stops too.
pub fn resume() {
    if let signal @ 1.. = SIGNAL.load(Ordering::SeqCst) {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
}
