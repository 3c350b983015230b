//! Finds a way to write the type of each value that a cell has stored.
//!
//! Most are spelled from the name that the worker reports. rustc knows the public path behind a
//! private one. For the rest there are the user's annotation, and then evcxr's analyser.

use super::Evaluator;
use super::plan::{Binding, Plan, Type, in_cell_crate, types};
use super::rustc::{Goal, Job};
use anyhow::Result;
use cargo_metadata::diagnostic::Diagnostic;
use cuprite_doctor::wire::Key;
use std::collections::{BTreeMap, BTreeSet};

/// Errors of a path that leads to nothing that a cell can use.
const DEAD_ENDS: [&str; 6] = ["E0412", "E0425", "E0432", "E0433", "E0573", "E0658"];
const PRIVATE: &str = "E0603";

impl Evaluator {
    /// `stored` has each value's `type_name`. Those that cannot be written are left out.
    pub(super) fn name_types(
        &mut self,
        plan: &Plan,
        stored: &[(Key, String)],
    ) -> Result<BTreeMap<Key, Type>> {
        let is_new = |(key, name): &&(Key, String)| {
            let known = self.notebook.values.get(key);
            known.is_none_or(|value| value.of_type.name != *name) && types::has_name(name)
        };
        let stored: Vec<&(Key, String)> = stored.iter().filter(is_new).collect();
        let paths = stored
            .iter()
            .flat_map(|(_, name)| types::unknown_paths(name, &plan.items));
        // rustc searches every crate that it is given for each path, which takes time.
        let is_of_std = |path: &&str| {
            ["alloc::", "core::", "std::"]
                .iter()
                .any(|name| path.starts_with(name))
        };
        let (of_std, others) = paths.partition(is_of_std);
        self.learn_paths(of_std, Goal::CheckWithStdOnly)?;
        self.learn_paths(others, Goal::Check)?;

        let mut named = BTreeMap::new();
        for (key, name) in stored {
            let spelled = Type::spell(name, &plan.items, &self.public_paths);
            let binding = plan
                .body
                .bindings
                .iter()
                .find(|binding| plan.slots.keys[binding.slot] == *key);
            let found = match (spelled.filter(|_| !types::is_ambiguous(name)), binding) {
                (None, Some(binding)) => self.written_type(plan, binding)?.map(|written| Type {
                    name: name.clone(),
                    written,
                }),
                (spelled, _) => spelled,
            };
            named.extend(found.map(|found| (*key, found)));
        }
        Ok(named)
    }

    /// Has rustc try each path on a line of its own.
    fn learn_paths(&mut self, mut paths: BTreeSet<&str>, goal: Goal) -> Result<()> {
        paths.retain(|path| !self.public_paths.contains_key(*path));
        if paths.is_empty() {
            return Ok(());
        }
        let aliases = paths
            .iter()
            .enumerate()
            .map(|(index, path)| format!("type T{index} = {path};\n"));
        let source = aliases.collect::<String>() + "extern crate alloc;";
        let job = Job {
            source: &source,
            goal,
            uses_runtime: false,
            is_repeatable: true,
        };
        let errors = self.compiler.compile(&job)?.errors;
        for (index, path) in paths.into_iter().enumerate() {
            let is_on_line = |error: &&Diagnostic| {
                let mut spans = error.spans.iter().filter_map(in_cell_crate);
                spans.any(|span| span.line_start == index + 1)
            };
            let own: Vec<&Diagnostic> = errors.iter().filter(is_on_line).collect();
            self.public_paths
                .insert(path.into(), public_path(path, &own));
        }
        Ok(())
    }

    fn written_type(&mut self, plan: &Plan, binding: &Binding) -> Result<Option<String>> {
        if binding.annotation.is_some() {
            return Ok(binding.annotation.clone());
        }
        let mut block = format!("{{\n{}", self.notebook.variable_declarations());
        for statement in &plan.body.statements {
            block += &format!("{};\n", statement.node);
        }
        block += &format!("r#{} }}", binding.name);
        self.evcxr.infer_type(&plan.items.declarations(), &block)
    }
}

fn public_path(path: &str, errors: &[&Diagnostic]) -> Option<String> {
    let has_code = |error: &Diagnostic, codes: &[&str]| {
        error
            .code
            .as_ref()
            .is_some_and(|code| codes.contains(&code.code.as_str()))
    };
    let found = match errors.iter().find(|error| has_code(error, &[PRIVATE])) {
        Some(error) => {
            let suggestions = error.children.iter().flat_map(|child| &child.spans);
            let mut paths = suggestions.filter_map(|span| span.suggested_replacement.as_deref());
            paths.next()?.trim()
        }
        None if errors.iter().any(|error| has_code(error, &DEAD_ENDS)) => return None,
        None => path,
    };
    // A cell can name `alloc` only after `extern crate alloc`.
    Some(match found.split_once("::")? {
        ("alloc" | "core", rest) => format!("::std::{rest}"),
        _ => format!("::{found}"),
    })
}
