//! Tells `cuprite-kernel` where this package's sources are, so that the program can carry them.

fn main() {
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets this");
    println!("cargo::metadata=root={root}");
    // An absolute path makes cargo run this again when the checkout has moved.
    println!("cargo::rerun-if-changed={root}/build.rs");
}
