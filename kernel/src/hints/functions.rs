//! The Cuprite form of NumPy's functions that are functions here too.

use super::call::{Call, as_tuple, dtype};

pub fn hint(call: &Call) -> Option<String> {
    let code = match call.module.as_str() {
        "" => creation(call)
            .or_else(|| joining(call))
            .or_else(|| chart(call)),
        "random" => random(call),
        "linalg" => linalg(call),
        _ => None,
    };
    Some(format!("write `{}`", code?))
}

fn creation(call: &Call) -> Option<String> {
    let name = call.name.as_str();
    let (call, dtype) = without_dtype(call);
    let made = match (name, &call.positional()?[..]) {
        ("zeros" | "ones" | "empty", sizes @ [_, ..]) => format!("{name}({})", as_tuple(sizes)),
        ("full", [shape, value]) if dtype.is_some() => {
            return Some(format!("full_dtype({shape}, {value}, {})", dtype?));
        }
        ("array" | "asarray", [values]) => format!("array({values})"),
        ("array", values @ [_, _, ..]) => format!("array([{}])", values.join(", ")),
        ("eye" | "identity", [n]) => format!("eye({n})"),
        ("eye", [rows, columns]) => format!("eye_offset({rows}, {columns}, 0)"),
        ("eye", [rows, columns, offset]) => format!("eye_offset({rows}, {columns}, {offset})"),
        ("diag", [values, offset]) => format!("diag_offset({values}, {offset})"),
        ("arange", [stop]) => format!("arange({stop})"),
        ("arange", [range, step]) if range.contains("..") => {
            format!("arange_step({range}, {step})")
        }
        ("arange", [start, stop]) => format!("arange({})", range(start, stop)),
        ("arange", [start, stop, step]) => format!("arange_step({}, {step})", range(start, stop)),
        ("linspace" | "logspace", [start, stop]) => format!("{name}({start}, {stop}, 50)"),
        ("linspace" | "logspace", [start, stop, n]) => format!("{name}({start}, {stop}, {n})"),
        _ => return None,
    };
    Some(match dtype {
        Some(dtype) => format!("{made}.astype({dtype})"),
        None => made,
    })
}

/// Takes a dtype off the end of the arguments.
fn without_dtype(call: &Call) -> (Call, Option<&'static str>) {
    let mut call = call.clone();
    let dtype = call.arguments.last().and_then(|last| dtype(&last.text));
    if dtype.is_some() {
        call.arguments.pop();
    }
    (call, dtype)
}

/// Both ends of a Rust range have one type.
fn range(start: &str, stop: &str) -> String {
    let is_float = |end: &str| end.contains('.') && end.parse::<f64>().is_ok();
    let has_float = is_float(start) || is_float(stop);
    let end = |text: &str| match text.parse::<i64>() {
        Ok(_) if has_float => format!("{text}.0"),
        _ => text.to_owned(),
    };
    format!("{}..{}", end(start), end(stop))
}

fn joining(call: &Call) -> Option<String> {
    let name = match call.name.as_str() {
        "concat" | "concatenate" => "concat",
        "stack" => "stack",
        _ => return None,
    };
    let [arrays, axis] = call.bind(["arrays", "axis"])?;
    let arrays = arrays?;
    let axis = axis.unwrap_or("0");
    if call.arguments[0].is_array == Some(true) || axis == "None" {
        return None;
    }
    // A tuple cannot be iterated.
    Some(
        match arrays
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
        {
            Some(list) => format!("{name}([{list}], {axis})"),
            None => format!("{name}({arrays}, {axis})"),
        },
    )
}

fn chart(call: &Call) -> Option<String> {
    match (call.name.as_str(), &call.arguments[..]) {
        ("plot", [y]) => Some(format!("plot(arange({}.len()), {})", y.as_receiver, y.text)),
        ("hist", [values]) => Some(format!("hist({}, 10)", values.text)),
        _ => None,
    }
}

fn random(call: &Call) -> Option<String> {
    let (call, given) = without_dtype(call);
    let dtype = given.unwrap_or("F64");
    let draw = |name, sizes: &[&str]| format!("random::{name}({}, {dtype})", as_tuple(sizes));
    let name = call.name.as_str();
    let positional = call.positional().unwrap_or_default();
    Some(match (name, &positional[..]) {
        ("rand", [_, ..]) | ("random", [_]) => draw("uniform", &positional),
        ("randn", [_, ..]) | ("standard_normal", [_]) => draw("normal", &positional),
        // With a dtype, these are sizes. Without, NumPy's first two are not.
        ("uniform" | "normal", [_, ..]) if given.is_some() => draw(name, &positional),
        ("uniform" | "normal", [_]) if !call.is_through_numpy => draw(name, &positional),
        ("uniform", _) => match call.bind(["low", "high", "size"])? {
            [None, None, size] => draw(name, &[size?]),
            [low, high, size] => {
                let low = grouped(low?);
                let width = format!("({} - {low})", grouped(high?));
                format!("{} * {width} + {low}", draw(name, &[size?]))
            }
        },
        ("normal", _) => match call.bind(["loc", "scale", "size"])? {
            [None, None, size] => draw(name, &[size?]),
            [mean, scale, size] => {
                let scale = grouped(scale.unwrap_or("1"));
                let mean = grouped(mean.unwrap_or("0"));
                format!("{} * {scale} + {mean}", draw(name, &[size?]))
            }
        },
        ("randint" | "integers", _) => {
            let [low, high, size] = call.bind(["low", "high", "size"])?;
            format!("random::integers({}..{}, {})", low?, high?, size?)
        }
        _ => return None,
    })
}

/// An expression as an operand.
fn grouped(text: &str) -> String {
    if text.contains([' ', '+', '-', '*', '/']) {
        format!("({text})")
    } else {
        text.into()
    }
}

fn linalg(call: &Call) -> Option<String> {
    if call.name != "norm" {
        return None;
    }
    Some(match call.bind(["x", "ord", "axis"])? {
        [array, None, None] => format!("linalg::norm({})", array?),
        [array, Some(order), None] => format!("linalg::norm_ord({}, {order})", array?),
        [array, None, Some(axis)] => format!("linalg::norm_axis({}, {axis})", array?),
        _ => return None,
    })
}
