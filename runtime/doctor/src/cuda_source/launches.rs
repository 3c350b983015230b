//! Finds each `kernel<<<grid, block>>>(..)` of a host function, and words it in Rust.

use super::declared::{Declared, rust_name};
use super::tokens::{Kind, Token, depth_change, is_name, is_word, nesting, texts, words};

/// The words of the C types that `sizeof` and casts are understood for, with their sizes.
const SIZES: [(&str, usize); 9] = [
    ("char", 1),
    ("short", 2),
    ("half", 2),
    ("int", 4),
    ("unsigned", 4),
    ("float", 4),
    ("long", 8),
    ("double", 8),
    ("size_t", 8),
];

pub(super) struct Launch<'a> {
    pub line: usize,
    kernel: &'a str,
    template: Vec<Token<'a>>,
    /// The grid, the block, and perhaps the bytes of shared memory.
    settings: Vec<String>,
    arguments: Vec<String>,
}

pub(super) fn find<'a>(function: &[Token<'a>]) -> Vec<Launch<'a>> {
    let mut tokens = function.to_vec();
    tokens.retain(|token| token.kind != Kind::Directive);
    let starts = (0..tokens.len()).filter(|&at| is_triple(&tokens[at..], "<"));
    starts.filter_map(|at| launch_at(&tokens, at)).collect()
}

fn is_triple(tokens: &[Token], mark: &str) -> bool {
    tokens.len() >= 3 && tokens[..3].iter().all(|token| token.text == mark)
}

fn launch_at<'a>(tokens: &[Token<'a>], at: usize) -> Option<Launch<'a>> {
    let (before, after) = (&tokens[..at], &tokens[at + 3..]);
    let mut depth = 0;
    let mut name = before.len();
    while depth != 0 || !is_name(before.get(name).map_or("", |token| token.text)) {
        name = name.checked_sub(1)?;
        depth += depth_change(before[name].text, &[">"], &["<"]);
    }
    let end = (0..after.len()).find(|&end| is_triple(&after[end..], ">"))?;
    let settings = list(&after[..end]).into_iter().take(3);
    let arguments = list(after.get(end + 4..)?);
    Some(Launch {
        line: before[name].line,
        kernel: before[name].text,
        template: before.get(name + 2..at - 1).unwrap_or_default().to_vec(),
        settings: settings.map(|setting| extent(setting, before)).collect(),
        arguments: arguments.into_iter().map(expression).collect(),
    })
}

/// The parts between commas, up to the bracket that closes the list.
fn list<'a, 'b>(tokens: &'b [Token<'a>]) -> Vec<&'b [Token<'a>]> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        depth += nesting(token.text);
        if depth < 0 || depth == 0 && token.text == "," {
            parts.push(&tokens[start..at]);
            start = if depth < 0 { tokens.len() } else { at + 1 };
        }
        if depth < 0 {
            break;
        }
    }
    parts.push(&tokens[start..]);
    parts.retain(|part| !part.is_empty());
    parts
}

/// A number, or the tuple for a `dim3`, which may have been declared in `before`.
fn extent(setting: &[Token], before: &[Token]) -> String {
    let sizes = match texts(setting)[..] {
        ["dim3", "(" | "{", ..] => Some(&setting[2..]),
        [name] => dim3_sizes(name, before),
        _ => None,
    };
    let sizes: Vec<String> = match sizes {
        Some(sizes) => list(sizes).into_iter().map(expression).collect(),
        None => return expression(setting),
    };
    match &sizes[..] {
        [only] => only.clone(),
        _ => format!("({})", sizes.join(", ")),
    }
}

/// What follows the bracket in the latest `name(`, `name = dim3(` or `name = {`.
fn dim3_sizes<'a, 'b>(name: &str, before: &'b [Token<'a>]) -> Option<&'b [Token<'a>]> {
    let words = texts(before);
    let sizes_after = |at: usize| match words[at + 1..] {
        ["(" | "{", ..] => Some(&before[at + 2..]),
        ["=", "{", ..] => Some(&before[at + 3..]),
        ["=", "dim3", "(" | "{", ..] => Some(&before[at + 4..]),
        _ => None,
    };
    let mut uses = (0..words.len()).rev().filter(|&at| words[at] == name);
    uses.find_map(sizes_after)
}

