//! What each worker notes down, and how the notes become one report.

use crate::program::Program;
use crate::ptx::{Lines, SourceLine};
use crate::{Counts, Finding, LineCounts, Location, Mistake, Report, WarpAccess};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A card's buffer for `printf` is about this large too.
const MAX_PRINTED_BYTES: usize = 1 << 20;

/// Where there is a choice of examples, the one from the lowest block is kept.
#[derive(Default)]
pub struct Notes {
    /// By kind and pair of lines, with the number of the block.
    findings: BTreeMap<(Mistake, [SourceLine; 2]), (u64, Finding)>,
    /// For each instruction, if the launch counts.
    pub counts: Vec<Counts>,
    pub samples: Vec<Option<Box<Sample>>>,
    printed: BTreeMap<u64, String>,
    printed_bytes: usize,
}

pub struct Sample {
    pub waste: u64,
    pub block: u64,
    pub access: WarpAccess,
}

impl Notes {
    pub fn new(counted_instructions: usize) -> Self {
        Self {
            counts: vec![Counts::default(); counted_instructions],
            samples: (0..counted_instructions).map(|_| None).collect(),
            ..Self::default()
        }
    }

    /// Notes a mistake. It is put into words only if it is new.
    pub fn find(
        &mut self,
        mistake: Mistake,
        mut lines: [SourceLine; 2],
        block: u64,
        word: impl FnOnce() -> Finding,
    ) {
        lines.sort();
        if self
            .findings
            .get(&(mistake, lines))
            .is_none_or(|known| block < known.0)
        {
            self.findings.insert((mistake, lines), (block, word()));
        }
    }

    pub fn print(&mut self, block: u64, text: &str) {
        if self.printed_bytes <= MAX_PRINTED_BYTES {
            self.printed_bytes += text.len();
            self.printed.entry(block).or_default().push_str(text);
        }
    }

    pub fn report(workers: Vec<Self>, program: &Program, lines: &Lines) -> Report {
        let mut all = Self::default();
        let mut by_line = BTreeMap::<Location, (Counts, Vec<Sample>)>::new();
        for notes in workers {
            for ((mistake, lines), (block, finding)) in notes.findings {
                all.find(mistake, lines, block, || finding);
            }
            all.printed.extend(notes.printed);
            let counted = notes
                .counts
                .into_iter()
                .zip(notes.samples)
                .zip(&program.instructions);
            for ((counts, sample), instruction) in counted {
                if counts != Counts::default() {
                    let line = by_line.entry(lines.location(instruction.line)).or_default();
                    line.0 += counts;
                    line.1.extend(sample.map(|sample| *sample));
                }
            }
        }
        let lines = by_line
            .into_iter()
            .map(|(location, (counts, samples))| LineCounts {
                location,
                counts,
                samples: worst_of_each_kind(samples),
            });
        Report {
            findings: all.chief_findings(),
            printed: all.printed_text(),
            interrupted: false,
            lines: lines.collect(),
        }
    }

    /// The first error, and the warnings that do not follow from another.
    fn chief_findings(&self) -> Vec<Finding> {
        // A read that races with its write may well come first, and so find nothing written.
        let races_with_another_line = |line| {
            let mut races = self
                .findings
                .keys()
                .filter(|key| key.0 == Mistake::SharedRace);
            races.any(|(_, lines)| lines[0] != lines[1] && lines.contains(&line))
        };
        let errors = self
            .findings
            .values()
            .filter(|(_, finding)| finding.mistake.is_error());
        let warnings = self
            .findings
            .iter()
            .filter(|&(&(mistake, [line, _]), _)| match mistake {
                Mistake::Uninitialized => !races_with_another_line(line),
                _ => !mistake.is_error(),
            });
        let error = errors.min_by_key(|(block, _)| block);
        let chief = error.into_iter().chain(warnings.map(|(_, found)| found));
        chief.map(|(_, finding)| finding.clone()).collect()
    }

    fn printed_text(&self) -> String {
        let mut text: String = self.printed.values().map(String::as_str).collect();
        if text.len() > MAX_PRINTED_BYTES {
            text.truncate(text.floor_char_boundary(MAX_PRINTED_BYTES));
            text.push_str("\n[printf wrote more than 1 MiB, and the rest was dropped]\n");
        }
        text
    }
}

fn worst_of_each_kind(mut samples: Vec<Sample>) -> Vec<WarpAccess> {
    let kind = |sample: &Sample| (sample.access.space, sample.access.access);
    samples.sort_by_key(|sample| (kind(sample), Reverse(sample.waste), sample.block));
    samples.dedup_by_key(|sample| kind(sample));
    samples.into_iter().map(|sample| sample.access).collect()
}
