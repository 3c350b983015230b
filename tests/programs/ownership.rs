//# move_into_function
fn consume(text: String) -> usize { text.len() }
let greeting = String::from("hello");
let length = consume(greeting);
println!("{length}");

//# clone_keeps_both
let first = vec![1, 2, 3];
let mut second = first.clone();
second.push(4);
println!("{first:?} {second:?}");

//# copy_types_survive
#[derive(Clone, Copy, Debug)]
struct Point { x: i32, y: i32 }
fn shifted(mut point: Point) -> Point { point.x += 1; point }
let origin = Point { x: 0, y: 0 };
let moved = shifted(origin);
let pair = (origin, moved);
println!("{origin:?} {moved:?} {}", pair.1.x + pair.0.y);

//# give_and_take_back
fn exclaim(mut text: String) -> String { text.push('!'); text }
let mut text = String::from("hi");
text = exclaim(text);
text = exclaim(text);
let text = exclaim(text);
println!("{text}");

//# borrow_then_mutate
let mut numbers = vec![3, 1, 2];
let largest = numbers.iter().max().unwrap(); println!("{largest}");
numbers.sort();
let front = &mut numbers[0]; *front = 10;
println!("{numbers:?}");

//# slices_of_strings
fn first_word(text: &str) -> &str { text.split(' ').next().unwrap_or("") }
let sentence = String::from("borrow checker rules");
let word = first_word(&sentence); let rest = &sentence[word.len()..]; println!("{word}|{rest}");
let literal = first_word("static text");
println!("{literal} {}", sentence.len());

//# longest_lifetime
fn longest<'a>(a: &'a str, b: &'a str) -> &'a str { if a.len() >= b.len() { a } else { b } }
let long = String::from("a long string");
let result; { let short = String::from("xyz"); result = longest(&long, &short).to_owned(); }
println!("{result} / {long}");

//# struct_that_borrows
#[derive(Debug)]
struct Excerpt<'a> { part: &'a str }
let novel = String::from("Call me Ishmael. Some years ago");
let excerpt = Excerpt { part: novel.split('.').next().unwrap() }; println!("{excerpt:?}");
let fixed = Excerpt { part: "forever" };
println!("{} {}", fixed.part, novel.len());

//# partial_move
struct Person { name: String, age: u8 }
let person = Person { name: "Ada".into(), age: 36 };
let name = person.name; println!("{}", person.age);
println!("{name}");

//# swap_take_replace
let mut left = String::from("left");
let mut right = String::from("right");
std::mem::swap(&mut left, &mut right);
let taken = std::mem::take(&mut left);
let old = std::mem::replace(&mut right, "new".into());
println!("{left:?} {right:?} {taken} {old}");

//# shadowing_changes_type
let spaces = "   ";
let spaces = spaces.len();
let x = 5;
let x = x + 1;
{ let x = x * 2; println!("inner {x}"); }
println!("{spaces} {x}");

//# later_value_lent_to_earlier_variable
let mut names: Vec<&str> = vec!["fixed"];
names.push("also fixed");
let owned = String::from("local"); names.push(&owned); println!("{names:?}");
println!("{owned}");

//# option_take_and_as_ref
let mut slot = Some(String::from("token"));
let length = slot.as_ref().map(|text| text.len());
let token = slot.take();
println!("{length:?} {token:?} {slot:?}");
let inner = token.unwrap();
println!("{inner}");

//# split_borrows
let mut data = [1, 2, 3, 4, 5, 6];
let (low, high) = data.split_at_mut(3); low[0] += high[2]; high[0] = 0;
println!("{data:?}");

//# conditional_move
let items = vec![String::from("a")];
let keep = items.len() > 5;
let count = if keep { drop(items); 0 } else { items.len() };
println!("{count}");

//# assignment_within_assignment
let mut x = 1.0_f64;
x = { x += 1.0; x * 2.0 };
let mut pair = (1, 2);
(pair.0, pair.1) = (pair.1, pair.0);
println!("{x} {pair:?}");

//# leaked_reference
let numbers: &'static mut Vec<i32> = Box::leak(Box::new(vec![1]));
fn grow(list: &mut Vec<i32>) { list.push(list.len() as i32 + 1); }
grow(numbers);
grow(numbers);
println!("{numbers:?}");
