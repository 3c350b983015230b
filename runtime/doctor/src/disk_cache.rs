//! Keeps compiled kernels on disk. A file is a SHA-256 checksum of the rest, a line of symbols,
//! the warnings up to a NUL, and the image.

use crate::discovery::nvrtc::Compiled;
use sha2::{Digest, Sha256};
use std::fmt::Debug;
use std::io::Write;
use std::path::{Path, PathBuf};

/// Changes with the layout of a file, since releases share the folder.
const FORMAT: u32 = 2;

/// The file for all that a compiled image depends on.
pub fn path_for(inputs: impl Debug) -> PathBuf {
    let key = Sha256::digest(format!("{FORMAT} {inputs:?}"));
    crate::folders::cache().join(format!("kernels/{key:x}"))
}

/// Any damage is a miss.
pub fn read(path: &Path) -> Option<Compiled> {
    let bytes = std::fs::read(path).ok()?;
    let (checksum, body) = bytes.split_at_checked(Sha256::output_size())?;
    if Sha256::digest(body)[..] != *checksum {
        return None;
    }
    let line_end = body.iter().position(|&byte| byte == b'\n')?;
    let symbols = str::from_utf8(&body[..line_end]).ok()?;
    let rest = &body[line_end + 1..];
    let log_end = rest.iter().position(|&byte| byte == 0)?;
    Some(Compiled {
        image: rest[log_end + 1..].into(),
        log: str::from_utf8(&rest[..log_end]).ok()?.into(),
        symbols: symbols.split_whitespace().map(Into::into).collect(),
    })
}

/// Replaces the file at once, so that no reader sees half of it.
pub fn write(path: &Path, compiled: &Compiled) -> std::io::Result<()> {
    let folder = path.parent().expect("the path is inside the cache");
    std::fs::create_dir_all(folder)?;
    let symbols = compiled.symbols.join(" ") + "\n";
    let body = [
        symbols.as_bytes(),
        compiled.log.as_bytes(),
        &[0],
        &compiled.image,
    ]
    .concat();
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&Sha256::digest(&body))?;
    file.write_all(&body)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_cache_file_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kernels/key");
        let compiled = Compiled {
            image: vec![1, b'\n', 3],
            symbols: vec!["a".into(), "b".into()],
            log: "line 1: warning\nline 2: warning".into(),
        };
        write(&path, &compiled).unwrap();
        let found = read(&path).unwrap();
        assert_eq!(found.image, compiled.image);
        assert_eq!(found.symbols, compiled.symbols);
        assert_eq!(found.log, compiled.log);
        let whole = std::fs::read(&path).unwrap();
        for length in [0, 20, whole.len() - 1] {
            std::fs::write(&path, &whole[..length]).unwrap();
            assert!(read(&path).is_none());
        }
    }
}
