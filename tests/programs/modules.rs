//# privacy
mod bank {
    pub struct Account { balance: u32 }
    impl Account { pub fn new() -> Self { Self { balance: 10 } } pub fn balance(&self) -> u32 { self.balance } }
}
let account = bank::Account::new();
use bank::Account;
let other = Account::new();
println!("{}", account.balance() + other.balance());

//# nested_modules
mod garden {
    pub mod vegetables { #[derive(Debug)] pub struct Leek(pub u8); pub fn plant() -> Leek { Leek(super::depth()) } }
    fn depth() -> u8 { 4 }
}
use garden::vegetables::{self, plant as sow};
let leek = sow();
println!("{leek:?} {}", vegetables::plant().0);

//# private_module_with_a_public_name
mod shapes { mod inner { #[derive(Debug)] pub struct Square(pub u8); } pub use self::inner::Square; }
let squares = vec![shapes::Square(2)];
println!("{squares:?}");

//# function_named_as_its_module
mod greet { pub fn greet() -> &'static str { "hello" } pub fn part() -> &'static str { "bye" } }
use greet::greet;
println!("{} {}", greet(), greet::part());

//# import_shadows_the_prelude
let parsed: Result<u8, String> = Ok(1);
use std::fmt::Result as Formatted;
use std::collections::HashMap as Map;
let map: Map<u8, Formatted> = Map::from([(1, Ok(()))]);
println!("{parsed:?} {map:?}");

//# constants
const SIZE: usize = 3;
const fn cube(n: usize) -> usize { n * n * n }
const VOLUME: usize = cube(SIZE);
const VERBOSE: bool = false;
let grid = [0_u8; VOLUME];
println!("{} {SIZE} {}", grid.len(), !VERBOSE);

//# static_mutex
use std::sync::Mutex;
static TOTAL: Mutex<i32> = Mutex::new(0);
*TOTAL.lock().unwrap() += 3;
fn add(n: i32) { *TOTAL.lock().unwrap() += n; }
add(4);
println!("{}", TOTAL.lock().unwrap());

//# static_within_a_function
use std::sync::atomic::{AtomicU32, Ordering};
fn next_id() -> u32 { static NEXT: AtomicU32 = AtomicU32::new(1); NEXT.fetch_add(1, Ordering::Relaxed) }
let first = next_id();
let second = next_id();
println!("{first} {second} {}", next_id());

//# static_within_a_module
mod registry {
    pub struct Entry(pub &'static str);
    static ENTRIES: std::sync::Mutex<Vec<Entry>> = std::sync::Mutex::new(Vec::new());
    pub fn add(entry: Entry) -> usize { let mut all = ENTRIES.lock().unwrap(); all.push(entry); all.len() }
}
registry::add(registry::Entry("a"));
use registry::Entry;
println!("{}", registry::add(Entry("b")));

//# lazy_static_runs_once
use std::sync::{LazyLock, OnceLock};
static TABLE: LazyLock<Vec<u32>> = LazyLock::new(|| { println!("building"); vec![1, 2] });
static NAME: OnceLock<String> = OnceLock::new();
println!("{}", TABLE.len());
NAME.set("first".into()).unwrap();
println!("{} {:?}", TABLE[1], NAME.set("second".into()));

//# mutable_static
static mut LEVEL: i32 = 1;
unsafe { LEVEL += 1; }
unsafe { LEVEL *= 5; }
println!("{}", unsafe { LEVEL });

//# thread_local_state
use std::cell::{Cell, RefCell};
thread_local! { static DEPTH: Cell<u32> = const { Cell::new(0) }; static LOG: RefCell<Vec<u32>> = RefCell::new(vec![]) }
DEPTH.set(DEPTH.get() + 2);
LOG.with(|log| log.borrow_mut().push(DEPTH.get()));
println!("{} {:?} {}", DEPTH.get(), LOG.take(), std::thread::spawn(|| DEPTH.get()).join().unwrap());

//# foreign_function
unsafe extern "C" { fn abs(n: i32) -> i32; }
let distance = unsafe { abs(-4) };
println!("{distance}");
