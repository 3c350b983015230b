//! The Cuprite form of NumPy's methods, and of its functions that are methods here.

use super::call::{Call, as_tuple, dtype};

/// Each has a form for the whole array, and an `_axis` form.
const REDUCTIONS: &str = "sum prod min max argmin argmax all any count_nonzero mean median var std \
    nansum nanmean nanmin nanmax nanstd nanvar nanmedian nanprod nanargmin nanargmax ptp";
/// These take no argument, and mean what NumPy's functions of the same names do.
const UNARY: &str = "abs sign real imag conj square sqrt cbrt floor ceil trunc exp exp2 expm1 log \
    log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh isnan isinf \
    isfinite signbit logical_not angle nan_to_num unique ravel flatten nonzero flatnonzero \
    argwhere bincount trace copy shape ndim size len t sinc deg2rad rad2deg flipud fliplr cov \
    corrcoef";
/// The same, with one argument.
const BINARY: &str = "pow atan2 hypot floor_divide logaddexp logical_and logical_or logical_xor \
    eq ne lt le gt ge matmul dot isclose isin array_equal searchsorted broadcast_to expand_dims \
    tile percentile quantile fmax fmin fmod gcd lcm digitize trapezoid";

/// Other names for the same operation, from NumPy and from Rust's numbers.
const SYNONYMS: &str = "amax=max amin=min absolute=abs fabs=abs conjugate=conj ln=log power=pow \
    powi=pow powf=pow arcsin=asin arccos=acos arctan=atan arctan2=atan2 arcsinh=asinh \
    arccosh=acosh arctanh=atanh around=round is_nan=isnan equal=eq not_equal=ne less=lt \
    less_equal=le greater=gt greater_equal=ge radians=deg2rad degrees=rad2deg \
    fix=trunc trapz=trapezoid";

/// Names from NumPy that are one letter away from a method that does something else.
const NEAR_MISSES: &str = "mod cot sec put";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

/// For a function such as `sum(y)`, whose first argument is the array.
pub fn hint_for_function(call: &Call) -> Option<String> {
    let (array, rest) = call.arguments.split_first()?;
    if !call.module.is_empty() || array.keyword.is_some() || array.is_array == Some(false) {
        return None;
    }
    let mut method = call.clone();
    method.arguments = rest.to_vec();
    let hint = hint(&array.as_receiver, &method)?;
    Some(match array.is_array {
        Some(_) => hint,
        None => format!("for an array, {hint}"),
    })
}

pub fn hint(array: &str, call: &Call) -> Option<String> {
    let mut synonyms = SYNONYMS.split(' ').filter_map(|pair| pair.split_once('='));
    let synonym = synonyms.find(|(other, _)| *other == call.name);
    let name = synonym.map_or(call.name.as_str(), |(_, own)| own);
    if let Some(both) = extreme_of_two_meanings(array, name, call) {
        return Some(both);
    }
    let chain = reduction(name, call)
        .or_else(|| along_axis(name, call))
        .or_else(|| with_second_name(name, call))
        .or_else(|| unchanged(name, call));
    match chain {
        Some(chain) if name == "sort" => Some(format!(
            "write `{array}.{chain}`, which gives a sorted copy and leaves the array as it is"
        )),
        Some(chain) => Some(format!("write `{array}.{chain}`")),
        None => composed(array, name, call),
    }
}

/// `y.max(0)` names an axis in NumPy, and a lower bound in Rust.
fn extreme_of_two_meanings(array: &str, name: &str, call: &Call) -> Option<String> {
    let elementwise = match name {
        "max" => "maximum",
        "min" => "minimum",
        _ => return None,
    };
    let [other] = call.positional()?[..] else {
        return None;
    };
    let each = format!("`{array}.{elementwise}({other})` to compare each element with `{other}`");
    let along = format!("`{array}.{name}_axis({other})` to reduce along that axis, as NumPy does");
    Some(if other.starts_with('&') || other.contains('.') {
        format!("write {each}")
    } else {
        format!("write {along}, or {each}")
    })
}

fn reduction(name: &str, call: &Call) -> Option<String> {
    if !is_among(REDUCTIONS, name) {
        return None;
    }
    let [axis, ddof, keepdims] = call.bind(["axis", "*ddof", "*keepdims"])?;
    let axis = axis.filter(|&axis| axis != "None");
    if ddof.is_some() && !matches!(name, "var" | "std") {
        return None;
    }
    let reduced = match (axis, ddof) {
        (None, None) => format!("{name}()"),
        (Some(axis), None) => format!("{name}_axis({axis})"),
        (None, Some(ddof)) => format!("{name}_ddof({ddof})"),
        (Some(axis), Some(ddof)) => format!("{name}_axis_ddof({axis}, {ddof})"),
    };
    match keepdims {
        None | Some("False" | "false") => Some(reduced),
        Some("True" | "true") => Some(format!("{reduced}.expand_dims({})", axis?)),
        Some(_) => None,
    }
}

