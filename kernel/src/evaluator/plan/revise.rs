//! Reads rustc's errors for those that the generated code caused, and chooses what to try next.

use super::choices::{Choices, Refusal, Role, Showing};
use super::closures::Leniency;
use super::item::{Item, Kind};
use super::listing::{Listing, Owner};
use super::{Plan, Slot, types};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};
use ra_ap_syntax::SyntaxKind;
use std::collections::{BTreeMap, BTreeSet};

/// Errors of a value that is used while it is borrowed.
const CONFLICTS: [&str; 5] = ["E0499", "E0502", "E0503", "E0505", "E0506"];
/// Errors of a borrow that has to last too long.
const ESCAPES: [&str; 7] = [
    "E0373", "E0515", "E0521", "E0597", "E0712", "E0713", "E0716",
];
/// Errors of a value that has not the type for its place.
const MISMATCHES: [&str; 4] = ["E0271", "E0277", "E0308", "E0631"];
/// Errors of a name that is not found. That of a macro has no code.
const UNRESOLVED: [&str; 9] = [
    "E0405", "E0412", "E0422", "E0425", "E0432", "E0433", "E0531", "E0532", "E0599",
];

#[derive(PartialEq)]
pub enum Verdict {
    /// The choices have changed.
    Retry,
    /// The errors are the user's.
    Refuse,
}

pub fn revise(
    plan: &Plan,
    listing: &Listing,
    errors: &[Diagnostic],
    choices: &mut Choices,
) -> Verdict {
    let errors: Vec<Error> = errors
        .iter()
        .map(|error| Error::new(error, listing))
        .collect();
    let (own, caused): (Vec<&Error>, Vec<&Error>) = errors
        .iter()
        .partition(|error| error.refusals(plan).is_empty());
    let before = choices.clone();
    if detach_closures(&errors, plan, choices) {
        return Verdict::Retry;
    }
    if own.is_empty() {
        refuse_roles(&caused, plan, choices);
    }
    if !own.is_empty()
        && choices
            .leniencies
            .values()
            .any(|chosen| *chosen == Leniency::Detached)
    {
        choices
            .leniencies
            .retain(|_, chosen| *chosen != Leniency::Detached);
        choices.may_detach = false;
        return Verdict::Retry;
    }
    for error in &own {
        error.mend(plan, choices);
    }
    if *choices == before {
        Verdict::Refuse
    } else {
        Verdict::Retry
    }
}

/// Changes the cell so as to accept what Rust does not, but a notebook can run. Returns whether
/// there is anything new to try.
pub fn loosen(
    plan: &Plan,
    listing: &Listing,
    errors: &[Diagnostic],
    choices: &mut Choices,
) -> bool {
    let before = choices.clone();
    let own = errors
        .iter()
        .filter(|error| is_users_own(error, plan, listing));
    let own: Vec<Error> = own.map(|error| Error::new(error, listing)).collect();
    for error in &own {
        error.loosen(plan, choices);
    }
    if *choices == before {
        retype_literals(&own, plan, choices);
    }
    *choices != before
}

/// After `let n = 3;`, a program's `v[n]` makes `n` a `usize`. Those that the errors show go first.
fn retype_literals(errors: &[Error], plan: &Plan, choices: &mut Choices) {
    let is_about_numbers = |error: &&Error| {
        let words = ["i32", "f64", "{integer}", "{float}"];
        MISMATCHES.contains(&error.code) && words.iter().any(|word| error.says(word))
    };
    let errors: Vec<&Error> = errors.iter().filter(is_about_numbers).collect();
    let spans = errors
        .iter()
        .flat_map(|error| &error.diagnostic.spans)
        .filter_map(in_cell_crate);
    let lines = spans.flat_map(|span| &span.text).map(|line| &line.text);
    let words: BTreeSet<&str> = lines
        .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .collect();
    let open = plan
        .loads
        .visible()
        .filter(|load| load.literal.is_some() && !choices.retyped.contains(&load.slot));
    let (shown, others): (Vec<_>, Vec<_>) =
        open.partition(|load| words.contains(load.name.as_str()));
    if !errors.is_empty() {
        let chosen = if shown.is_empty() { others } else { shown };
        choices.retyped.extend(chosen.iter().map(|load| load.slot));
    }
}

/// Whether an error is that a borrow has to last for ever.
pub fn needs_static(error: &Diagnostic) -> bool {
    let listing = Listing::default();
    let error = Error::new(error, &listing);
    error.is_about_borrows() && error.says("'static")
}

