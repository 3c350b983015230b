//! Shows values in a notebook, or prints them in an ordinary program.

use super::channel;
use crate::array::Array;
use crate::charts::{Animation, Plot};
use crate::core::activity::counters;
use crate::core::interrupt;
use crate::custom::Analysis;
use crate::timing::{Comparison, Profile, Timing};
use crate::{graph, memory};
use cuprite_doctor::text::{self, Table};
use cuprite_doctor::wire::{Bundle, DISPLAY_LIMIT, Event, PROGRAM_VARIABLE, Reply};
use cuprite_doctor::{self as doctor, Report, Usage};
use std::fmt::{self, Write};

/// The most text that one value shows.
const TEXT_LIMIT: usize = 1 << 20;

/// One output by MIME type. Its first form is plain text.
pub(super) type Forms = Vec<(&'static str, String)>;

pub(super) fn display(forms: impl Into<Forms>) {
    send(forms.into(), Event::Display);
}

/// Returns whether the output was small enough to show.
pub(super) fn send(forms: Forms, event: impl FnOnce(Bundle) -> Event) -> bool {
    let size: usize = forms.iter().map(|(_, content)| content.len()).sum();
    if !channel::is_connected() {
        println!("{}", forms[0].1);
    } else if size > DISPLAY_LIMIT {
        eprintln!(
            "An output of {} was not shown: the limit is {}.",
            text::bytes(size as u64),
            text::bytes(DISPLAY_LIMIT as u64)
        );
        return false;
    } else {
        channel::send(event(
            forms
                .into_iter()
                .map(|(mime, content)| (mime.into(), content))
                .collect(),
        ));
    }
    true
}

pub(super) fn table_forms(table: &crate::table::Table) -> Forms {
    let html = format!("<div>{}</div>{}", table.heading(), table.corners().html());
    vec![("text/plain", table.to_string()), ("text/html", html)]
}

/// Shows a remark, in muted letters and not in the red of a warning.
pub(super) fn display_note(note: &str) {
    let html = format!("<div style=\"opacity:0.7\">{}</div>", text::escape(note));
    // `jupyter run` prints the plain form with no line end of its own.
    display([("text/plain", format!("{note}\n")), ("text/html", html)]);
}

pub(super) fn display_table(table: &Table) {
    display([
        ("text/plain", table.text().trim_end().into()),
        ("text/html", table.html()),
    ]);
}

/// Shows formatted text, cut at the limit so that a huge value is never formatted whole.
pub fn result_text(text: fmt::Arguments) {
    struct Capped(String);
    impl Write for Capped {
        fn write_str(&mut self, part: &str) -> fmt::Result {
            let kept = &part[..part.floor_char_boundary(TEXT_LIMIT - self.0.len())];
            self.0 += kept;
            if kept.len() == part.len() {
                Ok(())
            } else {
                Err(fmt::Error)
            }
        }
    }
    let mut capped = Capped(String::new());
    let ending = if capped.write_fmt(text).is_err() {
        "\n... (cut at 1 MiB)"
    } else {
        ""
    };
    display([("text/plain", capped.0 + ending)]);
}

/// Marks what is shown next as the cell's result.
pub(super) fn announce_result() {
    // A cell whose arrays cannot be computed fails before it shows anything.
    graph::eval_pending();
    channel::send(Event::ResultFollows);
}

macro_rules! shown {
    ($($(#[$doc:meta])* $type:ty: |$value:ident| $body:expr;)*) => {$(
        impl $type {
            $(#[$doc])*

            pub fn show(&self) {
                let $value = self;
                $body
            }

            #[doc(hidden)]
            pub fn evcxr_display(&self) {
                self.show();
            }
        }
    )*};
}

shown! {
    /// Shows the array as an output of the cell, at once. An ordinary program prints it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let v = array([1.0, 4.0, 9.0]);
    /// for power in 1..=2 { v.pow(power).show(); }
    /// ```
    Array: |array| result_text(format_args!("{array:?}"));
    /// Shows the timing as an output of the cell, at once. An ordinary program prints it.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// timeit(|| ones(1000).sum()).show();
    /// ```
    Timing: |timing| result_text(format_args!("{timing}"));
    /// Shows the chart as an output of the cell, at once. An ordinary program prints its title.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// plot([1, 2, 3], [1, 4, 9]).show();
    /// ```
    Plot: |plot| display(plot.forms());
    /// Plays the animation as an output of the cell, at once. An ordinary program prints a line.
    Animation: |animation| display(animation.forms());
    /// Shows the table as an output of the cell, at once. An ordinary program prints it.
    crate::table::Table: |table| display(table_forms(table));
    /// Shows the chart and the table at once. An ordinary program prints the table.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// compare([1000], |n| move || ones(n).sum()).show();
    /// ```
    Comparison: |comparison| {
        comparison.chart().show();
        display_table(&comparison.table());
    };
    /// Shows the table and the timeline at once. An ordinary program prints the table.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// profile(|| ones(1000).sum()).show();
    /// ```
    Profile: |profile| {
        display_table(&profile.table());
        if let Some(table) = profile.simulated_table() {
            display_table(&table);
        }
        if profile.rows.iter().any(|row| row.simulated.is_none()) {
            profile.timeline().show();
        }
    };
    /// Shows the annotated source and the pictures at once. An ordinary program prints them.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let fill = Kernel::compile("__global__ void fill(int* x) { *x = 7; }", "fill")?;
    /// fill.analyze(1, 1, &mut array([0])).show();
    /// # Ok::<(), cuprite::Error>(())
    /// ```
    Analysis: |analysis| {
        display([("text/plain", analysis.to_string()), ("text/html", analysis.html())]);
    };
}

/// Asks for a line of text: in Jupyter's input field, or from standard input in an ordinary
/// program.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let age: u32 = input("Your age: ").parse().unwrap();
/// ```
///
/// # Panics
/// If the notebook is being run by a tool that takes no input.
#[track_caller]
pub fn input(prompt: &str) -> String {
    ask(prompt, false)
}

/// As [`input`], with the text hidden in a notebook.
///
/// ```no_run
/// # use cuprite::prelude::*;
/// let token = input_password("Token: ");
/// ```
#[track_caller]
pub fn input_password(prompt: &str) -> String {
    ask(prompt, true)
}

#[track_caller]
fn ask(prompt: &str, password: bool) -> String {
    let answer = match channel::send(Event::Input {
        prompt: prompt.into(),
        password,
    }) {
        Some(Reply::Line(answer)) => answer,
        _ => {
            eprint!("{prompt}");
            std::io::stdin()
                .lines()
                .next()
                .map_or(Ok(String::new()), |line| {
                    line.map_err(|error| error.to_string())
                })
        }
    };
    interrupt::check();
    match answer {
        Ok(line) => line,
        Err(reason) => panic!("input: {reason}"),
    }
}

/// The `%gpuinfo` report as values: devices, versions, libraries, and each fault with its fix.
///
/// ```
/// # use cuprite::prelude::*;
/// for finding in gpuinfo().findings { println!("{}: {}", finding.code, finding.fix); }
/// ```
pub fn gpuinfo() -> Report {
    let mut facts = std::env::var_os(PROGRAM_VARIABLE)
        .map_or_else(doctor::probe_in_thread, |program| {
            doctor::probe_in_child(program.as_ref())
        });
    interrupt::check();
    facts.usage = Some(usage());
    Report::new(facts)
}

pub(super) fn usage() -> Usage {
    let counters = counters();
    let mut usage = Usage::default();
    usage.memory = memory::all_usage();
    usage.kernels_compiled = counters.compiled;
    usage.kernels_from_disk = counters.from_disk;
    usage.launches = counters.launches;
    usage
}
