//! Reads one item of a cell: what it defines, and what it depends on.

use super::gpu::Marked;
use super::macros::{Macros, Product};
use super::usage::Usage;
use super::{files, statics};
use crate::evaluator::mapped::Excerpt;
use crate::evaluator::syntax::{self, bare, span, tokens};
use ra_ap_syntax::ast::{self, HasGenericParams, HasName};
use ra_ap_syntax::{AstNode, NodeOrToken, SyntaxKind, SyntaxNode, SyntaxToken, WalkEvent};
use std::collections::BTreeSet;

#[derive(Clone)]
pub struct Item {
    /// Tells it from every other item that the notebook has had.
    pub number: usize,
    pub source: Excerpt,
    pub kind: Kind,
    pub names: Vec<(Space, String)>,
    /// Its `#[cfg]` attributes.
    pub condition: String,
    /// Every name that it takes from outside itself.
    pub uses: BTreeSet<String>,
    /// The tokens that can affect how a value lies in memory.
    pub layout: Vec<String>,
    /// The names from outside among those.
    pub layout_uses: BTreeSet<String>,
    pub reads_outside: bool,
    /// For a `#[kernel]` or `#[elementwise]` function, whose `uses` are only its signature's.
    pub marked: Option<Marked>,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    /// Such as `#![allow(unused)]`.
    Attribute,
    /// One path of a `use`. A glob's ends in `*`.
    Import(Vec<String>),
    ExternCrate(String),
    /// A `macro_rules!`, with the variables that it names and could see where it was defined.
    Macro(BTreeSet<String>),
    Function,
    /// A constant or a static.
    Constant,
    /// A struct, an enum or a union.
    Data,
    Alias,
    Trait,
    Module,
    Block(Block),
    /// A macro call that makes items.
    Expansion,
}

/// Items in different namespaces may share a name.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Types,
    Values,
    Macros,
}

/// An `impl` or `extern` block.
#[derive(Clone, PartialEq)]
pub struct Block {
    /// The trait's own name.
    pub implemented: Option<String>,
    /// The type's own name.
    pub target: String,
    /// Such as `Display for Point < _ >`, with `_` for the block's own parameters.
    pub header: String,
    pub members: Vec<String>,
    /// Whether it came in the cell that defined its type.
    pub is_beside_type: bool,
}

impl Item {
    /// The items that a statement is. A `use` is one for each name, so that each can be replaced.
    /// They are numbered from `first`.
    pub fn read(
        statement: &SyntaxNode,
        code: &Excerpt,
        macros: &Macros,
        first: usize,
    ) -> Vec<Self> {
        let source = code.slice(span(statement));
        if let Some(import) = ast::Use::cast(statement.clone()) {
            return imports(&import, &source, first);
        }
        if let Some(call) = syntax::macro_statement(statement) {
            return Vec::from_iter(Self::made_by(&call, statement, &source, macros, first));
        }
        let Some(kind) = kind_of(statement) else {
            return Vec::new();
        };
        let mut item = Self::new(first, kind, statement, &source);
        item.names = names_of(statement);
        vec![item]
    }

    fn new(number: usize, kind: Kind, node: &SyntaxNode, source: &Excerpt) -> Self {
        let is_condition = |attribute: &ast::Attr| attribute.to_string().starts_with("#[cfg(");
        let conditions = node
            .children()
            .filter_map(ast::Attr::cast)
            .filter(is_condition);
        let layout = layout(node);
        Self {
            number,
            source: statics::share(source, number),
            kind,
            names: Vec::new(),
            condition: conditions.map(|attribute| attribute.to_string()).collect(),
            uses: Usage::of([node.clone()]).words().cloned().collect(),
            layout_uses: layout_uses(node, &layout),
            layout: layout.iter().map(|token| token.text().into()).collect(),
            reads_outside: files::reads_outside(node),
            marked: None,
        }
    }

