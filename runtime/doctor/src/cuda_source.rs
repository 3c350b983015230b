//! Finds the kernels and constants that CUDA source declares.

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
}

/// The identifiers, numbers and punctuation of some source, without comments or literals.
pub fn tokens(source: &str, with_directives: bool) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '/' if rest.starts_with("//") => length_through(rest, '\n'),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            '#' if !with_directives => length_through(rest, '\n'),
            '"' | '\'' => length_through(rest, first),
            _ => {
                let length = token_length(rest, first);
                tokens.push(&rest[..length]);
                length
            }
        };
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The length of a comment, directive or literal. It ends with `end` or with its line, unless a
/// backslash escapes that.
fn length_through(text: &str, end: char) -> usize {
    let mut is_escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        match c {
            '\r' => {}
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            _ if c == end || c == '\n' => return at + 1,
            _ => {}
        }
    }
    text.len()
}

fn token_length(text: &str, first: char) -> usize {
    if !is_word(first) {
        return first.len_utf8();
    }
    // A number may have separators, as `1'000` does.
    let continues = |c: char| is_word(c) || c == '\'' && first.is_ascii_digit();
    text.find(|c| !continues(c)).unwrap_or(text.len())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The kernels, each once, in the order of their first declaration.
pub fn kernels(source: &str) -> Vec<Declared> {
    let tokens = tokens(source, false);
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
                let kernel = declared(&tokens[statement_start..], &scopes);
                let new = kernel.filter(|new| found.iter().all(|old| old.path != new.path));
                found.extend(new);
            }
            _ => {}
        }
        if matches!(token, "{" | "}" | ";") {
            statement_start = i + 1;
        }
    }
    found
}

fn declared(tokens: &[&str], scopes: &[String]) -> Option<Declared> {
    let template = match tokens {
        ["template", "<", rest @ ..] => Some(list(rest)),
        ["template", ..] => return None,
        _ => None,
    };
    let at = name_position(tokens)?;
    let name = tokens[at];
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return None;
    }
    let mut path: Vec<&str> = scopes.iter().map(String::as_str).collect();
    path.retain(|scope| !scope.is_empty());
    path.push(name);
    Some(Declared {
        name: name.into(),
        path: path.join("::"),
        template,
        parameters: list(&tokens[at + 2..]),
    })
}

/// Where a kernel's name is, past attributes such as `__launch_bounds__(256)`.
fn name_position(tokens: &[&str]) -> Option<usize> {
    let global = tokens.iter().position(|&token| token == "__global__")?;
    let mut depth = 0;
    for i in global..tokens.len() - 1 {
        depth += depth_change(tokens[i], &["("], &[")"]);
        let is_attribute = tokens[i].starts_with("__") && tokens[i].ends_with("__");
        if depth == 0 && tokens[i + 1] == "(" && !is_attribute {
            return Some(i);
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
    for pair in tokens(source, false).windows(2) {
        depth += depth_change(pair[0], &["{", "[", "("], &["}", "]", ")"]);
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

fn depth_change(token: &str, openers: &[&str], closers: &[&str]) -> i32 {
    i32::from(openers.contains(&token)) - i32::from(closers.contains(&token))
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
    fn constants_are_found_in_lists_and_with_values() {
        assert_eq!(
            constants("__constant__ float a[N][2], b = 1; int c; __constant__ int d[] = {1, 2};"),
            ["a", "b", "d"]
        );
    }
}
