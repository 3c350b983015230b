//# reference_counts
use std::rc::Rc;
let first = Rc::new(String::from("shared"));
let second = Rc::clone(&first);
println!("{}", Rc::strong_count(&first));
drop(second);
println!("{}", Rc::strong_count(&first));
println!("{:?}", Rc::try_unwrap(first));

//# count_within_a_call
use std::rc::Rc;
fn owners(value: Rc<i32>) -> usize { Rc::strong_count(&value) }
let value = Rc::new(1);
let wrapped = vec![Some(Rc::clone(&value))];
println!("{}", wrapped.into_iter().flatten().map(owners).sum::<usize>());
println!("{}", owners(value));

//# shared_mutation
use std::{cell::RefCell, rc::Rc};
let list = Rc::new(RefCell::new(vec![1]));
let alias = Rc::clone(&list);
alias.borrow_mut().push(2);
let guard = list.borrow(); println!("{} {}", guard.len(), alias.try_borrow_mut().is_err()); drop(guard);
println!("{:?}", list.borrow_mut().pop());

//# weak_parent
use std::cell::RefCell;
use std::rc::{Rc, Weak};
struct Node { value: i32, parent: RefCell<Weak<Node>>, children: Vec<Rc<Node>> }
let leaf = Rc::new(Node { value: 3, parent: RefCell::default(), children: vec![] });
let branch = Rc::new(Node { value: 5, parent: RefCell::default(), children: vec![Rc::clone(&leaf)] });
*leaf.parent.borrow_mut() = Rc::downgrade(&branch);
println!("{:?} {}", leaf.parent.borrow().upgrade().map(|parent| parent.value), branch.children.len());
drop(branch);
println!("{}", leaf.parent.borrow().upgrade().is_none());

//# linked_list
struct Link { value: i32, next: Option<Box<Link>> }
let mut head: Option<Box<Link>> = None;
for value in 1..4 { head = Some(Box::new(Link { value, next: head })); }
let mut cursor = &head; while let Some(link) = cursor { print!("{} ", link.value); cursor = &link.next; }
head = head.and_then(|link| link.next);
println!("{:?}", head.map(|link| link.value));

//# copy_on_write
use std::{borrow::Cow, rc::Rc};
let mut text: Cow<str> = Cow::Borrowed("fixed");
text.to_mut().push('!');
let mut data = Rc::new(vec![1]);
let before = Rc::as_ptr(&data);
Rc::make_mut(&mut data).push(2);
println!("{text} {}", before == Rc::as_ptr(&data));

//# once_cell
let cell = std::cell::OnceCell::<String>::new();
println!("{}", cell.get_or_init(|| "first".into()));
println!("{}", cell.get_or_init(|| "second".into()));

//# drop_order_in_a_block
struct Loud(&'static str);
impl Drop for Loud { fn drop(&mut self) { println!("drop {}", self.0); } }
let outer = Loud("outer");
{ let _a = Loud("a"); let _b = Loud("b"); let _ = Loud("at once"); println!("leaving"); }
drop(outer);
println!("done");

//# cloneable_value_is_dropped_once
#[derive(Clone)]
struct Ticket(u32);
impl Drop for Ticket { fn drop(&mut self) { println!("drop {}", self.0); } }
fn redeem(ticket: Ticket) { println!("redeem {}", ticket.0); }
let ticket = Ticket(1);
let batch = vec![Ticket(2), Ticket(3)];
redeem(ticket);
batch.into_iter().for_each(redeem);
println!("done");

//# clone_is_never_called
struct Counted(u32);
impl Clone for Counted { fn clone(&self) -> Self { println!("cloned"); Self(self.0) } }
#[derive(Clone)]
struct Holder { inner: Counted }
let holder = Holder { inner: Counted(1) };
let read = || holder.inner.0;
println!("{}", read());
let moved = holder;
println!("{}", moved.inner.0);

//# assignment_drops_the_old_value
struct Loud(u8);
impl Drop for Loud { fn drop(&mut self) { println!("drop {}", self.0); } }
let mut slot = Loud(1);
slot = Loud(2);
let mut maybe = Some(slot);
maybe = None;
println!("{}", maybe.is_none());

//# drop_while_unwinding
struct Guard;
impl Drop for Guard { fn drop(&mut self) { println!("panicking: {}", std::thread::panicking()); } }
let result = std::panic::catch_unwind(|| { let _guard = Guard; if true { panic!("inner"); } });
println!("{}", result.is_err());

//# raw_pointer_to_the_heap
let mut boxed = Box::new(5);
let pointer: *mut i32 = &mut *boxed;
unsafe { *pointer += 1; }
println!("{boxed}");
