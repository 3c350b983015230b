//! Splits source into its top-level declarations, and finds the names that each declares.

use super::tokens::{Kind, Token, depth_change, is_name, nesting};

/// A function, type, variable or macro, in or out of a namespace.
pub(super) struct Item<'a> {
    /// With the directives that stand within it.
    pub tokens: Vec<Token<'a>>,
    /// Empty for what declares nothing, or is not understood.
    pub names: Vec<&'a str>,
    pub kind: ItemKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ItemKind {
    Function,
    Macro,
    Other,
}

/// What may stand before a `(` and is not a function's name.
const NOT_FUNCTIONS: [&str; 6] = [
    "alignas",
    "decltype",
    "sizeof",
    "static_assert",
    "void",
    "__declspec",
];

const ACCESS: [&str; 3] = ["public", "protected", "private"];

pub(super) fn items<'a>(tokens: &[Token<'a>]) -> Vec<Item<'a>> {
    let mut items: Vec<Item> = tokens.iter().filter_map(macro_item).collect();
    let mut open: Vec<Token> = Vec::new();
    let mut depth = 0;
    for &token in tokens {
        let is_between_items = open.is_empty() && (token.kind != Kind::Code || token.text == "}");
        if is_between_items {
            continue;
        }
        if depth == 0 && token.text == "{" && opens_scope(&open) {
            open.clear();
            continue;
        }
        open.push(token);
        depth += nesting(token.text);
        let ends_function = || token.text == "}" && function_name(&outline(&open)).is_some();
        if depth == 0 && (token.text == ";" || ends_function()) {
            items.push(item(std::mem::take(&mut open)));
        }
    }
    if !open.is_empty() {
        // What does not end is left whole for the compiler to judge.
        items.push(Item {
            tokens: open,
            names: Vec::new(),
            kind: ItemKind::Other,
        });
    }
    items
}

impl<'a> Item<'a> {
    /// The functions that a struct or class declares.
    pub fn methods(&self) -> Vec<Item<'a>> {
        let is_struct = |word: &&str| ["struct", "class"].contains(word);
        let start = self.tokens.iter().position(|token| token.text == "{");
        let Some(start) = start.filter(|_| outline(&self.tokens).iter().any(is_struct)) else {
            return Vec::new();
        };
        let mut methods = items(&self.tokens[start + 1..]);
        methods.retain(|item| item.kind == ItemKind::Function && self.kind == ItemKind::Other);
        for method in &mut methods {
            while method.tokens.len() > 2 && ACCESS.contains(&method.tokens[0].text) {
                method.tokens.drain(..2);
            }
        }
        methods
    }
}

fn macro_item<'a>(token: &Token<'a>) -> Option<Item<'a>> {
    let ("define", rest) = token.directive()? else {
        return None;
    };
    Some(Item {
        tokens: vec![*token],
        names: super::tokens::words(rest).take(1).collect(),
        kind: ItemKind::Macro,
    })
}

/// Whether these tokens and a `{` open a namespace or an `extern "C"` block.
fn opens_scope(head: &[Token]) -> bool {
    match head {
        [first, second] if first.text == "extern" => second.kind == Kind::Literal,
        _ => head.iter().take(2).any(|token| token.text == "namespace"),
    }
}

fn item(tokens: Vec<Token>) -> Item {
    let outline = outline(&tokens);
    let (names, kind) = match function_name(&outline) {
        Some(name) => (vec![name], ItemKind::Function),
        None => (other_names(&outline, &tokens), ItemKind::Other),
    };
    Item {
        tokens,
        names,
        kind,
    }
}

/// The tokens outside brackets and a template's parameters, with each opening bracket.
fn outline<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let mut outline = Vec::new();
    let mut depth = 0;
    let mut template_depth = 0;
    for token in tokens.iter().filter(|token| token.kind == Kind::Code) {
        if template_depth > 0 || outline == ["template"] {
            template_depth += depth_change(token.text, &["<"], &[">"]);
            outline.clear();
            continue;
        }
        if depth == 0 {
            outline.push(token.text);
        }
        depth += nesting(token.text);
    }
    outline
}

/// The name of a function, or of its class if it is a method.
fn function_name<'a>(outline: &[&'a str]) -> Option<&'a str> {
    let is_attribute = |name: &str| name.starts_with("__") && name.ends_with("__");
    for (at, &token) in outline.iter().enumerate() {
        match (token, outline.get(at + 1)) {
            ("typedef" | "using" | "=" | "{", _) => return None,
            ("operator", _) => return Some(token),
            (">", Some(&"(")) => {
                return outline[..at]
                    .split(|&mark| mark == "<")
                    .next()?
                    .last()
                    .copied();
            }
            (_, Some(&"(")) if is_name(token) && !is_attribute(token) => {
                return match &outline[..at] {
                    _ if NOT_FUNCTIONS.contains(&token) => None,
                    [.., class, ":", ":"] | [.., class, ":", ":", "~"] => Some(class),
                    _ => Some(token),
                };
            }
            _ => {}
        }
    }
    None
}

fn other_names<'a>(outline: &[&'a str], tokens: &[Token<'a>]) -> Vec<&'a str> {
    match outline {
        // The names of the standard library's inner namespaces are the host's.
        ["using", "namespace", "std", ":", ":", name, ..] => return vec![name],
        ["using", "namespace", ..] => return Vec::new(),
        _ => {}
    }
    let mut names = Vec::new();
    let mut is_in_value = false;
    for pair in outline.windows(2) {
        match *pair {
            ["=", _] => is_in_value = true,
            [",", _] => is_in_value = false,
            ["struct" | "class" | "union", name] if is_name(name) => names.push(name),
            [name, "[" | "=" | "," | ";" | "{"] if is_name(name) && !is_in_value => {
                names.push(name);
            }
            _ => {}
        }
    }
    if outline.contains(&"enum") {
        let inner = tokens.iter().map(|token| token.text);
        names.extend(inner.filter(|text| is_name(text)));
    }
    names
}
