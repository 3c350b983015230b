//# copy_closure_used_twice
let n = 2;
let scale = |x: i32| x * n;
let a: Vec<i32> = (1..4).map(scale).collect();
let b: Vec<i32> = (4..7).map(scale).collect();
println!("{a:?} {b:?}");

//# closure_over_cell
use std::cell::Cell;
let calls = Cell::new(0);
let bump = || calls.set(calls.get() + 1);
bump();
bump();
println!("{}", calls.get());

//# counter_by_mutable_borrow
let mut count = 0;
let mut increment = || { count += 1; count };
println!("{}", increment());
println!("{}", increment());
println!("{count}");

//# pushes_through_closure
fn twice(mut action: impl FnMut()) { action(); action(); }
let mut log = vec![0];
let record = || log.push(log.len());
twice(record);
println!("{log:?}");

//# move_closure_with_state
let mut total = 0;
let mut add = move |x: i32| { total += x; total };
println!("{}", add(3));
println!("{}", add(4));
println!("{total}");

//# move_closure_is_copy
let offset = 10;
let shift = move |x: i32| x + offset;
println!("{:?}", [1, 2].map(shift));
println!("{:?}", [3, 4].map(shift));
println!("{}", std::thread::spawn(move || shift(5)).join().unwrap());

//# call_once
let name = String::from("once");
let give = move || name;
let given = give();
println!("{given}");

//# returned_closures
fn adder(n: i32) -> impl Fn(i32) -> i32 { move |x| x + n }
fn counter() -> impl FnMut() -> u32 { let mut n = 0; move || { n += 1; n } }
let add_five = adder(5);
let mut next = counter();
next();
println!("{} {}", add_five(1), next());

//# composition
fn compose<A, B, C>(f: impl Fn(A) -> B, g: impl Fn(B) -> C) -> impl Fn(A) -> C { move |x| g(f(x)) }
let describe = compose(|x: i32| x * 2, |x: i32| format!("<{x}>"));
println!("{}", describe(21));

//# closure_calls_closure
let base = 3.0;
let power = |x: f64| x.powf(base);
let sum_of_powers = |xs: &[f64]| xs.iter().map(|&x| power(x)).sum::<f64>();
println!("{}", sum_of_powers(&[1.0, 2.0]));
println!("{}", power(3.0));

//# captured_variable_is_shadowed
let word = String::from("first");
let show = || println!("{word}");
let word = 2;
show();
println!("{word}");

//# shadowed_rc_stays_borrowed
use std::{cell::RefCell, rc::Rc};
let shared = Rc::new(RefCell::new(1));
let double = || { *shared.borrow_mut() *= 2; (*shared.borrow(), Rc::strong_count(&shared)) };
let read = || *shared.borrow();
let shared = "other";
println!("{:?} {:?} {} {shared}", double(), double(), read());

//# boxed_closures_in_a_list
let factor = 3;
let mut steps: Vec<Box<dyn Fn(i32) -> i32>> = vec![Box::new(|x| x + 1)];
steps.push(Box::new(move |x| x * factor));
println!("{}", steps.iter().fold(1, |value, step| step(value)));

//# function_pointers
fn double(x: i32) -> i32 { x * 2 }
fn negate(x: i32) -> i32 { -x }
let chosen = double;
let root = f64::sqrt;
let table: [fn(i32) -> i32; 2] = [double, negate];
println!("{} {} {:?}", chosen(4), root(16.0), table.map(|f| f(7)));

//# closure_borrows_argument
let longer = |a: &str, b: &str| a.len().max(b.len());
let trim: fn(&str) -> &str = str::trim;
let owned = String::from("  padded ");
println!("{} {:?}", longer(&owned, "x"), trim(&owned));

//# variable_changes_after_last_call
let mut limit = 3;
let is_small = |x: i32| x < limit; println!("{}", is_small(4));
limit = 10;
println!("{limit}");

//# memoising_struct
use std::collections::HashMap;
struct Cache { compute: Box<dyn Fn(u64) -> u64>, known: HashMap<u64, u64> }
impl Cache {
    fn get(&mut self, n: u64) -> u64 { *self.known.entry(n).or_insert_with(|| (self.compute)(n)) }
}
let mut cache = Cache { compute: Box::new(|n| { println!("computing {n}"); n * n }), known: HashMap::new() };
println!("{}", cache.get(4));
println!("{}", cache.get(4));

//# closure_over_refcell
let history = std::cell::RefCell::new(Vec::<String>::new());
let note = |text: &str| history.borrow_mut().push(text.to_uppercase());
note("a");
note("b");
println!("{:?}", history.borrow());
