//! Finds what the cursor is on or in, and gives its documentation.

use super::html;
use crate::evaluator::Evaluator;
use crate::magics;
use crate::protocol::Bundle;
use crate::snippet::{self, Token};
use cuprite_doctor::text::escape;
use ra_ap_syntax::ast::{self, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, T};

/// The help of the magic on the cursor's line.
pub fn inspect_magic(code: &str, cursor: usize) -> Option<Bundle> {
    let line_start = code[..cursor].rfind('\n').map_or(0, |at| at + 1);
    let line = code[line_start..].lines().next()?;
    let magic = magics::find(line.split_whitespace().next()?)?;
    Some(vec![("text/plain".into(), magic.help())])
}

/// Describes the name at the cursor and then, unless that is a function's, the call around it.
pub fn inspect(evaluator: &mut Evaluator, code: &str, cursor: usize) -> Option<Bundle> {
    let mut tokens = snippet::tokens(code);
    tokens.retain(|token| token.kind != SyntaxKind::COMMENT);
    let before = tokens.partition_point(|token| token.range.start < cursor);
    let mut describe = |name: usize| describe(evaluator, code, &tokens, name);

    let mut sections = Vec::new();
    let name = name_at(&tokens, cursor).or_else(|| finished_call(&tokens[..before]));
    sections.extend(name.and_then(&mut describe));
    let is_on_callee = name.is_some_and(|name| {
        let next = tokens.get(name + 1);
        let is_called = next.is_some_and(|next| matches!(next.kind, T!['('] | T![!]));
        is_called && cursor <= tokens[name].range.end
    });
    if sections.is_empty() || !is_on_callee {
        let open = snippet::open_brackets(&tokens[..before]);
        let mut callees = open.iter().rev().filter_map(|&i| callee(&tokens[..=i]));
        sections.extend(callees.find_map(describe));
    }
    if sections.is_empty() {
        return None;
    }
    let html = sections.join("<hr />\n");
    Some(vec![
        ("text/plain".into(), html::plain_text(&html)),
        ("text/html".into(), html),
    ])
}

/// The index of the name or keyword that the cursor touches.
fn name_at(tokens: &[Token], cursor: usize) -> Option<usize> {
    tokens.iter().position(|token| {
        let is_word = token
            .text
            .starts_with(|c: char| c.is_alphabetic() || c == '_');
        is_word && (token.range.start..=token.range.end).contains(&cursor)
    })
}

/// The index of the name of the call that the tokens end with, but for a `;`, `?` or `!`.
fn finished_call(tokens: &[Token]) -> Option<usize> {
    let last = tokens
        .iter()
        .rposition(|token| !matches!(token.kind, T![;] | T![?] | T![!]))?;
    match tokens[last].kind {
        T![')'] | T![']'] => {
            let open = snippet::open_brackets(&tokens[..last]).pop()?;
            callee(&tokens[..=open])
        }
        T![ident] if tokens.get(last + 1)?.kind == T![!] => Some(last),
        _ => None,
    }
}

/// The index of the name of the function or macro whose arguments the last token opens.
fn callee(tokens: &[Token]) -> Option<usize> {
    let (bracket, mut head) = tokens.split_last()?;
    match head.last()?.kind {
        T![!] => head = &head[..head.len() - 1],
        _ if bracket.kind != T!['('] => return None,
        _ if head.last()?.text.ends_with('>') => head = without_type_arguments(head)?,
        _ => {}
    }
    let is_definition = matches!(head, [.., keyword, _] if keyword.kind == T![fn]);
    (head.last()?.kind == T![ident] && !is_definition).then(|| head.len() - 1)
}

/// Tokens such as `item::<f64>`, up to the name.
fn without_type_arguments<'a, 'b>(tokens: &'a [Token<'b>]) -> Option<&'a [Token<'b>]> {
    let mut depth = 0;
    for (i, token) in tokens.iter().enumerate().rev() {
        match token.text {
            ">" => depth += 1,
            ">>" => depth += 2,
            "<" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            let is_colon = |token: &Token| token.text.starts_with(':');
            let name = tokens[..i].iter().rposition(|token| !is_colon(token))?;
            return (name + 1 < i).then(|| &tokens[..=name]);
        }
    }
    None
}

/// The documentation of the name at an index, as HTML.
fn describe(evaluator: &mut Evaluator, code: &str, tokens: &[Token], i: usize) -> Option<String> {
    let name = &tokens[i];
    let code = &snippet::without_macros(code, name.range.start)[..name.range.end];
    let is_member = i > 0 && tokens[i - 1].kind == T![.];
    let is_macro = matches!(&tokens[i + 1..], [bang, ..] if bang.kind == T![!]);
    let rendered = if is_macro {
        // The analyser would take the name alone for a variable's.
        evaluator.hover_at_end(&format!("use {}", name.text))?
    } else if is_member {
        // The analyser knows a method only in a call.
        let method = evaluator.hover_at_end(&format!("{code}("));
        method.or_else(|| evaluator.hover_at_end(code))?
    } else {
        evaluator.hover_at_end(code)?
    };
    let mut html = html::cleaned(&rendered);
    if !is_member
        && !is_macro
        && !is_bound_in(code, name.text)
        && let Some(array) = evaluator.array_description(name.text)
    {
        html += &format!("<p>{}</p>\n", escape(&array));
    }
    Some(html)
}

/// Whether code that ends with a name has bound it, so that it is no earlier cell's variable.
fn is_bound_in(code: &str, name: &str) -> bool {
    let root = snippet::parse(code);
    let mut patterns = root.descendants().filter_map(ast::IdentPat::cast);
    patterns.any(|pattern| {
        // In `let y = &y`, the new variable does not exist yet.
        let statement = pattern.syntax().parent().and_then(ast::LetStmt::cast);
        let value = statement.and_then(|statement| statement.initializer());
        let is_pending =
            value.is_some_and(|value| snippet::range(value.syntax()).end == code.len());
        !is_pending && pattern.name().is_some_and(|bound| bound.text() == name)
    })
}
