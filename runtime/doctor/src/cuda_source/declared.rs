//! Finds the kernels and constants that CUDA source declares.

use super::tokens::{self, Token, depth_change, is_name, is_word, nesting};
use std::ops::Range;

/// A `__global__` function.
#[derive(Clone, Debug, PartialEq)]
pub struct Declared {
    /// Its own name.
    pub name: String,
    /// Its name with its namespaces.
    pub path: String,
    /// Its template parameters as written, if it is a template.
    pub template: Option<Vec<String>>,
    /// Its parameters as written.
    pub parameters: Vec<String>,
    /// The line of its `__global__`.
    pub line: usize,
    /// The line of its closing brace.
    pub last_line: usize,
    /// The line on which its body declares an `extern __shared__` array.
    pub dynamic_shared_line: Option<usize>,
    /// Where its name stands, in each of its declarations.
    pub(super) spellings: Vec<Range<usize>>,
}

/// The words that cannot name a variable in Rust.
const RUST_KEYWORDS: &str = "_ Self abstract as async await become box crate dyn final fn gen impl \
    in let loop macro match mod move mut override priv pub ref self super trait type typeof \
    unsafe unsized use where yield";

/// A C name as a Rust variable: with an underscore added if it is a keyword there.
pub fn rust_name(name: &str) -> String {
    let is_keyword = RUST_KEYWORDS.split(' ').any(|keyword| keyword == name);
    format!("{name}{}", if is_keyword { "_" } else { "" })
}

/// The kernels, each once, in the order of their first declaration.
pub fn kernels(source: &str) -> Vec<Declared> {
    let placed = tokens::code(source);
    let tokens = tokens::texts(&placed);
    let mut found: Vec<Declared> = Vec::new();
    // For each open brace, its namespace's name, or an empty one.
    let mut scopes = Vec::new();
    let mut statement_start = 0;
    for (i, &token) in tokens.iter().enumerate() {
        match token {
            "{" => scopes.push(match &tokens[statement_start..i] {
                ["namespace", name @ ..] => name.concat(),
                _ => String::new(),
            }),
            "}" => drop(scopes.pop()),
            "__global__" => {
                let start = statement_start;
                if let Some(kernel) = declared(&tokens[start..], &placed[start..], &scopes) {
                    add(&mut found, kernel);
                }
            }
            _ => {}
        }
        if matches!(token, "{" | "}" | ";") {
            statement_start = i + 1;
        }
    }
    found
}

/// A kernel may be declared before it is defined, and instantiated afterwards.
fn add(found: &mut Vec<Declared>, new: Declared) {
    let Some(old) = found.iter_mut().find(|old| old.path == new.path) else {
        return found.push(new);
    };
    old.spellings.extend(new.spellings);
    if new.last_line - new.line > old.last_line - old.line {
        old.line = new.line;
        old.last_line = new.last_line;
        old.dynamic_shared_line = new.dynamic_shared_line;
    }
}

/// `tokens` are the texts of `placed`, from the start of the declaration on.
fn declared(tokens: &[&str], placed: &[Token], scopes: &[String]) -> Option<Declared> {
    let template = match tokens {
        ["template", "<", rest @ ..] => Some(list(rest)),
        _ => None,
    };
    let global = tokens.iter().position(|&token| token == "__global__")?;
    let at = name_position(tokens, global)?;
    let name = tokens[at];
    if !is_name(name) {
        return None;
    }
    let mut path: Vec<&str> = scopes.iter().map(String::as_str).collect();
    path.retain(|scope| !scope.is_empty());
    path.extend(qualifiers(&tokens[..at]));
    path.push(name);
    let end = at + end_of_declaration(&tokens[at..]);
    let is_dynamic = |pair: &[&str]| pair.contains(&"extern") && pair.contains(&"__shared__");
    let dynamic_shared = tokens[..end].windows(2).position(is_dynamic);
    Some(Declared {
        name: name.into(),
        path: path.join("::"),
        template,
        parameters: list(&tokens[at + 2..]),
        line: placed[global].line,
        last_line: placed[end].line,
        dynamic_shared_line: dynamic_shared.map(|at| placed[at].line),
        spellings: vec![placed[at].range()],
    })
}

/// The namespaces at the end of the tokens, as `a` and `b` in `void a::b::`.
fn qualifiers<'a>(mut tokens: &[&'a str]) -> Vec<&'a str> {
    let mut names = Vec::new();
    while let [rest @ .., name, ":", ":"] = tokens
        && *name != "void"
    {
        names.insert(0, *name);
        tokens = rest;
    }
    names
}

/// Where the `;` or `}` is that ends a declaration, or else the last token.
fn end_of_declaration(tokens: &[&str]) -> usize {
    let mut depth = 0;
    for (at, &token) in tokens.iter().enumerate() {
        depth += nesting(token);
        if depth == 0 && matches!(token, ";" | "}") {
            return at;
        }
    }
    tokens.len() - 1
}

/// Where a kernel's name is, past attributes such as `__launch_bounds__(256)`.
fn name_position(tokens: &[&str], global: usize) -> Option<usize> {
    let mut depth = 0;
    for i in global..tokens.len() - 1 {
        depth += depth_change(tokens[i], &["("], &[")"]);
        let is_attribute = tokens[i].starts_with("__") && tokens[i].ends_with("__");
        match tokens[i + 1] {
            _ if depth > 0 || is_attribute => {}
            "(" => return Some(i),
            // A specialisation, as in `sum<float>(..)`.
            "<" if tokens[0] == "template" => return Some(i),
            "{" | ";" => return None,
            _ => {}
        }
    }
    None
}

