//! Reads which systems a program runs on, and names them as wheels do.

use anyhow::Result;
use cuprite_doctor::Version;
use object::elf::{ELFMAG, VER_FLG_WEAK};
use object::read::elf::ElfFile64;

/// Rust supports none before this.
pub const OLDEST: Version = Version::new(2, 17);

/// The last `GLIBCXX_3.4.N` that a system with each glibc 2.N can be expected to have.
const CPP_LIBRARIES: [(u32, u32); 7] = [
    (19, 17),
    (22, 24),
    (24, 27),
    (28, 31),
    (29, 34),
    (30, 35),
    (33, 39),
];

pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&ELFMAG)
}

/// The oldest glibc that has each version of a symbol that a file asks for.
pub fn needed_by(bytes: &[u8]) -> Result<Version> {
    let mut needed = OLDEST;
    if !is_elf(bytes) {
        return Ok(needed);
    }
    let file: ElfFile64 = ElfFile64::parse(bytes)?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let Some((mut libraries, names)) = sections.gnu_verneed(endian, bytes)? else {
        return Ok(needed);
    };
    let names = sections.strings(endian, bytes, names)?;
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(version) = versions.next()? {
            if !version.vna_flags.get(endian).contains(VER_FLG_WEAK) {
                let name = String::from_utf8_lossy(version.name(endian, names)?);
                needed = needed.max(glibc_with(&name).unwrap_or(OLDEST));
            }
        }
    }
    Ok(needed)
}

fn glibc_with(symbol_version: &str) -> Option<Version> {
    if let Some(number) = symbol_version.strip_prefix("GLIBC_") {
        return Version::parse(number);
    }
    let number: u32 = symbol_version.strip_prefix("GLIBCXX_3.4.")?.parse().ok()?;
    let [.., (_, newest)] = CPP_LIBRARIES;
    let found = CPP_LIBRARIES.iter().find(|(last, _)| number <= *last);
    Some(Version::new(
        2,
        found.map_or(newest + 1, |(_, minor)| *minor),
    ))
}

/// Such as `manylinux_2_28_x86_64`.
pub fn platform(glibc: Version) -> String {
    let (major, minor) = (glibc.major, glibc.minor);
    format!("manylinux_{major}_{minor}_{}", std::env::consts::ARCH)
}

/// Every platform whose wheels run with this glibc.
pub fn platforms(glibc: Version) -> Vec<String> {
    let numbered = (5..=glibc.minor).map(|minor| platform(Version::new(2, minor)));
    // pip takes this older name to include those before it.
    let legacy = format!("manylinux2014_{}", std::env::consts::ARCH);
    numbered.rev().chain([legacy]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_cpp_library_needs_a_new_system() {
        assert_eq!(glibc_with("GLIBC_2.2.5"), Some(Version::new(2, 2)));
        assert_eq!(glibc_with("GLIBCXX_3.4.26"), Some(Version::new(2, 31)));
        assert_eq!(glibc_with("GCC_4.2.0"), None);
    }
}
