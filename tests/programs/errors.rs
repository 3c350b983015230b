//# question_mark
let number: i32 = "12".parse()?;
let ratio = "0.5".parse::<f64>()? * f64::from(number);
println!("{ratio}");

//# boxed_error_is_kept
fn parse(text: &str) -> Result<i32, Box<dyn std::error::Error>> { Ok(text.trim().parse::<i32>()?) }
let good = parse(" 7 ");
let bad = parse("seven");
println!("{good:?} {}", bad.unwrap_err());

//# own_error_type
use std::{error::Error, fmt, num::ParseIntError};
#[derive(Debug)]
enum AgeError { NotANumber(ParseIntError), TooOld(u32) }
impl fmt::Display for AgeError { fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { match self { Self::NotANumber(_) => write!(f, "not a number"), Self::TooOld(n) => write!(f, "{n} is too old") } } }
impl Error for AgeError { fn source(&self) -> Option<&(dyn Error + 'static)> { match self { Self::NotANumber(inner) => Some(inner), _ => None } } }
impl From<ParseIntError> for AgeError { fn from(inner: ParseIntError) -> Self { Self::NotANumber(inner) } }
fn age(text: &str) -> Result<u32, AgeError> { let n = text.parse()?; if n > 150 { Err(AgeError::TooOld(n)) } else { Ok(n) } }
let errors = [age("x").unwrap_err(), age("200").unwrap_err()];
for error in &errors { println!("{error}: {:?}", error.source().map(|source| source.to_string())); }

//# input_and_output_errors
use std::io::{self, BufRead, Write};
let missing = std::fs::read_to_string("/no/such/file");
let kind = missing.map_err(|error| error.kind());
let mut buffer = io::Cursor::new(Vec::<u8>::new());
writeln!(buffer, "one\ntwo")?;
buffer.set_position(0);
let mut lines = buffer.lines();
println!("{kind:?} {:?}", lines.next().transpose()?);

//# collecting_results
let good: Result<Vec<i32>, _> = "1 2 3".split(' ').map(str::parse::<i32>).collect();
let bad: Result<Vec<i32>, _> = "1 x".split(' ').map(str::parse::<i32>).collect();
println!("{good:?} {bad:?}");

//# option_combinators
fn initial(name: &str) -> Option<char> { Some(name.chars().next()?.to_ascii_uppercase()) }
let letter = initial("ada").filter(char::is_ascii_alphabetic).ok_or("empty");
let fallback = initial("").map_or_else(|| "none".to_string(), String::from);
println!("{letter:?} {fallback}");

//# sendable_error
type Failure = Box<dyn std::error::Error + Send + Sync>;
let failure: Failure = "went wrong".into();
let handle = std::thread::spawn(move || -> Result<(), Failure> { Err(failure) });
println!("{}", handle.join().unwrap().unwrap_err());

//# overflow_panics
let values = [200_u8, 100];
let sum = std::panic::catch_unwind(|| values[0] + std::hint::black_box(values[1]));
println!("{}", sum.is_err());

//# early_return_in_a_closure
let check = |n: i32| -> Result<i32, String> { if n < 0 { return Err(format!("{n} is negative")); } Ok(n) };
let skip = |n: i32| { if n == 0 { return; } println!("{n}"); };
skip(0);
skip(1);
println!("{:?} {:?}", check(1), check(-1));
