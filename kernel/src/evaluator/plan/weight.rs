//! Judges whether a cell needs the optimiser.
//!
//! Array code spends its time in the runtime, which is optimised already, and it compiles three
//! times as fast without. So a cell is light if all of it is known to be array code or to take
//! constant time. Anything else may be a scalar loop.

use super::item::{Item, Kind};
use super::items::Items;
use super::types;
use super::usage::READING_MACROS;
use crate::evaluator::syntax::{self, bare};
use ra_ap_syntax::ast::{self, BinaryOp, Expr, HasArgList, HasLoopBody, HasName, RangeItem};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Unoptimised scalar code takes about a millisecond for this many turns of a loop.
const MAX_TURNS: u64 = 20_000;
/// The turns that are assumed for a loop over arrays, or for the calls of a function.
const ASSUMED_TURNS: u64 = 1_000;

/// The runtime's functions that time the cell's code, or call it for each element.
const DEMANDING: &str = "compare from_fn profile timeit timeit_with";
/// The functions and modules of the prelude whose results are arrays.
const MAKING_ARRAYS: &str = "arange arange_step array complex concat diag empty empty_like eye fft \
    full full_like hstack linalg linspace logspace maximum meshgrid meshgrid_ij minimum nn ones \
    ones_like outer random stack vstack where_ zeros zeros_like";
/// The methods of an array that only read a field.
const DESCRIBING: &str = "device dims dtype is_empty len nbytes ndim shape size";
/// The methods that compute something other than an array.
const LEAVING_ARRAYS: &str = "array_equal explain item to_string to_vec";
/// The methods that only arrays have.
const OF_ARRAYS: &str =
    "assign astype eval expand_dims matmul mean mean_axis reshape slice sum_axis";
/// Methods of `std` that take constant time, or that it has compiled already.
const QUICK: &str = "abs as_ref as_slice as_str atan2 cbrt ceil clamp clone cloned copied cos cosh \
    div_ceil exp expect first floor get hypot into is_empty is_finite is_nan is_none is_some last len \
    ln log10 log2 ok pop pow powf powi push push_str recip round signum sin sinh sqrt tan tanh \
    to_owned to_radians to_string trim unwrap unwrap_or";
/// Functions of `std` that take constant time, by the part of their path before the name.
const QUICK_OWNERS: &str = "String Vec f32 f64 i32 i64 mem u64 usize";

/// What an expression is known to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Array,
    /// Another type of the runtime, such as a chart.
    Runtime,
    /// A range or a list with this many elements, or an iterator over one.
    Few(u64),
    Other,
}

/// `sorts` are those of the earlier variables. `code` has the statements and the kept closures.
pub fn is_light(
    code: &[SyntaxNode],
    sorts: BTreeMap<String, Sort>,
    items: &Items,
    reached: &[Rc<Item>],
) -> bool {
    let mut judge = Judge {
        items,
        sorts,
        calls: Vec::new(),
        functions: BTreeMap::new(),
        turns: 1,
        array_operations: 0,
        is_heavy: false,
    };
    for node in code {
        judge.node(node);
    }
    // An operator or a format string may call a trait's methods.
    let implements = |item: &&Rc<Item>| {
        item.block()
            .is_some_and(|block| block.implemented.is_some())
    };
    for block in reached
        .iter()
        .filter(implements)
        .filter_map(|item| item.syntax())
    {
        for function in block.descendants().filter_map(ast::Fn::cast) {
            judge.function(&function);
        }
    }
    !judge.is_heavy
}

struct Judge<'a> {
    items: &'a Items,
    sorts: BTreeMap<String, Sort>,
    /// The functions that are being judged.
    calls: Vec<String>,
    /// For those that have been judged, their result and whether they work on arrays.
    functions: BTreeMap<String, (Sort, bool)>,
    /// How often the present expression may run.
    turns: u64,
    /// Counts those that run whenever the present expression does.
    array_operations: usize,
    is_heavy: bool,
}

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

