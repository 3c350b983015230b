//! Says in plain words why a GPU cannot run some code, where rustc only finds a name missing.

use super::{Mark, Refused};
use crate::evaluator::plan::{Place, types};

const ALLOCATING: &str = "Arc BTreeMap BTreeSet BinaryHeap Box HashMap HashSet Rc String ToString Vec \
    VecDeque alloc boxed collections concat format join rc repeat sort sort_by sort_by_key string \
    to_lowercase to_owned to_string to_uppercase to_vec vec";
const OF_SYSTEM: &str = "File Instant Mutex OnceLock RwLock SystemTime env fs io mpsc net path process \
    thread thread_local";
const OF_KERNELS: &str = "Global gpu shared";

/// A message, its place and a hint.
pub fn in_plain_words(
    refused: &Refused,
    mark: Mark,
    is_dependency: &dyn Fn(&str) -> bool,
) -> Option<(String, Place, String)> {
    let place = refused.place()?;
    let Refused::Error(_, error) = refused else {
        let message = format!(
            "`{}` is a static that can change, and a GPU cannot reach the notebook's memory",
            place.text()
        );
        let hint = "pass its value as an argument; for a counter, use `atomic_add` on an array";
        return Some((message, place, hint.into()));
    };
    let absences = [
        "cannot find",
        "failed to resolve",
        "unresolved import",
        "no method named",
    ];
    if !absences
        .iter()
        .any(|start| error.message.starts_with(start))
    {
        return None;
    }
    let is_method = error.message.starts_with("no method named");
    let path = error.message.split('`').nth(1)?;
    let is_among = |list: &str| {
        path.split("::")
            .find(|word| list.split_whitespace().any(|one| one == *word))
    };
    let first = path.split("::").next()?;
    // A name that is not a call, a type or a path may be a misspelt variable.
    let rest = place.cell.text.get(place.range.end..).unwrap_or_default();
    if error.message.starts_with("cannot find value") && !rest.starts_with(['(', ':']) {
        return None;
    }
    let (reason, name, hint) = if let Some(name) = is_among(ALLOCATING) {
        (
            "whose threads cannot allocate memory",
            name,
            "use an array of a fixed size, such as `[0.0; 16]`, and methods that work in place, such as `sort_unstable`",
        )
    } else if is_method {
        return None;
    } else if let Some(name) = is_among(OF_SYSTEM) {
        (
            "which has no files, clocks or operating system",
            name,
            "do that in a cell, and pass the result as an argument; `println!` does work",
        )
    } else if let Some(name) = is_among(OF_KERNELS) {
        let message = format!(
            "`{name}` is for a #[kernel]: an #[elementwise] function has no threads of its own"
        );
        let hint = "for each element's index, pass `arange(n)` as an argument";
        return (mark == Mark::Elementwise).then(|| (message, place, hint.into()));
    } else if types::is_in_prelude(first) {
        (
            "where each thread works on numbers, and arrays belong to the notebook",
            path,
            match mark {
                Mark::Kernel => {
                    "take `&[f32]` to read an array and `&mut Global<f32>` to write one, and make the arrays in a cell"
                }
                Mark::Elementwise => {
                    "write the function for one number of each array, as in `x: f32`, and call it with arrays"
                }
            },
        )
    } else if is_dependency(first) || first == "plotters" {
        (
            "because a crate from `:dep` is built only for the CPU",
            first,
            "write what you need of it as a function of the notebook",
        )
    } else {
        return None;
    };
    Some((
        format!("`{name}` cannot run on a GPU, {reason}"),
        place,
        hint.into(),
    ))
}
