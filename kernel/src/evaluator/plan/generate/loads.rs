//! Writes what comes before and after the statements' closure: it takes values and gives them back.

use super::{Writer, keyword, spelled};
use crate::evaluator::mapped::insert;
use crate::evaluator::notebook::Content;
use crate::evaluator::plan::loads::{Audience, Load, Replay};
use crate::evaluator::plan::{Owner, Role};

impl Writer<'_> {
    pub(super) fn loads(&mut self) {
        let loads = &self.plan.loads;
        for Load { slot, of_type, .. } in &loads.values {
            self.attempt(
                Role::Load(*slot),
                &format!("::cuprite_cell::check::<{}>({slot});", of_type.written),
            );
        }
        if !loads.values.is_empty() {
            self.out.line("if cuprite_host.has_mismatch() { return; }");
        }
        let mut replays = loads.replays.iter().peekable();
        for (position, load) in loads.values.iter().enumerate() {
            while let Some(replay) = replays.next_if(|replay| replay.position == position) {
                self.define_replay(replay);
            }
            if !matches!(load.audience, Audience::Holder(_)) {
                self.load(load);
            }
        }
        replays.for_each(|replay| self.define_replay(replay));
        for hidden in loads
            .values
            .iter()
            .filter(|load| load.audience == Audience::Closures)
        {
            // The cell's own mention of the name must not find the closures' value.
            let is_gone = loads.visible().all(|load| load.name != hidden.name);
            if is_gone && self.plan.body.usage.mentioned.contains(&hidden.name) {
                self.out
                    .line(&format!("let {}: ();", spelled(&hidden.name)));
            }
        }
    }

    fn load(&mut self, load: &Load) {
        let (name, slot) = (spelled(&load.name), load.slot);
        if !self.choices.allow(Role::Load(slot))
            || self.choices.late_load(load, self.plan).is_some()
        {
            return;
        }
        let (keyword, written) = (keyword(load.is_mutable), &load.of_type.written);
        self.attempt(
            Role::Load(slot),
            &format!("{keyword} {name} = ::cuprite_cell::take::<{written}>({slot});"),
        );
        let usage = &self.plan.body.usage;
        // An assigned array is copied too, in case its new value cannot be computed.
        let is_at_risk = !self.choices.borrows(load)
            || load.of_type.is_array() && usage.assigned.contains(&load.name);
        if load.is_plain && is_at_risk && !usage.dropped.contains(&load.name) {
            self.attempt(
                Role::Snapshot(slot),
                &format!("::cuprite_cell::snapshot({slot}, &{name});"),
            );
        }
        // A macro goes on seeing the variable when another has taken its name.
        if load.audience != Audience::Cell && self.choices.borrows(load) {
            self.out
                .write(&format!("macro_rules! cuprite_keep_{slot} {{ () => {{ "));
            self.out.attempt(
                Role::Keep(slot),
                &format!("::cuprite_cell::keep({slot}, {name})"),
            );
            self.out.line(" } }");
        }
    }

    pub(super) fn keep(&mut self, load: &Load) {
        let slot = load.slot;
        if !self.choices.borrows(load) || !self.choices.allow(Role::Load(slot)) {
            return;
        }
        let text = match load.audience {
            Audience::Cell => format!("::cuprite_cell::keep({slot}, {});", spelled(&load.name)),
            _ => format!("cuprite_keep_{slot}!();"),
        };
        self.attempt(Role::Keep(slot), &text);
    }

    /// Defines a macro that makes a kept closure again. Its copies are loaded within another
    /// macro, whose hygiene hides them from all else.
    fn define_replay(&mut self, replay: &Replay) {
        let Replay { recipe, slot, .. } = replay;
        self.out.line("macro_rules! cuprite_define { () => {");
        for load in &self.plan.loads.values {
            if load.audience == Audience::Holder(*slot) {
                self.load(load);
            }
        }
        self.out.line(&format!(
            "macro_rules! cuprite_closure_{slot} {{ ($cuprite_name:ident) => {{"
        ));
        for capture in &recipe.captures {
            if let Content::Closure(inner) = &capture.variable.content {
                let mut replays = self.plan.loads.replays.iter();
                let inner = replays
                    .find(|replay| replay.recipe.key == inner.key)
                    .map_or(0, |replay| replay.slot);
                self.out.line(&format!(
                    "cuprite_closure_{inner}!({});",
                    spelled(&capture.name)
                ));
            }
        }
        let leniency = self.choices.leniencies.get(slot);
        let [annotation, before, after] = leniency
            .map(|leniency| recipe.shape.loosened(*leniency))
            .unwrap_or_default();
        self.out.write(&format!(
            "{} $cuprite_name{annotation} = ",
            keyword(recipe.shape.is_mutable)
        ));
        let length = recipe.source.text.len();
        let source = recipe
            .source
            .edited(vec![insert(0, before), insert(length, after)]);
        self.out.quote(&source, Owner::Variable(*slot));
        self.out.line(";\n} }\n} }\ncuprite_define!();");
    }
}
