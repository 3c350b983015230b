//! Turns what `std::any::type_name` calls a stored value's type into Rust that a later cell can use.

use super::item::{Item, Kind};
use super::items::Items;
use crate::evaluator::syntax;
use cuprite_doctor::wire::{PlainTypes, paths_in, without_modules};
use ra_ap_syntax::{AstNode, SyntaxKind, ast};
use regex::{Captures, Regex};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

/// The name of every cell's crate.
pub const CELL_CRATE: &str = "ctx";

const PRELUDE_SOURCE: &str = include_str!("../../../assets/runtime/src/prelude.rs");

/// Common types by crate and name, with their public paths. The compiler is asked about others.
const PUBLIC_PATHS: [(&str, &str); 34] = [
    ("alloc::Arc", "std::sync::Arc"),
    ("alloc::BTreeMap", "std::collections::BTreeMap"),
    ("alloc::BTreeSet", "std::collections::BTreeSet"),
    ("alloc::BinaryHeap", "std::collections::BinaryHeap"),
    ("alloc::Box", "std::boxed::Box"),
    ("alloc::Rc", "std::rc::Rc"),
    ("alloc::String", "std::string::String"),
    ("alloc::Vec", "std::vec::Vec"),
    ("alloc::VecDeque", "std::collections::VecDeque"),
    ("core::Any", "std::any::Any"),
    ("core::Cell", "std::cell::Cell"),
    ("core::Duration", "std::time::Duration"),
    ("core::Fn", "std::ops::Fn"),
    ("core::FnMut", "std::ops::FnMut"),
    ("core::FnOnce", "std::ops::FnOnce"),
    ("core::Iterator", "std::iter::Iterator"),
    ("core::Option", "std::option::Option"),
    ("core::RefCell", "std::cell::RefCell"),
    ("core::Result", "std::result::Result"),
    ("core::Send", "std::marker::Send"),
    ("core::Sync", "std::marker::Sync"),
    ("cuprite::Adam", "cuprite::optimize::Adam"),
    ("cuprite::Fit", "cuprite::optimize::Fit"),
    ("cuprite::Minimum", "cuprite::optimize::Minimum"),
    ("cuprite::Sgd", "cuprite::optimize::Sgd"),
    ("cuprite::Unconverged", "cuprite::optimize::Unconverged"),
    ("half::bf16", "cuprite::half::bf16"),
    ("half::f16", "cuprite::half::f16"),
    ("num_complex::Complex", "cuprite::Complex"),
    ("std::HashMap", "std::collections::HashMap"),
    ("std::HashSet", "std::collections::HashSet"),
    ("std::Instant", "std::time::Instant"),
    ("std::JoinHandle", "std::thread::JoinHandle"),
    ("std::Mutex", "std::sync::Mutex"),
];

/// The types that are shown without their paths.
const IN_STD_PRELUDE: [&str; 11] = [
    "Box", "Fn", "FnMut", "FnOnce", "Iterator", "Option", "Result", "Send", "String", "Sync", "Vec",
];

/// Types whose clones no program can tell from the original, if that is true of their parameters.
const PLAIN: [&str; 39] = [
    "alloc::BTreeMap",
    "alloc::BTreeSet",
    "alloc::BinaryHeap",
    "alloc::Box",
    "alloc::LinkedList",
    "alloc::String",
    "alloc::Vec",
    "alloc::VecDeque",
    "core::Duration",
    "core::Option",
    "core::Ordering",
    "core::Range",
    "core::RangeInclusive",
    "core::Result",
    "core::Reverse",
    "cuprite::Adam",
    "cuprite::Analysis",
    "cuprite::Animation",
    "cuprite::Array",
    "cuprite::Comparison",
    "cuprite::DType",
    "cuprite::Device",
    "cuprite::Fit",
    "cuprite::Groups",
    "cuprite::Kernel",
    "cuprite::Live",
    "cuprite::Minimum",
    "cuprite::Plot",
    "cuprite::Profile",
    "cuprite::Scalar",
    "cuprite::Sgd",
    "cuprite::Table",
    "cuprite::TableOptions",
    "cuprite::Timing",
    "num_complex::Complex",
    "std::HashMap",
    "std::HashSet",
    "std::Instant",
    "std::PathBuf",
];

