//! Gathers facts step by step, so that a probe that hangs or crashes still leaves a report.

use crate::facts::{Facts, Unfinished};

/// The facts so far, sent to a watcher before each step that may not return.
#[derive(Default)]
pub struct Notes {
    /// What has been seen.
    pub facts: Facts,
    watcher: Option<Watcher>,
}

type Watcher = Box<dyn Fn(&Facts)>;

impl Notes {
    /// Notes that call `watcher` at each step.
    pub fn watched_by(watcher: impl Fn(&Facts) + 'static) -> Self {
        Self {
            facts: Facts::default(),
            watcher: Some(Box::new(watcher)),
        }
    }

    /// Announces a step, with the file that it is about.
    pub fn step(&mut self, step: &str, file: Option<&str>) {
        self.send(Some(Unfinished {
            step: step.into(),
            file: file.map(Into::into),
            crash: None,
        }));
    }

    /// Announces that no step is left.
    pub fn finish(&mut self) {
        self.send(None);
    }

    fn send(&mut self, unfinished: Option<Unfinished>) {
        self.facts.unfinished = unfinished;
        if let Some(watcher) = &self.watcher {
            watcher(&self.facts);
        }
    }
}
