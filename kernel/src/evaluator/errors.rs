//! Renders compile errors and panics at the cell's own lines, with nothing of the generated code.

use super::plan::{Listing, Owner, Place, in_cell_crate};
use super::{Variables, frames, hints};
use crate::protocol::Exception;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cuprite_doctor::text::printable;
use cuprite_doctor::wire::Failure;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

const MAX_ERRORS: usize = 8;
/// The most characters of a long line to show on either side of an error's start.
const CONTEXT: usize = 160;
/// Words that show a note of rustc's to be about the generated code.
const GENERATED_WORDS: [&str; 5] = [
    "evcxr",
    "cuprite_",
    "cuprite::notebook",
    "lib.rs",
    "--verbose",
];

pub struct Renderer<'a> {
    pub listing: &'a Listing,
    pub variables: &'a Variables,
    /// Says what became of a variable that is gone.
    pub missing: &'a dyn Fn(&str) -> Option<String>,
}

/// Part of a cell that an error points at.
struct Mark {
    place: Place,
    is_primary: bool,
    label: String,
}

/// An error at one place, with no help from the compiler.
pub fn at(name: &str, message: &str, place: &Place) -> Exception {
    let mut exception = Exception::new(name, message);
    exception.traceback.extend(excerpt(place));
    exception.traceback.push(underline(place, true, ""));
    exception
}

pub fn syntax_error(message: &str, place: &Place, variables: &Variables) -> Exception {
    let mut exception = at("CompileError", message, place);
    let hint = crate::hints::for_error(&crate::hints::Diagnostic {
        code: "",
        message,
        details: "",
        cell: &place.cell.text,
        span: place.range.clone(),
        variables,
    });
    exception.traceback.extend(hint.map(hint_line));
    exception
}

/// A panic or a failed `?`, with the cells' lines among the calls that led there.
pub fn failure(failure: &Failure, listings: &HashMap<String, Listing>) -> Exception {
    let mut exception = Exception::new(&failure.name, &failure.message);
    let listing_of = |file: &str| {
        let (_, within) = file.rsplit_once("cells/")?;
        listings.get(within.split('/').next()?)
    };
    let in_cells = failure
        .frames
        .iter()
        .filter(|(library, _)| listing_of(library).is_some());
    let callers = in_cells.flat_map(|(library, offset)| frames::calls_at(library, *offset));
    let calls = failure
        .location
        .clone()
        .into_iter()
        .chain(callers.flatten());
    let mut shown = Vec::new();
    for (file, line) in calls.filter(|_| failure.name != "CudaCompileError") {
        let place = listing_of(&file).and_then(|listing| listing.place_of_line(line as usize));
        shown.extend(
            place
                .map(|place| excerpt(&place))
                .filter(|lines| !shown.contains(lines)),
        );
        if shown.len() == MAX_ERRORS {
            break;
        }
    }
    exception.traceback.extend(shown.concat());
    exception
}

impl Renderer<'_> {
    pub fn compile_errors(&self, errors: &[Diagnostic]) -> Exception {
        let mut texts: Vec<String> = Vec::new();
        for error in errors.iter().take(4 * MAX_ERRORS) {
            let text = self.compile_error(error).traceback.join("\n") + "\n";
            if texts.len() < MAX_ERRORS && !texts.contains(&text) {
                texts.push(text);
            }
        }
        let message = errors
            .first()
            .map_or("the cell does not compile".into(), message_of);
        Exception {
            traceback: texts,
            ..Exception::new("CompileError", message)
        }
    }

    pub fn can_place(&self, error: &Diagnostic) -> bool {
        error.spans.iter().any(|span| self.place(span).is_some())
    }

    fn compile_error(&self, error: &Diagnostic) -> Exception {
        let code = error.code.as_ref().map_or("", |code| &code.code);
        let name = if code.is_empty() {
            "error".into()
        } else {
            format!("error[{code}]")
        };
        let message = message_of(error);
        let mut exception = Exception::new(&name, &message);
        let marks = self.marks(error);
        let mut last_excerpt = Vec::new();
        for mark in &marks {
            let lines = excerpt(&mark.place);
            if lines != last_excerpt {
                exception.traceback.extend(lines.clone());
            }
            exception
                .traceback
                .push(underline(&mark.place, mark.is_primary, &mark.label));
            last_excerpt = lines;
        }
        exception.traceback.extend(self.line_in_file(error));

        // A hint takes the place of rustc's own suggestions, which may change the answer.
        match self.hint(error, code, &message, &marks) {
            Some(hint) => exception.traceback.push(hint_line(hint)),
            None if is_about_showing(error) => {}
            None => exception
                .traceback
                .extend(error.children.iter().filter_map(note_line)),
        }
        exception
    }

    /// The primary one first.
    fn marks(&self, error: &Diagnostic) -> Vec<Mark> {
        let mark = |span: &DiagnosticSpan| {
            let label = span.label.as_deref().filter(|_| !is_about_showing(error));
            let mark = Mark {
                place: self.place(span)?,
                is_primary: span.is_primary,
                label: tidy(label.unwrap_or_default()),
            };
            (mark.is_primary || !mark.label.is_empty()).then_some(mark)
        };
        let mut marks: Vec<Mark> = error.spans.iter().filter_map(mark).collect();
        marks.sort_by_key(|mark| !mark.is_primary);
        marks
    }

    /// For an error in a module's file, the line there. The cell has only `mod name;`.
    fn line_in_file(&self, error: &Diagnostic) -> Option<String> {
        let span = in_cell_crate(error.spans.iter().find(|span| span.is_primary)?)?;
        let place = self.place(span)?;
        let is_item = matches!(
            self.listing.owner(span.byte_start as usize),
            Some(Owner::Item(_))
        );
        let is_elsewhere = is_item && place.range.is_empty() && place.line().1.contains("mod ");
        let line = span.text.first().filter(|_| is_elsewhere)?;
        Some(format!(
            "\x1b[36m  in the module's file\x1b[0m\n    {}",
            shortened(line.text.trim())
        ))
    }

    fn hint(
        &self,
        error: &Diagnostic,
        code: &str,
        message: &str,
        marks: &[Mark],
    ) -> Option<String> {
        let labels: String = marks.iter().map(|mark| mark.label.as_str()).collect();
        let details = format!(
            "{labels} {}",
            tidy(error.rendered.as_deref().unwrap_or_default())
        );
        let place = marks.first().map(|mark| &mark.place);
        let about_notebooks = hints::for_error(&hints::Error {
            code,
            message,
            details: &details,
            place,
            variables: self.variables,
            missing: self.missing,
        });
        about_notebooks.or_else(|| {
            crate::hints::for_error(&crate::hints::Diagnostic {
                code,
                message,
                details: &details,
                cell: &place?.cell.text,
                span: place?.range.clone(),
                variables: self.variables,
            })
        })
    }

    /// A span's place, or that of the macro call that it comes from.
    fn place(&self, span: &DiagnosticSpan) -> Option<Place> {
        let own = in_cell_crate(span)?;
        let place = self
            .listing
            .place(own.byte_start as usize..own.byte_end as usize);
        place.or_else(|| self.place(&own.expansion.as_ref()?.span))
    }
}

