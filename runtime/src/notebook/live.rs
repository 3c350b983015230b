//! Outputs that are redrawn in place, no more often than a person and a browser can follow.

use super::channel;
use super::output::{Forms, send, table_forms};
use crate::array::Array;
use crate::charts::Plot;
use crate::core::lock;
use crate::table::Table;
use cuprite_doctor::wire::Event;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const LEAST_PAUSE: Duration = Duration::from_millis(200);
/// Drawing takes at most one part in so many of a loop's time.
const PAUSE_FACTOR: u32 = 20;

/// The outputs whose last value has not been drawn.
static BEHIND: Mutex<Vec<Live>> = Mutex::new(Vec::new());

/// A value that is not drawn until it has to be.
type Drawing = Box<dyn FnOnce() -> Forms + Send>;

/// What [`live`] can show: a chart, an array, a table or text.
pub trait Showable {
    #[doc(hidden)]
    fn drawing(self) -> Drawing;
}

macro_rules! showable {
    ($($type:ty: |$value:ident| $forms:expr;)*) => {$(
        impl Showable for $type {
            fn drawing(self) -> Drawing {
                let $value = self;
                Box::new(move || $forms)
            }
        }

        impl Showable for &$type {
            fn drawing(self) -> Drawing {
                self.clone().drawing()
            }
        }
    )*};
}

showable! {
    Plot: |plot| plot.forms();
    Array: |array| vec![("text/plain", format!("{array:?}"))];
    Table: |table| table_forms(&table);
    String: |text| vec![("text/plain", text)];
}

impl Showable for &str {
    fn drawing(self) -> Drawing {
        self.to_owned().drawing()
    }
}

/// One output of a cell, from [`live`]. A later cell can update it too.
#[derive(Clone)]
pub struct Live(Arc<Mutex<State>>);

struct State {
    id: String,
    is_shown: bool,
    is_listed: bool,
    next_draw: Instant,
    undrawn: Option<Drawing>,
}

/// Shows a chart, an array, a table or text in an output that [`update`](Live::update) redraws. An ordinary program prints only
/// the first value.
///
/// ```
/// # use cuprite::prelude::*;
/// let mut u = eye(16);
/// let view = live(imshow(&u));
/// for _ in progress(0..100) {
///     u = 0.5 * (u.roll(1, 0) + &u);
///     view.update(imshow(&u));
/// }
/// ```
pub fn live(value: impl Showable) -> Live {
    let view = Live::new();
    view.update(value);
    view
}

impl Live {
    pub(super) fn new() -> Self {
        // A saved notebook may hold the outputs of other runs.
        let id = format!("{:x}", RandomState::new().hash_one(Instant::now()));
        Self(Arc::new(Mutex::new(State {
            id,
            is_shown: false,
            is_listed: false,
            next_draw: Instant::now(),
            undrawn: None,
        })))
    }

    /// Replaces what is shown. Call it as often as you like: it draws at most five times a second, and for a twentieth of the time.
    /// The last value is drawn when the cell ends.
    ///
    /// ```
    /// # use cuprite::prelude::*;
    /// let status = live("starting");
    /// status.update(format!("loss {:.3}", 0.25));
    /// ```
    pub fn update(&self, value: impl Showable) {
        self.offer(value.drawing());
    }

    pub(super) fn offer(&self, drawing: Drawing) {
        let mut state = lock(&self.0);
        state.undrawn = Some(drawing);
        if Instant::now() >= state.next_draw {
            state.draw();
        } else if channel::is_connected() && !std::mem::replace(&mut state.is_listed, true) {
            lock(&BEHIND).push(self.clone());
        }
    }
}

impl State {
    fn draw(&mut self) {
        let Some(drawing) = self
            .undrawn
            .take()
            .filter(|_| !self.is_shown || channel::is_connected())
        else {
            return;
        };
        let start = Instant::now();
        let (id, is_new) = (self.id.clone(), !self.is_shown);
        self.is_shown |= send(drawing(), |bundle| Event::Live { id, is_new, bundle });
        self.next_draw = Instant::now() + LEAST_PAUSE.max(start.elapsed() * PAUSE_FACTOR);
    }
}

/// Draws the last value of each output.
pub(super) fn catch_up() {
    let behind = std::mem::take(&mut *lock(&BEHIND));
    for view in behind {
        let mut state = lock(&view.0);
        state.is_listed = false;
        state.draw();
    }
}

impl fmt::Debug for Live {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("<live output>")
    }
}
