//! Says what to write in place of a magic that does not exist.

use super::definition::Magic;

/// The least likeness, of 1, at which a name is taken for a slip of the finger.
const ALIKE: f64 = 0.8;

pub fn explain(name: &str, magics: &[Magic]) -> String {
    let advice = match (in_place_of_ipythons(name), nearest(name, magics)) {
        (Some(advice), _) => format!("{advice} "),
        (None, Some(known)) => format!("Did you mean {known}? "),
        (None, None) => String::new(),
    };
    format!("there is no magic {name:.40}. {advice}%lsmagic lists them all.")
}

fn in_place_of_ipythons(name: &str) -> Option<&'static str> {
    Some(match name.trim_start_matches('%') {
        "matplotlib" => "None is needed: `plot(&x, &y)` shows a chart.",
        "pip" | "conda" | "load_ext" => "Add a Rust crate with `:dep name = \"version\"`.",
        "reset" => "`:clear` starts afresh.",
        "env" | "set_env" => "Set a variable with `:env NAME=VALUE`, and then run `:restart`.",
        "bash" | "sh" | "ls" | "pwd" => "Start a line with `!` to run a shell command.",
        "prun" => "%%profile lists a cell's kernels and copies.",
        "time" => "%timeit_gpu times code by running it many times; %%profile runs a cell once.",
        _ => return None,
    })
}

fn nearest(name: &str, magics: &[Magic]) -> Option<&'static str> {
    let given: String = name.trim_start_matches('%').chars().take(40).collect();
    let mut best = None;
    let mut best_likeness = ALIKE;
    for magic in magics {
        let likeness = strsim::jaro_winkler(&given, magic.name.trim_start_matches('%'));
        let has_same_signs = magic.name.starts_with("%%") == name.starts_with("%%");
        if likeness > best_likeness || likeness == best_likeness && has_same_signs {
            best = Some(magic.name);
            best_likeness = likeness;
        }
    }
    best
}
