//! Sets a kernel's source beside the counts of each line.

use super::Analysis;
use cuprite_doctor::text::{self, Table};
use cuprite_simulator::{Counts, Location};
use std::collections::BTreeSet;

/// Translucent, so that the page's own text reads on them in a light theme and in a dark one.
const WASTE_COLOUR: &str = "rgba(240,150,20,0.35)";
const MISTAKE_COLOUR: &str = "rgba(230,60,60,0.3)";

/// One column of the listing.
pub(super) struct Measure {
    pub heading: &'static str,
    /// Gives nothing if there was no such event.
    pub read: fn(&Counts) -> Option<Reading>,
}

pub(super) struct Reading {
    /// For a cell of the listing.
    brief: String,
    pub sentence: String,
    is_wasteful: bool,
}

pub(super) const MEASURES: [Measure; 6] = [
    Measure {
        heading: "Global loads",
        read: |counts| {
            sectors(
                counts.global_load_requests,
                counts.global_load_sectors,
                counts.global_load_ideal_sectors,
            )
        },
    },
    Measure {
        heading: "Global stores",
        read: |counts| {
            sectors(
                counts.global_store_requests,
                counts.global_store_sectors,
                counts.global_store_ideal_sectors,
            )
        },
    },
    Measure {
        heading: "Shared loads",
        read: |counts| conflicts(counts.shared_load_requests, counts.shared_load_conflicts),
    },
    Measure {
        heading: "Shared stores",
        read: |counts| conflicts(counts.shared_store_requests, counts.shared_store_conflicts),
    },
    Measure {
        heading: "Branches",
        read: branches,
    },
    Measure {
        heading: "Atomics",
        read: atomics,
    },
];

fn count(number: u64, noun: &str) -> String {
    text::count(number as usize, noun)
}

fn sectors(requests: u64, sectors: u64, ideal: u64) -> Option<Reading> {
    /// A row that starts off a sector's edge takes 5 sectors for 4, which is not worth a mark.
    const GOOD_PERCENT: u64 = 80;
    let percent = (100 * ideal).checked_div(sectors)?;
    let brief = count(sectors, "sector");
    Some(Reading {
        sentence: format!(
            "{brief} of 32 bytes in {}, where {ideal} would hold the data ({percent}% coalesced)",
            count(requests, "request")
        ),
        brief: format!("{brief}, {percent}%"),
        is_wasteful: percent < GOOD_PERCENT,
    })
}

fn conflicts(requests: u64, conflicts: u64) -> Option<Reading> {
    (requests > 0).then(|| Reading {
        brief: count(conflicts, "conflict"),
        sentence: format!(
            "{} in {}",
            count(conflicts, "bank conflict"),
            count(requests, "request")
        ),
        is_wasteful: conflicts > 0,
    })
}

fn branches(counts: &Counts) -> Option<Reading> {
    /// A bounds check divides only a grid's last warp, which is not worth a mark.
    const RARE: u64 = 10;
    let brief = format!(
        "{} of {} divergent",
        counts.divergent_branches, counts.branches
    );
    (counts.branches > 0).then(|| Reading {
        sentence: brief.clone(),
        brief,
        is_wasteful: counts.divergent_branches * RARE > counts.branches,
    })
}

fn atomics(counts: &Counts) -> Option<Reading> {
    let queued = counts.atomic_collisions;
    (counts.atomics > 0).then(|| Reading {
        brief: format!("{}, {queued} queued", counts.atomics),
        sentence: format!(
            "{}, of which {queued} queued behind another lane at one address",
            count(counts.atomics, "operation")
        ),
        is_wasteful: queued > 0,
    })
}

/// One line of source, or the gap between two.
struct Row {
    number: String,
    code: String,
    has_mistake: bool,
    /// One for each column in use.
    readings: Vec<Option<Reading>>,
}

pub(super) fn text(analysis: &Analysis) -> String {
    let (headings, rows) = rows(analysis);
    let mut table = Table::new(&headings);
    for row in rows {
        let mark = if row.has_mistake { "!" } else { "" };
        let mut cells = vec![row.number + mark, row.code];
        let brief = |reading: Option<Reading>| reading.map(|reading| reading.brief);
        cells.extend(
            row.readings
                .into_iter()
                .map(brief)
                .map(Option::unwrap_or_default),
        );
        table.row(cells);
    }
    table.text()
}

pub(super) fn html(analysis: &Analysis) -> String {
    let cell = |tag: &str, style: &str, content: &str| {
        let content = text::escape(content);
        format!("<{tag} style=\"text-align:left;padding:1px 8px;{style}\">{content}</{tag}>")
    };
    let shade = |is_marked: bool, colour: &str| match is_marked {
        true => format!("background-color:{colour}"),
        false => String::new(),
    };
    let (headings, rows) = rows(analysis);
    let mut html = String::from("<table style=\"margin-left:0\"><tr>");
    html.extend(headings.iter().map(|heading| cell("th", "", heading)));
    for row in rows {
        let mistake = shade(row.has_mistake, MISTAKE_COLOUR);
        let code_style =
            format!("font-family:monospace;white-space:pre-wrap;min-width:48ch;{mistake}");
        html += "</tr><tr>";
        html += &cell("td", &mistake, &row.number);
        html += &cell("td", &code_style, &row.code);
        for reading in row.readings {
            html += &match reading {
                Some(reading) => {
                    let waste = shade(reading.is_wasteful, WASTE_COLOUR);
                    cell("td", &waste, &reading.brief)
                }
                None => cell("td", "", ""),
            };
        }
    }
    html + "</tr></table>"
}

/// The headings, and a row for each line of the kernel and each other line that has a count.
fn rows(analysis: &Analysis) -> (Vec<&'static str>, Vec<Row>) {
    let is_in_use = |measure: &&Measure| (measure.read)(&analysis.total).is_some();
    let measures: Vec<&Measure> = MEASURES.iter().filter(is_in_use).collect();
    let sites = analysis.findings.iter().flat_map(|found| &found.sites);
    let mistakes: BTreeSet<&Location> = sites.map(|site| &site.location).collect();

    let mut rows = Vec::new();
    let mut previous: Option<&Location> = None;
    for line in &analysis.source {
        let location = &line.location;
        let counted = analysis.lines.iter().find(|ran| ran.location == *location);
        let has_mistake = mistakes.contains(location);
        if !line.is_in_definition && counted.is_none() && !has_mistake {
            continue;
        }
        let is_before =
            |other: &Location| other.file == location.file && other.line + 1 == location.line;
        if previous
            .replace(location)
            .is_some_and(|other| !is_before(other))
        {
            rows.push(Row {
                number: "...".into(),
                code: String::new(),
                has_mistake: false,
                readings: measures.iter().map(|_| None).collect(),
            });
        }
        let counts = counted.map(|ran| ran.counts).unwrap_or_default();
        let readings = measures.iter().map(|measure| (measure.read)(&counts));
        rows.push(Row {
            number: line.label.clone(),
            code: line.text.trim_end().replace('\t', "    "),
            has_mistake,
            readings: readings.collect(),
        });
    }
    let mut headings = vec!["Line", "Source"];
    headings.extend(measures.iter().map(|measure| measure.heading));
    (headings, rows)
}
