//! Shows what the passes make of some cells. `UPDATE_EXPECT=1 cargo test` renews the snapshots.

use super::{Choices, Plan, Request, Type, generate};
use crate::evaluator::mapped::{Cell, Excerpt, Mapped};
use crate::evaluator::notebook::Notebook;
use crate::evaluator::settle::{Ran, settle};
use cuprite_doctor::wire::Outcome;
use expect_test::expect_file;
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

const ARRAY: &str = "cuprite::array::Array";
const STRING: &str = "alloc::string::String";

fn plan(notebook: &Notebook, code: &str) -> Plan {
    let cell = Cell {
        text: code.into(),
        count: 1,
    };
    let request = Request {
        code: Excerpt {
            cell: Rc::new(cell),
            text: Mapped::part(code, 0..code.len()),
        },
        before: "",
        after: "",
        folder: Path::new("/notebooks"),
        read: &|_| Err(std::io::ErrorKind::NotFound.into()),
    };
    Plan::new(&request, notebook).unwrap_or_else(|rejection| panic!("{}", rejection.message))
}

/// Settles a cell as if it had run, with variables of these types. Returns the notes.
fn complete(notebook: &mut Notebook, code: &str, types: &[(&str, &str)]) -> Vec<String> {
    let plan = plan(notebook, code);
    let bindings = plan.body.bindings.iter();
    let closures = bindings
        .clone()
        .filter_map(|binding| binding.closure.as_ref());
    let copies = closures
        .flat_map(|closure| &closure.copies)
        .map(|holding| (&holding.name, holding.slot));
    let mut stored = BTreeMap::new();
    for (name, slot) in bindings
        .map(|binding| (&binding.name, binding.slot))
        .chain(copies)
    {
        if let Some((_, type_name)) = types.iter().find(|(listed, _)| listed == name) {
            let of_type = Type::spell(type_name, &plan.items, &BTreeMap::new());
            stored.insert(
                plan.slots.keys[slot],
                of_type.expect("the type is a common one"),
            );
        }
    }
    notebook.next_key = plan.slots.next_key;
    notebook.next_item = plan.item_numbers.end;
    let ran = Ran {
        plan: &plan,
        choices: &Choices::new(&plan, &notebook.settings),
        outcome: &Outcome {
            completed: true,
            ..Outcome::default()
        },
        types: stored,
    };
    settle(notebook, &ran)
}

fn source(notebook: &Notebook, code: &str) -> String {
    let plan = plan(notebook, code);
    let choices = Choices::new(&plan, &notebook.settings);
    generate(&plan, &choices, &notebook.settings).text
}

#[test]
fn variables_are_loaded_and_stored() {
    let mut notebook = Notebook::default();
    let types = [("x", ARRAY), ("s", STRING), ("idle", "i32")];
    complete(&mut notebook, "let (mut x, mut s, idle) = f();", &types);
    let cell = "x = x * 2.0;\ns = s + \"a\";\nlet y = &x + 1.0;\nlet z = y * 2.0;\nz";
    expect_file!["snapshots/variables.txt"].assert_eq(&source(&notebook, cell));
}

#[test]
fn closures_are_made_again() {
    let mut notebook = Notebook::default();
    let first = "let mut k = 2;\nlet scale = |x: i32| x * k;\nlet twice = |x: i32| scale(scale(x));\nlet boxed = move || k;";
    expect_file!["snapshots/closures_made.txt"].assert_eq(&source(&notebook, first));
    complete(&mut notebook, first, &[("k", "i32")]);
    expect_file!["snapshots/closures_used.txt"].assert_eq(&source(&notebook, "twice(k)"));
    let notes = complete(&mut notebook, "k = 3;", &[]);
    assert!(notes.len() == 2 && notes[1].starts_with("`twice` holds the earlier `k`"));
}

