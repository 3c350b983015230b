//! Reads a cell's statements: the variables that they bind, and how each can be kept.

use super::closures::{self, Shape, Wrapper};
use super::item::Kind;
use super::items::Items;
use super::macros::{Macros, Product};
use super::usage::Usage;
use super::{Slot, Slots, inference, moves};
use crate::evaluator::mapped::Edit;
use crate::evaluator::notebook::{Content, Notebook};
use crate::evaluator::syntax::{self, span};
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Macros that never return, so that their result has no type to show.
const DIVERGING_MACROS: [&str; 4] = ["panic", "todo", "unimplemented", "unreachable"];

#[derive(Default)]
pub struct Body {
    pub statements: Vec<Statement>,
    pub bindings: Vec<Binding>,
    /// How the statements use what is not bound among them.
    pub usage: Usage,
    /// The latest binding of each name, by its index.
    scope: BTreeMap<String, usize>,
}

pub struct Statement {
    pub node: SyntaxNode,
    pub ending: Ending,
    /// How it uses the variables of earlier cells.
    pub usage: Usage,
    pub edits: Vec<Edit>,
    /// Where it assigns to an earlier variable, by the slot of that.
    pub assignments: Vec<(usize, Slot)>,
    /// The indices of its bindings.
    pub bindings: Range<usize>,
    /// The bindings that it passes by value, and that nothing mentions later.
    pub last_uses: Vec<usize>,
    /// Whether it is a `let` that a later cell could run in this one's place.
    pub can_wait: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Complete,
    /// It is the last expression, and has no value to show.
    Open,
    /// It is the last expression.
    Shown,
}

/// A variable that one of the statements themselves binds.
pub struct Binding {
    pub name: String,
    pub slot: Slot,
    pub is_mutable: bool,
    /// Whether it outlives the cell: nothing shadows it, or a closure that does so borrows it.
    pub is_needed: bool,
    /// The ways to store it that come before storing it as it is.
    pub wrappers: Vec<Wrapper>,
    pub closure: Option<Closure>,
    /// The closures that its value gives to `jit`. They borrow, unless they are given copies.
    pub traced: Vec<(Range<usize>, Shape)>,
    /// Whether its value is a call of `jit`.
    is_jit: bool,
    /// Its value, if that is a path, which may be a function's.
    pub path: Option<Range<usize>>,
    /// Its value, if that is a literal whose type is open, and the cell cannot have changed it.
    pub literal: Option<String>,
    /// Its written type, if that is complete.
    pub annotation: Option<String>,
    /// Whether it may be a `&mut`, which a call does not move.
    may_be_reborrowed: bool,
    last_mention: Option<usize>,
}

/// The closure in `let f = |x| ...;`.
pub struct Closure {
    pub range: Range<usize>,
    pub name_end: usize,
    pub shape: Shape,
    pub usage: Usage,
    /// For a closure that is kept as a recipe, the slot for a copy of each variable that it reads.
    pub copies: Vec<Holding>,
    /// The bindings among what it captures.
    captured_bindings: Vec<usize>,
}

pub struct Holding {
    pub name: String,
    pub slot: Slot,
    /// Whether the variable is `mut`, so that the cell may go on to change it.
    pub is_watched: bool,
}

/// What reading a statement needs.
pub struct Surroundings<'a> {
    pub notebook: &'a Notebook,
    pub items: &'a Items,
    pub macros: &'a Macros,
    pub slots: &'a mut Slots,
}

impl Closure {
    /// A `move` closure with captures may have state, which its text cannot give back.
    pub fn is_recipe(&self) -> bool {
        !self.shape.is_move || self.shape.captured.is_empty()
    }
}

impl Body {
    pub fn push(&mut self, node: &SyntaxNode, is_last: bool, around: &mut Surroundings) {
        let index = self.statements.len();
        let own = usage_through_macros(node, around.items);
        for name in &own.mentioned {
            if let Some(&binding) = self.scope.get(name) {
                self.bindings[binding].last_mention = Some(index);
            }
        }
        let mut usage = Usage::default();
        usage.extend(&own, |name| self.scope.contains_key(name));
        self.usage.extend(&usage, |_| false);

        let product = syntax::macro_statement(node).map(|call| around.macros.product(&call));
        let first = self.bindings.len();
        match (ast::LetStmt::cast(node.clone()), &product) {
            (Some(binding), _) => self.read_let(&binding, around),
            (_, Some(Product::Statements(names))) => {
                let made = names
                    .iter()
                    .map(|(name, is_mutable)| Binding::new(name, *is_mutable, around.slots));
                self.bindings.extend(made);
            }
            _ => {}
        }
        for (index, binding) in self.bindings.iter().enumerate().skip(first) {
            self.scope.insert(binding.name.clone(), index);
        }
        let ending = match ast::Expr::cast(node.clone()).filter(|_| is_last) {
            Some(_) if matches!(product, Some(Product::Statements(_))) => Ending::Open,
            Some(tail) if has_no_value(&tail) => Ending::Open,
            Some(_) => Ending::Shown,
            None => Ending::Complete,
        };
        self.statements.push(Statement {
            node: node.clone(),
            ending,
            usage,
            edits: Vec::new(),
            assignments: Vec::new(),
            bindings: first..self.bindings.len(),
            last_uses: Vec::new(),
            can_wait: can_wait(node, around.items),
        });
    }