fn is_about_showing(error: &Diagnostic) -> bool {
    error.message.contains("`evcxr_display`")
}

fn message_of(error: &Diagnostic) -> String {
    if is_about_showing(error) {
        return "the last value cannot be shown, because its type does not implement `Debug`; derive that, or end the cell with `;`".into();
    }
    tidy(&error.message)
}

pub fn hint_line(hint: String) -> String {
    format!("\x1b[1;32mhint\x1b[0m: {hint}")
}

/// One of rustc's helps, or a note that needs no place.
fn note_line(child: &Diagnostic) -> Option<String> {
    let replacements = child
        .spans
        .iter()
        .filter_map(|span| span.suggested_replacement.as_deref());
    let suggestion = Vec::from_iter(replacements.map(str::trim).take(3)).join("` or `");
    let mut note = tidy(&child.message);
    if !suggestion.is_empty() {
        note += &format!(": `{suggestion}`");
    }
    let is_about_generated_code = GENERATED_WORDS
        .iter()
        .any(|word| note.to_lowercase().contains(word));
    let is_help = child.level == DiagnosticLevel::Help;
    let title = if is_help { "help" } else { "note" };
    let lines = Vec::from_iter(note.lines().take(6)).join("\n");
    let is_wanted = !is_about_generated_code && (is_help || child.spans.is_empty());
    is_wanted.then(|| format!("\x1b[1m{title}\x1b[0m: {lines}"))
}

/// Names as the user would write them.
fn tidy(text: &str) -> String {
    static CLOSURE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{(closure|async block)@[^}]*\}").expect("the pattern is valid")
    });
    CLOSURE
        .replace_all(text, "{$1}")
        .replace("cuprite::Array", "Array")
        .replace("cuprite_cell::", "")
        .replace("`CellError`", "`Error`")
}

/// A heading and the line.
fn excerpt(place: &Place) -> Vec<String> {
    let (number, line, range) = place.line();
    let from = line.floor_char_boundary(range.start.saturating_sub(CONTEXT));
    vec![
        format!(
            "\x1b[36m  cell [{}], line {number}\x1b[0m",
            place.cell.count
        ),
        format!("    {}", shortened(&line[from..])),
    ]
}

/// The marks to go under an excerpt.
fn underline(place: &Place, is_primary: bool, label: &str) -> String {
    let (_, line, range) = place.line();
    let from = line.floor_char_boundary(range.start.saturating_sub(CONTEXT));
    let [indent, width] =
        [from..range.start, range].map(|part| shortened(&line[part]).chars().count());
    let (mark, colour) = if is_primary { ("^", 31) } else { ("-", 34) };
    format!(
        "    {}\x1b[{colour}m{} {label}\x1b[0m",
        " ".repeat(indent),
        mark.repeat(width.max(1))
    )
}

fn shortened(text: &str) -> String {
    printable(&text.replace('\t', "    "))
        .chars()
        .take(2 * CONTEXT)
        .collect()
}