    fn made_by(
        call: &ast::MacroCall,
        statement: &SyntaxNode,
        source: &Excerpt,
        macros: &Macros,
        number: usize,
    ) -> Option<Self> {
        let (names, expansion) = match macros.product(call) {
            Product::Items(items) => (items.iter().flat_map(names_of).collect(), items),
            Product::ForeignItems(names) => {
                (names.iter().flat_map(|n| in_both(n)).collect(), Vec::new())
            }
            _ => return None,
        };
        let has_statics = |item: &SyntaxNode| {
            tokens(item).any(|token| token.text() == "static" || token.text() == "thread_local")
        };
        let length = source.text.len();
        let source = if expansion.iter().any(has_statics) {
            // Only a static that is written out can be given a name to share.
            let text = Vec::from_iter(expansion.iter().map(SyntaxNode::to_string)).join("\n");
            let mut expanded = source.edited(vec![(0..length, text)]);
            expanded.text = statics::expose_thread_locals(&expanded.text);
            expanded
        } else {
            // Among items, a semicolon must follow brackets and must not follow braces.
            let end = source.text.trim_end_matches(';').trim_end().len();
            let ending = if source.text[..end].ends_with('}') {
                ""
            } else {
                ";"
            };
            source.edited(vec![(end..length, ending.into())])
        };
        let mut item = Self::new(number, Kind::Expansion, statement, &source);
        item.names = names;
        item.layout_uses = item.uses.clone();
        for (_, name) in &item.names {
            item.layout_uses.remove(name);
        }
        Some(item)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.names.iter().any(|(_, own)| own == name)
    }

    /// Sorts it among a crate's items. A macro is in scope only below its definition.
    pub fn place_in_crate(&self) -> u8 {
        match self.kind {
            Kind::Attribute => 0,
            Kind::ExternCrate(_) => 1,
            Kind::Macro(_) => 2,
            Kind::Module if self.source.text.contains("macro_use") => 2,
            _ => 3,
        }
    }

    pub fn block(&self) -> Option<&Block> {
        match &self.kind {
            Kind::Block(block) => Some(block),
            _ => None,
        }
    }

    /// Its syntax, whose ranges are those of its source.
    pub fn syntax(&self) -> Option<SyntaxNode> {
        syntax::parse_file(&self.source.text).syntax().first_child()
    }

    /// Its first line, to name it by.
    pub fn title(&self) -> String {
        let start = self
            .source
            .text
            .split(['{', ';'])
            .next()
            .unwrap_or_default();
        let lines = start.lines().map(str::trim);
        let mut code = lines.filter(|line| !line.starts_with(['#', '/']));
        code.next().unwrap_or_default().into()
    }

    /// The block without some of its members, or nothing if it has no others.
    pub fn without_members(&self, replaced: &[String]) -> Option<Self> {
        let mut item = self.clone();
        let Kind::Block(block) = &mut item.kind else {
            return None;
        };
        block.members.retain(|name| !replaced.contains(name));
        if block.members.is_empty() {
            return None;
        }
        let gone = members(&self.syntax()?).filter(|(name, _)| replaced.contains(name));
        let edits = gone.map(|(_, member)| (syntax::range(&member), String::new()));
        item.source = self.source.edited(edits.collect());
        Some(item)
    }
}

fn kind_of(node: &SyntaxNode) -> Option<Kind> {
    use SyntaxKind::*;
    Some(match node.kind() {
        ATTR => Kind::Attribute,
        EXTERN_CRATE => Kind::ExternCrate(bare(node.children().find_map(ast::NameRef::cast)?)),
        MACRO_RULES => Kind::Macro(BTreeSet::new()),
        FN => Kind::Function,
        CONST | STATIC => Kind::Constant,
        STRUCT | ENUM | UNION => Kind::Data,
        TYPE_ALIAS => Kind::Alias,
        TRAIT => Kind::Trait,
        MODULE => Kind::Module,
        IMPL | EXTERN_BLOCK => Kind::Block(block(node)),
        _ => return None,
    })
}