    /// Works out what depends on all the statements.
    pub fn finish(&mut self) {
        for &index in self.scope.values() {
            self.bindings[index].is_needed = true;
        }
        for binding in self
            .bindings
            .iter_mut()
            .filter(|binding| binding.is_mutable && binding.last_mention.is_some())
        {
            binding.literal = None;
        }
        for statement in &mut self.statements {
            let own = &self.bindings[statement.bindings.clone()];
            let is_idle = own
                .iter()
                .all(|binding| binding.is_needed && binding.last_mention.is_none());
            let is_recipe = own
                .iter()
                .any(|binding| binding.closure.as_ref().is_some_and(Closure::is_recipe));
            statement.can_wait = (statement.can_wait || is_recipe) && is_idle && !own.is_empty();
        }
        for index in (0..self.bindings.len()).rev() {
            let binding = &self.bindings[index];
            let recipe = binding
                .closure
                .as_ref()
                .filter(|closure| closure.is_recipe());
            let borrowed = recipe
                .filter(|_| binding.is_needed)
                .map(|closure| closure.captured_bindings.clone());
            for captured in borrowed.into_iter().flatten() {
                self.bindings[captured].is_needed = true;
            }
        }
        for (index, binding) in self.bindings.iter().enumerate() {
            let is_ordinary = binding.closure.is_none() && binding.wrappers.is_empty();
            if let Some(last) = binding.last_mention
                && binding.is_needed
                && is_ordinary
                && !binding.may_be_reborrowed
                && moves::passes_by_value(&self.statements[last].node, &binding.name)
            {
                self.statements[last].last_uses.push(index);
            }
        }
    }

    pub fn shows_value(&self) -> bool {
        self.statements
            .last()
            .is_some_and(|last| last.ending == Ending::Shown)
    }

    pub fn binds(&self, name: &str) -> bool {
        self.scope.contains_key(name)
    }

    /// Adds a variable that stands for a kept closure, to which the cell assigns.
    pub fn bind_again(&mut self, name: &str, slots: &mut Slots) {
        let mut binding = Binding::new(name, true, slots);
        binding.is_needed = true;
        self.scope.insert(name.into(), self.bindings.len());
        self.bindings.push(binding);
    }

    fn read_let(&mut self, statement: &ast::LetStmt, around: &mut Surroundings) {
        let Some(pattern) = statement.pat() else {
            return;
        };
        let value = statement.initializer();
        let text = statement.to_string();
        let mut seen = BTreeSet::new();
        for (name, is_mutable) in syntax::bindings(pattern.syntax()) {
            let is_constant = name == "None"
                || around
                    .items
                    .find(&name)
                    .is_some_and(|item| matches!(item.kind, Kind::Constant));
            // Each side of an `|` binds the same names.
            if is_constant || !seen.insert(name.clone()) {
                continue;
            }
            let mut binding = Binding::new(&name, is_mutable, around.slots);
            binding.may_be_reborrowed = ["&mut", "_mut", "leak"]
                .iter()
                .any(|sign| text.contains(sign));
            if let ast::Pat::IdentPat(single) = &pattern {
                binding.is_jit =
                    matches!(&value, Some(ast::Expr::CallExpr(call)) if closures::is_jit(call));
                let traced = value.iter().flat_map(closures::given_to_jit);
                binding.traced = traced
                    .map(|closure| {
                        (
                            span(closure.syntax()),
                            self.shape(&closure, false, around).0,
                        )
                    })
                    .filter(|(_, shape)| !shape.is_move && !shape.captured.is_empty())
                    .collect();
                match (statement.ty(), &value) {
                    (Some(written), _) => binding.annotation = complete_type(&written),
                    (None, Some(value)) => self.read_value(&mut binding, single, value, around),
                    (None, None) => {}
                }
            }
            self.bindings.push(binding);
        }
    }

