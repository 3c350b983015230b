//! Recovers a variable's name in the source from its name in the PTX.

/// The last identifier of a mangled name: `tile` from `_ZZ9transposePfE4tile`.
pub fn source_name(symbol: &str) -> &str {
    // NVRTC numbers the second local of one name, and rustc ends each name with a hash.
    let unnumbered = symbol
        .rsplit_once('_')
        .filter(|(_, number)| number.parse::<u32>().is_ok());
    let unhashed = symbol.rsplit_once("17h").map(|(path, _)| path);
    let endings = [
        unhashed,
        Some(symbol),
        unnumbered.map(|(name, _)| name),
        symbol.strip_suffix('E'),
    ];
    let mut endings = endings
        .into_iter()
        .flatten()
        .filter(|_| symbol.starts_with("_Z") && symbol.is_ascii());
    endings.find_map(last_identifier).unwrap_or(symbol)
}

/// The shortest ending that follows its own length.
fn last_identifier(text: &str) -> Option<&str> {
    (1..text.len()).find_map(|length| {
        let (before, name) = text.split_at(text.len() - length);
        let is_identifier = !name.starts_with(|c: char| c.is_ascii_digit());
        (is_identifier && before.ends_with(&length.to_string())).then_some(name)
    })
}
