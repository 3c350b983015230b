//! Compiles each `#[kernel]` and `#[elementwise]` function that a cell reaches, before the cell.

use super::errors::{self, Renderer};
use super::plan::gpu::{self, Definition, DeviceCrate, Mark, Refused};
use super::plan::{Item, Listing, Plan};
use super::rustc::{Compiled, Target};
use super::{Evaluator, Failed};
use crate::protocol::Exception;
use anyhow::Context;
use cargo_metadata::diagnostic::Diagnostic;
use std::collections::BTreeMap;
use std::rc::Rc;

impl Evaluator {
    pub(super) fn define_kernels(
        &mut self,
        plan: &Plan,
    ) -> Result<BTreeMap<usize, Definition>, Failed> {
        let mut definitions = BTreeMap::new();
        for item in &plan.reached {
            if let Some(marked) = &item.marked {
                definitions.insert(item.number, self.define(plan, item, marked.mark)?);
            }
        }
        Ok(definitions)
    }

    fn define(&mut self, plan: &Plan, item: &Item, mark: Mark) -> Result<Definition, Failed> {
        let mut source = DeviceCrate::new(&plan.items, item);
        let (listing, ptx) = self.compile_for_gpu(&mut source, mark)?;
        let mut definition = Definition::new(item, &listing, &ptx.name);
        if mark == Mark::Elementwise {
            let listing = source.for_cpu();
            let is_repeatable = source.is_repeatable;
            let native = self
                .compiler
                .compile_kernel(&listing.text, Target::Cpu, is_repeatable)?;
            if !native.errors.is_empty() {
                return Err(self.rendered(&listing, &native.errors).into());
            }
            definition.library = native.library.to_string_lossy().into();
            self.listings.insert(native.name, listing);
        }
        Ok(definition)
    }

    /// Leaves out what a GPU cannot run, for as long as the function may not need it.
    fn compile_for_gpu(
        &mut self,
        source: &mut DeviceCrate,
        mark: Mark,
    ) -> Result<(Listing, Compiled), Failed> {
        loop {
            let listing = source.for_gpu();
            let is_repeatable = source.is_repeatable;
            let compiled =
                self.compiler
                    .compile_kernel(&listing.text, Target::Gpu, is_repeatable)?;
            let refused = if compiled.errors.is_empty() {
                let ptx = std::fs::read_to_string(&compiled.library).context("reading the PTX")?;
                match source.needed_by(&ptx) {
                    None => return Ok((listing, compiled)),
                    Some(refused) => vec![refused],
                }
            } else {
                source.prune(listing, &compiled.errors)
            };
            if !refused.is_empty() {
                return Err(self.refusal(&refused, mark).into());
            }
        }
    }

    /// The first that has plain words, or else rustc's.
    fn refusal(&mut self, refused: &[Refused], mark: Mark) -> Exception {
        let is_dependency = |name: &str| self.compiler.dependencies.has(name);
        let worded = |one| gpu::in_plain_words(one, mark, &is_dependency);
        if let Some((message, place, hint)) = refused.iter().find_map(worded) {
            let mut exception = errors::at("CompileError", &message, &place);
            exception.traceback.push(errors::hint_line(hint));
            return exception;
        }
        let errors = refused.iter().filter_map(|one| match one {
            Refused::Error(listing, error) => Some((listing, error)),
            Refused::ChangingStatic(_) => None,
        });
        let (first, _) = errors.clone().next().expect("a static has plain words");
        let of_first = errors.filter(|(listing, _)| Rc::ptr_eq(listing, first));
        let errors: Vec<Diagnostic> = of_first.map(|(_, error)| (**error).clone()).collect();
        self.rendered(first, &errors)
    }

    fn rendered(&mut self, listing: &Listing, errors: &[Diagnostic]) -> Exception {
        self.last_errors = errors.into();
        let variables = self.variables();
        let missing = |name: &str| {
            variables.contains_key(name).then(|| {
                format!("a function cannot see the notebook's variables; pass `{name}` as an argument, or make it a `const`")
            })
        };
        let renderer = Renderer {
            listing,
            variables: &Default::default(),
            missing: &missing,
        };
        renderer.compile_errors(errors)
    }
}