const PRIMITIVES: [&str; 18] = [
    "Self", "bool", "char", "f32", "f64", "i128", "i16", "i32", "i64", "i8", "isize", "str",
    "u128", "u16", "u32", "u64", "u8", "usize",
];

static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:::)?(?:\w+::)+\w+").expect("the pattern is valid"));

/// A stored value's type.
#[derive(Clone)]
pub struct Type {
    /// As `std::any::type_name` has it, with private paths.
    pub name: String,
    /// As generated code writes it.
    pub written: String,
}

impl Type {
    /// Spells a type whose paths are common, the notebook's own, or in `learnt`.
    pub fn spell(
        name: &str,
        items: &Items,
        learnt: &BTreeMap<String, Option<String>>,
    ) -> Option<Self> {
        let mut public = BTreeMap::new();
        for path in paths_in(name) {
            public.insert(
                path,
                known_path(path, items).or_else(|| learnt.get(path)?.clone())?,
            );
        }
        let text = PATH.replace_all(name, |found: &Captures| {
            public.get(&found[0]).cloned().unwrap_or_default()
        });
        let written = with_lifetimes(&parenthesised(&text)).replace('!', "::cuprite_cell::Never");
        let is_valid = syntax::Parsed::new(&format!("let _: {written};")).is_valid();
        (has_name(name) && is_valid).then(|| Self {
            name: name.into(),
            written,
        })
    }

    /// As a user would write it.
    pub fn shown(&self) -> String {
        let short = PATH.replace_all(&self.written, |found: &Captures| {
            let path = found[0].trim_start_matches("::");
            let name = path.rsplit("::").next().unwrap_or_default();
            match path {
                "cuprite_cell::Never" => "!".into(),
                _ if path.starts_with("std::") && IN_STD_PRELUDE.contains(&name) => name.into(),
                _ => path
                    .trim_start_matches("crate::")
                    .replace("cuprite::prelude::", "cuprite::"),
            }
        });
        short.replace("&'static ", "&").replace("&'_ ", "&")
    }

    pub fn is_array(&self) -> bool {
        self.written == "::cuprite::prelude::Array"
    }

    /// Whether passing it by value is sure to move it.
    pub fn is_surely_moved(&self) -> bool {
        let owners = [
            "alloc::",
            "std::collections::",
            "std::sync::mpsc::Sender<",
            "std::sync::mpsc::Receiver<",
            "std::thread::join",
        ];
        self.is_array() || owners.iter().any(|owner| self.name.starts_with(owner))
    }

    /// Whether any part of it is neither the notebook's, the runtime's nor `std`'s.
    pub fn is_of_other_crate(&self) -> bool {
        let known = [CELL_CRATE, "alloc", "core", "cuprite", "std"];
        paths_in(&self.name)
            .any(|path| !known.contains(&path.split("::").next().unwrap_or_default()))
    }

    /// Whether it may hold a value of any type, and give that back as the type of some name.
    pub fn can_downcast(&self, items: &Items) -> bool {
        let own = items.reached(self.own_items().map(String::from).collect(), |_| false);
        let has_any = |item: &std::rc::Rc<Item>| {
            let is_erased = item.uses.contains("Any")
                || item.uses.contains("Error") && item.layout.iter().any(|word| word == "dyn");
            matches!(
                item.kind,
                Kind::Data | Kind::Alias | Kind::Trait | Kind::Module
            ) && is_erased
        };
        let erased = ["::any::Any", "::Error"];
        erased.iter().any(|name| self.name.contains(name)) || own.iter().any(has_any)
    }

    /// For a closure that is stored as a reference, the type of a box for it.
    pub fn boxed_closure(&self) -> Option<String> {
        let bounds = self.written.strip_prefix("&'static (dyn ::std::ops::Fn(")?;
        let signature = bounds.split(" + ::std::marker::").next()?;
        Some(format!("::std::boxed::Box<dyn ::std::ops::Fn({signature}>"))
    }

    /// The notebook's own items that it is made of.
    pub fn own_items(&self) -> impl Iterator<Item = &str> {
        paths_in(&self.name).filter_map(|path| own_path(path)?.split("::").next())
    }

