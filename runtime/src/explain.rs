//! Describes the kernel that makes, or made, an array.

use crate::array::Array;
use crate::core::device::Device;
use crate::core::plan::{Action, Origin, Program};
use crate::{cuda, graph};
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The text of [`Array::explain`]. If nothing reads it, it prints itself when it is dropped, so
/// that `y.explain();` works as a statement.
pub struct Explanation {
    text: String,
    was_read: AtomicBool,
}

impl Array {
    /// The operations that make this array, or made it, and their CUDA source.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// assert!((v.exp() + 1).explain().contains("exp(v0)"));
    /// ```
    pub fn explain(&self) -> Explanation {
        let account = if self.node.is_pending() {
            describe("will be computed", &self.future_origin())
        } else if let Some(origin) = self.node.origin() {
            describe("was computed", &origin)
        } else {
            "holds stored values that no fused kernel made: they were loaded or sliced, or come \
             from a library routine."
                .into()
        };
        Explanation {
            text: format!("{} {}", self.heading(), account.trim_end()),
            was_read: AtomicBool::new(false),
        }
    }

    fn future_origin(&self) -> Origin {
        let (mut plan, value) = graph::lower(&self.node);
        // SAFETY: the plan is only described.
        unsafe { plan.store_nowhere(value, self.dims()) };
        let reduction = plan.arrange();
        let gpu = match self.device() {
            Device::Gpu(index) => cuda::open(index).ok(),
            Device::Cpu => None,
        };
        Origin {
            source: gpu.map(|gpu| cuda::readable_source(gpu, &plan, reduction)),
            program: plan.program,
        }
    }
}

fn describe(tense: &str, origin: &Origin) -> String {
    let Origin { program, source } = origin;
    let text = format!("{tense} by one kernel:\n\n{}", listing(program));
    match source {
        Some(source) => format!("{text}\nIts CUDA source, without the helper library:\n\n{source}"),
        None => format!(
            "{text}\nThe CPU interprets these steps. On a GPU they become this CUDA source:\n\n{}",
            cuda::typical_source(program)
        ),
    }
}

fn listing(program: &Program) -> String {
    let mut text = String::new();
    for (number, step) in program.steps.iter().enumerate() {
        text += &format!(
            "  v{number}: {} = {}\n",
            step.dtype,
            action_text(step.action)
        );
        if let Action::Fold { body, .. } = step.action {
            let body = listing(&program.bodies[usize::from(body)]);
            text.extend(body.lines().map(|line| format!("    {line}\n")));
        }
    }
    text
}

fn action_text(action: Action) -> String {
    let reads = action.reads().iter().map(|value| format!("v{value}"));
    let reads = reads.collect::<Vec<_>>().join(", ");
    match action {
        Action::Load { input } => format!("input {input}"),
        Action::Position { .. } => "position".into(),
        Action::Random { .. } => "random bits".into(),
        Action::Scalar { .. } => "scalar".into(),
        Action::Roll { input, .. } => format!("roll(input {input})"),
        Action::Fold { reducer, .. } => {
            format!("{} of the last value in a loop of:", reducer.name())
        }
        Action::Reduce { reducer, args } => format!("{}(v{})", reducer.name(), args[0]),
        Action::Gather { .. } => format!("take({reads})"),
        Action::Cast { .. } => format!("astype({reads})"),
        Action::Apply { op, .. } => format!("{}({reads})", op.name()),
    }
}

impl std::ops::Deref for Explanation {
    type Target = str;

    fn deref(&self) -> &str {
        self.was_read.store(true, Relaxed);
        &self.text
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self)
    }
}

impl fmt::Debug for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self)
    }
}

impl Drop for Explanation {
    fn drop(&mut self) {
        if !self.was_read.load(Relaxed) {
            println!("{}", self.text);
        }
    }
}
