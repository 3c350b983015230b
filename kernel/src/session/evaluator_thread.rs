//! The thread that owns the evaluator. It starts in the background, so the kernel answers at once.

use crate::evaluator::{Evaluator, Interrupts, Links, interrupted};
use crate::lock;
use crate::protocol::Exception;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The parser and the analyser recurse deeply.
pub const STACK_SIZE: usize = 512 << 20;
/// How soon a job that is still waiting notices an interrupt.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

type Job = Box<dyn FnOnce(Result<&mut Evaluator, Exception>) + Send>;
/// A job that its sender takes back before it starts is cancelled.
type Slot = Arc<Mutex<Option<Job>>>;

pub struct EvaluatorThread {
    jobs: Sender<Slot>,
    interrupts: Arc<Interrupts>,
}

impl EvaluatorThread {
    pub fn start(links: &Links) -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let interrupts = Arc::clone(&links.interrupts);
        let links = links.clone();
        std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn(move || serve(&queue, &links))?;
        Ok(Self { jobs, interrupts })
    }

    pub fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Evaluator) -> T + Send + 'static,
    ) -> Result<T, Exception> {
        let (sender, receiver) = mpsc::channel();
        let job: Job = Box::new(move |evaluator| drop(sender.send(evaluator.map(work))));
        let slot = Arc::new(Mutex::new(Some(job)));
        let _ = self.jobs.send(Arc::clone(&slot));
        loop {
            // The thread lets go of the slot when it has finished with the job, or has died.
            let is_abandoned = Arc::strong_count(&slot) == 1;
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) if !is_abandoned => {}
                Err(_) => break,
            }
            if self.interrupts.is_requested() && cancel(&slot) {
                return Err(interrupted());
            }
        }
        let message = "the kernel failed on this cell; Jupyter's log has the details";
        Err(Exception::new("InternalError", message))
    }
}

/// Returns whether the job had not started.
fn cancel(slot: &Slot) -> bool {
    lock(slot).take().is_some()
}

fn serve(queue: &Receiver<Slot>, links: &Links) {
    let mut evaluator = Evaluator::start(links);
    let waiting = queue.try_recv().ok();
    if waiting.is_none()
        && let Ok(evaluator) = &mut evaluator
    {
        evaluator.warm_up();
    }
    for slot in waiting.into_iter().chain(queue) {
        // The user may have mended what the last start complained of.
        evaluator = evaluator.or_else(|_| Evaluator::start(links));
        let Some(job) = lock(&slot).take() else {
            continue;
        };
        let ready = evaluator
            .as_mut()
            .map_err(|error| Exception::new("SetupError", format!("{error:#}")));
        let _ = catch_unwind(AssertUnwindSafe(|| job(ready)));
    }
}
