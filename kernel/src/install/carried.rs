//! The files inside the program, which let it work with no checkout.

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

/// The files under `runtime`, `notebooks` or `kernelspec`, by their paths within it.
pub fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |&(path, bytes)| {
        let within = path.strip_prefix(folder)?.strip_prefix('/')?;
        Some((within, bytes))
    })
}
