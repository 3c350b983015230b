//! Renders compile errors and panics at the cell's own lines, with nothing of the generated code.

use super::sources::{self, Place, Sources};
use super::workspace::Workspace;
use super::{Variables, hints};
use crate::protocol::Exception;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cuprite_doctor::wire::Failure;
use evcxr::CompilationError;
use serde::Deserialize;

const MAX_ERRORS: usize = 8;

pub struct Renderer<'a> {
    pub sources: &'a Sources,
    pub workspace: &'a Workspace,
}

/// An error at one place, with no help from the compiler.
pub fn at(name: &str, message: &str, place: &Place) -> Exception {
    let mut exception = Exception::new(name, message);
    exception.traceback.extend(excerpt(place, Some(('^', ""))));
    exception
}

pub fn add_hint(exception: &mut Exception, hint: &str) {
    exception
        .traceback
        .push(format!("\x1b[1;32mhint\x1b[0m: {hint}"));
}

impl Renderer<'_> {
    /// `missing` says what became of a variable that is gone.
    pub fn compile_errors(
        &self,
        errors: &[CompilationError],
        variables: &Variables,
        missing: &dyn Fn(&str) -> Option<String>,
    ) -> Exception {
        let mut rendered: Vec<Exception> = Vec::new();
        for exception in errors
            .iter()
            .filter(|error| error.level() != "warning")
            .take(4 * MAX_ERRORS)
            .map(|error| self.compile_error(error, variables, missing))
        {
            if rendered.len() < MAX_ERRORS
                && rendered
                    .iter()
                    .all(|known| known.traceback != exception.traceback)
            {
                rendered.push(exception);
            }
        }
        let message = rendered
            .first()
            .map_or("the cell does not compile".into(), |first| {
                first.message.clone()
            });
        Exception {
            traceback: rendered
                .iter()
                .map(|exception| exception.traceback.join("\n") + "\n")
                .collect(),
            ..Exception::new("CompileError", message)
        }
    }

    fn compile_error(
        &self,
        error: &CompilationError,
        variables: &Variables,
        missing: &dyn Fn(&str) -> Option<String>,
    ) -> Exception {
        // evcxr's own errors do not come from rustc, and have no JSON.
        let (labelled, children, rendered) = match Diagnostic::deserialize(&error.json) {
            Ok(diagnostic) => (diagnostic.spans, diagnostic.children, diagnostic.rendered),
            Err(_) => Default::default(),
        };
        let mut message = tidy(&error.message());
        let is_display = message.contains("`evcxr_display`");
        if is_display {
            message = "the last value cannot be shown, because its type does not implement `Debug`; derive that, or end the cell with `;`".into();
        }
        let mut exception = Exception::new(
            &error
                .code()
                .map_or("error".into(), |code| format!("error[{code}]")),
            &message,
        );

        let mut spans: Vec<(Place, bool, String)> = labelled
            .iter()
            .filter_map(|span| {
                Some((
                    self.place(span)?,
                    span.is_primary,
                    tidy(span.label.as_deref().unwrap_or_default()),
                ))
            })
            .collect();
        if let Some(span) = error
            .primary_spanned_message()
            .and_then(|message| message.span)
            .filter(|_| error.json.is_null())
        {
            spans.extend(
                self.sources
                    .in_last(span.start_line, span.start_column)
                    .map(|place| (place, true, String::new())),
            );
        }
        spans.retain(|(_, is_primary, label)| {
            *is_primary || !label.is_empty() && !label.contains("closure") && !is_display
        });
        spans.sort_by_key(|(_, is_primary, _)| !is_primary);
        let mut last_line = Vec::new();
        for (place, is_primary, label) in &spans {
            let lines = excerpt(
                place,
                Some((
                    if *is_primary { '^' } else { '-' },
                    if is_display { "" } else { label },
                )),
            );
            exception.traceback.extend(
                lines[if lines[..2] == last_line { 2 } else { 0 }..]
                    .iter()
                    .cloned(),
            );
            last_line = lines[..2].to_vec();
        }

        let code = error.code().unwrap_or_default();
        let labels: String = spans.iter().map(|(.., label)| label.as_str()).collect();
        let details = format!("{labels} {}", tidy(&rendered.unwrap_or_default()));
        let place = spans.first().map(|(place, ..)| place);
        let line = place.map_or("", |place| place.line().1);
        let about_notebooks =
            hints::for_error(code, &format!("{message} {details}"), line, missing);
        let about_habits = || {
            crate::hints::for_error(&crate::hints::Diagnostic {
                code,
                message: &message,
                details: &details,
                cell: &place?.cell.text,
                span: place?.range.clone(),
                variables,
            })
        };
        // A hint takes the place of rustc's own suggestions, which may change the answer.
        if let Some(hint) = about_notebooks.or_else(about_habits) {
            add_hint(&mut exception, &hint);
            return exception;
        }
        for child in children.iter().filter(|_| !is_display) {
            let suggestion = child
                .spans
                .iter()
                .filter_map(|span| span.suggested_replacement.as_deref())
                .map(str::trim)
                .take(3)
                .collect::<Vec<_>>()
                .join("` or `");
            let note = tidy(&child.message)
                + &if suggestion.is_empty() {
                    String::new()
                } else {
                    format!(": `{suggestion}`")
                };
            let is_about_generated_code = note.to_lowercase().contains("evcxr")
                || note.contains("cuprite::notebook")
                || note.contains("lib.rs")
                || note.contains("--verbose");
            let is_help = child.level == DiagnosticLevel::Help;
            if !is_about_generated_code && (is_help || child.spans.is_empty()) {
                exception.traceback.push(format!(
                    "\x1b[1m{}\x1b[0m: {}",
                    if is_help { "help" } else { "note" },
                    note.lines().take(6).collect::<Vec<_>>().join("\n")
                ));
            }
        }
        exception
    }

    /// A span's place, or that of the macro call that it comes from.
    fn place(&self, span: &DiagnosticSpan) -> Option<Place> {
        let own = || {
            let generated = self.workspace.generated_source(&span.file_name)?;
            let start = sources::offset(&generated, span.line_start, span.column_start)?;
            let end = sources::offset(&generated, span.line_end, span.column_end)?;
            self.sources.locate(&generated, start..end)
        };
        own().or_else(|| self.place(&span.expansion.as_ref()?.span))
    }

    pub fn failure(&self, failure: &Failure) -> Exception {
        let mut exception = Exception::new(&failure.name, &failure.message);
        let mut shown = Vec::new();
        for (file, line) in failure
            .calls
            .iter()
            .filter(|_| failure.name != "CudaCompileError")
        {
            let place = self.workspace.generated_source(file).and_then(|generated| {
                let at = sources::offset(&generated, *line as usize, 0)?;
                self.sources.locate(&generated, at..at)
            });
            if let Some(lines) = place
                .map(|place| excerpt(&place, None))
                .filter(|lines| !shown.contains(lines) && shown.len() < MAX_ERRORS)
            {
                shown.push(lines);
            }
        }
        exception.traceback.extend(shown.concat());
        exception
    }
}

