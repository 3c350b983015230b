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

/// The identifiers, numbers and punctuation of some source, without comments, literals or preprocessor lines.
pub fn tokens(source: &str, with_directives: bool) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut rest) = (Vec::new(), source.trim_start());
    while let Some(first) = rest.chars().next() {
        let until = |end: char| {
            let mut is_escaped = false;
            let mut ends = |c: char| {
                c != '\r' && !std::mem::replace(&mut is_escaped, false) && {
                    is_escaped = c == '\\';
                    c == end || c == '\n'
                }
            };
            rest[1..].find(&mut ends).map_or(rest.len(), |at| at + 2)
        };
        let length = match first {
            '/' if rest.starts_with("//") => until('\n'),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            '#' if !with_directives => until('\n'),
            '"' | '\'' => until(first),
            _ => {
                let length = if is_word(first) {
                    rest.find(|c: char| !(is_word(c) || c == '\'' && first.is_ascii_digit()))
                        .unwrap_or(rest.len())
                } else {
                    first.len_utf8()
                };
                tokens.push(&rest[..length]);
                length
            }
        };
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The kernels, each once, in the order of their first declaration.
pub fn kernels(source: &str) -> Vec<Declared> {
    let tokens = tokens(source, false);
    let (mut found, mut scopes, mut start) = (Vec::<Declared>::new(), Vec::new(), 0);
    for (i, &token) in tokens.iter().enumerate() {
        match token {
            "{" => scopes.push(if let ["namespace", name @ ..] = &tokens[start..i] {
                name.concat()
            } else {
                String::new()
            }),
            "}" => drop(scopes.pop()),
            "__global__" => found.extend(
                declared(&tokens[start..], &scopes)
                    .filter(|new| found.iter().all(|old| old.path != new.path)),
            ),
            _ => {}
        }
        if matches!(token, "{" | "}" | ";") {
            start = i + 1;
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
    let (mut depth, global) = (0, tokens.iter().position(|&token| token == "__global__")?);
    let at = (global..tokens.len() - 1).find(|&i| {
        depth += i32::from(tokens[i] == "(") - i32::from(tokens[i] == ")");
        depth == 0
            && tokens[i + 1] == "("
            && !(tokens[i].starts_with("__") && tokens[i].ends_with("__"))
    })?;
    let name = tokens[at];
    let path = scopes
        .iter()
        .filter(|scope| !scope.is_empty())
        .map(|scope| format!("{scope}::"))
        .collect::<String>()
        + name;
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        .then(|| Declared {
            name: name.into(),
            path,
            template,
            parameters: list(&tokens[at + 2..]),
        })
}

/// The items between commas, up to the bracket that closes the list.
fn list(tokens: &[&str]) -> Vec<String> {
    let (mut items, mut depth) = (vec![String::new()], 0);
    for &token in tokens {
        depth += i32::from(matches!(token, "(" | "<")) - i32::from(matches!(token, ")" | ">"));
        let item = items.last_mut().expect("there is always an item");
        match token {
            _ if depth < 0 => break,
            "," if depth == 0 => items.push(String::new()),
            _ if item.is_empty()
                || !token.starts_with(|c: char| c.is_alphanumeric() || c == '_') =>
            {
                *item += token
            }
            _ => *item += &format!(" {token}"),
        }
    }
    items.retain(|item| !item.is_empty() && item != "void");
    items
}

/// The `__constant__` variables outside any braces.
pub fn constants(source: &str) -> Vec<String> {
    let (tokens, mut names) = (tokens(source, false), Vec::new());
    let (mut depth, mut is_constant, mut is_named) = (0, false, false);
    for pair in tokens.windows(2) {
        depth += i32::from(matches!(pair[0], "{" | "[" | "("))
            - i32::from(matches!(pair[0], "}" | "]" | ")"));
        match pair {
            _ if depth > 0 => {}
            ["__constant__", _] => (is_constant, is_named) = (true, false),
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
