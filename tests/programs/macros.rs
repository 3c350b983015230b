//# macro_used_by_a_function
macro_rules! square { ($x:expr) => { $x * $x }; }
fn area(side: i32) -> i32 { square!(side) }
println!("{} {}", area(3), square!(1 + 1));

//# recursive_macro
macro_rules! largest { ($x:expr) => { $x }; ($x:expr, $($rest:expr),+) => { std::cmp::max($x, largest!($($rest),+)) }; }
let top = largest!(3, 9, 4);
println!("{top}");

//# macro_makes_items
macro_rules! unit { ($name:ident, $symbol:literal) => { #[derive(Clone, Copy)] struct $name(f64); impl $name { fn show(self) -> String { format!("{}{}", self.0, $symbol) } } }; }
unit!(Metres, "m");
unit! { Seconds, "s" }
let distance = Metres(3.0);
println!("{} {}", distance.show(), Seconds(2.0).show());

//# macro_makes_impls
trait Bits { fn bits() -> usize; }
macro_rules! bits { ($($t:ty),*) => { $(impl Bits for $t { fn bits() -> usize { size_of::<$t>() * 8 } })* }; }
bits!(u8, u32);
bits!(f64);
println!("{} {} {}", u8::bits(), u32::bits(), f64::bits());

//# macro_makes_variables
macro_rules! declare { ($($name:ident = $value:expr),*) => { let hidden = 100; $(let mut $name = $value + hidden;)* }; }
let hidden = 1;
declare!(a = 1, b = hidden);
a += b;
println!("{a} {b} {hidden}");

//# macro_sees_a_variable
let mut total = 0;
macro_rules! add { ($n:expr) => { total += $n }; }
add!(2);
add!(3);
println!("{total}");

//# macro_assigns_to_its_argument
macro_rules! wrap { ($text:ident) => { $text = format!("[{}]", $text) + &$text; }; }
let mut text = String::from("x");
wrap!(text);
wrap!(text);
println!("{text}");

//# macro_builds_a_map
macro_rules! map { ($($key:expr => $value:expr),* $(,)?) => {{ let mut map = std::collections::BTreeMap::new(); $(map.insert($key, $value);)* map }}; }
let ages = map! { "ada" => 36, "alan" => 41, };
let list = vec! {1, 2};
println!("{ages:?} {list:?} {}", stringify!(a + b));

//# macro_makes_a_static
macro_rules! counter { ($name:ident) => { static $name: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0); }; }
counter!(TICKS);
TICKS.fetch_add(2, std::sync::atomic::Ordering::SeqCst);
println!("{TICKS:?}");

//# opposite_conditions
#[cfg(debug_assertions)]
fn profile_name() -> &'static str { "checked" }
#[cfg(not(debug_assertions))]
fn profile_name() -> &'static str { "unchecked" }
println!("{} {}", profile_name(), cfg!(unix));
