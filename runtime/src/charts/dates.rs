//! The ticks and labels of an axis of days since 1970.

use super::axis::round_values;
use crate::table::moment;
use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};

const HOUR: f64 = 1.0 / 24.0;
const MINUTE: f64 = HOUR / 60.0;
const SECOND: f64 = MINUTE / 60.0;
const MONTH: f64 = 30.4;
const YEAR: f64 = 365.25;
#[rustfmt::skip]
const STEPS: [f64; 18] = [
    SECOND, 5.0 * SECOND, 15.0 * SECOND, 30.0 * SECOND, MINUTE, 2.0 * MINUTE, 5.0 * MINUTE, 15.0 * MINUTE, 30.0 * MINUTE,
    HOUR, 2.0 * HOUR, 3.0 * HOUR, 6.0 * HOUR, 12.0 * HOUR, 1.0, 2.0, 7.0, 14.0,
];
/// From these spans on, a label gives only the year, or only the month, if its tick starts one.
const YEARS_ALONE: f64 = 4.0 * YEAR;
const MONTHS_ALONE: f64 = 5.0 * MONTH;

/// At most about so many round moments. There are none outside the calendar.
pub(super) fn ticks(low: f64, high: f64, most: usize) -> Option<Vec<f64>> {
    let (first, last) = (moment(low)?, moment(high)?);
    let rough = (high - low) / most as f64;
    if let Some(step) = STEPS
        .into_iter()
        .find(|&step| step >= rough && (step < 7.0 || high - low < MONTHS_ALONE))
    {
        let multiples = (0..=most).map(|index| ((low / step).ceil() + index as f64) * step);
        return Some(multiples.filter(|&tick| tick <= high).collect());
    }
    let starts: Vec<(i32, u32)> = match [1, 2, 3, 6]
        .into_iter()
        .find(|&months| months as f64 * MONTH >= rough && high - low < YEARS_ALONE)
    {
        Some(months) => (first.year()..=last.year())
            .flat_map(|year| (1..=12).step_by(months).map(move |month| (year, month)))
            .collect(),
        None => round_values(first.year().into(), f64::from(last.year()) + 0.5, most, 1.0)
            .into_iter()
            .map(|year| (year as i32, 1))
            .collect(),
    };
    let days = |(year, month)| {
        Some((NaiveDate::from_ymd_opt(year, month, 1)? - NaiveDate::default()).num_days() as f64)
    };
    Some(
        starts
            .into_iter()
            .filter_map(days)
            .filter(|tick| (low..=high).contains(tick))
            .collect(),
    )
}

pub(super) fn label(days: f64, span: f64) -> Option<String> {
    let moment = moment(days)?;
    let format = match moment.time() {
        NaiveTime::MIN if moment.ordinal() == 1 && span >= YEARS_ALONE => "%Y",
        NaiveTime::MIN if moment.day() == 1 && span >= MONTHS_ALONE => "%Y-%m",
        NaiveTime::MIN => "%Y-%m-%d",
        time if time.second() == 0 => "%H:%M",
        _ => "%H:%M:%S",
    };
    Some(moment.format(format).to_string())
}

/// The date, if no midnight's label gives it.
pub(super) fn left_out(low: f64, high: f64) -> Option<String> {
    (low.ceil() > high).then(|| Some(moment(low)?.date().to_string()))?
}
