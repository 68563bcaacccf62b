//! Long work without the GIL, with Ctrl-C and progress handled on the calling thread.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

use crate::run::{Observer, Progress, on_threads};

/// How often Python's signal handlers get their turn.
pub(super) const TICK: Duration = Duration::from_millis(50);

/// The process that loaded this module.
static HOME: LazyLock<u32> = LazyLock::new(std::process::id);

pub(super) fn remember_process() {
    LazyLock::force(&HOME);
}

/// How many threads a call must start for itself. A forked process, as `multiprocessing` makes, has
/// rayon's shared pool without its threads, and would wait for them for ever.
pub(super) fn own_threads() -> Option<usize> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    (std::process::id() != *HOME).then(cores)
}

struct ProgressRelay<'a> {
    sender: Sender<Progress>,
    stop: &'a AtomicBool,
}

impl Observer for ProgressRelay<'_> {
    fn progress(&self, progress: &Progress) {
        _ = self.sender.send(*progress);
    }

    fn interrupted(&self) -> bool {
        self.stop.load(Relaxed)
    }
}

/// Runs `work` on another thread, and returns its result and whether Ctrl-C cut it short.
///
/// A true answer from `callback` stops the work. So does any other exception, which is then raised.
pub(super) fn watched<T: Send>(
    py: Python<'_>,
    callback: Option<&Py<PyAny>>,
    work: impl FnOnce(&dyn Observer) -> crate::Result<T> + Send,
) -> PyResult<(T, bool)> {
    let (stop, mut raised) = (&AtomicBool::new(false), None);
    let wants_stop = |py: Python<'_>, progress: Option<Progress>| {
        py.check_signals()?;
        callback.zip(progress).map_or(Ok(false), |(callback, p)| {
            let answer = callback.call1(py, (p.seconds, p.value, p.bound, p.nodes))?;
            answer.is_truthy(py)
        })
    };
    let result = py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = channel();
            let worker = scope
                .spawn(move || on_threads(own_threads(), || work(&ProgressRelay { sender, stop })));
            loop {
                let progress = match receiver.recv_timeout(TICK) {
                    Err(RecvTimeoutError::Disconnected) => break worker.join(),
                    _ if raised.is_some() => continue,
                    received => received.ok(),
                };
                // On a daemon thread the interpreter may be shutting down.
                let answer = Python::try_attach(|py| wants_stop(py, progress)).unwrap_or(Ok(true));
                stop.fetch_or(!matches!(answer, Ok(false)), Relaxed);
                raised = answer.err();
            }
        })
    });
    let result = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    match raised {
        Some(error) if !error.is_instance_of::<PyKeyboardInterrupt>(py) => Err(error),
        interrupt => Ok((result?, interrupt.is_some())),
    }
}
