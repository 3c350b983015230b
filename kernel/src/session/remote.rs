//! The thread that owns the evaluator, which starts in the background so that the kernel answers at once.

use crate::evaluator::{Evaluator, Links, interrupted};
use crate::protocol::Exception;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

type Job = Box<dyn FnOnce(Result<&mut Evaluator, Exception>) + Send>;

pub struct Remote {
    /// A job that is taken back before it starts is cancelled.
    jobs: Sender<Arc<Mutex<Option<Job>>>>,
    links: Links,
}

impl Remote {
    pub fn start(links: &Links) -> std::io::Result<Self> {
        let ((jobs, queue), own) = (mpsc::channel::<Arc<Mutex<Option<Job>>>>(), links.clone());
        // The analyser recurses deeply.
        std::thread::Builder::new()
            .stack_size(512 << 20)
            .spawn(move || {
                let mut evaluator = Evaluator::start(&own);
                let mut waiting = queue.try_recv().ok();
                if let (Ok(evaluator), None) = (&mut evaluator, &waiting) {
                    evaluator.warm_up();
                }
                while let Some(slot) = waiting.take().or_else(|| queue.recv().ok()) {
                    // The user may have mended what the last start complained of.
                    evaluator = evaluator.or_else(|_| Evaluator::start(&own));
                    let job = crate::lock(&slot).take();
                    let ready = evaluator
                        .as_mut()
                        .map_err(|error| Exception::new("SetupError", format!("{error:#}")));
                    let _ = catch_unwind(AssertUnwindSafe(|| job.map(|job| job(ready))));
                }
            })?;
        Ok(Self {
            jobs,
            links: links.clone(),
        })
    }

    pub fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Evaluator) -> T + Send + 'static,
    ) -> Result<T, Exception> {
        let (sender, result) = mpsc::channel();
        let job: Job = Box::new(move |evaluator| drop(sender.send(evaluator.map(work))));
        let slot = Arc::new(Mutex::new(Some(job)));
        let is_alive = self.jobs.send(Arc::clone(&slot)).is_ok();
        loop {
            match result.recv_timeout(Duration::from_millis(50)) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout)
                    if self.links.interrupts.is_requested()
                        && crate::lock(&slot).take().is_some() =>
                {
                    return Err(interrupted());
                }
                Err(RecvTimeoutError::Timeout) if is_alive && Arc::strong_count(&slot) > 1 => {}
                Err(_) => {
                    return result.try_recv().unwrap_or_else(|_| {
                        Err(Exception::new(
                            "InternalError",
                            "the kernel failed on this cell; Jupyter's log has the details",
                        ))
                    });
                }
            }
        }
    }
}
