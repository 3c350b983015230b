//! Keeps closures, whose types have no name.
//!
//! One that borrows is kept as a recipe: its text, and what it captured. A later cell makes it again
//! from copies of the plain data and from the other variables themselves. A `move` closure may have
//! state, so it is stored in a box.

use super::item::{Item, Kind, anonymous};
use super::items::Items;
use super::usage::Usage;
use crate::evaluator::mapped::Excerpt;
use crate::evaluator::notebook::{Content, Variable};
use crate::evaluator::syntax;
use cuprite_doctor::wire::Key;
use ra_ap_syntax::AstNode;
use ra_ap_syntax::ast::{self, HasArgList, HasGenericParams};
use std::collections::{BTreeMap, BTreeSet};

/// How to make a closure again, or a variable that names a function.
pub struct Recipe {
    /// Tells it from others, and is greater than that of any recipe that it captures.
    pub key: Key,
    pub source: Excerpt,
    pub shape: Shape,
    pub usage: Usage,
    pub captures: Vec<Capture>,
    /// The stored values that it needs, also through other closures.
    pub keys: BTreeSet<Key>,
}

pub struct Capture {
    pub name: String,
    /// The variable as it was when the closure was made.
    pub variable: Variable,
    /// Whether the value is the closure's own copy.
    pub is_copy: bool,
}

/// What a closure's text says of its type.
#[derive(Clone, Default)]
pub struct Shape {
    /// Such as `(f64, _) -> _`.
    pub signature: String,
    pub is_move: bool,
    /// Whether its variable is `mut`.
    pub is_mutable: bool,
    /// The variables that it mentions.
    pub captured: Vec<String>,
    /// Those that `jit` made. A clone of one is the same function, though it is not `Sync`.
    pub jits: Vec<String>,
}

/// A change to a closure, without which a cell would not compile or a variable not be kept.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Leniency {
    /// It captures clones, so that a variable that contains it borrows nothing. Their types must be
    /// `Sync`, which a `Cell` is not, so that the cell still does what it would have done.
    Detached,
    /// It captures clones of any type.
    Copies,
    /// It is boxed too, so that it has the same type as other closures.
    Boxed,
}

/// One way to store a value whose own type has no name.
#[derive(Clone)]
pub struct Wrapper {
    pub type_text: String,
    /// The function that wraps the value.
    pub function: &'static str,
}

impl Recipe {
    pub fn shown_type(&self) -> String {
        match self.shape.signature.as_str() {
            "" => format!("fn {}", &self.source.text[..]),
            signature => format!("impl {}{signature}", self.shape.trait_name()),
        }
    }

    /// The variables that have changed since this closure took them.
    pub fn outdated(&self, variables: &BTreeMap<String, Variable>) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for Capture {
            name,
            variable,
            is_copy,
        } in &self.captures
        {
            if let Content::Closure(inner) = &variable.content {
                names.extend(inner.outdated(variables));
            }
            let Some(now) = variables.get(name) else {
                continue;
            };
            let is_shared = !is_copy
                && matches!(variable.content, Content::Value(key) if now.content.is_value(key));
            if now.version != variable.version && !is_shared {
                names.insert(name.clone());
            }
        }
        names
    }
}

impl Shape {
    pub fn of(closure: &ast::ClosureExpr, is_mutable: bool, captured: Vec<String>) -> Self {
        let written = |written: Option<ast::Type>| match written {
            Some(written) => syntax::one_line(&written.syntax().to_string()),
            None => "_".into(),
        };
        let parameters = closure
            .param_list()
            .into_iter()
            .flat_map(|list| list.params());
        let parameters: Vec<String> = parameters.map(|one| written(one.ty())).collect();
        let result = written(closure.ret_type().and_then(|result| result.ty()));
        Self {
            signature: format!("({}) -> {result}", parameters.join(", ")),
            is_move: closure.move_token().is_some(),
            is_mutable,
            captured,
            jits: Vec::new(),
        }
    }