/// Whether no generated statement has a part in an error.
pub fn is_users_own(error: &Diagnostic, plan: &Plan, listing: &Listing) -> bool {
    Error::new(error, listing).refusals(plan).is_empty()
}

/// A variable that borrows only through the closures that it contains can be kept if they hold
/// copies. Returns whether there is such a one.
fn detach_closures(errors: &[Error], plan: &Plan, choices: &mut Choices) -> bool {
    let mut closures_by_variable: BTreeMap<Option<Role>, Vec<Option<Slot>>> = BTreeMap::new();
    for error in errors.iter().filter(|error| ESCAPES.contains(&error.code)) {
        // rustc does not always say which variable needs the borrow to last.
        let variable = error
            .roles(false)
            .into_iter()
            .find(|role| matches!(role, Role::Put(..)));
        // It points at the first use of what is borrowed, which a watch is.
        let closure = match (error.primary(), variable) {
            (Some(Owner::Variable(slot)), _)
            | (Some(Owner::Generated(Role::Watch(_))), Some(Role::Put(slot, _))) => Some(slot),
            _ => None,
        };
        let closure = closure
            .filter(|slot| plan.has_closure(*slot) && !choices.leniencies.contains_key(slot));
        closures_by_variable
            .entry(variable)
            .or_default()
            .push(closure);
    }
    let curable = closures_by_variable
        .into_values()
        .filter_map(Option::<Vec<Slot>>::from_iter);
    let slots: Vec<Slot> = curable.flatten().filter(|_| choices.may_detach).collect();
    choices
        .leniencies
        .extend(slots.iter().map(|slot| (*slot, Leniency::Detached)));
    !slots.is_empty()
}

fn refuse_roles(errors: &[&Error], plan: &Plan, choices: &mut Choices) {
    let refusals: Vec<(Role, Refusal)> = errors
        .iter()
        .flat_map(|error| error.refusals(plan))
        .collect();
    // A variable that cannot move because it is borrowed may be free once the borrower is not kept.
    let is_blocked = |error: &&&Error| error.code == "E0505" && error.roles(false).is_empty();
    let blocked: Vec<Role> = errors
        .iter()
        .filter(is_blocked)
        .flat_map(|error| error.roles(true))
        .collect();
    let has_other = refusals.iter().any(|(role, _)| !blocked.contains(role));
    for (role, refusal) in refusals {
        if !has_other || !blocked.contains(&role) {
            choices.refuse(role, refusal);
        }
    }
    // After `let x: u8;`, a later cell may give it a value.
    for statement in plan
        .body
        .statements
        .iter()
        .filter(|statement| statement.can_wait)
    {
        let first = &plan.body.bindings[statement.bindings.start];
        if choices.wrapper(first) == Err(Refusal::Unset) {
            choices.waiting.insert(first.slot);
        }
    }
}

struct Error<'a> {
    diagnostic: &'a Diagnostic,
    listing: &'a Listing,
    code: &'a str,
    /// What each of its spans lies in, and whether that span is the primary one.
    owners: Vec<(Owner, bool)>,
}

impl<'a> Error<'a> {
    fn new(diagnostic: &'a Diagnostic, listing: &'a Listing) -> Self {
        let mut error = Self {
            diagnostic,
            listing,
            code: diagnostic.code.as_ref().map_or("", |code| &code.code),
            owners: Vec::new(),
        };
        let owner = |span: &DiagnosticSpan| listing.owner(in_cell_crate(span)?.byte_start as usize);
        for span in &diagnostic.spans {
            error
                .owners
                .extend(owner(span).map(|owner| (owner, span.is_primary)));
        }
        if error.is_about_borrows() {
            let notes = diagnostic.children.iter().flat_map(|child| &child.spans);
            error
                .owners
                .extend(notes.filter_map(owner).map(|owner| (owner, false)));
        }
        error
    }

    fn says(&self, text: &str) -> bool {
        self.diagnostic
            .rendered
            .as_ref()
            .is_some_and(|all| all.contains(text))
    }

    fn is_about_borrows(&self) -> bool {
        CONFLICTS.contains(&self.code)
            || ESCAPES.contains(&self.code)
            || self.diagnostic.message.starts_with("lifetime may not live")
    }

    /// The first name that the message quotes.
    fn subject(&self) -> &str {
        self.diagnostic
            .message
            .split('`')
            .nth(1)
            .unwrap_or_default()
    }

