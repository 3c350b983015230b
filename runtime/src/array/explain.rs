//! Describes the kernel that makes, or made, an array.

use crate::Array;
use crate::cuda::codegen::Source;
use crate::cuda::variant::{Frame, Lie, Variant};
use crate::graph::{Lowering, State};
use crate::plan::{Action, Origin, Program};
use std::fmt::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The text of [`Array::explain`]. If nothing reads it, it prints itself when it is dropped, so
/// that `y.explain();` works as a statement.
pub struct Explanation {
    text: String,
    was_read: AtomicBool,
}

impl Array {
    /// The operations that make this array, or made it, and their CUDA source.
    pub fn explain(&self) -> Explanation {
        let stored = if let State::Stored(view) = &*self.node.state() {
            Some(view.origin.clone())
        } else {
            None
        };
        let (tense, origin) = stored.map_or_else(
            || ("will be computed", Some(self.pending_origin())),
            |origin| ("was computed", origin),
        );
        let mut text = format!(
            "Array {:?} {} on {}",
            self.dims(),
            self.dtype(),
            self.device()
        );
        match origin.as_deref() {
            None => {
                text += " holds stored values that no fused kernel made: they were loaded or sliced, or come from a library routine."
            }
            Some(Origin {
                program,
                reducer,
                cuda,
            }) => {
                let _ = writeln!(text, " {tense} by one kernel:\n\n{}", listing(program));
                if let Some(reducer) = reducer {
                    let _ = writeln!(text, "  {}(v{})", reducer.name(), program.outputs[0]);
                }
                text += &match cuda {
                    Some(source) => {
                        format!("\nIts CUDA source, without the helper library:\n\n{source}")
                    }
                    None => format!(
                        "\nThe CPU interprets these steps. On a GPU they become this CUDA source:\n\n{}",
                        typical_source(program, *reducer)
                    ),
                };
            }
        }
        Explanation {
            text: text.trim_end().into(),
            was_read: AtomicBool::new(false),
        }
    }

    fn pending_origin(&self) -> Arc<Origin> {
        let mut lowering = Lowering::new(self.dims(), self.device());
        let step = lowering.add(&self.node, self.dtype());
        let mut plan = lowering.plan;
        plan.program.outputs.push(step);
        plan.outputs.push(crate::plan::Access {
            start: 0,
            strides: crate::shape::contiguous(self.dims()),
            itemsize: self.dtype().itemsize(),
        });
        plan.arrange();
        let cuda = self
            .device()
            .gpu()
            .map(|_| Source::new(&plan.program, &Variant::for_map(&plan)).readable());
        Arc::new(Origin {
            program: plan.program,
            reducer: None,
            cuda,
        })
    }
}

fn listing(program: &Program) -> String {
    let line = |(i, step): (usize, &crate::plan::Step)| {
        let args: Vec<String> = step
            .action
            .reads()
            .iter()
            .map(|read| format!("v{read}"))
            .collect();
        let action = match step.action {
            Action::Load { input } => format!("input {input}"),
            Action::Position { .. } => "position".into(),
            Action::Random { .. } => "random bits".into(),
            Action::Scalar { .. } => "scalar".into(),
            Action::Gather { .. } => format!("take({})", args[0]),
            Action::Cast { .. } => format!("astype({})", args[0]),
            Action::Apply { op, .. } => format!("{}({})", op.name(), args.join(", ")),
        };
        format!("  v{i}: {} = {action}", step.dtype)
    };
    program
        .steps
        .iter()
        .enumerate()
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// The source for contiguous arrays.
fn typical_source(program: &Program, reducer: Option<crate::plan::Reducer>) -> String {
    let inputs = program
        .steps
        .iter()
        .filter(|step| {
            matches!(
                step.action,
                Action::Load { .. } | Action::Position { .. } | Action::Random { .. }
            )
        })
        .count();
    let (frame, axes, outputs) = match reducer {
        Some(reducer) => (
            Frame::Reduce {
                unroll: 2,
                reducer,
                along_rows: true,
                split: 1,
                skewed: false,
                read_once: 0,
            },
            2,
            0,
        ),
        None => (Frame::Map { unroll: 2 }, 1, program.outputs.len()),
    };
    let lanes = 16
        / program
            .steps
            .iter()
            .map(|step| step.dtype.itemsize())
            .fold(4, usize::max);
    Source::new(
        program,
        &Variant {
            frame,
            axes,
            wide: false,
            lanes,
            lies: std::iter::repeat_n(Lie::Aligned, inputs + outputs).collect(),
        },
    )
    .readable()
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