/// Methods that always take an axis here. Without one, NumPy uses the last axis or flattens.
fn along_axis(name: &str, call: &Call) -> Option<String> {
    Some(match name {
        "sort" | "argsort" => {
            let [axis] = call.bind(["axis"])?;
            format!("{name}({})", axis.unwrap_or("-1"))
        }
        "diff" => match call.bind(["n", "axis"])? {
            [None, axis] => format!("diff({})", axis.unwrap_or("-1")),
            [Some(n), axis] => format!("diff_n({n}, {})", axis.unwrap_or("-1")),
        },
        "cumsum" | "cumprod" => match call.bind(["axis"])? {
            [Some(axis)] => format!("{name}({axis})"),
            [None] => format!("flatten().{name}(0)"),
        },
        "take" | "repeat" => match call.bind(["indices", "axis"])? {
            [first, Some(axis)] => format!("{name}({}, {axis})", first?),
            [first, None] => format!("flatten().{name}({}, 0)", first?),
        },
        "roll" => {
            let [shift, axis] = call.bind(["shift", "axis"])?;
            format!("roll({}, {})", shift?, axis?)
        }
        "flip" => format!("flip({})", call.bind(["axis"])?[0]?),
        _ => return None,
    })
}

/// Methods whose optional arguments have a second name, or a tuple, here.
fn with_second_name(name: &str, call: &Call) -> Option<String> {
    let optional = |parameter, second_name: &str| {
        Some(match call.bind([parameter])? {
            [Some(value)] => format!("{second_name}({value})"),
            [None] => format!("{name}()"),
        })
    };
    match name {
        "round" => optional("decimals", "round_decimals"),
        "squeeze" => optional("axis", "squeeze_axis"),
        "diagonal" => optional("offset", "diagonal_offset"),
        "tril" | "triu" => Some(format!("{name}({})", call.bind(["k"])?[0].unwrap_or("0"))),
        "astype" => Some(format!("astype({})", dtype(call.bind(["dtype"])?[0]?)?)),
        "clip" => {
            let [low, high] = call.bind(["min", "max"])?;
            Some(format!("clip({}, {})", low?, high?))
        }
        "transpose" if call.arguments.is_empty() => Some("t()".into()),
        "transpose" => Some(format!("permute_dims({})", as_tuple(&call.positional()?))),
        "reshape" | "permute_dims" if !call.arguments.is_empty() => {
            Some(format!("{name}({})", as_tuple(&call.positional()?)))
        }
        _ => None,
    }
}

fn unchanged(name: &str, call: &Call) -> Option<String> {
    match call.positional()?[..] {
        [] if is_among(UNARY, name) => Some(format!("{name}()")),
        [other] if is_among(BINARY, name) => Some(format!("{name}({other})")),
        _ => None,
    }
}

/// What takes more than one call here.
fn composed(array: &str, name: &str, call: &Call) -> Option<String> {
    // An expression that is written twice would run twice, and may be random.
    if array.contains('(') && !matches!(name, "tolist" | "iter" | "into_iter") {
        let hint = composed("a", name, call)?;
        return Some(format!("with the array in a variable `a`, {hint}"));
    }
    Some(match (name, &call.positional()?[..]) {
        ("average", []) => format!("write `{array}.mean()`"),
        ("roll", [shift]) => {
            format!("write `{array}.flatten().roll({shift}, 0).reshape({array}.shape())`")
        }
        ("fill", [value]) => format!("write `{array}.assign(s![Ellipsis], {value})`"),
        ("tolist" | "iter" | "into_iter", []) => format!(
            "`{array}.to_vec::<f64>()` gives all the elements as a flat Rust vector of that type, \
             and `{array}.unstack(0)` gives the rows"
        ),
        _ => return None,
    })
}

/// For a method that arrays lack. rustc offers any similar name, which is left to it for a typo.
pub fn unknown(call: &Call, details: &str) -> Option<String> {
    let name = &call.name;
    let offered = details.split_once("there is a method `");
    let offered = offered.and_then(|(_, rest)| rest.split('`').next());
    let is_typo = offered.is_some_and(|offered| strsim::damerau_levenshtein(offered, name) == 1);
    if is_typo && !is_among(NEAR_MISSES, name)
        || details.contains("is implemented but not in scope")
    {
        return None;
    }
    let array = call.receiver.as_deref()?;
    Some(format!(
        "Tab after `{array}.` lists an array's methods; one with a similar name may compute \
         something else"
    ))
}
