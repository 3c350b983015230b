//! Writes the user's statements, with what stores their variables.

use super::{Writer, spelled};
use crate::evaluator::mapped::{Edit, insert};
use crate::evaluator::notebook::Settings;
use crate::evaluator::plan::body::{Binding, Closure, Ending, Statement};
use crate::evaluator::plan::choices::Showing;
use crate::evaluator::plan::closures::Leniency;
use crate::evaluator::plan::{Owner, Role, Slot, item, moves};
use crate::evaluator::syntax::{self, span};
use ra_ap_syntax::SyntaxKind;

impl Writer<'_> {
    pub(super) fn watch(&mut self, slot: Slot, name: &str) {
        self.attempt(
            Role::Watch(slot),
            &format!("let cuprite_watch_{slot} = &{name};"),
        );
        self.watches.push(slot);
    }

    /// Each `let` opens a block, at whose end its variables are stored. That is where `main` would
    /// drop them, so all that borrows them is gone by then.
    pub(super) fn statements(&mut self) {
        let body = &self.plan.body;
        let loads = self.plan.loads.visible();
        let late: Vec<_> = loads
            .filter_map(|load| Some((self.choices.late_load(load, self.plan)?, load)))
            .collect();
        for (index, statement) in body.statements.iter().enumerate() {
            for (_, load) in late.iter().filter(|(first, _)| *first == index) {
                self.out.line(&format!(
                    "{} = ::cuprite_cell::take({});",
                    spelled(&load.name),
                    load.slot
                ));
            }
            for binding in statement
                .last_uses
                .iter()
                .map(|&index| &body.bindings[index])
            {
                let (name, slot) = (spelled(&binding.name), binding.slot);
                self.attempt(
                    Role::PutIfCopy(slot),
                    &format!("(&::cuprite_cell::Probe(&{name})).cuprite_put({slot});"),
                );
            }
            if !statement.bindings.is_empty() {
                self.out.line("{");
            }
            self.statement(statement);
        }
        if !self.plan.after.is_empty() {
            self.out.line(self.plan.after);
        }
        for slot in std::mem::take(&mut self.watches) {
            self.attempt(
                Role::Watch(slot),
                &format!("let _cuprite_watched = cuprite_watch_{slot};"),
            );
        }
        self.out.line("cuprite_host.reach_end();");
        let put_early: Vec<usize> = body
            .statements
            .iter()
            .flat_map(|statement| statement.last_uses.clone())
            .collect();
        for statement in body
            .statements
            .iter()
            .rev()
            .filter(|statement| !statement.bindings.is_empty())
        {
            let has_run = !self.choices.waits(statement, self.plan);
            for index in statement.bindings.clone().rev().filter(|_| has_run) {
                let binding = &body.bindings[index];
                if !put_early.contains(&index) || !self.choices.allow(Role::PutIfCopy(binding.slot))
                {
                    self.put(binding);
                }
            }
            self.out.line("}");
        }
    }

    pub(super) fn put(&mut self, binding: &Binding) {
        let is_stored = binding.is_needed && self.choices.recipe(binding).is_none();
        let (true, Ok(index)) = (is_stored, self.choices.wrapper(binding)) else {
            return;
        };
        let (name, slot) = (spelled(&binding.name), binding.slot);
        let text = match binding.wrappers.get(index) {
            Some(wrapper) => format!(
                "::cuprite_cell::put::<{}>({slot}, {}({name}));",
                wrapper.type_text, wrapper.function
            ),
            None => format!("::cuprite_cell::put({slot}, {name});"),
        };
        self.attempt(Role::Put(slot, index), &text);
    }

    fn statement(&mut self, statement: &Statement) {
        let range = span(&statement.node);
        if statement.node.kind() == SyntaxKind::MACRO_RULES {
            self.out.quote(
                &item::unexported(&self.plan.code.slice(range)),
                Owner::Statement,
            );
            return self.out.line("");
        }
        let mut edits = statement.edits.clone();
        if !self.choices.returns_nothing {
            edits.extend(moves::bare_returns(&statement.node));
        }
        let bindings = &self.plan.body.bindings[statement.bindings.clone()];
        let owner = bindings
            .first()
            .map_or(Owner::Statement, |first| Owner::Variable(first.slot));
        for binding in bindings {
            if let Some(closure) = &binding.closure {
                edits.extend(self.prepare_closure(binding, closure));
            }
            if self.choices.leniencies.contains_key(&binding.slot) {
                for (range, shape) in &binding.traced {
                    let [_, before, after] = shape.loosened(Leniency::Detached);
                    edits.extend([insert(range.start, before), insert(range.end, after)]);
                }
            }
        }
        if self.choices.waits(statement, self.plan) {
            return;
        }
        match statement.ending {
            Ending::Complete => {}
            Ending::Shown if self.choices.showing != Showing::Never => {
                let (before, after) = self.around_tail();
                edits.insert(0, insert(range.start, before));
                edits.push(insert(range.end, after));
            }
            _ => edits.push(insert(range.end, ";")),
        }

        let mut done = range.start;
        let mut refreshes = self.refreshes(statement);
        refreshes.sort();
        let ends = refreshes.into_iter().map(|(end, text)| (end, Some(text)));
        for (end, refresh) in ends.chain([(range.end, None)]) {
            let within: Vec<Edit> = edits
                .extract_if(.., |(edit, _)| edit.start <= end)
                .collect();
            let shifted = within
                .into_iter()
                .map(|(edit, text)| (edit.start - done..edit.end - done, text));
            self.out.quote(
                &self.plan.code.slice(done..end).edited(shifted.collect()),
                owner,
            );
            if let Some(text) = refresh {
                self.out.attempt(Role::Refresh(end), &text);
            }
            done = end;
        }
        self.out.line("");
    }

    /// Plain data that the cell moves is copied after each assignment, so that an interrupted
    /// loop leaves it at its last turn.
    fn refreshes(&self, statement: &Statement) -> Vec<(usize, String)> {
        let refresh = |&(end, slot): &(usize, Slot)| {
            let load = self
                .plan
                .loads
                .values
                .iter()
                .find(|load| load.slot == slot)?;
            let is_wanted = load.is_plain
                && self.choices.puts_back(load)
                && self.choices.allow(Role::Refresh(end));
            is_wanted.then(|| {
                (
                    end,
                    format!(
                        " ::cuprite_cell::snapshot({slot}, &{});",
                        spelled(&load.name)
                    ),
                )
            })
        };
        statement.assignments.iter().filter_map(refresh).collect()
    }

    /// Writes what comes before a closure's `let`, and returns any changes to that.
    fn prepare_closure(&mut self, binding: &Binding, closure: &Closure) -> Vec<Edit> {
        if binding.is_needed && self.choices.recipe(binding).is_some() {
            for holding in closure
                .copies
                .iter()
                .filter(|holding| self.choices.allow(Role::Hold(holding.slot)))
            {
                let (name, slot) = (spelled(&holding.name), holding.slot);
                self.attempt(
                    Role::Hold(slot),
                    &format!("(&::cuprite_cell::Probe(&{name})).cuprite_hold({slot});"),
                );
                if holding.is_watched {
                    self.watch(slot, &name);
                }
            }
        }
        let leniency: Option<&Leniency> = self.choices.leniencies.get(&binding.slot);
        let places = [closure.name_end, closure.range.start, closure.range.end];
        let texts = leniency
            .into_iter()
            .flat_map(|leniency| closure.shape.loosened(*leniency));
        places
            .into_iter()
            .zip(texts)
            .map(|(at, text)| insert(at, text))
            .collect()
    }

    /// The last expression is borrowed, so that showing a variable does not move it.
    fn around_tail(&self) -> (String, String) {
        let Settings {
            format,
            shows_types,
            ..
        } = self.settings;
        if format.is_none() && !shows_types && self.choices.showing == Showing::ByMethod {
            return (
                "::cuprite_cell::result(&(".into(),
                ")).evcxr_display();".into(),
            );
        }
        let (prefix, type_name) = match shows_types {
            true => (": {} = ", "::std::any::type_name_of_val(value), "),
            false => ("", ""),
        };
        let format = format!(
            "{prefix}{}",
            syntax::one_line(format.as_deref().unwrap_or("{:?}"))
        );
        let show = format!("cuprite_host.show(::std::format_args!({format:?}, {type_name}value))");
        (
            "match ::cuprite_cell::result(&(".into(),
            format!(")) {{ value => {show} }};"),
        )
    }
}