/// The items between commas, up to the bracket that closes the list.
fn list(tokens: &[&str]) -> Vec<String> {
    let mut items = vec![String::new()];
    let mut depth = 0;
    for &token in tokens {
        depth += depth_change(token, &["(", "<"], &[")", ">"]);
        let item = items.last_mut().expect("there is always an item");
        match token {
            _ if depth < 0 => break,
            "," if depth == 0 => items.push(String::new()),
            _ if item.is_empty() || !token.starts_with(is_word) => *item += token,
            _ => *item += &format!(" {token}"),
        }
    }
    items.retain(|item| !item.is_empty() && item != "void");
    items
}

/// The `__constant__` variables outside any braces.
pub fn constants(source: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut depth = 0;
    let mut is_constant = false;
    let mut is_named = false;
    for pair in tokens::texts(&tokens::code(source)).windows(2) {
        depth += nesting(pair[0]);
        match pair {
            _ if depth > 0 => {}
            ["__constant__", _] => {
                is_constant = true;
                is_named = false;
            }
            [";", _] => is_constant = false,
            [",", _] => is_named = false,
            [name, "[" | "=" | "," | ";" | "{"] if is_constant && !is_named => {
                names.push((*name).to_owned());
                is_named = true;
            }
            _ => {}
        }
    }
    names
}

/// The words of C++ that may stand where a member's name does.
const NOT_MEMBERS: &str = "auto bool char const default delete double false final float int long \
    mutable noexcept nullptr operator override short signed struct this true union unsigned void \
    volatile enum class";

/// The names that may be data members of the source's structs. It may list other names too.
pub(super) fn members(source: &str) -> Vec<String> {
    let tokens = tokens::texts(&tokens::code(source));
    let mut names: Vec<String> = Vec::new();
    // For each open bracket, whether it starts a struct's body.
    let mut scopes = Vec::new();
    let mut is_in_head = false;
    for pair in tokens.windows(2) {
        match pair[0] {
            "struct" | "class" | "union" => is_in_head = true,
            "{" => scopes.push(std::mem::take(&mut is_in_head)),
            "(" | "[" => scopes.push(false),
            "}" | ")" | "]" => drop(scopes.pop()),
            // `template <class T>` before a function starts no struct.
            "__global__" | "__device__" | "__host__" | "void" => is_in_head = false,
            ";" => is_in_head = false,
            name if scopes.last() == Some(&true) && is_name(name) => {
                let is_declared = matches!(pair[1], ";" | "," | "[" | "=" | "{");
                let is_keyword = NOT_MEMBERS.split(' ').any(|keyword| keyword == name);
                if is_declared && !is_keyword && !names.iter().any(|known| known == name) {
                    names.push(name.into());
                }
            }
            _ => {}
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_are_found_in_code_only() {
        let source = r#"
            // __global__ void commented(int a) {}
            #define MAKE(n) \
                __global__ void n() {}
            __device__ int helper() { printf("__global__ void quoted() {"); return 1'000; }
            __global__ void plain(float* out, const float *in, int n);
            extern "C" __global__ void __launch_bounds__(max(1, 256)) plain(float* out, const float *in, int n) {}
            namespace outer { template <typename T, int N = 4> __global__ void generic(T* x) {} }
            template __global__ void outer::generic<float>(float*);
        "#;
        let found = kernels(source);
        assert_eq!(
            found
                .iter()
                .map(|kernel| kernel.path.as_str())
                .collect::<Vec<_>>(),
            ["plain", "outer::generic"]
        );
        assert_eq!(
            found[0].parameters,
            ["float* out", "const float* in", "int n"]
        );
        assert_eq!(
            found[1].template,
            Some(vec!["typename T".into(), "int N= 4".into()])
        );
    }

    #[test]
    fn a_kernel_may_be_defined_outside_its_namespace() {
        let source = "namespace a::b { __global__ void k(); }\n__global__ void ::a::b::k() {\n}";
        let found = kernels(source);
        assert_eq!((found.len(), &*found[0].path), (1, "a::b::k"));
        assert_eq!(found[0].line, 2);
    }

    #[test]
    fn a_definition_gives_the_lines() {
        let source = "__global__ void k();\n__global__ void k() {\n extern __shared__ int s[];\n}";
        let kernel = &kernels(source)[0];
        assert_eq!((kernel.line, kernel.last_line), (2, 4));
        assert_eq!(kernel.dynamic_shared_line, Some(3));
    }

    #[test]
    fn members_are_found_outside_methods() {
        let source = "typedef struct { int w, h; float* data; } M; int outside;
            namespace n { struct V { float e[3]; float f(int a, int b) const { int c; } }; }";
        assert_eq!(members(source), ["w", "h", "data", "e"]);
    }

    #[test]
    fn constants_are_found_in_lists_and_with_values() {
        assert_eq!(
            constants("__constant__ float a[N][2], b = 1; int c; __constant__ int d[] = {1, 2};"),
            ["a", "b", "d"]
        );
    }
}