impl Judge<'_> {
    fn heavy(&mut self) -> Sort {
        self.is_heavy = true;
        Sort::Other
    }

    fn array_operation(&mut self) -> Sort {
        self.array_operations += 1;
        Sort::Array
    }

    /// Judges all within a node, and returns the sort of its last part.
    fn node(&mut self, node: &SyntaxNode) -> Sort {
        if self.is_heavy || ast::Item::can_cast(node.kind()) {
            return Sort::Other;
        }
        if let Some(expression) = Expr::cast(node.clone()) {
            return self.expression(&expression);
        }
        if let Some(binding) = ast::LetStmt::cast(node.clone()) {
            self.binding(&binding);
            return Sort::Other;
        }
        if ast::Pat::can_cast(node.kind()) {
            self.bind(node, Sort::Other);
            return Sort::Other;
        }
        self.parts(node)
    }

    fn parts(&mut self, node: &SyntaxNode) -> Sort {
        node.children()
            .fold(Sort::Other, |_, part| self.node(&part))
    }

    fn optional(&mut self, expression: Option<impl AstNode>) -> Sort {
        expression.map_or(Sort::Other, |expression| self.node(expression.syntax()))
    }

    fn bind(&mut self, pattern: &SyntaxNode, sort: Sort) {
        for (name, is_mutable) in syntax::bindings(pattern) {
            let may_grow = is_mutable && matches!(sort, Sort::Few(_));
            self.sorts
                .insert(name, if may_grow { Sort::Other } else { sort });
        }
    }

    fn binding(&mut self, binding: &ast::LetStmt) {
        match (binding.pat(), binding.initializer()) {
            (Some(ast::Pat::TuplePat(names)), Some(Expr::TupleExpr(values))) => {
                let sorts: Vec<Sort> = values
                    .fields()
                    .map(|value| self.expression(&value))
                    .collect();
                for (name, sort) in names.fields().zip(sorts) {
                    self.bind(name.syntax(), sort);
                }
            }
            // Its text is compiled again with each cell that calls it.
            (Some(name), Some(Expr::ClosureExpr(closure))) if binding.ty().is_none() => {
                let (result, _) = self.closure(&closure, ASSUMED_TURNS);
                self.bind(name.syntax(), result);
            }
            (Some(pattern), value) => {
                let sort = self.optional(value);
                self.bind(pattern.syntax(), sort);
            }
            _ => {}
        }
        self.branch(binding.let_else().map(|other| other.syntax().clone()));
    }

    fn expression(&mut self, expression: &Expr) -> Sort {
        let node = expression.syntax();
        match expression {
            Expr::PathExpr(_) => self.path(expression),
            Expr::RefExpr(_) | Expr::ParenExpr(_) | Expr::TryExpr(_) => self.parts(node),
            Expr::BlockExpr(_) | Expr::PrefixExpr(_) => self.parts(node),
            Expr::BinExpr(binary) => self.binary(binary),
            Expr::CallExpr(call) => self.call(call),
            Expr::MethodCallExpr(call) => self.method_call(call),
            Expr::MacroExpr(call) => self.macro_call(call.macro_call()),
            Expr::ArrayExpr(list) => self.list(list),
            Expr::RangeExpr(range) => self.range(range),
            Expr::ForExpr(whole) => self.for_loop(whole),
            Expr::WhileExpr(_) | Expr::LoopExpr(_) => self.repeated(node, None),
            Expr::ClosureExpr(closure) => match self.closure(closure, ASSUMED_TURNS) {
                (_, true) => Sort::Other,
                (_, false) => self.heavy(),
            },
            Expr::IfExpr(_) | Expr::MatchExpr(_) => {
                self.optional(node.children().find_map(Expr::cast));
                self.branch(node.children().skip(1));
                Sort::Other
            }
            Expr::AwaitExpr(_) => self.heavy(),
            _ => {
                self.parts(node);
                Sort::Other
            }
        }
    }

    /// Judges code that may not run.
    fn branch(&mut self, nodes: impl IntoIterator<Item = SyntaxNode>) {
        let before = self.array_operations;
        for node in nodes {
            self.node(&node);
        }
        self.array_operations = before;
    }

    fn path(&mut self, path: &Expr) -> Sort {
        let name = syntax::variable(path).unwrap_or_default();
        match (self.sorts.get(&name), self.items.find(&name)) {
            (Some(sort), _) => *sort,
            (None, Some(item)) if item.marked.is_some() => Sort::Runtime,
            // A pointer to it may be kept, and called from a later cell's loop.
            (None, Some(item)) if item.kind == Kind::Function => self.heavy(),
            _ => Sort::Other,
        }
    }

    fn binary(&mut self, binary: &ast::BinExpr) -> Sort {
        let left = self.optional(binary.lhs());
        if let Some(BinaryOp::LogicOp(_)) = binary.op_kind() {
            self.branch(binary.rhs().map(|right| right.syntax().clone()));
            return Sort::Other;
        }
        let right = self.optional(binary.rhs());
        match binary.op_kind() {
            Some(BinaryOp::ArithOp(_) | BinaryOp::Assignment { op: Some(_) })
                if [left, right].contains(&Sort::Array) =>
            {
                self.array_operation()
            }
            _ => Sort::Other,
        }
    }

    fn call(&mut self, call: &ast::CallExpr) -> Sort {
        self.optional(call.arg_list());
        let Some(Expr::PathExpr(callee)) = call.expr() else {
            return self.heavy();
        };
        let whole = callee.path();
        let segments = whole.iter().flat_map(|path| path.segments());
        let path: Vec<String> = segments
            .filter_map(|segment| segment.name_ref())
            .map(bare)
            .collect();
        let (Some(first), Some(name)) = (path.first(), path.last()) else {
            return self.heavy();
        };
        let is_constructor = name.starts_with(char::is_uppercase);
        let is_quick =
            name == "drop" || matches!(&path[..], [.., owner, _] if is_among(QUICK_OWNERS, owner));
        match (self.sorts.get(first), self.items.find(first)) {
            (Some(Sort::Array), _) if path.len() == 1 => self.array_operation(),
            (Some(_), _) if path.len() == 1 => Sort::Other,
            (_, Some(item)) if item.marked.is_some() => self.array_operation(),
            (_, Some(item)) if item.kind == Kind::Function => self.own_function(name, item),
            _ if is_constructor || is_quick => Sort::Other,
            (_, None) if first == "cuprite" || types::is_in_prelude(first) => {
                self.runtime_call(&path)
            }
            _ => self.heavy(),
        }
    }

    fn runtime_call(&mut self, path: &[String]) -> Sort {
        let has = |list: &str| path.iter().any(|name| is_among(list, name));
        let is_of_type = path.iter().any(|name| name.starts_with(char::is_uppercase));
        if has(DEMANDING) {
            self.heavy()
        } else if has(MAKING_ARRAYS) && !is_of_type && !has("seed") {
            self.array_operation()
        } else if has("Complex") {
            Sort::Other
        } else {
            Sort::Runtime
        }
    }

    fn own_function(&mut self, name: &str, item: &Item) -> Sort {
        if self.calls.iter().any(|outer| outer == name) {
            return self.heavy();
        }
        if !self.functions.contains_key(name) {
            let Some(function) = item.syntax().and_then(ast::Fn::cast) else {
                return self.heavy();
            };
            let verdict = self.function(&function);
            self.functions.insert(name.into(), verdict);
        }
        let (result, works_on_arrays) = self.functions[name];
        self.array_operations += usize::from(works_on_arrays);
        result
    }

    /// The sort of its result, and whether it works on arrays.
    fn function(&mut self, function: &ast::Fn) -> (Sort, bool) {
        self.calls
            .push(function.name().map(bare).unwrap_or_default());
        let outer = std::mem::take(&mut self.sorts);
        let (_, works_on_arrays) = self.body(function.param_list(), function.body(), ASSUMED_TURNS);
        self.sorts = outer;
        self.calls.pop();
        (
            sort_of_type(function.ret_type().and_then(|result| result.ty())),
            works_on_arrays,
        )
    }

    fn closure(&mut self, closure: &ast::ClosureExpr, turns: u64) -> (Sort, bool) {
        let outer = self.sorts.clone();
        let verdict = self.body(closure.param_list(), closure.body(), turns);
        self.sorts = outer;
        verdict
    }

    fn body(
        &mut self,
        parameters: Option<ast::ParamList>,
        body: Option<impl AstNode>,
        turns: u64,
    ) -> (Sort, bool) {
        for parameter in parameters.iter().flat_map(ast::ParamList::params) {
            self.bind(parameter.syntax(), sort_of_type(parameter.ty()));
        }
        let outer = (self.turns, self.array_operations);
        self.turns = turns;
        let may_skip = body
            .as_ref()
            .is_some_and(|body| has(body.syntax(), SyntaxKind::RETURN_EXPR));
        let result = self.optional(body);
        let works_on_arrays = self.array_operations > outer.1 && !may_skip;
        (self.turns, self.array_operations) = outer;
        (result, works_on_arrays)
    }

    fn method_call(&mut self, call: &ast::MethodCallExpr) -> Sort {
        let name = call.name_ref().map(bare).unwrap_or_default();
        let receiver = self.optional(call.receiver());
        let arguments: Vec<Expr> = call
            .arg_list()
            .into_iter()
            .flat_map(|list| list.args())
            .collect();
        for argument in &arguments {
            match (argument, receiver) {
                (Expr::ClosureExpr(closure), Sort::Few(count)) => {
                    self.closure(closure, self.turns * count).0
                }
                _ => self.expression(argument),
            };
        }
        // An iterator's `max` has no argument, and a number's has one.
        let is_quick =
            is_among(QUICK, &name) || is_among("max min", &name) && !arguments.is_empty();
        match receiver {
            Sort::Few(_) if is_among("chain cycle flat_map flatten repeat", &name) => self.heavy(),
            Sort::Few(_)
                if is_among(
                    "collect enumerate filter into_iter iter map rev step_by zip",
                    &name,
                ) =>
            {
                receiver
            }
            Sort::Few(_) => Sort::Other,
            _ if is_among(DESCRIBING, &name) => Sort::Other,
            _ if name.contains("iter") => self.heavy(),
            Sort::Array | Sort::Runtime if is_among(LEAVING_ARRAYS, &name) => Sort::Other,
            Sort::Array if name == "clone" => Sort::Array,
            Sort::Array => self.array_operation(),
            Sort::Runtime => Sort::Runtime,
            Sort::Other if is_among(OF_ARRAYS, &name) && !self.is_own_method(&name) => {
                self.array_operation()
            }
            Sort::Other if is_quick && !self.is_own_method(&name) || name == "item" => Sort::Other,
            Sort::Other => self.heavy(),
        }
    }

    fn is_own_method(&self, name: &str) -> bool {
        let mut blocks = self.items.iter().filter_map(|item| item.block());
        blocks.any(|block| block.members.iter().any(|member| member == name))
    }

    fn macro_call(&mut self, call: Option<ast::MacroCall>) -> Sort {
        let name = call
            .as_ref()
            .and_then(|call| syntax::last_name(call.path()))
            .unwrap_or_default();
        let is_known = READING_MACROS.contains(&name.as_str()) && self.items.find(&name).is_none();
        match call.as_ref().and_then(syntax::macro_arguments) {
            _ if name == "s" && is_known => Sort::Other,
            Some(arguments) if is_known => match self.list(&arguments) {
                few if name == "vec" => few,
                _ => Sort::Other,
            },
            _ => self.heavy(),
        }
    }

    fn list(&mut self, list: &ast::ArrayExpr) -> Sort {
        self.parts(list.syntax());
        let count = match list.semicolon_token() {
            Some(_) => list.exprs().last().as_ref().and_then(number),
            None => Some(list.exprs().count() as u64),
        };
        match self.few(count) {
            Sort::Other if list.semicolon_token().is_some() => self.heavy(),
            sort => sort,
        }
    }

    fn range(&mut self, range: &ast::RangeExpr) -> Sort {
        self.parts(range.syntax());
        let start = range.start().as_ref().and_then(number);
        self.few(start.and(range.end().as_ref().and_then(number)))
    }

    fn few(&self, count: Option<u64>) -> Sort {
        let count = count.filter(|count| count.saturating_mul(self.turns) <= MAX_TURNS);
        count.map_or(Sort::Other, |count| Sort::Few(count.max(1)))
    }

    fn for_loop(&mut self, whole: &ast::ForExpr) -> Sort {
        let count = match self.optional(whole.iterable()) {
            Sort::Few(count) if count * self.turns <= MAX_TURNS => Some(count),
            _ => None,
        };
        self.optional(whole.pat());
        match whole.loop_body() {
            Some(body) => self.repeated(body.syntax(), count),
            None => Sort::Other,
        }
    }

    /// A loop is light if it is short, or if each turn waits for the runtime anyway.
    fn repeated(&mut self, body: &SyntaxNode, count: Option<u64>) -> Sort {
        let outer = (self.turns, self.array_operations);
        self.turns = count.map_or(self.turns.max(ASSUMED_TURNS), |count| self.turns * count);
        self.parts(body);
        self.turns = outer.0;
        let works_on_arrays =
            self.array_operations > outer.1 && !has(body, SyntaxKind::CONTINUE_EXPR);
        if count.is_some() || works_on_arrays {
            Sort::Other
        } else {
            self.heavy()
        }
    }
}

fn has(node: &SyntaxNode, kind: SyntaxKind) -> bool {
    node.descendants().any(|inner| inner.kind() == kind)
}

fn number(expression: &Expr) -> Option<u64> {
    let Expr::Literal(literal) = expression else {
        return None;
    };
    match literal.kind() {
        ast::LiteralKind::IntNumber(number) => number.value().ok()?.try_into().ok(),
        _ => None,
    }
}

fn sort_of_type(written: Option<ast::Type>) -> Sort {
    let words = written
        .iter()
        .flat_map(|written| syntax::tokens(written.syntax()));
    let names: Vec<String> = words
        .filter(|word| word.kind() == SyntaxKind::IDENT)
        .map(bare)
        .collect();
    let is_list = written.is_some_and(|written| written.to_string().contains('['));
    if !names.is_empty() && !is_list && names.iter().all(|name| name == "Array") {
        Sort::Array
    } else {
        Sort::Other
    }
}