    fn read_value(
        &self,
        binding: &mut Binding,
        pattern: &ast::IdentPat,
        value: &ast::Expr,
        around: &mut Surroundings,
    ) {
        match value {
            ast::Expr::ClosureExpr(written) => {
                let (shape, usage) = self.shape(written, binding.is_mutable, around);
                let mut closure = Closure {
                    range: span(value.syntax()),
                    name_end: pattern.name().map_or(0, |name| span(name.syntax()).end),
                    copies: Vec::new(),
                    captured_bindings: shape
                        .captured
                        .iter()
                        .filter_map(|name| self.scope.get(name).copied())
                        .collect(),
                    shape,
                    usage,
                };
                if closure.is_recipe() {
                    closure.copies = self.holdings(&closure, around);
                } else {
                    binding.wrappers = closure.shape.wrappers();
                }
                binding.closure = Some(closure);
            }
            ast::Expr::PathExpr(_)
                if !syntax::variable(value).is_some_and(|name| self.is_variable(&name, around)) =>
            {
                binding.path = Some(span(value.syntax()));
            }
            _ if inference::is_open_literal(value) => binding.literal = Some(value.to_string()),
            _ => binding
                .wrappers
                .extend(closures::wrapper_for_call(value, around.items)),
        }
    }

    fn is_variable(&self, name: &str, around: &Surroundings) -> bool {
        self.binds(name) || around.notebook.variables.contains_key(name)
    }

    fn shape(
        &self,
        closure: &ast::ClosureExpr,
        is_mutable: bool,
        around: &Surroundings,
    ) -> (Shape, Usage) {
        let usage = usage_through_macros(closure.syntax(), around.items);
        let mentioned = usage.mentioned.iter();
        let captured = mentioned.filter(|name| self.is_variable(name, around));
        let mut shape = Shape::of(closure, is_mutable, captured.cloned().collect());
        let is_jit = |name: &&String| match self.scope.get(*name) {
            Some(&index) => self.bindings[index].is_jit,
            None => around.notebook.holds_jit(name),
        };
        shape.jits = shape.captured.iter().filter(is_jit).cloned().collect();
        (shape, usage)
    }

    fn holdings(&self, closure: &Closure, around: &mut Surroundings) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for name in &closure.shape.captured {
            let (is_closure, is_mutable) =
                match self.scope.get(name).map(|&index| &self.bindings[index]) {
                    Some(binding) => (binding.closure.is_some(), binding.is_mutable),
                    None => {
                        let variable = &around.notebook.variables[name];
                        (
                            matches!(variable.content, Content::Closure(_)),
                            variable.is_mutable,
                        )
                    }
                };
            if !is_closure && !closure.usage.assigned.contains(name) {
                holdings.push(Holding {
                    name: name.clone(),
                    slot: around.slots.add_new(),
                    is_watched: is_mutable,
                });
            }
        }
        holdings
    }
}

impl Binding {
    /// Those of the closures in its value that could be given copies.
    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        let traced = self.traced.iter().map(|(_, shape)| shape);
        self.closure
            .iter()
            .map(|closure| &closure.shape)
            .chain(traced)
    }

    fn new(name: &str, is_mutable: bool, slots: &mut Slots) -> Self {
        Self {
            name: name.into(),
            slot: slots.add_new(),
            is_mutable,
            is_needed: false,
            wrappers: Vec::new(),
            closure: None,
            traced: Vec::new(),
            is_jit: false,
            path: None,
            literal: None,
            annotation: None,
            may_be_reborrowed: false,
            last_mention: None,
        }
    }
}

/// A macro can use the variables that it saw where it was defined.
fn usage_through_macros(node: &SyntaxNode, items: &Items) -> Usage {
    if node.kind() == SyntaxKind::MACRO_RULES {
        return Usage::default();
    }
    let mut usage = Usage::of([node.clone()]);
    let mut pending: Vec<String> = usage.named.iter().cloned().collect();
    let mut visited = BTreeSet::new();
    while let Some(name) = pending.pop() {
        for item in items.iter().filter(|item| item.defines(&name)) {
            if let Kind::Macro(variables) = &item.kind
                && visited.insert(item.number)
            {
                usage.mentioned.extend(variables.iter().cloned());
                usage.given_to_macros.extend(variables.iter().cloned());
                pending.extend(item.uses.iter().cloned());
            }
        }
    }
    usage
}

fn can_wait(statement: &SyntaxNode, items: &Items) -> bool {
    let binding =
        ast::LetStmt::cast(statement.clone()).filter(|binding| binding.let_else().is_none());
    binding.is_some_and(|binding| {
        binding
            .initializer()
            .is_none_or(|value| inference::can_wait(&value, items))
    })
}

fn has_no_value(tail: &ast::Expr) -> bool {
    match tail {
        ast::Expr::ForExpr(_) | ast::Expr::WhileExpr(_) | ast::Expr::ReturnExpr(_) => true,
        ast::Expr::MacroExpr(call) => {
            let name = call
                .macro_call()
                .and_then(|call| syntax::last_name(call.path()));
            name.is_some_and(|name| DIVERGING_MACROS.contains(&name.as_str()))
        }
        _ => false,
    }
}

fn complete_type(written: &ast::Type) -> Option<String> {
    let has_gap = written
        .syntax()
        .descendants()
        .any(|part| part.kind() == SyntaxKind::INFER_TYPE);
    (!has_gap).then(|| syntax::one_line(&written.to_string()))
}
