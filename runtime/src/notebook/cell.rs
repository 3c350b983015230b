//! What a cell's generated code calls to load and store its variables.
//!
//! The kernel also compiles this file as the crate `cuprite_cell`, so it uses only `std`. A cell
//! of plain Rust then reads none of the runtime's crates, and sees none of their `impl`s.
//!
//! A generic function is compiled again in every cell, so each hands over to a plain one at once.

use std::alloc::Layout;
use std::any::{Any, TypeId, type_name};
use std::fmt::{self, Debug, Display};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::atomic::AtomicU8;
use std::sync::{Arc, OnceLock};

/// A stored value.
pub type Value = Box<dyn Any>;

/// A value that all cells share.
pub type Shared = Arc<dyn Any + Send + Sync>;

/// The number by which one cell knows a stored value. Its code then depends on no earlier cell.
pub type Slot = usize;

/// The worker, as a cell sees it.
pub trait Host: Sync {
    /// Notes whether a slot holds a value of this type.
    fn check(&self, slot: Slot, identity: &Identity);
    /// Whether any check has failed, so that the cell must not run.
    fn has_mismatch(&self) -> bool;
    /// Takes a value out of the store. It panics unless the value has this type.
    fn take(&self, slot: Slot, identity: &Identity) -> Value;
    /// Gives back a value that the cell only borrowed.
    fn keep(&self, slot: Slot, value: Value);
    /// Stores a value if the cell completes.
    fn stage(&self, slot: Slot, type_name: &str, value: Value);
    /// Whether no program can tell a clone of this type from the original.
    fn is_plain(&self, type_name: &str) -> bool;
    /// Takes a snapshot, which stands in for the value if the cell fails.
    fn snapshot(&self, slot: Slot, copy: &dyn Fn() -> Value);
    /// The runtime for `.await`, which is made once.
    fn async_runtime(&self, create: &dyn Fn() -> Shared) -> Shared;
    /// Notes that the cell's last statement has run.
    fn reach_end(&self);
    /// Notes that the cell has panicked.
    fn unwind(&self);
    /// Notes the error of a failed `?`.
    fn fail(&self, message: String, location: &Location);
    /// Marks what is shown next as the cell's result.
    fn announce_result(&self);
    /// Shows text as an output.
    fn show(&self, text: fmt::Arguments);
}

/// What is known of a type. A redefined type keeps its `TypeId`, so the layout counts too.
pub struct Identity {
    /// Its name, as the compiler hashes it.
    pub id: TypeId,
    /// Its size and alignment.
    pub layout: Layout,
}

impl Identity {
    const fn of<T: 'static>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            layout: Layout::new::<T>(),
        }
    }
}

static HOST: OnceLock<&dyn Host> = OnceLock::new();

/// A cell's first statement.
#[inline(never)]
pub fn connect(host: &'static dyn Host) {
    HOST.get_or_init(|| host);
}

/// The worker that runs this cell.
#[inline(never)]
pub fn host() -> &'static dyn Host {
    *HOST.get().expect("a cell connects first")
}

/// See [`Host::check`].
pub fn check<T: 'static>(slot: Slot) {
    host().check(slot, &const { Identity::of::<T>() });
}

/// See [`Host::take`].
pub fn take<T: 'static>(slot: Slot) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the place has room for a `T`, and `move_out` fills it or panics.
    unsafe {
        move_out(slot, &const { Identity::of::<T>() }, &raw mut value as _);
        value.assume_init()
    }
}

/// # Safety
/// `place` must have room for a value of this type.
#[inline(never)]
unsafe fn move_out(slot: Slot, identity: &Identity, place: *mut u8) {
    let value = Box::into_raw(host().take(slot, identity)) as *mut ManuallyDrop<dyn Any>;
    // SAFETY: the value has this type. Its bytes move, and the box is freed without dropping them.
    unsafe {
        place.copy_from_nonoverlapping(value.cast(), identity.layout.size());
        drop(Box::from_raw(value));
    }
}

/// See [`Host::keep`].
pub fn keep<T: 'static>(slot: Slot, value: T) {
    host().keep(slot, Box::new(value));
}

/// See [`Host::stage`].
pub fn put<T: 'static>(slot: Slot, value: T) {
    host().stage(slot, type_name::<T>(), Box::new(value));
}

/// Gives a closure a place that lasts. One that is `Copy` has nothing to drop.
pub fn leak<T: Copy>(closure: T) -> &'static T {
    Box::leak(Box::new(closure))
}