    fn primary(&self) -> Option<Owner> {
        self.owners
            .iter()
            .find(|(_, is_primary)| *is_primary)
            .map(|(owner, _)| *owner)
    }

    fn roles(&self, primary: bool) -> Vec<Role> {
        let role = |(owner, is_primary): &(Owner, bool)| match owner {
            // Any error about a variable may point at where it is declared.
            Owner::Generated(Role::Load(_)) if !is_primary => None,
            Owner::Generated(role) if *is_primary == primary => Some(*role),
            _ => None,
        };
        self.owners.iter().filter_map(role).collect()
    }

    /// The generated statements that are to blame.
    fn refusals(&self, plan: &Plan) -> Vec<(Role, Refusal)> {
        let (primary, secondary) = (self.roles(true), self.roles(false));
        let (roles, refusal) = match self.code {
            "E0382" => (primary, Refusal::Moved),
            "E0381" => (primary, Refusal::Unset),
            _ if self.is_about_borrows() && !secondary.is_empty() => (secondary, Refusal::Borrows),
            _ if self.is_about_borrows() => (primary, Refusal::Borrows),
            // A closure of another kind than its box is blamed where it is written.
            "E0525" => (secondary, Refusal::Unfit),
            _ => (primary, Refusal::Unfit),
        };
        roles
            .into_iter()
            .map(|role| (self.true_role(role, plan), refusal))
            .collect()
    }

    /// A closure that changes a variable has to borrow the variable itself, and not a copy.
    fn true_role(&self, role: Role, plan: &Plan) -> Role {
        let (Role::Watch(watched), Some(Owner::Variable(changer))) = (role, self.primary()) else {
            return role;
        };
        let binding = plan
            .body
            .bindings
            .iter()
            .find(|binding| binding.slot == changer);
        let mut copies = binding
            .and_then(|binding| binding.closure.as_ref())
            .into_iter()
            .flat_map(|closure| &closure.copies);
        if self.code != "E0505" && copies.any(|holding| holding.slot == watched) {
            Role::Hold(watched)
        } else {
            role
        }
    }

    /// Removes what a notebook adds to a program, if that caused the error.
    fn mend(&self, plan: &Plan, choices: &mut Choices) {
        let is_missing_macro = self.diagnostic.message.starts_with("cannot find macro");
        if UNRESOLVED.contains(&self.code) || is_missing_macro {
            choices.has_prelude = true;
            choices.has_all_items = true;
        }
        match self.code {
            "E0659" if types::is_in_prelude(self.subject()) => {
                choices.hidden_names.insert(self.subject().into());
            }
            "E0728"
                if !matches!(self.primary(), Some(Owner::Item(_)))
                    && !self.says_where_not_async() =>
            {
                choices.is_async = true
            }
            "E0282" | "E0283" | "E0284" | "E0790" if self.idle_variable(plan).is_some() => {
                choices.waiting.extend(self.idle_variable(plan))
            }
            "E0282" if choices.showing == Showing::ByMethod && plan.body.shows_value() => {
                choices.showing = Showing::ByDebug;
            }
            "E0119" => choices.dropped_items.extend(self.replaced_block(plan)),
            _ => {}
        }
        if let Some(Owner::Item(number)) = self.primary()
            && let Some(item) = plan.reached.iter().find(|item| item.number == number)
            && is_outdated(item, plan)
        {
            choices.dropped_items.insert(number);
        }
    }

    /// The slot of the `let` that an error is in, if a later cell could run that.
    fn idle_variable(&self, plan: &Plan) -> Option<Slot> {
        let idle = plan
            .body
            .statements
            .iter()
            .filter(|statement| statement.can_wait);
        let mut slots = idle.map(|statement| plan.body.bindings[statement.bindings.start].slot);
        slots.find(|slot| {
            self.primary() == Some(Owner::Variable(*slot))
                && self.diagnostic.message.starts_with("type annotations")
        })
    }

    /// Whether an `.await` stands in a closure or a function of the user's own.
    fn says_where_not_async(&self) -> bool {
        self.owners.iter().any(|(_, is_primary)| !is_primary)
    }

