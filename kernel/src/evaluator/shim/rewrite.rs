//! Corrects the source that evcxr generates, keeping every line's number.
//!
//! evcxr loads all variables, runs the cell in a closure, stores new variables inside it and the
//! others after it, and reports by printing. That is slow with many variables, and loses any that
//! the closure moves. See `docs/architecture.md` for the whole list of corrections.

use super::super::syntax::{self, BEGIN, Usage};
use ra_ap_syntax::ast::{self, HasArgList, HasGenericArgs, HasModuleItem, HasName};
use ra_ap_syntax::{AstNode, SyntaxNode};
use std::collections::HashMap;
use std::ops::Range;

const STORE: &str = "cuprite::notebook::store";

/// What the compiler has shown about an earlier variable. One that is not listed is only borrowed.
/// Each is tried when the one before it does not compile.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MoveKind {
    /// Moved, and then assigned again, as in `s = s + "a"`.
    Reassigned,
    /// The same, field by field, so that it is not whole after each assignment.
    FieldsReassigned,
    Moved,
}

pub type Moves = HashMap<String, MoveKind>;

/// A store that the rewrite added, at its place in the new text.
pub struct Store {
    pub name: String,
    pub range: Range<usize>,
    /// How the cell moves the variable if this does not compile.
    pub otherwise: MoveKind,
}

pub struct Generated<'a> {
    source: &'a str,
    /// Corrections that do not depend on the variables.
    fixed: Vec<Edit>,
    calls: Vec<Call>,
    usage: Usage,
    /// Where the user's statements end, inside the closures.
    end: usize,
}

/// One of evcxr's statements about a variable.
struct Call {
    method: String,
    name: String,
    type_name: String,
    range: Range<usize>,
    is_inside: bool,
}

struct Edit {
    range: Range<usize>,
    text: String,
    /// The variable that the text stores, and `Store::otherwise`.
    stores: Option<(String, MoveKind)>,
}

fn edit(range: Range<usize>, text: impl Into<String>) -> Edit {
    Edit {
        range,
        text: text.into(),
        stores: None,
    }
}

impl<'a> Generated<'a> {
    /// Returns `None` for source that is not a cell of ours.
    pub fn parse(source: &'a str) -> Option<Self> {
        let items: Vec<ast::Item> = syntax::parse_file(source).items().collect();
        let ast::Item::Fn(function) = items.last()? else {
            return None;
        };
        let begin = function
            .syntax()
            .descendants()
            .filter_map(ast::ExprStmt::cast)
            .find(|statement| statement.syntax().text().to_string().starts_with(BEGIN))?;
        let block = ast::StmtList::cast(begin.syntax().parent()?)?;
        let (inside, range) = (syntax::range(block.syntax()), syntax::range);
        let is_generated = |node: &SyntaxNode| !inside.contains(&range(node).start);

        let mut fixed = vec![edit(range(function.abi()?.syntax()), "extern \"C-unwind\"")];
        let has_question_mark = items
            .iter()
            .any(|item| syntax::tokens(item.syntax()).any(|token| token.text() == "?"));
        for item in items.iter().rev().take(3) {
            let text = item.syntax().to_string();
            match item {
                ast::Item::Module(module) if module.name()?.text() == "evcxr_internal_runtime" => {
                    fixed.push(edit(
                        range(item.syntax()),
                        format!("use {STORE} as evcxr_internal_runtime;"),
                    ));
                }
                // Checking this conversion takes a tenth of a small cell's time.
                ast::Item::Impl(_)
                    if text.contains("for EvcxrUserCodeError") && !has_question_mark =>
                {
                    fixed.push(edit(range(item.syntax()), ""));
                }
                // A failed `?` prints its error, and then a marker.
                ast::Item::Impl(_) if text.contains("for EvcxrUserCodeError") => {
                    let from = range(
                        item.syntax()
                            .descendants()
                            .find_map(ast::Fn::cast)?
                            .syntax(),
                    )
                    .start;
                    fixed.push(edit(from..from, "#[track_caller] "));
                    fixed.extend(macro_calls(item.syntax()).map(|(call, text)| {
                        edit(
                            range(&call),
                            text.strip_prefix("eprintln").map_or(String::new(), |rest| {
                                format!("cuprite::notebook::fail(\"Error\", format{rest})")
                            }),
                        )
                    }))
                }
                _ => {}
            }
        }
        fixed.extend(
            macro_calls(function.syntax())
                .filter(|(call, text)| is_generated(call) && text.contains("EVCXR_PANIC"))
                .map(|(call, _)| edit(range(&call), format!("{STORE}::unwound()"))),
        );

        let calls: Vec<Call> = function
            .syntax()
            .descendants()
            .filter_map(ast::MethodCallExpr::cast)
            .filter_map(|call| Call::parse(&call, &inside))
            .collect();
        let written = block.statements().filter(|statement| {
            !calls
                .iter()
                .any(|call| call.range == range(statement.syntax()))
        });
        let usage = Usage::of(written.map(|statement| statement.syntax().clone()));
        Some(Self {
            source,
            fixed,
            calls,
            usage,
            end: range(block.statements().last()?.syntax()).end,
        })
    }