fn names_of(node: &SyntaxNode) -> Vec<(Space, String)> {
    use SyntaxKind::*;
    if node.kind() == EXTERN_CRATE {
        let words = tokens(node).filter(|token| token.kind() == IDENT);
        return Vec::from_iter(words.last().map(|name| (Space::Types, bare(name))));
    }
    let Some(name) = node.children().find_map(ast::Name::cast).map(bare) else {
        return Vec::new();
    };
    let has_named_fields = node.children().any(|part| part.kind() == RECORD_FIELD_LIST);
    match node.kind() {
        MACRO_RULES => vec![(Space::Macros, name)],
        FN | CONST | STATIC => vec![(Space::Values, name)],
        STRUCT if !has_named_fields => in_both(&name),
        _ => vec![(Space::Types, name)],
    }
}

fn in_both(name: &str) -> Vec<(Space, String)> {
    vec![(Space::Types, name.into()), (Space::Values, name.into())]
}

fn imports(import: &ast::Use, source: &Excerpt, first: usize) -> Vec<Item> {
    let start = syntax::range(import.syntax()).start;
    let within =
        |node: &SyntaxNode| syntax::range(node).start - start..syntax::range(node).end - start;
    let trees = import.syntax().descendants().filter_map(ast::UseTree::cast);
    let mut items = Vec::new();
    for leaf in trees.filter(|tree| tree.use_tree_list().is_none()) {
        // Each list on the way to the leaf keeps only the branch that leads there.
        let mut edits = Vec::new();
        let mut path = Vec::new();
        for tree in leaf.syntax().ancestors().filter_map(ast::UseTree::cast) {
            let own = tree
                .path()
                .map(|path| tokens(path.syntax()))
                .into_iter()
                .flatten();
            path.splice(0..0, own.filter(|word| word.text() != "::").map(bare));
            if let Some(list) = tree
                .syntax()
                .parent()
                .filter(|list| list.kind() == SyntaxKind::USE_TREE_LIST)
            {
                edits.push((
                    within(&list).start + 1..within(tree.syntax()).start,
                    String::new(),
                ));
                edits.push((
                    within(tree.syntax()).end..within(&list).end - 1,
                    String::new(),
                ));
            }
        }
        path.retain(|word| word != "self" && word != "crate");
        path.extend(leaf.star_token().map(|_| "*".into()));
        let name = match leaf.rename() {
            Some(rename) => rename.name().map(bare),
            None => path.last().cloned().filter(|name| name != "*"),
        };
        let mut item = Item::new(
            first + items.len(),
            Kind::Import(path.clone()),
            import.syntax(),
            &source.edited(edits),
        );
        // In `use greet::greet;`, the name is the function's, and the module stays.
        item.names = match &name {
            Some(name) if path.len() > 1 && path[0] == *name => vec![(Space::Values, name.clone())],
            Some(name) if path == [name.clone()] => Vec::new(),
            Some(name) => in_both(name),
            None => Vec::new(),
        };
        item.uses = path.iter().cloned().collect();
        item.layout_uses = path.first().cloned().into_iter().collect();
        item.layout = path;
        items.push(item);
    }
    items
}

fn block(node: &SyntaxNode) -> Block {
    let mut block = Block {
        implemented: None,
        target: String::new(),
        header: "extern".into(),
        members: members(node).map(|(name, _)| name).collect(),
        is_beside_type: false,
    };
    let Some(written) = ast::Impl::cast(node.clone()) else {
        return block;
    };
    let own_name = |part: ast::Type| match part {
        ast::Type::PathType(path) => syntax::last_name(path.path()),
        _ => None,
    };
    block.implemented = written.trait_().and_then(own_name);
    block.target = written.self_ty().and_then(own_name).unwrap_or_default();
    let parts = [written.trait_(), written.self_ty()].into_iter().flatten();
    let generics = written.generic_param_list();
    let texts: Vec<String> = parts
        .map(|part| anonymous(part.syntax(), generics.as_ref()))
        .collect();
    block.header = texts.join(" for ");
    block
}

