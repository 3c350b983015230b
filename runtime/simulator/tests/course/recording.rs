//! Reads `recording.txt`: what a card did with each launch. `recorder/summarise.py` writes it.

/// The rest of each of a kernel's lines that start with `key`.
pub fn recorded(kernel: &str, key: &str) -> Vec<&'static str> {
    let heading = format!("\n[{kernel}]\n");
    let (_, rest) = include_str!("recording.txt")
        .split_once(&heading)
        .unwrap_or_else(|| panic!("{kernel} has not been recorded"));
    let section = rest.lines().take_while(|line| !line.is_empty());
    section
        .filter_map(|line| line.strip_prefix(key)?.strip_prefix(' '))
        .collect()
}
