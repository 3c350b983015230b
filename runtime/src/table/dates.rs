//! Dates and times as days since 1970, from and to text.

use chrono::format::{Item, Parsed, StrftimeItems, parse, parse_and_remainder};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
use std::sync::LazyLock;

const SECONDS_IN_DAY: f64 = 86_400.0;

/// Which comes first, where a date's day and month are both numbers before the year.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Plain,
    DayFirst,
    MonthFirst,
}

/// One way to write a date. A time may follow any.
pub(super) struct Format {
    items: Vec<Item<'static>>,
    pub order: Order,
    has_full_year: bool,
    has_day: bool,
}

const PLAIN: [&str; 16] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d. %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
    "%Y-%m",
    "%Y/%m",
    "%B %Y",
];
const DAY_FIRST: [&str; 4] = ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"];
const MONTH_FIRST: [&str; 4] = ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"];
const TIMES: [&str; 6] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%H:%M:%S%.f %#z",
    "%H:%M %#z",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
];

pub(super) static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
    let groups = [
        (&PLAIN[..], Order::Plain),
        (&DAY_FIRST, Order::DayFirst),
        (&MONTH_FIRST, Order::MonthFirst),
    ];
    let format = |text: &&'static str, order| Format {
        items: StrftimeItems::new(text).collect(),
        order,
        has_full_year: text.contains("%Y"),
        has_day: text.contains("%d"),
    };
    groups
        .into_iter()
        .flat_map(|(texts, order)| texts.iter().map(move |text| format(text, order)))
        .collect()
});
static TIME_FORMATS: LazyLock<[Vec<Item>; 6]> =
    LazyLock::new(|| TIMES.map(|text| StrftimeItems::new(text).collect()));

/// A date, with a time if it has one, as days since 1970: to compare with a table's dates, or to limit an axis.
///
/// ```
/// # use cuprite::prelude::*;
/// assert_eq!(date("1970-01-02 12:00"), 1.5);
/// ```
#[track_caller]
pub fn date(text: &str) -> f64 {
    let mut plain = FORMATS.iter().filter(|format| format.order == Order::Plain);
    match plain.find_map(|format| format.read(text.trim())) {
        Some(days) => days,
        None => {
            panic!("date: {text:?} is not a date such as \"2024-05-03\" or \"2024-05-03 14:30\"")
        }
    }
}

impl Format {
    /// A time with an offset becomes UTC.
    pub fn read(&self, cell: &str) -> Option<f64> {
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, cell, self.items.iter()).ok()?;
        if self.has_full_year && parsed.year()? < 1000 {
            return None;
        }
        if !self.has_day {
            parsed.set_day(1).ok()?;
        }
        let days = (parsed.to_naive_date().ok()? - NaiveDate::default()).num_days() as f64;
        if rest.is_empty() {
            return Some(days);
        }
        let time = rest
            .strip_prefix([' ', 'T', ','])?
            .trim_start()
            .trim_end_matches(" UTC");
        TIME_FORMATS.iter().find_map(|items| {
            let mut parsed = Parsed::new();
            parse(&mut parsed, time, items.iter()).ok()?;
            let since_midnight = (parsed.to_naive_time().ok()? - NaiveTime::MIN).as_seconds_f64();
            Some(days + (since_midnight - f64::from(parsed.offset().unwrap_or(0))) / SECONDS_IN_DAY)
        })
    }
}

/// The commonest forms, `2024-05-03` and that with a time such as `14:30:00`, read far faster than by a format.
#[inline]
pub(super) fn read_iso(cell: &str) -> Option<f64> {
    let number = |digits: &[u8]| {
        let add = |sum: u32, &digit: &u8| Some(10 * sum + char::from(digit).to_digit(10)?);
        digits.iter().try_fold(0, add)
    };
    let (day, time) = cell.as_bytes().split_first_chunk()?;
    let [b'1'..=b'9', _, _, _, b'-', _, _, b'-', _, _] = day else {
        return None;
    };
    let date = NaiveDate::from_ymd_opt(
        number(&day[..4])? as i32,
        number(&day[5..7])?,
        number(&day[8..])?,
    )?;
    let seconds = match time {
        [] => 0,
        [b' ' | b'T', _, _, b':', _, _, b':', _, _] => NaiveTime::from_hms_opt(
            number(&time[1..3])?,
            number(&time[4..6])?,
            number(&time[7..])?,
        )?
        .num_seconds_from_midnight(),
        _ => return None,
    };
    let days = date.num_days_from_ce() - NaiveDate::default().num_days_from_ce();
    Some(f64::from(days) + f64::from(seconds) / SECONDS_IN_DAY)
}

/// The moment so many days after 1970 began. An `F64` of days tells no less than 10 microseconds apart.
pub(crate) fn moment(days: f64) -> Option<NaiveDateTime> {
    let microseconds = (days * SECONDS_IN_DAY * 1e5).round() * 10.0;
    days.is_finite()
        .then(|| Some(DateTime::from_timestamp_micros(microseconds as i64)?.naive_utc()))?
}

/// As ISO 8601 has them, with times if any has one.
pub(super) fn write(days: &[f64]) -> impl Iterator<Item = String> {
    let has_times = days
        .iter()
        .filter_map(|&days| moment(days))
        .any(|moment| moment.time() != NaiveTime::MIN);
    days.iter().map(move |&days| match moment(days) {
        Some(moment) if has_times => moment.to_string(),
        Some(moment) => moment.date().to_string(),
        None if days.is_nan() => String::new(),
        None => days.to_string(),
    })
}
