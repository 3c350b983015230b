//! Writes a cell's crate: the items, and a function that loads values, runs the statements as they
//! were written, and stores what can be kept.

mod loads;
mod statements;

use super::choices::{Choices, Role};
use super::item::{self, Kind};
use super::listing::{Listing, Owner};
use super::{Plan, Slot, gpu};
use crate::evaluator::notebook::Settings;
use cuprite_doctor::wire::CELL_FUNCTION;
use ra_ap_syntax::SyntaxKind;

pub fn generate(plan: &Plan, choices: &Choices, settings: &Settings) -> Listing {
    let mut writer = Writer {
        plan,
        choices,
        settings,
        out: Listing::default(),
        watches: Vec::new(),
    };
    writer.items();
    writer.function();
    writer.out
}

struct Writer<'a> {
    plan: &'a Plan,
    choices: &'a Choices,
    settings: &'a Settings,
    out: Listing,
    /// The watches that have begun.
    watches: Vec<Slot>,
}

/// A variable's name as Rust has to write it.
fn spelled(name: &str) -> String {
    match SyntaxKind::from_keyword(name, ra_ap_syntax::Edition::Edition2024) {
        Some(_) => format!("r#{name}"),
        None => name.into(),
    }
}

fn keyword(is_mutable: bool) -> &'static str {
    if is_mutable { "let mut" } else { "let" }
}

impl Writer<'_> {
    /// Writes a statement on a line of its own, unless it has been refused.
    fn attempt(&mut self, role: Role, text: &str) {
        if self.choices.allow(role) {
            self.out.attempt(role, text);
            self.out.line("");
        }
    }

    fn items(&mut self) {
        let mut items: Vec<_> = match self.choices.has_all_items {
            true => self.plan.items.iter().collect(),
            false => self.plan.reached.iter().collect(),
        };
        items.retain(|item| !self.choices.dropped_items.contains(&item.number));
        items.sort_by_key(|item| item.place_in_crate());
        for item in items {
            let source = gpu::on_host(item, self.plan.definitions.get(&item.number));
            self.out.quote(&source, Owner::Item(item.number));
            self.out.line("");
        }
        if !self.choices.has_prelude {
            return;
        }
        if self.choices.hidden_names.is_empty() {
            return self.out.line("use ::cuprite::prelude::*;");
        }
        // A private item hides a name from those who import the module.
        self.out
            .line("mod cuprite_prelude {\npub use ::cuprite::prelude::*;");
        for name in &self.choices.hidden_names {
            self.out.line(&format!("struct {name};"));
        }
        self.out.line("}\nuse cuprite_prelude::*;");
    }

    fn function(&mut self) {
        self.out.line("#[unsafe(no_mangle)]");
        self.out.line(&format!(
            "pub fn {CELL_FUNCTION}(cuprite_host: &'static dyn ::cuprite_cell::Host) {{"
        ));
        self.out.line(
            "use ::cuprite_cell::{Fallback as _, IfClone as _, IfCopy as _, Otherwise as _};",
        );
        self.out.line("::cuprite_cell::connect(cuprite_host);");
        self.loads();
        self.run();
        for load in &self.plan.loads.values {
            self.keep(load);
        }
        self.out.line("}");
    }

    fn run(&mut self) {
        let error = match self.settings.error_format.as_deref() {
            Some("{:?}") => "DebugCellError",
            Some("{:#?}") => "PrettyCellError",
            _ => "CellError",
        };
        let result = format!("::std::result::Result::<(), ::cuprite_cell::{error}>");
        self.out
            .line(&format!("::cuprite_cell::run(|| -> {result} {{"));
        if self.choices.returns_nothing {
            self.out.line("(|| {");
        }
        if self.choices.is_async {
            self.out.line("::cuprite_cell::async_runtime(|| ::tokio::runtime::Runtime::new().unwrap()).block_on(async {");
        }
        self.prologue();
        self.statements();
        self.epilogue();
        self.store_retyped();
        if self.choices.returns_nothing {
            self.out.line("})();");
        }
        self.out.line(&format!("{result}::Ok(())"));
        self.out.line(if self.choices.is_async {
            "}) });"
        } else {
            "});"
        });
    }

    fn prologue(&mut self) {
        let loads = &self.plan.loads;
        for load in loads
            .visible()
            .filter(|load| self.choices.allow(Role::Load(load.slot)))
        {
            let (name, keyword) = (spelled(&load.name), keyword(load.is_mutable));
            if self.choices.late_load(load, self.plan).is_some() {
                self.out
                    .line(&format!("{keyword} {name}: {};", load.of_type.written));
            }
            if !self.choices.allow(Role::Outlive(load.slot)) {
                self.out.line(&format!("{keyword} {name} = {name};"));
            }
            if let Some(boxed) = load
                .of_type
                .boxed_closure()
                .filter(|_| self.choices.leniencies.contains_key(&load.slot))
            {
                self.out.line(&format!(
                    "{keyword} {name}: {boxed} = ::std::boxed::Box::new({name});"
                ));
            }
            if let Some(literal) = load
                .literal
                .as_ref()
                .filter(|_| self.choices.retyped.contains(&load.slot))
            {
                self.out.line(&format!("{keyword} {name} = {literal};"));
            }
            if load.is_watched {
                self.watch(load.slot, &name);
            }
        }
        for replay in &loads.replays {
            for name in &replay.names {
                self.out.line(&format!(
                    "cuprite_closure_{}!({});",
                    replay.slot,
                    spelled(name)
                ));
            }
        }
        for item in self
            .plan
            .reached
            .iter()
            .filter(|item| !self.plan.is_fresh(item))
        {
            if matches!(&item.kind, Kind::Macro(variables) if !variables.is_empty()) {
                self.out
                    .quote(&item::unexported(&item.source), Owner::Statement);
                self.out.line("");
            }
        }
        if !self.plan.before.is_empty() {
            self.out.line(self.plan.before);
        }
    }

    fn epilogue(&mut self) {
        let body = &self.plan.body;
        let bound_by_statements = body.statements.last().map_or(0, |last| last.bindings.end);
        for binding in &body.bindings[bound_by_statements..] {
            self.put(binding);
        }
        for load in self
            .plan
            .loads
            .visible()
            .filter(|load| self.choices.puts_back(load))
        {
            let (name, slot) = (spelled(&load.name), load.slot);
            self.attempt(
                Role::PutBack(slot),
                &format!("::cuprite_cell::put({slot}, {name});"),
            );
        }
    }

    /// A variable that may have changed is stored with its new type.
    fn store_retyped(&mut self) {
        for load in self
            .plan
            .loads
            .visible()
            .filter(|load| load.is_mutable && self.choices.retyped.contains(&load.slot))
        {
            let (name, slot) = (spelled(&load.name), load.slot);
            self.attempt(
                Role::Retype(slot),
                &format!("::cuprite_cell::put({slot}, {name});"),
            );
        }
    }
}
