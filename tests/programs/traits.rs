//# default_methods
trait Greet { fn name(&self) -> String; fn greet(&self) -> String { format!("Hello, {}", self.name()) } }
struct English;
struct Pirate;
impl Greet for English { fn name(&self) -> String { "friend".into() } }
impl Greet for Pirate { fn name(&self) -> String { "matey".into() } fn greet(&self) -> String { "Arr".into() } }
let speaker = English;
println!("{} {}", speaker.greet(), Pirate.greet());

//# trait_objects
trait Shape { fn area(&self) -> f64; }
struct Square(f64);
impl Shape for Square { fn area(&self) -> f64 { self.0 * self.0 } }
let mut shapes: Vec<Box<dyn Shape>> = vec![Box::new(Square(2.0))];
struct Circle { radius: f64 }
impl Shape for Circle { fn area(&self) -> f64 { std::f64::consts::PI * self.radius.powi(2) } }
shapes.push(Box::new(Circle { radius: 1.0 }));
println!("{:.3}", shapes.iter().map(|shape| shape.area()).sum::<f64>());

//# display_and_operators
use std::{fmt, ops::{Add, Mul}};
#[derive(Clone, Copy, PartialEq)]
struct Complex { re: f64, im: f64 }
impl Add for Complex { type Output = Self; fn add(self, o: Self) -> Self { Self { re: self.re + o.re, im: self.im + o.im } } }
impl Mul<f64> for Complex { type Output = Self; fn mul(self, k: f64) -> Self { Self { re: self.re * k, im: self.im * k } } }
impl fmt::Display for Complex { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { write!(f, "{}{:+}i", self.re, self.im) } }
let z = Complex { re: 1.0, im: -2.0 };
let w = z + z * 0.5;
println!("{z} {w} {}", z == w);

//# two_traits_of_one_name
#[derive(Default)]
struct Sink(usize);
impl std::fmt::Write for Sink { fn write_str(&mut self, s: &str) -> std::fmt::Result { self.0 += s.len(); Ok(()) } }
impl std::io::Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> { self.0 += 100; Ok(bytes.len()) }
    fn flush(&mut self) -> std::io::Result<()> { Ok(()) }
}
let mut sink = Sink::default();
std::fmt::Write::write_str(&mut sink, "abc").unwrap();
std::io::Write::write(&mut sink, b"x").unwrap();
println!("{}", sink.0);

//# extension_trait
trait Stats { fn mean(&self) -> f64; }
impl Stats for [f64] { fn mean(&self) -> f64 { self.iter().sum::<f64>() / self.len() as f64 } }
trait Shout { fn shout(&self) -> String; }
impl<T: std::fmt::Display> Shout for T { fn shout(&self) -> String { format!("{self}!") } }
let sample = vec![1.0, 2.0, 6.0];
println!("{}", sample.mean().shout());

//# conversions
struct Celsius(f64);
struct Fahrenheit(f64);
impl From<Celsius> for Fahrenheit { fn from(c: Celsius) -> Self { Self(c.0 * 1.8 + 32.0) } }
impl From<i32> for Celsius { fn from(n: i32) -> Self { Self(n.into()) } }
impl From<f64> for Celsius { fn from(n: f64) -> Self { Self(n) } }
let boiling = Celsius::from(100);
let converted: Fahrenheit = boiling.into();
println!("{} {} {:?}", converted.0, Celsius::from(0.5).0, u8::try_from(300_i32).is_err());

//# derived_order
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
struct Version { major: u32, minor: u32 }
let mut versions = vec![Version { major: 1, minor: 2 }, Version::default(), Version { major: 1, ..Default::default() }];
versions.sort();
let newest = versions.iter().max().cloned();
println!("{versions:?}\n{newest:#?}");

//# associated_items
trait Unit { const SYMBOL: &'static str; type Number; fn one() -> Self::Number; }
struct Metre;
impl Unit for Metre { const SYMBOL: &'static str = "m"; type Number = f32; fn one() -> f32 { 1.0 } }
let length = Metre::one() * 2.5;
println!("{length}{}", Metre::SYMBOL);

//# methods_in_several_blocks
struct Account { balance: i64 }
impl Account { fn new() -> Self { Self { balance: 0 } } }
let mut account = Account::new();
impl Account { fn deposit(&mut self, amount: i64) -> &mut Self { self.balance += amount; self } }
account.deposit(5).deposit(7);
impl Account { fn close(self) -> i64 { self.balance } }
println!("{}", account.close());

//# downcasting
use std::any::Any;
#[derive(Debug)]
struct Marker(u8);
let things: Vec<Box<dyn Any>> = vec![Box::new(1_i32), Box::new(Marker(7)), Box::new("text")];
struct Unrelated;
for thing in &things { println!("{:?} {:?}", thing.downcast_ref::<i32>(), thing.downcast_ref::<Marker>()); }

//# deref_and_index
use std::ops::{Deref, Index};
struct Grid { cells: Vec<u8>, width: usize }
impl Index<(usize, usize)> for Grid { type Output = u8; fn index(&self, (r, c): (usize, usize)) -> &u8 { &self.cells[r * self.width + c] } }
impl Deref for Grid { type Target = [u8]; fn deref(&self) -> &[u8] { &self.cells } }
let grid = Grid { cells: (0..6).collect(), width: 3 };
println!("{} {}", grid[(1, 1)], grid.len());

//# generic_stack
#[derive(Debug)]
struct Stack<T> { items: Vec<T> }
impl<T> Stack<T> { fn push(&mut self, item: T) { self.items.push(item) } }
impl Stack<i32> { fn describe(&self) -> String { format!("sum {}", self.items.iter().sum::<i32>()) } }
impl Stack<char> { fn describe(&self) -> String { self.items.iter().collect() } }
let mut numbers = Stack { items: vec![1] };
let letters = Stack { items: vec!['o', 'k'] };
numbers.push(2);
println!("{} {}", numbers.describe(), letters.describe());

//# generic_function_with_bounds
fn largest<T>(items: &[T]) -> T where T: PartialOrd + Copy { items.iter().copied().fold(items[0], |a, b| if b > a { b } else { a }) }
let number = largest(&[3, 9, 2]);
let letter = largest(&['q', 'z']);
println!("{number} {letter}");

//# const_generics
#[derive(Debug)]
struct Matrix<const R: usize, const C: usize>([[i32; C]; R]);
impl<const R: usize, const C: usize> Matrix<R, C> {
    fn transposed(&self) -> Matrix<C, R> { Matrix(std::array::from_fn(|c| std::array::from_fn(|r| self.0[r][c]))) }
}
let wide = Matrix([[1, 2, 3], [4, 5, 6]]);
let tall = wide.transposed();
println!("{tall:?}");

//# typestate
use std::marker::PhantomData;
struct Open;
struct Closed;
struct Door<State>(u32, PhantomData<State>);
impl Door<Closed> { fn open(self) -> Door<Open> { Door(self.0 + 1, PhantomData) } }
impl Door<Open> { fn close(self) -> Door<Closed> { Door(self.0, PhantomData) } }
let door = Door::<Closed>(0, PhantomData);
let door = door.open();
let door = door.close().open();
println!("{}", door.0);