#[test]
fn items_are_replaced_and_left_out() {
    let mut notebook = Notebook::default();
    let cells = [
        "use std::{fmt, sync::{Arc, Mutex}};\nfn unused() {}\nstruct P;\nimpl P { fn a() {} fn b() {} }",
        "static COUNT: Mutex<u8> = Mutex::new(0);\nthread_local!(static DEPTH: u8 = 1);",
        "macro_rules! unit { ($name:ident) => { struct $name; } }\nunit!(Metre);",
    ];
    for cell in cells {
        complete(&mut notebook, cell, &[]);
    }
    let cell = "use std::rc::Rc as Arc;\nimpl P { fn b(_: Metre) {} }\n(&COUNT, &DEPTH);";
    expect_file!["snapshots/items.txt"].assert_eq(&source(&notebook, cell));
}

#[test]
fn a_cell_that_runs_again_has_the_same_source() {
    let mut notebook = Notebook::default();
    let cell =
        "fn f() {}\nlet x = ones(2);\nlet g = |t: f64| &x * t;\nfor x in 0..2 {}\nlet y = g(2.0);";
    let first = source(&notebook, cell);
    complete(&mut notebook, cell, &[("x", ARRAY), ("y", ARRAY)]);
    complete(&mut notebook, "struct Later; let z = 1;", &[("z", "i32")]);
    assert_eq!(source(&notebook, cell), first);
}

#[test]
fn a_redefinition_reaches_all_that_contains_it() {
    let mut notebook = Notebook::default();
    let first = "use std::collections::HashMap as Map; const N: usize = 2; struct A(Map<u8, u8>);
        struct B([A; N]); enum C { A, N } mod m { pub struct Map; pub struct D(Map); }";
    complete(&mut notebook, first, &[]);
    let cases = [
        ("use std::collections::BTreeMap as Map;", "A B"),
        ("use std::collections::HashMap as Map;", ""),
        ("const N: usize = 3;", "B"),
        ("#[derive(Debug)] struct A(Map<u8, u8>);", ""),
        ("struct u8;", "A B"),
        ("use m::D;", ""),
    ];
    for (cell, expected) in cases {
        let stale = plan(&notebook, cell).changes.stale_types;
        assert_eq!(Vec::from_iter(stale).join(" "), expected, "{cell}");
    }
}

#[test]
fn only_array_code_goes_unoptimised() {
    let mut notebook = Notebook::default();
    let first = "fn step(u: &mut Array) { *u += 1.0; } fn fib(n: u64) -> u64 { fib(n - 1) }
        fn norm(u: &Array) -> f64 { u.sum().item() } let (mut x, n, v) = f();";
    let types = [("x", ARRAY), ("n", "usize"), ("v", "alloc::vec::Vec<f64>")];
    complete(&mut notebook, first, &types);
    let light = [
        "let y = &x * 2.5;",
        "for _ in 0..n { x = &x * 0.5 + 1.0; }",
        "while norm(&x) < 1e9 { step(&mut x); }",
        "let mut h = Vec::new(); for i in 0..n { let d = x.sin(); h.push(d.max().item::<f64>().ln()); }",
        r#"let t: Vec<f64> = (0..5).map(|i| i as f64).collect(); plot(&t, &x).title(format!("{n}"))"#,
    ];
    let heavy = [
        "let mut t = 0; for i in 0..n { t += i; }",
        "for i in 0..1000 { for j in 0..1000 { t += i * j; } }",
        "for i in 0..n { if i == 7 { x += 1.0; } }",
        "for i in 0..n { if i != 7 { continue; } x += 1.0; }",
        "for _ in 0..n { x += 1.0; for j in 0..10_000 { t += j; } }",
        "for _ in 0..n { t += x.size(); }",
        "let t = norm(&x); for i in 0..n { u += t * 2.0; }",
        "v.iter().sum::<f64>()",
        "x.to_vec::<f64>().sort_by(f64::total_cmp)",
        "(0..n).map(|i| i * i).sum::<usize>()",
        "fib(40)",
        "timeit(|| x.exp())",
        "let start = std::time::Instant::now();",
        "from_fn(n, |i| i[0] as f64)",
        "let f: fn(f64) -> f64 = |t| t * t;",
    ];
    let is_light = |cell: &&str| plan(&notebook, cell).is_light;
    assert_eq!(light.into_iter().find(|cell| !is_light(cell)), None);
    assert_eq!(heavy.into_iter().find(is_light), None);
}
