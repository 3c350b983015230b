//! Reads code as it is being typed, which may be unfinished or may not be Rust at all.

use ra_ap_syntax::ast::SourceFile;
use ra_ap_syntax::{Edition, SyntaxKind, SyntaxNode, T};
use std::ops::Range;

/// A cell is parsed as the body of a function.
const OPENING: &str = "fn f(){";

#[derive(Clone)]
pub struct Token<'a> {
    pub kind: SyntaxKind,
    pub text: &'a str,
    pub range: Range<usize>,
}

/// The syntax tree of some code, with whatever the parser makes of its errors.
pub fn parse(code: &str) -> SyntaxNode {
    SourceFile::parse(&format!("{OPENING}{code}"), Edition::Edition2024).syntax_node()
}

/// Where in the code a node of its tree is.
pub fn range(node: &SyntaxNode) -> Range<usize> {
    in_code(node.text_range().into())
}

fn in_code(range: Range<usize>) -> Range<usize> {
    range.start.saturating_sub(OPENING.len())..range.end.saturating_sub(OPENING.len())
}

/// The tokens and comments of some code.
pub fn tokens(code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for element in parse(code).descendants_with_tokens() {
        let kind = element.kind();
        let range = in_code(element.text_range().into());
        if element.as_token().is_some() && kind != SyntaxKind::WHITESPACE && !range.is_empty() {
            let text = &code[range.clone()];
            tokens.push(Token { kind, text, range });
        }
    }
    tokens
}

/// The index of each bracket that the tokens leave open, outermost first.
pub fn open_brackets(tokens: &[Token]) -> Vec<usize> {
    let mut open = Vec::new();
    for (i, token) in tokens.iter().enumerate() {
        match token.kind {
            T!['('] | T!['['] | T!['{'] => open.push(i),
            T![')'] | T![']'] | T!['}'] => drop(open.pop()),
            _ => {}
        }
    }
    open
}

/// The brackets that would close some code.
pub fn closers(code: &str) -> String {
    let tokens = tokens(code);
    let closer = |i: usize| match tokens[i].kind {
        T!['('] => ')',
        T!['['] => ']',
        _ => '}',
    };
    open_brackets(&tokens)
        .into_iter()
        .rev()
        .map(closer)
        .collect()
}

/// The code with the macros around a position turned into calls and lists, so that their
/// arguments are parsed as expressions. Every position stays the same.
pub fn without_macros(code: &str, position: usize) -> String {
    let tokens = tokens(&code[..position]);
    let mut plain = code.to_owned();
    for open in open_brackets(&tokens) {
        let [.., name, bang, bracket] = &tokens[..=open] else {
            continue;
        };
        if name.kind != T![ident] || bang.kind != T![!] {
            continue;
        }
        let blank = match bracket.kind {
            T!['('] => bang.range.clone(),
            _ => name.range.start..bang.range.end,
        };
        plain.replace_range(blank.clone(), &" ".repeat(blank.len()));
    }
    plain
}

/// The name or number that touches a position. It is empty if there is none.
pub fn word_at(code: &str, position: usize) -> Range<usize> {
    let before = code[..position].trim_end_matches(is_word_character);
    let after = code[position..].trim_start_matches(is_word_character);
    before.len()..code.len() - after.len()
}

pub fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_text_do_not_count() {
        assert_eq!(closers("fn f() { g(\"(\", '[', /* { */ [1, (2)"), "])}");
    }

    #[test]
    fn only_the_macros_around_a_position_go() {
        let code = "a!(1); println!(\"{}\", vec![y.sum()]);";
        let plain = without_macros(code, code.find("sum").unwrap());
        assert_eq!(plain, "a!(1); println (\"{}\",     [y.sum()]);");
    }
}
