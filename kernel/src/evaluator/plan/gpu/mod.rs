//! Reads `#[kernel]` and `#[elementwise]` functions. Each is compiled in a crate of its own, and
//! cells have a function of the same name that stands for the result.

mod device;
mod host;
mod prune;
mod wording;

pub use device::DeviceCrate;
pub use host::{Definition, on_host};
pub use prune::Refused;
pub use wording::in_plain_words;

use super::item::{Item, Kind};
use super::{Items, Rejection, Usage};
use crate::evaluator::syntax::{self, bare};
use ra_ap_syntax::ast::{self, HasAttrs, HasGenericParams, HasName};
use ra_ap_syntax::{AstNode, SyntaxNode};
use std::collections::BTreeSet;
use std::ops::Range;

/// With eight results, so many inputs fit in the 4,096 bytes that any card has for parameters.
const MAX_PARAMETERS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Kernel,
    Elementwise,
}

/// What is known of a marked function. Ranges are within its item's source.
#[derive(Clone)]
pub struct Marked {
    pub mark: Mark,
    /// Every name that it takes from outside itself.
    pub uses: BTreeSet<String>,
    attribute: Range<usize>,
    /// As it is written.
    name: String,
    parameters: Vec<Parameter>,
    result: Option<Range<usize>>,
    /// From its parameters to its end.
    after_name: Range<usize>,
}

#[derive(Clone)]
struct Parameter {
    /// For a pattern, one that is made up.
    name: String,
    of_type: Range<usize>,
}

impl Mark {
    fn word(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Elementwise => "elementwise",
        }
    }
}

/// Finds the marked functions among a cell's items, and returns their names.
pub(super) fn mark(fresh: &mut [Item], earlier: &Items) -> Result<BTreeSet<String>, Rejection> {
    // The notebook may import an attribute of the same name.
    let is_free = |mark: &Mark| {
        let mut all = fresh.iter().chain(earlier.iter().map(|item| &**item));
        !all.any(|item| matches!(item.kind, Kind::Import(_)) && item.defines(mark.word()))
    };
    let marks: Vec<Mark> = [Mark::Kernel, Mark::Elementwise]
        .into_iter()
        .filter(is_free)
        .collect();
    for item in fresh.iter_mut().filter(|item| item.kind == Kind::Function) {
        let function = item
            .source
            .text
            .contains('#')
            .then(|| item.syntax())
            .flatten();
        let Some(function) = function.and_then(ast::Fn::cast) else {
            continue;
        };
        let Some((mark, attribute)) = function.attrs().find_map(|one| mark_of(one, &marks)) else {
            continue;
        };
        let refuse = |(node, message): (SyntaxNode, String)| Rejection {
            at: item.source.text.origin(syntax::range(&node).start),
            message,
        };
        check(&function, mark, &attribute).map_err(refuse)?;
        let signature = [
            function.param_list().map(node),
            function.ret_type().map(node),
        ];
        let mut uses = BTreeSet::from(["cuprite".to_owned()]);
        uses.extend(Usage::of(signature.into_iter().flatten()).words().cloned());
        let uses = std::mem::replace(&mut item.uses, uses);
        item.marked = Marked::read(&function, mark, &attribute, uses);
    }
    let marked = fresh.iter().filter_map(|item| item.marked.as_ref());
    Ok(marked.map(Marked::shown_name).collect())
}

fn node(part: impl AstNode) -> SyntaxNode {
    part.syntax().clone()
}

fn mark_of(attribute: ast::Attr, marks: &[Mark]) -> Option<(Mark, ast::Attr)> {
    let path = attribute.path()?.to_string();
    let word = path.strip_prefix("cuprite::").unwrap_or(&path);
    let mark = marks.iter().find(|mark| mark.word() == word)?;
    Some((*mark, attribute))
}

fn check(
    function: &ast::Fn,
    mark: Mark,
    attribute: &ast::Attr,
) -> Result<(), (SyntaxNode, String)> {
    let word = mark.word();
    let refuse = |part: Option<SyntaxNode>, message: String| match part {
        Some(part) => Err((part, message)),
        None => Ok(()),
    };
    let name = function.name().map(node);
    refuse(
        attribute
            .syntax()
            .descendants()
            .find(|part| ast::TokenTree::can_cast(part.kind())),
        format!("#[{word}] takes no arguments"),
    )?;
    let parameters = function.param_list();
    let mut types = parameters
        .iter()
        .flat_map(|list| list.syntax().descendants());
    refuse(
        function
            .generic_param_list()
            .map(node)
            .or(types.find(|part| ast::ImplTraitType::can_cast(part.kind()))),
        format!(
            "a #[{word}] function has one type for each parameter, so it cannot be generic; \
             write it for one type, and have it call a generic function"
        ),
    )?;
    let is_plain = [
        function.async_token(),
        function.const_token(),
        function.unsafe_token(),
    ]
    .iter()
    .all(Option::is_none);
    refuse(
        name.clone()
            .filter(|_| !is_plain || function.abi().is_some() || function.body().is_none()),
        format!(
            "a #[{word}] function is a plain `fn` with a body: not `async`, `const`, `extern` or `unsafe`"
        ),
    )?;
    refuse(
        parameters
            .and_then(|list| list.params().nth(MAX_PARAMETERS))
            .map(node),
        format!("a #[{word}] function takes at most {MAX_PARAMETERS} parameters"),
    )?;
    match mark {
        Mark::Kernel => refuse(
            function.ret_type().map(node),
            "a #[kernel] returns nothing: it writes its results to a `&mut Global<T>`. \
             For a function that returns one value for each element, use #[elementwise]"
                .into(),
        ),
        Mark::Elementwise => refuse(
            name.filter(|_| function.ret_type().is_none()),
            "an #[elementwise] function returns a number, or a tuple of numbers; write its type, as in `-> f32`".into(),
        ),
    }
}

impl Marked {
    fn read(
        function: &ast::Fn,
        mark: Mark,
        attribute: &ast::Attr,
        uses: BTreeSet<String>,
    ) -> Option<Self> {
        let list = function.param_list()?;
        let parameter = |(index, written): (usize, ast::Param)| {
            let name = match written.pat()? {
                ast::Pat::IdentPat(pattern) => pattern.name()?.to_string(),
                _ => format!("_{index}"),
            };
            Some(Parameter {
                name,
                of_type: syntax::range(written.ty()?.syntax()),
            })
        };
        let result = function.ret_type().and_then(|result| result.ty());
        Some(Self {
            mark,
            uses,
            attribute: syntax::range(attribute.syntax()),
            name: function.name()?.to_string(),
            parameters: list
                .params()
                .enumerate()
                .map(parameter)
                .collect::<Option<_>>()?,
            result: result.map(|written| syntax::range(written.syntax())),
            after_name: syntax::range(list.syntax()).start..syntax::range(function.syntax()).end,
        })
    }

    fn shown_name(&self) -> String {
        bare(&self.name)
    }
}
