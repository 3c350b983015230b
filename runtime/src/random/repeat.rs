//! Lets work that is done a second time draw what it drew the first time.

use super::Key;
use std::cell::RefCell;

enum Mode {
    Noting(Vec<Key>),
    Repeating(std::vec::IntoIter<Key>),
}

thread_local!(static MODES: RefCell<Vec<Mode>> = const { RefCell::new(Vec::new()) });

/// Does some work, and returns the keys that it drew.
pub(crate) fn noting<T>(work: impl FnOnce() -> T) -> (T, Vec<Key>) {
    within(Mode::Noting(Vec::new()), || {
        let result = work();
        MODES.with_borrow(|modes| match modes.last() {
            Some(Mode::Noting(keys)) => (result, keys.clone()),
            _ => unreachable!("inner modes have ended"),
        })
    })
}

/// Does some work with these keys, in place of new ones.
pub(crate) fn repeating<T>(keys: Vec<Key>, work: impl FnOnce() -> T) -> T {
    within(Mode::Repeating(keys.into_iter()), work)
}

fn within<T>(mode: Mode, work: impl FnOnce() -> T) -> T {
    struct End;
    impl Drop for End {
        fn drop(&mut self) {
            MODES.with_borrow_mut(Vec::pop);
        }
    }
    MODES.with_borrow_mut(|modes| modes.push(mode));
    let _end = End;
    work()
}

/// The next key that is being repeated, or else a `fresh` one. All work since then notes it.
pub(super) fn next(fresh: fn() -> Key) -> Key {
    let repeated = MODES.with_borrow_mut(|modes| {
        modes.iter_mut().rev().find_map(|mode| match mode {
            Mode::Repeating(keys) => keys.next(),
            Mode::Noting(_) => None,
        })
    });
    let key = repeated.unwrap_or_else(fresh);
    MODES.with_borrow_mut(|modes| {
        for mode in modes.iter_mut().rev() {
            let Mode::Noting(keys) = mode else { break };
            keys.push(key);
        }
    });
    key
}
