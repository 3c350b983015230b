//! Compiles a plan, and tries again for as long as rustc refuses only what the notebook added.

use super::errors::Renderer;
use super::plan::{
    Choices, Kind, Listing, Owner, Plan, Refusal, Role, Verdict, generate, in_cell_crate,
    is_users_own, revise,
};
use super::rustc::{Compiled, Goal, Job};
use super::{Evaluator, Failed};
use crate::protocol::Exception;
use cargo_metadata::diagnostic::Diagnostic;

const TOKIO: &str = r#":dep tokio = { version = "1.34", features = ["rt", "rt-multi-thread"] }"#;
/// The crates that `extern crate` finds without a `:dep`.
const BUILT_IN_CRATES: [&str; 7] = [
    "alloc",
    "core",
    "cuprite",
    "plotters",
    "proc_macro",
    "self",
    "std",
];

/// A cell that is ready to run.
pub struct Built {
    pub plan: Plan,
    pub choices: Choices,
    pub listing: Listing,
    pub compiled: Compiled,
}

impl Evaluator {
    pub(super) fn build(&mut self, mut plan: Plan) -> Result<Built, Failed> {
        self.provide_crates(&plan)?;
        plan.definitions = self.define_kernels(&plan)?;
        let mut choices = Choices::new(&plan, &self.notebook.settings);
        // The errors of the code as it was written, if a changed form of it is being tried.
        let mut first_errors = None;
        loop {
            if choices.is_async && !self.compiler.dependencies.has("tokio") {
                self.add_dependency(TOKIO)?;
            }
            let (listing, compiled) =
                self.compile(&plan, &choices, Goal::Build(&self.opt_level(&plan)))?;
            if compiled.errors.is_empty() {
                return Ok(Built {
                    plan,
                    choices,
                    listing,
                    compiled,
                });
            }
            let verdict = revise(&plan, &listing, &compiled.errors, &mut choices);
            if verdict == Verdict::Retry {
                continue;
            }
            if self.may_be_kept_too_long(&compiled.errors, &plan, &listing)
                && self.refuse_borrower(&plan, &mut choices)?
            {
                continue;
            }
            let errors = first_errors
                .take()
                .unwrap_or_else(|| self.render(&plan, &choices, &listing, &compiled.errors));
            if !super::plan::loosen(&plan, &listing, &compiled.errors, &mut choices) {
                return Err(errors.into());
            }
            first_errors = Some(errors);
        }
    }

    fn opt_level(&self, plan: &Plan) -> String {
        let needed = if plan.is_light { "0" } else { "2" };
        self.notebook
            .settings
            .opt_level
            .clone()
            .unwrap_or(needed.into())
    }

    fn compile(
        &mut self,
        plan: &Plan,
        choices: &Choices,
        goal: Goal,
    ) -> Result<(Listing, Compiled), Failed> {
        let listing = generate(plan, choices, &self.notebook.settings);
        let compiled = self.compiler.compile(&Job {
            source: &listing.text,
            goal,
            uses_runtime: choices.has_prelude,
            is_repeatable: plan.is_repeatable,
        })?;
        Ok((listing, compiled))
    }

    /// Adds the crates that the cell names by `extern crate`, and rebuilds those on disk.
    fn provide_crates(&mut self, plan: &Plan) -> Result<(), Failed> {
        for item in plan.items.iter().filter(|item| plan.is_fresh(item)) {
            if let Kind::ExternCrate(name) = &item.kind
                && !BUILT_IN_CRATES.contains(&name.as_str())
                && !self.compiler.dependencies.has(name)
            {
                self.add_dependency(&format!(":dep {name} = \"*\""))?;
            }
        }
        if self.compiler.dependencies.has_local_crate {
            self.add_dependency("")?;
        }
        Ok(())
    }

    /// Whether storing a variable may be what makes a borrow last too long, though rustc points elsewhere.
    fn may_be_kept_too_long(&self, errors: &[Diagnostic], plan: &Plan, listing: &Listing) -> bool {
        let mut own = errors
            .iter()
            .filter(|error| is_users_own(error, plan, listing));
        own.any(super::plan::needs_static)
    }

    /// Finds by bisection a variable that cannot be kept. Returns false if keeping none does not help.
    fn refuse_borrower(&mut self, plan: &Plan, choices: &mut Choices) -> Result<bool, Failed> {
        let suspects = plan.possible_borrowers(choices);
        let mut fails_when_keeping = |count: usize| -> Result<bool, Failed> {
            let mut trial = choices.clone();
            suspects[count..]
                .iter()
                .for_each(|role| trial.refuse(*role, Refusal::Borrows));
            let (listing, compiled) = self.compile(plan, &trial, Goal::Check)?;
            Ok(self.may_be_kept_too_long(&compiled.errors, plan, &listing))
        };
        if suspects.is_empty() || fails_when_keeping(0)? {
            return Ok(false);
        }
        let (mut passing, mut failing) = (0, suspects.len());
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            *(if fails_when_keeping(middle)? {
                &mut failing
            } else {
                &mut passing
            }) = middle;
        }
        choices.refuse(suspects[passing], Refusal::Borrows);
        Ok(true)
    }

    fn render(
        &mut self,
        plan: &Plan,
        choices: &Choices,
        listing: &Listing,
        errors: &[Diagnostic],
    ) -> Exception {
        let own = errors
            .iter()
            .filter(|error| is_users_own(error, plan, listing));
        // An earlier function that no longer compiles is of no concern to a cell that does not use it.
        let is_in_unused_item = |error: &Diagnostic| {
            let mut spans = error.spans.iter().filter_map(in_cell_crate);
            spans.all(|span| match listing.owner(span.byte_start as usize) {
                Some(Owner::Item(number)) => plan.reached.iter().all(|item| item.number != number),
                _ => false,
            })
        };
        self.last_errors = own
            .filter(|error| !is_in_unused_item(error))
            .cloned()
            .collect();
        if self.last_errors.is_empty() {
            self.last_errors = errors.into();
        }
        let notebook = &self.notebook;
        let missing = |name: &str| {
            if notebook
                .users_of(&plan.stale)
                .iter()
                .any(|stale| stale == name)
            {
                return Some(format!(
                    "`{name}` has a type that this cell redefines, so it has to be made again"
                ));
            }
            let mut refused = plan
                .loads
                .values
                .iter()
                .filter(|load| !choices.allow(Role::Load(load.slot)));
            match refused.find(|load| load.name == name) {
                Some(load) => Some(format!(
                    "`{name}` has the type `{}`, which cannot be written here",
                    load.of_type.shown()
                )),
                None => notebook
                    .fate_of(name)
                    .filter(|_| !plan.body.binds(name) || plan.body.usage.mentioned.contains(name)),
            }
        };
        let renderer = Renderer {
            listing,
            variables: &notebook.shown_types(),
            missing: &missing,
        };
        renderer.compile_errors(&self.last_errors)
    }
}
