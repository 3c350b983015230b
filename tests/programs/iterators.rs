//# map_filter_sum
let numbers: Vec<u32> = (1..=10).collect();
let total: u32 = numbers.iter().filter(|&&n| n % 2 == 0).map(|n| n * n).sum();
println!("{total} {}", total == numbers.iter().sum());

//# iterator_resumes
let mut letters = vec!['a', 'b', 'c', 'd'].into_iter();
println!("{:?}", letters.next());
println!("{:?}", letters.next_back());
println!("{:?}", letters.collect::<String>());

//# peekable_chars
let mut chars = "12+3".chars().peekable();
let mut number = String::new();
while let Some(digit) = chars.next_if(char::is_ascii_digit) { number.push(digit); }
println!("{number} {:?}", chars.peek());

//# laziness
let lazy = (1..4).map(|n| { println!("made {n}"); n * 2 }); println!("before"); let all: Vec<i32> = lazy.collect();
println!("{all:?}");

//# own_iterator
struct Fibonacci(u64, u64);
impl Iterator for Fibonacci {
    type Item = u64;
    fn next(&mut self) -> Option<u64> { *self = Fibonacci(self.1, self.0 + self.1); Some(self.0) }
}
let mut sequence = Fibonacci(0, 1);
let first: Vec<u64> = sequence.by_ref().take(5).collect();
let mut rest = sequence.skip(1).step_by(2);
println!("{first:?} {:?} {:?}", rest.next(), rest.next());

//# returned_iterator
fn evens(limit: u32) -> impl Iterator<Item = u32> { (0..limit).filter(|n| n % 2 == 0) }
let mut stream = evens(10);
stream.next();
println!("{:?}", stream.collect::<Vec<_>>());

//# zip_windows_chunks
let values = [1.0_f64, 4.0, 9.0, 16.0];
let steps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
let dot: f64 = values.iter().zip(&steps).map(|(a, b)| a * b).sum();
for (index, chunk) in values.chunks(3).enumerate() { println!("{index}: {chunk:?}"); }
println!("{steps:?} {dot}");

//# word_counts
use std::collections::BTreeMap;
let text = "the cat and the hat and the bat";
let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
for word in text.split_whitespace() { *counts.entry(word).or_default() += 1; }
let mut ranked: Vec<_> = counts.into_iter().collect();
ranked.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(b.0)));
println!("{:?}", &ranked[..3]);

//# heap_and_deque
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
let mut heap = BinaryHeap::from([Reverse(5), Reverse(1), Reverse(3)]);
let mut queue: VecDeque<i32> = VecDeque::new();
while let Some(Reverse(least)) = heap.pop() { queue.push_front(least); }
queue.rotate_left(1);
println!("{queue:?}");

//# sets
use std::collections::HashSet;
let odd: HashSet<i32> = (1..10).step_by(2).collect();
let prime = HashSet::from([2, 3, 5, 7]);
let mut both: Vec<i32> = odd.intersection(&prime).copied().collect();
both.sort_unstable();
println!("{both:?}");

//# partition_unzip_fold
let (small, large): (Vec<i32>, Vec<i32>) = (1..8).partition(|n| *n < 4);
let (sums, products): (Vec<i32>, Vec<i32>) = small.iter().zip(&large).map(|(a, b)| (a + b, a * b)).unzip();
let running: Vec<i32> = products.iter().scan(0, |sum, n| { *sum += n; Some(*sum) }).collect();
println!("{sums:?} {running:?}");

//# empty_vector_compares
let mut stack: Vec<i32> = vec![1];
stack.pop();
assert_eq!(stack, vec![]);
let bytes: Vec<u8> = Vec::new();
assert!(bytes == []);
println!("{}", stack.is_empty());

//# drain_retain_dedup
let mut input = vec![1, 1, 2, 3, 3, 4, 5, 6];
input.dedup();
let head: Vec<i32> = input.drain(..2).collect();
input.retain(|n| n % 2 == 0);
for n in &mut input { *n *= 10; }
println!("{head:?} {input:?}");