/// A type's tokens, with `_` for each of these parameters.
pub fn anonymous(written: &SyntaxNode, generics: Option<&ast::GenericParamList>) -> String {
    let declared = generics
        .into_iter()
        .flat_map(|list| list.syntax().descendants());
    let parameters: Vec<String> = declared.filter_map(ast::Name::cast).map(bare).collect();
    let words = tokens(written).map(|token| match token.text() {
        word if parameters.iter().any(|name| name == word) => "_".to_owned(),
        word if token.kind() == SyntaxKind::LIFETIME_IDENT && word != "'static" => "'_".to_owned(),
        word => word.to_owned(),
    });
    Vec::from_iter(words).join(" ")
}

fn members(block: &SyntaxNode) -> impl Iterator<Item = (String, SyntaxNode)> + use<> {
    let all = block
        .last_child()
        .into_iter()
        .flat_map(|list| list.children());
    all.filter_map(|member| Some((bare(member.children().find_map(ast::Name::cast)?), member)))
}

/// An item's tokens without derives, statics' values and ordinary functions, which leave values as they are.
/// A trait's signatures count, because they shape its table of methods.
fn layout(item: &SyntaxNode) -> Vec<SyntaxToken> {
    let is_ordinary = |node: &SyntaxNode| {
        ast::Fn::cast(node.clone()).is_some_and(|function| function.const_token().is_none())
    };
    let is_idle = |node: &SyntaxNode| match node.kind() {
        SyntaxKind::ATTR => {
            !tokens(node).any(|word| matches!(word.text(), "repr" | "cfg" | "cfg_attr"))
        }
        _ if node.parent().and_then(ast::Static::cast).is_some() => {
            ast::Expr::can_cast(node.kind())
        }
        SyntaxKind::FN => {
            let owner = node.ancestors().nth(2).map(|owner| owner.kind());
            is_ordinary(node) && owner != Some(SyntaxKind::TRAIT)
        }
        SyntaxKind::BLOCK_EXPR => node.parent().is_some_and(|parent| is_ordinary(&parent)),
        _ => false,
    };
    let mut kept = Vec::new();
    let mut walk = item.preorder_with_tokens();
    while let Some(event) = walk.next() {
        match event {
            WalkEvent::Enter(NodeOrToken::Node(node)) if is_idle(&node) => walk.skip_subtree(),
            WalkEvent::Enter(NodeOrToken::Token(token)) if !token.kind().is_trivia() => {
                kept.push(token)
            }
            _ => {}
        }
    }
    kept
}

fn layout_uses(item: &SyntaxNode, layout: &[SyntaxToken]) -> BTreeSet<String> {
    let reaches_out = layout
        .iter()
        .any(|word| matches!(word.text(), "super" | "crate"));
    if item.kind() == SyntaxKind::MODULE && !reaches_out {
        return BTreeSet::new();
    }
    let is_use = |word: &&SyntaxToken| {
        let is_declared = word
            .parent()
            .is_some_and(|parent| parent.kind() == SyntaxKind::NAME);
        let path = word.parent_ancestors().filter_map(ast::Path::cast).next();
        let head = path.and_then(|path| path.first_segment()).map(bare);
        let is_foreign = matches!(head.as_deref(), Some("std" | "core" | "cuprite"));
        word.kind() == SyntaxKind::IDENT && !is_declared && !is_foreign
    };
    let mut uses: BTreeSet<String> = layout.iter().filter(is_use).map(bare).collect();
    let declarations = item.descendants().filter(|node| {
        ast::Item::can_cast(node.kind()) || ast::GenericParam::can_cast(node.kind())
    });
    for own in declarations
        .filter_map(ast::AnyHasName::cast)
        .filter_map(|node| node.name())
    {
        uses.remove(&bare(own));
    }
    uses
}

/// `#[macro_export]` may not be repeated, so the copy of a macro among the statements loses it.
pub fn unexported(definition: &Excerpt) -> Excerpt {
    const EXPORT: &str = "#[macro_export]";
    let found = definition.text.match_indices(EXPORT).take(1);
    definition.edited(
        found
            .map(|(at, _)| (at..at + EXPORT.len(), String::new()))
            .collect(),
    )
}
