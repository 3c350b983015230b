//! Draws the addresses of one warp's request: on sectors of global memory, or on shared banks.

use cuprite_doctor::text;
use cuprite_simulator::{Access, LineCounts, Space, WarpAccess};
use std::collections::BTreeMap;
use std::fmt::Write;

/// A row has this many words, which is 4 sectors, or one word of each bank.
const COLUMNS: usize = 32;
const WORD_BYTES: u64 = 4;
const SECTOR_WORDS: usize = 8;
/// More rows than this add nothing to the pattern.
const MAX_ROWS: usize = 8;

/// Sizes in pixels.
const CELL: usize = 20;
const LABEL_WIDTH: usize = 96;
/// Translucent, so that the page's own text reads on them in a light theme and in a dark one.
const USED_COLOUR: &str = "rgba(40,130,240,0.45)";
const WASTED_COLOUR: &str = "rgba(240,150,20,0.45)";

pub(super) struct Picture {
    pub caption: String,
    /// What the columns are, and the label over each.
    ruler: (&'static str, [String; COLUMNS]),
    rows: Vec<Row>,
}

struct Row {
    label: String,
    words: [Word; COLUMNS],
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Untouched,
    /// It is in a sector that moves, and no lane wants it.
    Wasted,
    /// With the first lane that wants it.
    Used(usize),
    /// As `Used`, but it waits for an earlier pass over its bank.
    Conflicting(usize),
}

impl Picture {
    /// The most wasteful request to global memory, and the same for shared memory.
    pub fn worst_of(lines: &[LineCounts]) -> Vec<Self> {
        let worst_in = |space| {
            let samples = lines.iter().flat_map(|line| {
                let samples = line.samples.iter();
                samples.map(|sample| (line.location.line, sample))
            });
            let candidates = samples.filter(|(_, sample)| sample.space == space);
            let lanes = |sample: &WarpAccess| sample.offsets.iter().flatten().count();
            let rank = |(_, sample): &(u32, &WarpAccess)| (waste(sample), lanes(sample));
            // In reverse, a tie goes to the earliest line.
            let (line, sample) = candidates.rev().max_by_key(rank)?;
            Some(Self::new(line, sample))
        };
        let spaces = [Space::Global, Space::Shared].into_iter();
        spaces.filter_map(worst_in).collect()
    }

    fn new(line: u32, sample: &WarpAccess) -> Self {
        let verb = match sample.access {
            Access::Load => "loads from",
            Access::Store => "stores to",
            Access::Atomic => "updates",
        };
        let [x, y, z] = sample.block;
        let request = format!(
            "Line {line}: warp {} of block ({x}, {y}, {z}) {verb} {}",
            sample.warp, sample.array
        );
        let mut picture = match sample.space {
            Space::Global => Self::of_sectors(&request, sample),
            Space::Shared => Self::of_banks(&request, sample),
        };
        if picture.rows.len() > MAX_ROWS {
            let rows = picture.rows.len();
            picture.caption += &format!(" These are the first {MAX_ROWS} of {rows} rows.");
            picture.rows.truncate(MAX_ROWS);
        }
        picture
    }

    /// A row for each 128 bytes that the request touches.
    fn of_sectors(request: &str, sample: &WarpAccess) -> Self {
        let mut rows: BTreeMap<u64, [Word; COLUMNS]> = BTreeMap::new();
        for (word, lane) in words(sample, 0..32) {
            let row = rows.entry(word / COLUMNS as u64);
            let row = row.or_insert([Word::Untouched; COLUMNS]);
            let column = word as usize % COLUMNS;
            let sector = &mut row[column / SECTOR_WORDS * SECTOR_WORDS..][..SECTOR_WORDS];
            if sector[0] == Word::Untouched {
                sector.fill(Word::Wasted);
            }
            row[column] = Word::Used(lane);
        }
        let labelled = |(number, words)| Row {
            label: format!("byte {}", number * COLUMNS as u64 * WORD_BYTES),
            words,
        };
        let offset = |column: usize| match column % SECTOR_WORDS {
            0 => format!("+{}", column as u64 * WORD_BYTES),
            _ => String::new(),
        };
        Self {
            caption: format!(
                "{request}, which moves {}. A number is the lane that uses those 4 bytes, and a \
                 dot marks 4 bytes that move for nothing.",
                text::count(sample.cost as usize, "sector")
            ),
            ruler: ("", std::array::from_fn(offset)),
            rows: rows.into_iter().map(labelled).collect(),
        }
    }

