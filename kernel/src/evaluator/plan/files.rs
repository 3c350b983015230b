//! Makes `mod helpers;` and `include_str!` look beside the notebook.
//!
//! A module's text is copied into the cell, so a later change to its file does nothing until the
//! cell runs again.

use super::Rejection;
use crate::evaluator::mapped::{Edit, Mapped};
use crate::evaluator::syntax::{self, Parsed, span, tokens};
use ra_ap_syntax::ast::{self, HasAttrs, HasName};
use ra_ap_syntax::{AstNode, AstToken, SyntaxKind, SyntaxNode, SyntaxToken};
use std::path::{Path, PathBuf};

const INCLUDING_MACROS: [&str; 3] = ["include", "include_str", "include_bytes"];
/// A module that names its own file would go on for ever.
const MAX_DEPTH: usize = 16;

/// Reads a file.
pub type Reader<'a> = &'a dyn Fn(&Path) -> std::io::Result<String>;

/// Where one file's paths lead.
struct Folders<'a> {
    /// The file's own folder.
    own: &'a Path,
    /// The folder of its modules.
    modules: &'a Path,
    depth: usize,
}

pub fn resolve(code: &Mapped, folder: &Path, read: Reader) -> Result<Mapped, Rejection> {
    let folders = Folders {
        own: folder,
        modules: folder,
        depth: 0,
    };
    resolve_in(code, &folders, read)
}

/// Whether the compiler reads files or variables for this code, so that its result may change.
pub fn reads_outside(node: &SyntaxNode) -> bool {
    tokens(node).any(|token| {
        let name = token.text();
        let is_call = token.next_token().is_some_and(|next| next.text() == "!");
        is_call && (INCLUDING_MACROS.contains(&name) || matches!(name, "env" | "option_env"))
    })
}

fn resolve_in(code: &Mapped, folders: &Folders, read: Reader) -> Result<Mapped, Rejection> {
    if !code.contains("mod") && !code.contains("include") {
        return Ok(code.clone());
    }
    let mut edits = Vec::new();
    for statement in Parsed::new(code).statements {
        edits.extend(included_paths(&statement, folders.own));
        for module in statement.descendants().filter_map(ast::Module::cast) {
            if module.semicolon_token().is_none() {
                continue;
            }
            let end = span(module.syntax()).end;
            let text = module_text(&module, folders, read).map_err(|message| Rejection {
                at: code.origin(span(module.syntax()).start),
                message,
            })?;
            edits.push((end - 1..end, format!(" {{\n{text}\n}}")));
        }
    }
    Ok(code.edited(edits))
}

fn included_paths(statement: &SyntaxNode, folder: &Path) -> Vec<Edit> {
    let shift = syntax::range(statement).start - span(statement).start;
    let absolute = |call: &[SyntaxToken]| {
        let [name, bang, _, path] = call else {
            return None;
        };
        let is_call = INCLUDING_MACROS.contains(&name.text()) && bang.text() == "!";
        let relative = is_call.then(|| string_value(path))??;
        let range: std::ops::Range<usize> = path.text_range().into();
        let literal = format!("{:?}", folder.join(relative).to_str()?);
        Some((range.start - shift..range.end - shift, literal))
    };
    let all: Vec<SyntaxToken> = tokens(statement).collect();
    all.windows(4).filter_map(absolute).collect()
}

fn string_value(token: &SyntaxToken) -> Option<String> {
    Some(ast::String::cast(token.clone())?.value().ok()?.into_owned())
}

fn module_text(module: &ast::Module, folders: &Folders, read: Reader) -> Result<String, String> {
    if folders.depth == MAX_DEPTH {
        return Err(format!("modules may nest at most {MAX_DEPTH} files deep"));
    }
    let mut nesting: Vec<String> = Vec::new();
    for outer in module.syntax().ancestors().filter_map(ast::Module::cast) {
        nesting.extend(outer.name().map(syntax::bare));
    }
    let own_folder: PathBuf = folders
        .modules
        .join(PathBuf::from_iter(nesting.iter().rev()));
    let chosen = path_attribute(module).map(|path| folders.own.join(path));
    let candidates = match &chosen {
        Some(path) => vec![path.clone()],
        None => vec![own_folder.with_extension("rs"), own_folder.join("mod.rs")],
    };
    let found = candidates
        .iter()
        .find_map(|file| Some((file, read(file).ok()?)));
    let Some((file, text)) = found else {
        let reason = read(&candidates[0]).err().map(|error| error.to_string());
        let file = candidates[0].display();
        return Err(format!(
            "cannot read {file}: {}",
            reason.unwrap_or_default()
        ));
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if let Some(problem) = syntax::excess_depth(&text) {
        return Err(format!("{}: {problem}", file.display()));
    }
    if let Some((at, message)) = Parsed::new(&text).error {
        let line = text[..text.floor_char_boundary(at)].matches('\n').count() + 1;
        return Err(format!("{}, line {line}: {message}", file.display()));
    }
    let parent = file.parent().unwrap_or(folders.own);
    let inner = Folders {
        own: parent,
        modules: if chosen.is_some() {
            parent
        } else {
            &own_folder
        },
        depth: folders.depth + 1,
    };
    let resolved = resolve_in(&Mapped::generated(&text), &inner, read);
    Ok(resolved.map_err(|error| error.message)?.to_string())
}

/// The string in `#[path = "..."]`.
fn path_attribute(module: &ast::Module) -> Option<String> {
    module.attrs().find_map(|attribute| {
        let mut words = tokens(attribute.syntax()).skip(2);
        words.next().filter(|word| word.text() == "path")?;
        string_value(&words.find(|word| word.kind() == SyntaxKind::STRING)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(code: &str) -> Result<String, String> {
        let read = |path: &Path| match path.to_str() {
            Some("/n/a.rs") => Ok("mod b; const T: &str = include_str!(\"t\");".into()),
            Some("/n/a/b/mod.rs") => Ok("fn f() {}".into()),
            Some("/n/own.rs") => Ok("#[path = \"own.rs\"] mod again;".into()),
            _ => Err(std::io::ErrorKind::NotFound.into()),
        };
        let result = resolve(&Mapped::generated(code), Path::new("/n"), &read);
        let text = result.map_err(|error| error.message)?;
        Ok(text.replace('\n', ""))
    }

    #[test]
    fn paths_lead_where_rustc_would_look() {
        let expected = r#"mod a {mod b {fn f() {}} const T: &str = include_str!("/n/t");}"#;
        assert_eq!(resolved("mod a;").as_deref(), Ok(expected));
        let nested = resolved(r#"print!("{}", include_str!("d/x"))"#);
        assert_eq!(
            nested.as_deref(),
            Ok(r#"print!("{}", include_str!("/n/d/x"))"#)
        );
        assert!(resolved("mod c;").is_err_and(|error| error.starts_with("cannot read /n/c.rs")));
        assert!(resolved("mod own;").is_err_and(|error| error.contains("16 files deep")));
    }
}
