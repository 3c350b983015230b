//! Asks a Python process for NumPy's answers.

use cuprite::prelude::*;
use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

struct Oracle {
    python: Child,
    folder: tempfile::TempDir,
}

thread_local!(static ORACLE: RefCell<Oracle> = {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("python3");
    command.args(["-c", include_str!("oracle.py")]).current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped());
    RefCell::new(Oracle { python: command.spawn().expect("these tests need python3 with NumPy, which tests/run installs"), folder })
});

impl Drop for Oracle {
    fn drop(&mut self) {
        let _ = self.python.wait();
    }
}

/// A file in the folder in which NumPy's expressions run.
pub fn path(name: &str) -> PathBuf {
    ORACLE.with_borrow(|oracle| oracle.folder.path().join(name))
}

pub fn numpy(inputs: &[(&str, &Array)], expression: &str) -> Result<Array, String> {
    savez(path("inputs.npz"), inputs.iter().copied()).unwrap();
    let mut reply = String::new();
    ORACLE.with_borrow_mut(|oracle| {
        writeln!(oracle.python.stdin.as_ref().unwrap(), "{expression}").unwrap();
        BufReader::new(oracle.python.stdout.as_mut().unwrap())
            .read_line(&mut reply)
            .unwrap();
    });
    if reply == "ok\n" {
        Ok(load(path("result.npy")).unwrap())
    } else {
        Err(reply)
    }
}

/// Both must give the same array, or both must refuse.
pub fn check(inputs: &[(&str, &Array)], expression: &str, ours: &dyn Fn() -> Array) {
    let described: Vec<String> = inputs
        .iter()
        .map(|(name, array)| format!("{name}: {} {:?}", array.dtype(), array.shape()))
        .collect();
    let context = format!("{expression} with {described:?}");
    let (ours, theirs) = match (
        catch_unwind(AssertUnwindSafe(|| ours().copy())),
        numpy(inputs, expression),
    ) {
        (Ok(ours), Ok(theirs)) => (ours, theirs),
        (Err(_), Err(error))
            if [
                "TypeError",
                "ValueError",
                "OverflowError",
                "UFunc",
                "AxisError",
                "LinAlgError",
            ]
            .iter()
            .any(|name| error.starts_with(name)) =>
        {
            return;
        }
        (ours, theirs) => panic!(
            "{context}: ours is {:?}, and NumPy's is {theirs:?}",
            ours.map_err(|_| "a panic")
        ),
    };
    assert_eq!(
        (ours.shape(), ours.dtype(), ours.device()),
        (theirs.shape(), theirs.dtype(), default_device()),
        "{context}"
    );
    let tolerance = match ours.dtype() {
        F32 | C64 => 2e-5,
        F64 | C128 => 1e-11,
        U64 => return assert_eq!(ours.to_vec::<u64>(), theirs.to_vec::<u64>(), "{context}"),
        _ => return assert_eq!(ours.to_vec::<i64>(), theirs.to_vec::<i64>(), "{context}"),
    };
    for (i, (a, b)) in ours
        .to_vec::<Complex<f64>>()
        .into_iter()
        .zip(theirs.to_vec::<Complex<f64>>())
        .enumerate()
    {
        let is_close = a == b
            || a.is_nan() && b.is_nan()
            || b.is_finite() && (a - b).norm() <= tolerance * (b.norm() + 0.1);
        assert!(
            is_close,
            "{context}: element {i} is {a}, and NumPy's is {b}"
        );
    }
}