/// Names as the user would write them.
fn tidy(text: &str) -> String {
    text.replace("cuprite::Array", "Array")
        .replace("EvcxrUserCodeError", "Error")
        .replace("`evcxr_variable_store`", "the end of the cell")
}

/// A heading, the line, and a line of marks with a label if they are given.
fn excerpt(place: &Place, marks: Option<(char, &str)>) -> Vec<String> {
    const CONTEXT: usize = 160;
    let (number, line, range) = place.line();
    let from = line.floor_char_boundary(range.start.saturating_sub(CONTEXT));
    let shown = |text: &str| {
        cuprite_doctor::text::printable(&text.replace('\t', "    "))
            .chars()
            .take(2 * CONTEXT)
            .collect::<String>()
    };
    let mut lines = vec![
        format!(
            "\x1b[36m  cell [{}], line {number}\x1b[0m",
            place.cell.count
        ),
        format!("    {}", shown(&line[from..])),
    ];
    lines.extend(marks.map(|(mark, label)| {
        let [indent, width] =
            [from..range.start, range].map(|part| shown(&line[part]).chars().count());
        format!(
            "    {}\x1b[{}m{} {label}\x1b[0m",
            " ".repeat(indent),
            if mark == '^' { 31 } else { 34 },
            mark.to_string().repeat(width.max(1))
        )
    }));
    lines
}