    /// The names that its spelling needs in scope.
    pub fn words(&self) -> impl Iterator<Item = String> {
        let heads = PATH.replace_all(&self.written, |found: &Captures| {
            let path = found[0]
                .trim_start_matches("::")
                .trim_start_matches("crate::");
            path.split("::").next().unwrap_or_default().to_owned()
        });
        let words = heads.split(|c: char| !c.is_alphanumeric() && c != '_');
        Vec::from_iter(words.map(String::from)).into_iter()
    }
}

/// Whether the runtime's prelude has this name.
pub fn is_in_prelude(name: &str) -> bool {
    static NAMES: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
        let file = syntax::parse_file(PRELUDE_SOURCE);
        let words = syntax::tokens(file.syntax()).filter(|word| word.kind() == SyntaxKind::IDENT);
        words.map(syntax::bare).collect()
    });
    NAMES.contains(name)
}

/// Whether Rust has any way to write this type. Closures and functions have types with no name.
pub fn has_name(name: &str) -> bool {
    let is_function = |path: &str| {
        let last = path.rsplit("::").next().unwrap_or_default();
        last.starts_with(char::is_lowercase)
    };
    !name.contains(['{']) && !name.contains(">::") && !paths_in(name).any(is_function)
}

/// The paths of other crates in a type that [`Type::spell`] has to be told about.
pub fn unknown_paths<'a>(name: &'a str, items: &Items) -> Vec<&'a str> {
    let is_unknown = |path: &&str| own_path(path).is_none() && known_path(path, items).is_none();
    paths_in(name).filter(is_unknown).collect()
}

/// Whether the name leaves open which argument a function's result borrows from.
pub fn is_ambiguous(name: &str) -> bool {
    name.split_once("->").is_some_and(|(arguments, result)| {
        result.contains("'_") && arguments.matches("'_").count() != 1
    })
}

fn own_path(path: &str) -> Option<&str> {
    path.strip_prefix(CELL_CRATE)?.strip_prefix("::")
}

fn known_path(path: &str, items: &Items) -> Option<String> {
    if let Some(own) = own_path(path) {
        // A type that lies deeper may be private there, or inside a function.
        let is_reachable = match own.split_once("::") {
            None => true,
            Some((outer, inner)) => {
                let is_module = items
                    .find(outer)
                    .is_some_and(|item| item.kind == Kind::Module);
                is_module && !inner.contains("::")
            }
        };
        return is_reachable.then(|| format!("crate::{own}"));
    }
    let short = without_modules(path);
    if let Some(name) = short
        .strip_prefix("cuprite::")
        .filter(|name| is_in_prelude(name))
    {
        return Some(format!("::cuprite::prelude::{name}"));
    }
    let (_, public) = PUBLIC_PATHS.iter().find(|(known, _)| *known == short)?;
    Some(format!("::{public}"))
}

/// A reference with no lifetime is static. One with `'_` is an argument of a function.
fn with_lifetimes(text: &str) -> String {
    text.replace('&', "&'static ").replace("&'static '", "&'")
}

/// `type_name` leaves out the brackets in `&(dyn Error + Send)`.
fn parenthesised(text: &str) -> String {
    static POINTER_TO_DYN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(&('_ )?(mut )?|\*const |\*mut )dyn ").expect("the pattern is valid")
    });
    let Some(found) = POINTER_TO_DYN.find(text) else {
        return text.into();
    };
    let (before, rest) = text.split_at(found.end() - "dyn ".len());
    let mut depth = 0;
    let mut end = rest.len();
    for (at, c) in rest.char_indices() {
        let is_arrow = rest[..at].ends_with('-');
        match c {
            '(' | '<' | '[' => depth += 1,
            '>' if is_arrow => {}
            ')' | '>' | ']' if depth > 0 => depth -= 1,
            ')' | '>' | ']' | ',' | ';' if depth == 0 => {
                end = at;
                break;
            }
            _ => {}
        }
    }
    let (bounds, after) = rest.split_at(end);
    let (open, close) = if bounds.contains('+') {
        ("(", ")")
    } else {
        ("", "")
    };
    format!(
        "{before}{open}{}{close}{}",
        parenthesised(bounds),
        parenthesised(after)
    )
}

