//! A bar that shows how far a loop has got.

use super::channel;
use super::live::Live;
use super::output::Forms;
use crate::core::{interrupt, lock};
use cuprite_doctor::text;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, Once};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
const TEXT_WIDTH: usize = 20;

/// Counts up with time. Reading it costs a fast loop far less than reading the clock would.
static TICKS: AtomicU64 = AtomicU64::new(0);
/// The cell in hand, and the output of each of its calls of `progress`. An inner loop reuses its own.
static BARS: Mutex<(u64, Vec<(&Location, Live)>)> = Mutex::new((0, Vec::new()));

/// An iterator that shows its progress, from [`progress`].
#[must_use]
pub struct Progress<I> {
    items: I,
    /// How many have been handed out, and the tick at which that was last reported.
    taken: u64,
    tick: u64,
    bar: Bar,
}

struct Bar {
    label: String,
    total: Option<u64>,
    start: Instant,
    has_ended: bool,
    output: Live,
}

/// Goes through some items, and shows a bar with the rate and the time that is left. An ordinary program prints one line at the end.
///
/// ```
/// # use cuprite::prelude::*;
/// let mut sum = 0;
/// for step in progress(0..1000).label("adding") {
///     sum += step;
/// }
/// assert_eq!(sum, 499_500);
/// ```
#[track_caller]
pub fn progress<I: IntoIterator>(items: I) -> Progress<I::IntoIter> {
    let items = items.into_iter();
    let bar = Bar::new(items.size_hint());
    Progress {
        items,
        taken: 0,
        tick: u64::MAX,
        bar,
    }
}

impl<I> Progress<I> {
    /// Writes a name before the bar.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.bar.label = label.into();
        self
    }
}

impl<I: Iterator> Iterator for Progress<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        if TICKS.load(Relaxed) != self.tick {
            self.tick = self.bar.report(self.taken);
        }
        let item = self.items.next();
        match item {
            Some(_) => self.taken += 1,
            None => self.bar.has_ended = true,
        }
        item
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Progress<I> {}

impl<I> Drop for Progress<I> {
    fn drop(&mut self) {
        self.bar.finish(self.taken);
    }
}

impl Bar {
    #[track_caller]
    fn new((least, most): (usize, Option<usize>)) -> Self {
        static TICKER: Once = Once::new();
        TICKER.call_once(|| {
            std::thread::spawn(|| {
                loop {
                    std::thread::sleep(TICK);
                    TICKS.fetch_add(1, Relaxed);
                }
            });
        });
        let (cell, bars) = &mut *lock(&BARS);
        if std::mem::replace(cell, interrupt::cell_number()) != interrupt::cell_number() {
            bars.clear();
        }
        let place = Location::caller();
        let index = bars
            .iter()
            .position(|(known, _)| *known == place)
            .unwrap_or_else(|| {
                bars.push((place, Live::new()));
                bars.len() - 1
            });
        let total = (Some(least) == most).then_some(least as u64);
        Self {
            label: String::new(),
            total,
            start: Instant::now(),
            has_ended: false,
            output: bars[index].1.clone(),
        }
    }

    /// Returns the tick. A loop of plain Rust can be interrupted here.
    #[cold]
    fn report(&self, done: u64) -> u64 {
        interrupt::check();
        if channel::is_connected() {
            self.offer(done, false);
        }
        TICKS.load(Relaxed)
    }

    fn finish(&self, taken: u64) {
        // After a `break` or a panic, the last item is not done.
        self.offer(
            if self.has_ended {
                taken
            } else {
                taken.saturating_sub(1)
            },
            true,
        );
    }

    fn offer(&self, done: u64, is_over: bool) {
        let (label, total, spent) = (
            self.label.clone(),
            self.total,
            self.start.elapsed().as_secs_f64(),
        );
        self.output
            .offer(Box::new(move || forms(&label, done, total, spent, is_over)));
    }
}

fn forms(label: &str, done: u64, total: Option<u64>, spent: f64, is_over: bool) -> Forms {
    let mut words = vec![total.map_or(done.to_string(), |total| format!("{done}/{total}"))];
    let rate = done as f64 / spent;
    if done > 0 {
        words.push(if rate < 1.0 {
            format!("{} s each", text::three_digits(1.0 / rate))
        } else {
            format!("{} a second", text::three_digits(rate))
        });
        words.push(match total.filter(|_| !is_over) {
            Some(total) => format!("{} left", clock(total.saturating_sub(done) as f64 / rate)),
            None if is_over && total.is_some_and(|total| done < total) => {
                format!("stopped after {}", clock(spent))
            }
            None => format!("in {}", clock(spent)),
        });
    }
    let (label, words) = (text::printable(label), words.join(", "));
    let (mut drawn, mut shown) = (String::new(), String::new());
    if let Some(total) = total {
        let share = (done as f64 / total as f64).min(1.0);
        drawn = format!(
            "[{:TEXT_WIDTH$}] ",
            "#".repeat((share * TEXT_WIDTH as f64) as usize)
        );
        let filled = format!(
            "<div style=\"width:{:.1}%;height:10px;background-color:#2f86d6\"></div>",
            100.0 * share
        );
        shown = format!(
            "<div style=\"display:inline-block;width:240px;background-color:#7a808840\">{filled}</div> "
        );
    }
    let html = format!(
        "<div class=\"tex2jax_ignore mathjax_ignore\">{} {shown}{words}</div>",
        text::escape(&label)
    );
    vec![
        (
            "text/plain",
            format!("{label} {drawn}{words}").trim_start().into(),
        ),
        ("text/html", html),
    ]
}

fn clock(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..10 => format!("{seconds:.1} s"),
        whole @ ..100 => format!("{whole} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}