/// A C expression without what Rust would not read: casts, `sizeof` and numbers' suffixes.
fn expression(tokens: &[Token]) -> String {
    let words = texts(tokens);
    let mut text = String::new();
    let mut at = 0;
    while at < words.len() {
        let is_spaced = at > 0 && tokens[at - 1].range().end < tokens[at].start;
        if is_spaced && !text.is_empty() && !text.ends_with(' ') {
            text.push(' ');
        }
        if words[at] == "sizeof"
            && let Some((length, size)) = bracketed_type(&words[at + 1..])
        {
            text += &size.to_string();
            at += 1 + length;
        } else if let Some((length, _)) = bracketed_type(&words[at..]) {
            at += length;
        } else {
            text += &word(words[at]);
            at += 1;
        }
    }
    text
}

/// The number of tokens in a leading `(const float*)`, and the size of its type.
fn bracketed_type(words: &[&str]) -> Option<(usize, usize)> {
    let inner = words.strip_prefix(&["("])?;
    let inner = &inner[..inner.iter().position(|&word| word == ")")?];
    let mut size = None;
    for &word in inner.iter().filter(|&&word| word != "const") {
        let known = SIZES.iter().find(|(name, _)| *name == word);
        size = match known {
            Some(_) if word == "int" && size.is_some() => size,
            Some(&(_, size)) => Some(size),
            None if word == "*" => Some(size_of::<usize>()),
            None => return None,
        };
    }
    Some((inner.len() + 2, size?))
}

fn word(token: &str) -> String {
    if !token.starts_with(|c: char| c.is_ascii_digit()) || token.starts_with("0x") {
        return rust_name(token);
    }
    let number = token.trim_end_matches(['f', 'F', 'u', 'U', 'l', 'L']);
    let zero = if number.ends_with('.') { "0" } else { "" };
    number.replace('\'', "_") + zero
}

impl<'a> Launch<'a> {
    /// The names in its template arguments, which the device needs.
    pub fn template_names(&self) -> Vec<&'a str> {
        texts(&self.template)
    }

    pub fn in_rust(&self, kernels: &[Declared]) -> String {
        let mut call = rust_name(self.kernel);
        if !self.template.is_empty() {
            call += &format!(".template({:?})", spelling(&self.template));
        }
        if let Some(bytes) = self.settings.get(2).filter(|bytes| *bytes != "0") {
            call += &format!(".shared({bytes})");
        }
        let declared = kernels.iter().find(|kernel| kernel.name == self.kernel);
        let passed = |(index, argument): (usize, &String)| match declared
            .and_then(|kernel| kernel.parameters.get(index))
        {
            Some(parameter) => argument_for(parameter, argument),
            None => argument.clone(),
        };
        let arguments: Vec<String> = self.arguments.iter().enumerate().map(passed).collect();
        let comma = if arguments.len() == 1 { "," } else { "" };
        let extents = self.settings[..self.settings.len().min(2)].join(", ");
        let arguments = arguments.join(", ");
        format!("unsafe {{ {call}.launch({extents}, ({arguments}{comma})) }};")
    }
}

/// The tokens as they were spaced, on one line.
fn spelling(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && tokens[at - 1].range().end < token.start {
            text.push(' ');
        }
        text += token.text;
    }
    text
}

/// An array for a pointer, a tuple for a call such as `make_float3(..)`, or else the same.
fn argument_for(parameter: &str, argument: &str) -> String {
    let Some((pointee, _)) = parameter.split_once(['*', '[']) else {
        let members = argument.find('(').filter(|_| argument.starts_with("make_"));
        return argument[members.unwrap_or(0)..].into();
    };
    let is_read = pointee.split(' ').any(|word| word == "const");
    let borrow = if is_read { "&" } else { "&mut " };
    // Such as `x + offset` or `x.data_ptr<float>()`, which would not be Rust.
    let is_expression = !argument.chars().all(is_word);
    let declarator = parameter.split('[').next().unwrap_or_default();
    match words(declarator).last().filter(|_| is_expression) {
        Some(name) => format!("{borrow}{}", rust_name(name)),
        None => format!("{borrow}{argument}"),
    }
}
