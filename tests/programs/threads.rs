//# channel_closes
use std::{sync::mpsc, thread};
let (sender, receiver) = mpsc::channel::<i32>();
thread::spawn(move || sender.send(1).unwrap()); println!("{}", receiver.iter().sum::<i32>());

//# several_producers
use std::{sync::mpsc, thread};
let (sender, receiver) = mpsc::channel::<u32>();
for id in 0..4 { let sender = sender.clone(); thread::spawn(move || sender.send(id * 10).unwrap()); }
drop(sender);
let mut received: Vec<u32> = receiver.into_iter().collect();
received.sort();
println!("{received:?}");

//# closure_borrows_a_sender
let (sender, receiver) = std::sync::mpsc::channel::<u8>();
let send = |n: u8| sender.send(n).unwrap();
send(1);
send(2);
drop(sender);
println!("{:?}", receiver.iter().collect::<Vec<_>>());

//# mutex_counter
use std::sync::{Arc, Mutex};
let counter = Arc::new(Mutex::new(0));
let handles: Vec<_> = (0..4).map(|_| { let counter = Arc::clone(&counter); std::thread::spawn(move || *counter.lock().unwrap() += 1) }).collect();
for handle in handles { handle.join().unwrap(); }
println!("{}", Arc::try_unwrap(counter).unwrap().into_inner().unwrap());

//# guard_is_released
let lock = std::sync::Mutex::new(vec![1]);
let mut guard = lock.lock().unwrap(); guard.push(2); drop(guard);
println!("{:?}", lock.try_lock().map(|list| list.len()).ok());
let last = lock.lock().unwrap(); println!("{last:?}");

//# scoped_threads
let numbers: Vec<u64> = (1..=100).collect();
let mut totals = [0_u64; 2];
std::thread::scope(|scope| for (total, part) in totals.iter_mut().zip(numbers.chunks(50)) { scope.spawn(move || *total = part.iter().sum()); });
println!("{totals:?}");

//# worker_spans_statements
use std::sync::mpsc;
let (jobs, inbox) = mpsc::channel::<String>();
let worker = std::thread::spawn(move || inbox.iter().map(|job| job.len()).sum::<usize>());
jobs.send("abc".into()).unwrap();
jobs.send("de".into()).unwrap();
drop(jobs);
println!("{}", worker.join().unwrap());

//# endless_thread
let ticker = std::thread::spawn(|| loop { std::thread::park(); });
println!("{}", ticker.is_finished());

//# atomics_and_rwlock
use std::sync::{Arc, RwLock, atomic::{AtomicUsize, Ordering}};
let hits = Arc::new(AtomicUsize::new(0));
let config = RwLock::new(String::from("a"));
let theirs = hits.clone();
std::thread::spawn(move || theirs.fetch_add(5, Ordering::SeqCst)).join().unwrap();
config.write().unwrap().push('b');
println!("{} {} {}", hits.load(Ordering::SeqCst), Arc::strong_count(&hits), config.read().unwrap());

//# condition_variable
use std::sync::{Arc, Condvar, Mutex};
let state = Arc::new((Mutex::new(false), Condvar::new()));
let theirs = Arc::clone(&state);
let waiter = std::thread::spawn(move || *theirs.1.wait_while(theirs.0.lock().unwrap(), |ready| !*ready).unwrap());
*state.0.lock().unwrap() = true;
state.1.notify_all();
println!("{}", waiter.join().unwrap());

//# thread_panics
let outcome = std::thread::spawn(|| -> u8 { panic!("in a thread") }).join();
println!("{:?}", outcome.unwrap_err().downcast_ref::<&str>());
