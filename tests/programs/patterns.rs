//# variants_by_glob
#[derive(Debug)]
enum Value { Bool(bool), I32(i32), F64(f64), Complex { re: f64 } }
use Value::*;
let values = vec![Bool(true), I32(3), F64(0.5), Complex { re: 1.0 }];
for value in &values { match value { Bool(b) => println!("{b}"), I32(n) => println!("{n}"), other => println!("{other:?}") } }

//# names_that_the_prelude_has
fn zeros(n: usize) -> Vec<u8> { vec![0; n] }
struct Device { id: u8 }
let stack = zeros(2);
let input = Device { id: 4 };
let s = "s";
println!("{stack:?} {} {s}", input.id);

//# destructuring
struct Pixel { at: (i32, i32), colour: [u8; 3] }
let Pixel { at: (x, y), colour: [red, rest @ ..] } = Pixel { at: (1, 2), colour: [9, 8, 7] };
let (mut a, _, b) = (1, 2, 3);
a += b;
println!("{x} {y} {red} {rest:?} {a}");

//# let_else_and_chains
let text = "42";
let Ok(number) = text.parse::<i32>() else { panic!("not a number") };
let pair = (Some(number), 7);
if let (Some(n), m) = pair && n > m { println!("{n} > {m}"); }

//# guards_ranges_bindings
fn classify(n: i32) -> String { match n { i32::MIN..0 => "negative".into(), small @ (1 | 2) => format!("small {small}"), n if n % 2 == 0 => "even".into(), _ => "odd".into() } }
let labels = [-1, 2, 8, 9].map(classify);
println!("{labels:?}");

//# labelled_loops
let mut found = None; 'rows: for row in 1..10 { for column in 1..10 { if row * column == 12 { found = Some((row, column)); break 'rows; } } }
let mut tries = 0;
let result = loop { tries += 1; if tries == 3 { break tries * 10; } };
println!("{found:?} {result}");

//# recursive_enum
enum Tree { Leaf(i32), Node(Box<Tree>, Box<Tree>) }
fn total(tree: &Tree) -> i32 { match tree { Tree::Leaf(n) => *n, Tree::Node(a, b) => total(a) + total(b) } }
let mut tree = Tree::Leaf(1);
for n in 2..5 { tree = Tree::Node(Box::new(tree), Box::new(Tree::Leaf(n))); }
println!("{}", total(&tree));

//# state_machine
#[derive(Debug, Clone, Copy, PartialEq)]
enum Light { Red = 1, Green, Amber }
impl Light { fn next(self) -> Self { match self { Self::Red => Self::Green, Self::Green => Self::Amber, Self::Amber => Self::Red } } }
let mut light = Light::Red;
light = light.next();
light = light.next();
println!("{light:?} {} {}", light as u8, matches!(light, Light::Amber | Light::Red));

//# format_widths
let width = 6;
let precision = 2;
let name = "pi";
println!("{:0width$} {:>width$.precision$} {name:*^width$}", 7, 3.14159);
println!("{0:#x} {0:#010b} {value:+e}", 10, value = 1500.0);

//# integer_arithmetic
let big = 250_u8;
let steps = (big.checked_add(10), big.wrapping_add(10), big.saturating_add(10), -7_i32.rem_euclid(3));
println!("{steps:?} {} {}", 7 / 2, 300_i32 as u8);

//# unusual_names
let r#type = "raw";
let größe = 2;
let N = 3;
let _unused = 4;
println!("{} {größe} {N} {_unused}", r#type);

//# comments_everywhere
//! A comment about the whole program.
/// About a function.
fn one() -> i32 { 1 } // Trailing.
/* A block /* within a block */ comment. */
let text = "// not a comment }";
println!("{} {text}", one());