/// The plain types, with the notebook's own that derive `Clone` and hold only plain data.
pub fn plain_types(items: &Items, reached: &[std::rc::Rc<Item>]) -> PlainTypes {
    let has_drop = |name: &str| {
        let mut blocks = items.iter().filter_map(|item| item.block());
        blocks.any(|block| block.implemented.as_deref() == Some("Drop") && block.target == name)
    };
    let mut own: BTreeMap<String, BTreeSet<String>> = reached
        .iter()
        .filter_map(|item| Some((item.names.first()?.1.clone(), field_types(item)?)))
        .filter(|(name, _)| !has_drop(name))
        .collect();
    let is_listed = |name: &str| {
        let is_hidden = items.find(name).is_some_and(|item| match &item.kind {
            Kind::Import(path) => {
                !matches!(path[0].as_str(), "std" | "cuprite")
                    || path.last().is_none_or(|last| last != name)
            }
            _ => true,
        });
        PRIMITIVES.contains(&name)
            || !is_hidden
                && PLAIN
                    .iter()
                    .any(|plain| plain.rsplit("::").next() == Some(name))
    };
    loop {
        let is_plain = |name: &String| own.contains_key(name) || is_listed(name);
        let Some((name, _)) = own.iter().find(|(_, fields)| !fields.iter().all(is_plain)) else {
            break;
        };
        own.remove(&name.clone());
    }
    let own = own.keys().map(|name| format!("{CELL_CRATE}::{name}"));
    PlainTypes(PLAIN.map(String::from).into_iter().chain(own).collect())
}

/// The names of the types in an alias, or in a definition that derives `Clone`.
fn field_types(item: &Item) -> Option<BTreeSet<String>> {
    let node = matches!(item.kind, Kind::Data | Kind::Alias).then(|| item.syntax())??;
    let derives_clone = node
        .children()
        .filter_map(ast::Attr::cast)
        .any(|attribute| {
            attribute.to_string().starts_with("#[derive")
                && syntax::tokens(attribute.syntax()).any(|word| word.text() == "Clone")
        });
    let opaque = [
        SyntaxKind::DYN_TRAIT_TYPE,
        SyntaxKind::PTR_TYPE,
        SyntaxKind::MACRO_TYPE,
    ];
    if item.kind == Kind::Data && !derives_clone
        || node.descendants().any(|part| opaque.contains(&part.kind()))
    {
        return None;
    }
    let is_bound = |path: &ast::PathType| {
        path.syntax()
            .ancestors()
            .any(|outer| outer.kind() == SyntaxKind::TYPE_BOUND)
    };
    let paths = node
        .descendants()
        .filter_map(ast::PathType::cast)
        .filter(|path| !is_bound(path));
    let mut names: BTreeSet<String> = paths
        .filter_map(|path| syntax::last_name(path.path()))
        .collect();
    // A parameter is checked where the value's type names it.
    for parameter in node.descendants().filter_map(ast::TypeParam::cast) {
        names.remove(
            &ast::HasName::name(&parameter)
                .map(syntax::bare)
                .unwrap_or_default(),
        );
    }
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_become_rust() {
        let learnt = BTreeMap::from([(
            "core::error::Error".into(),
            Some("::std::error::Error".into()),
        )]);
        let cases = [
            (
                "alloc::vec::Vec<(ctx::P, [u8; 3])>",
                Some("Vec<(P, [u8; 3])>"),
            ),
            ("cuprite::array::Array", Some("cuprite::Array")),
            (
                "std::thread::join_handle::JoinHandle<!>",
                Some("std::thread::JoinHandle<!>"),
            ),
            (
                "&dyn core::error::Error + core::marker::Send",
                Some("&(dyn std::error::Error + Send)"),
            ),
            (
                "fn(&'_ str, &str) -> &'_ str",
                Some("fn(&str, &str) -> &str"),
            ),
            ("ctx::cuprite_run::{{closure}}", None),
            ("ctx::double", None),
            ("ctx::f::Inner", None),
            ("other::Unknown", None),
        ];
        for (name, expected) in cases {
            let shown = Type::spell(name, &Items::default(), &learnt).map(|found| found.shown());
            assert_eq!(shown.as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn only_arguments_keep_their_lifetimes_open() {
        assert_eq!(
            with_lifetimes("fn(&'_ str, &mut u8)"),
            "fn(&'_ str, &'static mut u8)"
        );
    }
}