    /// The corrected source, and where its added stores are.
    pub fn rewrite(&self, moves: &Moves) -> (String, Vec<Store>) {
        let mut edits = Vec::new();
        for load in self
            .calls
            .iter()
            .filter(|call| call.method == "take_variable")
        {
            self.correct_variable(load, moves.get(&load.name).copied(), &mut edits);
        }
        edits.push(edit(
            self.end..self.end,
            format!(" {STORE}::reached_end();"),
        ));
        let mut edits: Vec<&Edit> = self.fixed.iter().chain(&edits).collect();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));

        let (mut text, mut stores, mut done) = (String::new(), Vec::new(), 0);
        for Edit {
            range,
            text: new,
            stores: variable,
        } in edits
        {
            text += &self.source[done..range.start];
            stores.extend(variable.clone().map(|(name, otherwise)| Store {
                name,
                range: text.len()..text.len() + new.len(),
                otherwise,
            }));
            text += new;
            text += &"\n".repeat(self.source[range.clone()].matches('\n').count());
            done = range.end;
        }
        (text + &self.source[done..], stores)
    }

    fn correct_variable(&self, load: &Call, move_kind: Option<MoveKind>, edits: &mut Vec<Edit>) {
        let (name, usage) = (&load.name, &self.usage);
        let own = || self.calls.iter().filter(|call| call.name == *name);
        let bare = &syntax::bare(name);
        if !usage.mentioned.contains(bare) {
            return edits.extend(own().map(|call| edit(call.range.clone(), "")));
        }
        let store = |method: &str, type_name: &str, at: usize, otherwise| Edit {
            stores: Some((name.clone(), otherwise)),
            ..edit(
                at..at,
                format!(
                    " evcxr_variable_store.{method}_variable::<{}>(stringify!({name}), {name});",
                    syntax::one_line(type_name)
                ),
            )
        };
        let copy = |action: &str| {
            format!(
                " {{ use {STORE}::{{Cloneable as _, Uncloneable as _}}; {STORE}::{action}(stringify!({name}), &|| (&{STORE}::Probe(&{name})).copy()); }}"
            )
        };
        let (is_shadowed, is_assigned) = (
            usage.defined.contains_key(bare),
            usage.assignments.contains_key(bare),
        );
        let late_store = own().find(|call| call.method == "put_variable" && !call.is_inside);
        edits.extend(late_store.map(|call| edit(call.range.clone(), "")));
        if move_kind == Some(MoveKind::Reassigned) && !usage.bound.contains(bare) {
            edits.extend(
                usage
                    .assignments
                    .get(bare)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|&end| Edit {
                        stores: Some((name.clone(), MoveKind::FieldsReassigned)),
                        ..edit(end..end, copy("refresh"))
                    }),
            );
        }

        // evcxr misses that a slice pattern makes a new variable, and would store the old one under the new type.
        if let Some(call) = late_store
            .filter(|_| move_kind.map_or(is_shadowed, |move_kind| move_kind != MoveKind::Moved))
        {
            edits.push(store("put", &call.type_name, self.end, MoveKind::Moved));
        }
        if move_kind.is_none() {
            edits.push(store(
                "keep",
                &load.type_name,
                self.source
                    .rfind("evcxr_variable_store")
                    .unwrap_or(self.end),
                if usage.dropped.contains(bare) && !is_assigned && !is_shadowed {
                    MoveKind::Moved
                } else {
                    MoveKind::Reassigned
                },
            ));
        }
        // An assigned array is copied too, in case its new value cannot be computed.
        if !usage.dropped.contains(bare)
            && (move_kind.is_some() || is_assigned && syntax::is_array(&load.type_name))
        {
            edits.push(edit(load.range.end..load.range.end, copy("remember")));
        }
    }
}

fn macro_calls(node: &SyntaxNode) -> impl Iterator<Item = (SyntaxNode, String)> {
    node.descendants()
        .filter_map(ast::MacroCall::cast)
        .map(|call| (call.syntax().clone(), call.syntax().to_string()))
}

impl Call {
    fn parse(call: &ast::MethodCallExpr, inside: &Range<usize>) -> Option<Self> {
        call.receiver()
            .filter(|receiver| receiver.syntax().text() == "evcxr_variable_store")?;
        let name = call
            .arg_list()?
            .args()
            .next()?
            .syntax()
            .to_string()
            .strip_prefix("stringify!(")?
            .strip_suffix(')')?
            .to_owned();
        let range = syntax::range(
            call.syntax()
                .ancestors()
                .find_map(ast::Stmt::cast)?
                .syntax(),
        );
        let type_name = call
            .generic_arg_list()?
            .generic_args()
            .next()?
            .syntax()
            .to_string();
        Some(Self {
            method: call.name_ref()?.to_string(),
            name,
            type_name,
            is_inside: inside.contains(&range.start),
            range,
        })
    }
}