/// See [`Host::snapshot`].
pub fn snapshot<T: Clone + 'static>(slot: Slot, value: &T) {
    host().snapshot(slot, &|| Box::new(value.clone()));
}

/// See [`Host::async_runtime`].
pub fn async_runtime<T: Any + Send + Sync>(create: fn() -> T) -> Arc<T> {
    let shared = host().async_runtime(&|| Arc::new(create()));
    // The crate of the runtime may have been replaced since.
    shared.downcast().unwrap_or_else(|_| Arc::new(create()))
}

/// Runs the cell's statements, and notes a panic.
pub fn run<E>(statements: impl FnOnce() -> Result<(), E>) {
    let mut statements = Some(statements);
    run_catching(&mut || {
        if let Some(statements) = statements.take() {
            let _ = statements();
        }
    });
}

#[inline(never)]
fn run_catching(statements: &mut dyn FnMut()) {
    if catch_unwind(AssertUnwindSafe(statements)).is_err() {
        host().unwind();
    }
}

/// Does one thing or nothing with a variable, by the traits of its type.
///
/// In `(&Probe(&x)).hold(0)`, method lookup tries [`IfClone`] first, and then [`Otherwise`].
pub struct Probe<'a, T>(pub &'a T);

/// See [`Probe`].
pub trait IfCopy {
    /// Stages a variable that is about to be passed by value, if that does not move it.
    fn cuprite_put(&self, slot: Slot);
}

impl<T: Copy + 'static> IfCopy for Probe<'_, T> {
    fn cuprite_put(&self, slot: Slot) {
        put(slot, *self.0);
    }
}

/// See [`Probe`].
pub trait IfClone {
    /// Stages a copy for a closure to hold, if the variable is plain data.
    fn cuprite_hold(&self, slot: Slot);
}

impl<T: Clone + 'static> IfClone for Probe<'_, T> {
    fn cuprite_hold(&self, slot: Slot) {
        if host().is_plain(type_name::<T>()) {
            put(slot, self.0.clone());
        }
    }
}

/// See [`Probe`].
pub trait Otherwise {
    /// Nothing.
    fn cuprite_put(&self, _: Slot) {}
    /// Nothing.
    fn cuprite_hold(&self, _: Slot) {}
}

impl<T> Otherwise for &Probe<'_, T> {}

/// Marks what is shown next as the cell's result.
pub fn result<T: ?Sized>(value: &T) -> &T {
    host().announce_result();
    value
}

/// Shows any `Debug` value. It is one reference further from the value than a type's own
/// `evcxr_display`, which therefore wins.
pub trait Fallback {
    /// Shows the value.
    fn evcxr_display(&self);
}

impl<T: Debug + ?Sized> Fallback for &T {
    fn evcxr_display(&self) {
        show_debug(type_name::<T>(), self);
    }
}

#[inline(never)]
fn show_debug(type_name: &str, value: &dyn Debug) {
    if !matches!(type_name, "()" | "!") {
        host().show(format_args!("{value:?}"));
    }
}

macro_rules! cell_error {
    ($name:ident, $bound:ident, $format:literal) => {
        #[doc = concat!("What `?` makes of an error, which it reports with `", $format, "`.")]
        pub struct $name;

        impl<T: $bound> From<T> for $name {
            #[track_caller]
            fn from(error: T) -> Self {
                host().fail(format!($format, error), Location::caller());
                Self
            }
        }
    };
}

cell_error!(CellError, Display, "{}");
cell_error!(DebugCellError, Debug, "{:?}");
cell_error!(PrettyCellError, Debug, "{:#?}");

/// The key of a `thread_local!`, as a static that cells can share.
///
/// The optimiser would see through a static that cannot change, and use each cell's own key.
pub struct SharedKey<T: 'static> {
    key: std::thread::LocalKey<T>,
    _changeable: AtomicU8,
}

impl<T> SharedKey<T> {
    /// Wraps a key.
    pub const fn new(key: std::thread::LocalKey<T>) -> Self {
        Self {
            key,
            _changeable: AtomicU8::new(0),
        }
    }
}

impl<T> std::ops::Deref for SharedKey<T> {
    type Target = std::thread::LocalKey<T>;

    fn deref(&self) -> &Self::Target {
        &self.key
    }
}

/// The type `!`, which stable Rust can write only after `->`.
pub type Never = <fn() -> ! as Function>::Output;

/// See [`Never`].
pub trait Function {
    /// What it returns.
    type Output;
}

impl<T> Function for fn() -> T {
    type Output = T;
}
