//! Tells `cuprite-kernel` where this package's sources are, so that the program can carry them.

fn main() {
    println!("cargo::metadata=root={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
