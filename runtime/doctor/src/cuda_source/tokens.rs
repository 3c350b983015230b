//! Splits CUDA source into tokens, without running the preprocessor.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// An identifier, a number or one mark of punctuation.
    Code,
    Literal,
    /// A whole line that starts with `#`, with its continuations.
    Directive,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub kind: Kind,
    pub start: usize,
    pub line: usize,
}

impl<'a> Token<'a> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// A directive's name, such as `include`, and the text after it.
    pub fn directive(&self) -> Option<(&'a str, &'a str)> {
        let rest = self.text.strip_prefix('#')?.trim_start();
        let (name, rest) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        Some((name, rest.trim()))
    }
}

/// Everything but comments and spaces.
pub(super) fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    let mut line = 1;
    while let Some(first) = source[start..].chars().next() {
        let rest = &source[start..];
        let (length, kind) = match first {
            _ if first.is_whitespace() => (first.len_utf8(), None),
            '/' if rest.starts_with("//") => (length_through(rest, '\n'), None),
            '/' if rest.starts_with("/*") => (length_until(rest, 2, "*/"), None),
            '#' => (directive_length(rest), Some(Kind::Directive)),
            '"' | '\'' => (length_through(rest, first), Some(Kind::Literal)),
            'R' if rest.starts_with("R\"(") => (length_until(rest, 3, ")\""), Some(Kind::Literal)),
            _ => (code_length(rest, first), Some(Kind::Code)),
        };
        let text = &rest[..length];
        tokens.extend(kind.map(|kind| Token {
            text,
            kind,
            start,
            line,
        }));
        line += text.matches('\n').count();
        start += length;
    }
    tokens
}

/// The identifiers, numbers and punctuation outside directives.
pub(super) fn code(source: &str) -> Vec<Token<'_>> {
    let mut tokens = tokens(source);
    tokens.retain(|token| token.kind == Kind::Code);
    tokens
}

pub(super) fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

/// The identifiers in some text, whether or not they are in comments or literals.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| is_name(word))
}

/// The source with spaces in the ranges, so that all else keeps its line.
pub(super) fn blank(source: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let mut bytes = source.as_bytes().to_vec();
    for range in ranges {
        for byte in bytes[range].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
    }
    String::from_utf8(bytes).expect("tokens hold whole characters")
}

/// The source without the no-break and invisible spaces that come with code from a web page.
/// Literals keep theirs.
pub(super) fn with_plain_spaces(source: &str) -> String {
    let plain = |text: &str| {
        let visible = text.replace(['\u{200b}', '\u{feff}'], "");
        visible.replace(|c: char| c.is_whitespace() && !c.is_ascii(), " ")
    };
    let mut result = String::new();
    let mut done = 0;
    for token in tokens(source) {
        if let Some(quote) = token.text.find(['"', '\'']) {
            result += &plain(&source[done..token.start + quote]);
            result += &token.text[quote..];
            done = token.range().end;
        }
    }
    result + &plain(&source[done..])
}

/// A comment that starts in a directive may run past its line.
fn directive_length(text: &str) -> usize {
    let length = length_through(text, '\n');
    let line = &text[..length];
    match line.rfind("/*") {
        Some(at) if !line[..at].contains("//") && !line[at..].contains('"') => {
            length.max(length_until(text, at + 2, "*/"))
        }
        _ => length,
    }
}

fn length_until(text: &str, from: usize, end: &str) -> usize {
    let found = text[from..].find(end);
    found.map_or(text.len(), |at| from + at + end.len())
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

fn code_length(text: &str, first: char) -> usize {
    if !is_word(first) {
        return first.len_utf8();
    }
    // A number may have separators and a point, as `1'000.5f` does.
    let continues = |c: char| is_word(c) || matches!(c, '\'' | '.') && first.is_ascii_digit();
    text.find(|c| !continues(c)).unwrap_or(text.len())
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// How far a token goes into brackets, or out of them.
pub(super) fn nesting(token: &str) -> i32 {
    depth_change(token, &["{", "[", "("], &["}", "]", ")"])
}

pub(super) fn depth_change(token: &str, openers: &[&str], closers: &[&str]) -> i32 {
    i32::from(openers.contains(&token)) - i32::from(closers.contains(&token))
}