    fn trait_name(&self) -> &'static str {
        if self.is_mutable { "FnMut" } else { "Fn" }
    }

    /// The ways to store a `move` closure, from the one that allows most.
    pub fn wrappers(&self) -> Vec<Wrapper> {
        let signature = &self.signature;
        let mut wrappers = Vec::new();
        if !self.is_mutable {
            // A closure that is `Copy` stays so as a reference, and has nothing to drop.
            wrappers.push(Wrapper {
                type_text: format!("&'static (dyn ::std::ops::Fn{signature} + Send + Sync)"),
                function: "::cuprite_cell::leak",
            });
        }
        let kinds = [
            ("Fn", " + Send + Sync"),
            ("FnMut", " + Send"),
            ("FnOnce", " + Send"),
        ];
        for (name, threads) in &kinds[usize::from(self.is_mutable)..] {
            wrappers.push(boxed(&format!("::std::ops::{name}{signature}{threads}")));
            wrappers.push(boxed(&format!("::std::ops::{name}{signature}")));
        }
        wrappers
    }

    /// What goes after the variable's name, before the closure and after it.
    pub fn loosened(&self, leniency: Leniency) -> [String; 3] {
        let signature = &self.signature;
        if self.captured.is_empty() {
            return [format!(": fn{signature}"), String::new(), String::new()];
        }
        let clone = |name| format!("let r#{name} = ::std::clone::Clone::clone(&r#{name}); ");
        let clone_if_sync = |name| match self.jits.contains(name) {
            true => clone(name),
            false => format!(
                "let _: &dyn ::std::marker::Sync = &r#{name}; {}",
                clone(name)
            ),
        };
        let (clones, keyword) = match self.is_move {
            true => (String::new(), ""),
            false if leniency == Leniency::Detached => {
                (self.captured.iter().map(clone_if_sync).collect(), "move ")
            }
            false => (self.captured.iter().map(clone).collect(), "move "),
        };
        match leniency {
            Leniency::Detached | Leniency::Copies => {
                [String::new(), format!("{{ {clones}{keyword}"), " }".into()]
            }
            Leniency::Boxed => [
                format!(": ::std::boxed::Box<dyn {}{signature}>", self.trait_name()),
                format!("{{ {clones}::std::boxed::Box::new({keyword}"),
                ") }".into(),
            ],
        }
    }
}

pub fn is_jit(call: &ast::CallExpr) -> bool {
    matches!(call.expr(), Some(ast::Expr::PathExpr(path)) if syntax::last_name(path.path()).as_deref() == Some("jit"))
}

/// The closures that a value gives to `jit`, but for those within other closures and blocks, which
/// may have variables of their own.
pub fn given_to_jit(value: &ast::Expr) -> Vec<ast::ClosureExpr> {
    match value {
        ast::Expr::CallExpr(call) if is_jit(call) => {
            let arguments = call
                .arg_list()
                .into_iter()
                .flat_map(|list| list.syntax().children());
            arguments.filter_map(ast::ClosureExpr::cast).collect()
        }
        ast::Expr::ArrayExpr(_) | ast::Expr::TupleExpr(_) => {
            let parts = value.syntax().children().filter_map(ast::Expr::cast);
            parts.flat_map(|part| given_to_jit(&part)).collect()
        }
        _ => Vec::new(),
    }
}

fn boxed(bounds: &str) -> Wrapper {
    Wrapper {
        type_text: format!("::std::boxed::Box<dyn {bounds}>"),
        function: "::std::boxed::Box::new",
    }
}

/// A box for the result of one of the notebook's functions that returns `impl Fn` or `impl Iterator`.
pub fn wrapper_for_call(value: &ast::Expr, items: &Items) -> Option<Wrapper> {
    let ast::Expr::CallExpr(call) = value else {
        return None;
    };
    let item: &Item = items.find(&syntax::variable(&call.expr()?)?)?;
    let function = ast::Fn::cast((item.kind == Kind::Function).then(|| item.syntax())??)?;
    let ast::Type::ImplTraitType(result) = function.ret_type()?.ty()? else {
        return None;
    };
    let first = result.type_bound_list()?.bounds().next()?;
    let name = first.syntax().first_token()?;
    let is_usable_in_box = ["Fn", "FnMut", "FnOnce", "Iterator"].contains(&name.text());
    let generics = function.generic_param_list();
    is_usable_in_box.then(|| boxed(&anonymous(first.syntax(), generics.as_ref())))
}