    /// A row for each pass over the banks, since a bank gives one word in a pass.
    fn of_banks(request: &str, sample: &WarpAccess) -> Self {
        // Lanes that take 8 or 16 bytes each are served in halves or quarters of the warp.
        let group = (COLUMNS * WORD_BYTES as usize / sample.bytes as usize).clamp(1, 32);
        let mut passes: Vec<[Word; COLUMNS]> = Vec::new();
        for first_lane in (0..32).step_by(group) {
            let first_pass = passes.len();
            let mut depths = [0; COLUMNS];
            for (word, lane) in words(sample, first_lane..first_lane + group) {
                let bank = word as usize % COLUMNS;
                let pass = first_pass + depths[bank];
                if pass == passes.len() {
                    passes.push([Word::Untouched; COLUMNS]);
                }
                passes[pass][bank] = match depths[bank] {
                    0 => Word::Used(lane),
                    _ => Word::Conflicting(lane),
                };
                depths[bank] += 1;
            }
        }
        let labelled = |(number, words)| Row {
            label: format!("pass {number}"),
            words,
        };
        Self {
            caption: format!(
                "{request} in shared memory, with {}. A number is the lane that the bank serves in \
                 that pass.",
                text::count(sample.cost as usize, "bank conflict")
            ),
            ruler: ("bank", std::array::from_fn(|bank| bank.to_string())),
            rows: (1..).zip(passes).map(labelled).collect(),
        }
    }

    pub fn text(&self) -> String {
        let labels = self.rows.iter().map(|row| row.label.len());
        let width = labels.max().unwrap_or(0);
        let line = |label: &str, cells: &[String]| {
            let cells: String = cells.iter().map(|cell| format!("{cell:>3}")).collect();
            format!("{label:width$} {cells}").trim_end().to_owned() + "\n"
        };
        let mut text = line(self.ruler.0, &self.ruler.1);
        for row in &self.rows {
            text += &line(&row.label, &row.words.map(Word::label));
        }
        text
    }

    pub fn svg(&self) -> String {
        let width = LABEL_WIDTH + COLUMNS * CELL + 1;
        let height = (self.rows.len() + 1) * CELL + 1;
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" style=\"max-width:100%;height:auto\" role=\"img\" \
             aria-label=\"{}\" font-family=\"sans-serif\" font-size=\"11\" fill=\"currentColor\">",
            text::escape(&self.caption)
        );
        draw_labels(&mut svg, 0, self.ruler.0, &self.ruler.1);
        for (index, row) in (1..).zip(&self.rows) {
            for (column, word) in row.words.iter().enumerate() {
                let _ = write!(
                    svg,
                    "<rect x=\"{}\" y=\"{}\" width=\"{CELL}\" height=\"{CELL}\" fill=\"{}\" \
                     stroke=\"currentColor\" stroke-opacity=\"0.25\"/>",
                    LABEL_WIDTH + column * CELL,
                    index * CELL,
                    word.colour()
                );
            }
            draw_labels(&mut svg, index, &row.label, &row.words.map(Word::label));
        }
        svg + "</svg>"
    }
}

fn draw_labels(svg: &mut String, row: usize, label: &str, cells: &[String]) {
    let baseline = row * CELL + CELL * 7 / 10;
    let mut draw = |x: usize, anchor: &str, content: &str| {
        if !content.is_empty() {
            let _ = write!(
                svg,
                "<text x=\"{x}\" y=\"{baseline}\" text-anchor=\"{anchor}\">{content} </text>"
            );
        }
    };
    draw(LABEL_WIDTH - CELL / 3, "end", label);
    for (column, cell) in cells.iter().enumerate() {
        draw(LABEL_WIDTH + column * CELL + CELL / 2, "middle", cell);
    }
}

/// The sectors beyond those that the data would fill, or the bank conflicts.
fn waste(sample: &WarpAccess) -> usize {
    let needed = match sample.space {
        Space::Global => words(sample, 0..32).len().div_ceil(SECTOR_WORDS),
        Space::Shared => 0,
    };
    (sample.cost as usize).saturating_sub(needed)
}

/// Each word that some lanes touch, by its number, with the first of them that does.
fn words(sample: &WarpAccess, lanes: std::ops::Range<usize>) -> BTreeMap<u64, usize> {
    let mut words = BTreeMap::new();
    for lane in lanes {
        if let Some(offset) = sample.offsets[lane] {
            let end = offset + u64::from(sample.bytes);
            for word in offset / WORD_BYTES..end.div_ceil(WORD_BYTES) {
                words.entry(word).or_insert(lane);
            }
        }
    }
    words
}

impl Word {
    fn label(self) -> String {
        match self {
            Self::Untouched => String::new(),
            Self::Wasted => ".".into(),
            Self::Used(lane) | Self::Conflicting(lane) => lane.to_string(),
        }
    }

    fn colour(self) -> &'static str {
        match self {
            Self::Untouched => "none",
            Self::Used(_) => USED_COLOUR,
            Self::Wasted | Self::Conflicting(_) => WASTED_COLOUR,
        }
    }
}