    /// The earlier `impl` that the cell gives again, under another spelling or by a derive.
    fn replaced_block(&self, plan: &Plan) -> Option<usize> {
        let is_involved = |item: &&std::rc::Rc<Item>| {
            self.owners
                .iter()
                .any(|(owner, _)| *owner == Owner::Item(item.number))
        };
        let (new, old): (Vec<_>, Vec<_>) = plan
            .reached
            .iter()
            .filter(is_involved)
            .partition(|item| plan.is_fresh(item));
        let (new, old) = (new.first()?, old.first()?);
        let target = &old.block()?.target;
        let is_same_type =
            new.defines(target) || new.block().is_some_and(|block| block.target == *target);
        is_same_type.then_some(old.number)
    }

    fn loosen(&self, plan: &Plan, choices: &mut Choices) {
        let is_about_types = matches!(self.code, "E0308" | "E0277");
        let leniency = match self.code {
            _ if self.is_about_borrows() => Some(Leniency::Copies),
            _ if is_about_types && self.says("{closure@") => Some(Leniency::Boxed),
            _ => None,
        };
        let spans = self.diagnostic.spans.iter().chain(
            self.diagnostic
                .children
                .iter()
                .flat_map(|child| &child.spans),
        );
        for span in spans.filter_map(in_cell_crate) {
            if let (Some(Owner::Variable(slot)), Some(leniency)) =
                (self.listing.owner(span.byte_start as usize), leniency)
                && plan.has_closure(slot)
            {
                let chosen = choices.leniencies.entry(slot).or_insert(leniency);
                if leniency > *chosen {
                    *chosen = leniency;
                }
            }
        }
        if is_about_types && self.says("Box<dyn Fn") {
            for load in plan
                .loads
                .visible()
                .filter(|load| load.of_type.boxed_closure().is_some())
            {
                choices.leniencies.insert(load.slot, Leniency::Boxed);
            }
        }
        choices.returns_nothing |= self.code == "E0069" && !choices.is_async;
        let last = plan.body.statements.last().map(|last| &last.node);
        let ends_with_macro = last.is_some_and(|last| {
            last.kind() == SyntaxKind::MACRO_EXPR && last.to_string().ends_with('}')
        });
        if ends_with_macro && self.code.is_empty() {
            choices.showing = Showing::Never;
        }
    }
}

/// Whether an earlier item has no name to replace it by, and depends on one that the cell redefines.
fn is_outdated(item: &Item, plan: &Plan) -> bool {
    let is_tied = match &item.kind {
        Kind::Block(block) => block
            .implemented
            .as_ref()
            .is_some_and(|name| plan.changes.stale_types.contains(name)),
        Kind::Import(_) => !item.layout_uses.is_disjoint(&plan.changes.stale_types),
        Kind::Expansion => {
            item.names.is_empty() && !item.uses.is_disjoint(&plan.changes.stale_types)
        }
        _ => false,
    };
    is_tied && !plan.is_fresh(item)
}

/// A span, or the call of the macro that it comes from, if that is in the generated source.
pub fn in_cell_crate(span: &DiagnosticSpan) -> Option<&DiagnosticSpan> {
    if span.file_name.starts_with("cells/") {
        return Some(span);
    }
    in_cell_crate(&span.expansion.as_ref()?.span)
}

impl Plan {
    fn has_closure(&self, slot: Slot) -> bool {
        let is_new = self
            .body
            .bindings
            .iter()
            .any(|binding| binding.slot == slot && binding.shapes().next().is_some());
        is_new
            || self
                .loads
                .replays
                .iter()
                .any(|replay| replay.slot == slot && !replay.recipe.shape.signature.is_empty())
    }

    /// The generated statements that need a value to borrow nothing.
    pub fn possible_borrowers(&self, choices: &Choices) -> Vec<Role> {
        let mut roles = Vec::new();
        let has_lifetime = |name: &str| name.contains(['&', '\'']) || name.contains("dyn ");
        let loads = self
            .loads
            .visible()
            .filter(|load| has_lifetime(&load.of_type.name));
        roles.extend(loads.map(|load| Role::Outlive(load.slot)));
        for binding in self
            .body
            .bindings
            .iter()
            .filter(|binding| binding.is_needed)
        {
            match (choices.recipe(binding), choices.wrapper(binding)) {
                (Some(closure), _) => roles.extend(
                    closure
                        .copies
                        .iter()
                        .map(|holding| Role::Hold(holding.slot)),
                ),
                (None, Ok(index)) => roles.extend([
                    Role::Put(binding.slot, index),
                    Role::PutIfCopy(binding.slot),
                ]),
                (None, Err(_)) => {}
            }
        }
        roles.retain(|role| choices.allow(*role));
        roles
    }
}
