//! Arrays and printed text against the card's.

use crate::check_correct_kernels;
use crate::launches::{Array, checksum};
use crate::recording::recorded;

#[test]
fn results_equal_the_cards() {
    check_correct_kernels(|run, _| {
        let on_card = recorded(run.kernel, "array");
        assert_eq!(on_card.len(), run.arrays.len(), "{}", run.kernel);
        let pairs = run.arrays.iter().zip(on_card).enumerate();
        let differences = pairs.filter_map(|(index, (array, on_card))| {
            let difference = difference(array, on_card, run.expectation)?;
            Some(format!("array {index} {difference}"))
        });
        differences.collect()
    });
}

#[test]
fn printed_lines_equal_the_cards_in_some_order() {
    check_correct_kernels(|run, report| {
        let mut lines: Vec<&str> = report.printed.lines().collect();
        lines.sort();
        let on_card = recorded(run.kernel, "printed");
        let complaint = (lines != on_card).then(|| format!("{lines:?}, not {on_card:?}"));
        complaint.into_iter().collect()
    });
}

fn difference(array: &Array, on_card: &str, expectation: &str) -> Option<String> {
    let elements = array.bytes.chunks(array.element_bytes());
    let (form, content) = on_card.split_once(' ').unwrap();
    if form == "checksum" {
        let mut elements: Vec<&[u8]> = elements.collect();
        if expectation == "unordered" {
            elements.sort();
        }
        let is_same = format!("{:016x}", checksum(&elements.concat())) == content;
        return (!is_same).then(|| "has other bits".into());
    }
    let tolerance: f64 = expectation.parse().unwrap();
    let expected: Vec<f64> = content.split(' ').map(|x| x.parse().unwrap()).collect();
    assert_eq!(expected.len(), elements.len());
    let is_close = |got: f64, wanted: f64| (got - wanted).abs() <= tolerance * (1.0 + wanted.abs());
    let mut pairs = elements.map(number).zip(expected).enumerate();
    let (index, (got, wanted)) = pairs.find(|&(_, (got, wanted))| !is_close(got, wanted))?;
    Some(format!("has {got} at {index}, not {wanted}"))
}

fn number(bytes: &[u8]) -> f64 {
    match bytes.try_into() {
        Ok(single) => f32::from_le_bytes(single).into(),
        Err(_) => f64::from_le_bytes(bytes.try_into().unwrap()),
    }
}
