"""Where cells are not one program: what is defined again, what cannot be kept, and what the user is told."""

import os
import shutil
import signal

import pytest
from client import Notebook

LOUD = '#[derive(Clone)] struct Loud; impl Drop for Loud { fn drop(&mut self) { println!("drop"); } }'


def test_a_failed_cell_makes_no_hidden_clone(nb):
    nb.ok(LOUD + " let loud = Loud; let shared = std::sync::Arc::new(1); let other = shared.clone();")
    ran = nb.run("let all = (loud, shared); panic!();")
    assert ran.stdout == "drop\n" and "`loud` was moved" in ran.stderr
    assert nb.value("std::sync::Arc::strong_count(&other)") == "1"


def test_a_cell_that_stops_before_a_move_loses_nothing(nb):
    nb.ok("let handle = std::thread::spawn(|| 7); let mut count = std::rc::Rc::new(1);")
    assert nb.run('"x".parse::<u8>()?; handle.join();').stderr == ""
    assert nb.ok("let n = 1; count = std::rc::Rc::new(std::rc::Rc::into_inner(count).unwrap() + n);").stderr == ""
    assert nb.value("(handle.join().unwrap(), *count)") == "(7, 2)"


def test_items_that_a_cell_does_not_name(nb):
    nb.ok("struct P(u8); fn first(p: P) -> u8 { p.0 } fn compute() {}")
    nb.ok("struct P;")
    message = nb.error("compte()")
    assert "`compute`" in message and "no field" not in message
    assert "no field" in nb.error("first(P)")


def test_a_derive_may_make_names(nb):
    nb.ok(':dep strum = { version = "0.27", features = ["derive"] }')
    nb.ok("#[derive(strum::EnumDiscriminants)] enum Shape { Square(u8) }")
    assert nb.value("ShapeDiscriminants::Square") == "Square"


@pytest.mark.parametrize("change", ["data = ones(2) * 9;", "let data = ones(2) * 9;", "data.assign(s![..], 9);"])
def test_a_closure_says_that_it_holds_earlier_data(nb, change):
    nb.ok("let mut data = ones(2); let loss = |m: f64| (&data - m).mean().item::<f64>();")
    nb.ok("let twice = |m: f64| 2.0 * loss(m);")
    assert nb.ok("data.size(); loss(0.0)").stderr == ""
    assert "`loss` holds the earlier `data`" in nb.ok(change).stderr
    ran = nb.ok("twice(0.0)")
    assert ran.text == "2.0" and "`twice` holds the earlier `data`" in ran.stderr
    assert "`loss` holds" not in nb.ok("let loss = |m: f64| (&data - m).mean().item::<f64>();").stderr
    ran = nb.ok("loss(0.0)")
    assert (ran.text, ran.stderr) == ("9.0", "")


def test_a_change_in_the_closures_own_cell_is_told_later(nb):
    assert nb.ok("let mut v = vec![1]; let size = || v.len(); size(); v.push(2);").stderr == ""
    ran = nb.ok("size()")
    assert ran.text == "1" and "holds the earlier `v`" in ran.stderr


def test_a_closure_goes_with_what_it_borrows(nb):
    nb.ok("let c = std::cell::Cell::new(1); let get = || c.get();")
    assert "borrowed by `get`" in nb.ok("let mut c = c; let get = || c.get();\n%who\nc = 2.into();").stderr
    assert nb.value("get()") == "2"
    nb.ok("drop(c);")
    assert "`get` needs `c`" in nb.error("get()")


@pytest.mark.parametrize(
    ("cells", "value", "is_noted"),
    [
        (["let mut k = 1; let f = || k; k = 2; f() + k"], "3", True),
        (["let v = vec![1]; let f = || v.len(); drop(v); f()"], "1", True),
        (["let k = 2; let f = |x: i32| x * k; let g = |x: i32| x + k; let all = vec![f, g];", "all[1](1)"], "3", True),
        (["let k = 2; let f = |x: i32| x * k; let g = |x: i32| x + k;", "vec![f, g].len()"], "2", True),
        (["let k = 2; let f = |x: i32| x * k;", "let b: Box<dyn Fn(i32) -> i32> = Box::new(f);", "b(2)"], "4", True),
        (["let v = vec![1]; let f = || v.len(); let b: Box<dyn Fn() -> usize> = Box::new(f);", "b()"], "1", True),
        (["let c = std::cell::Cell::new(0); let f = || c.set(1); let b = Box::new(f); b(); c.get()"], "1", False),
        (["let mut f = |x: i32| x + 1;", "f = |x| x + 2;", "f(1)"], "3", False),
        (
            ["let k = 2; let f = move |x: i32| x * k;", "let v: Vec<Box<dyn Fn(i32) -> i32>> = vec![f];", "v[0](2)"],
            "4",
            False,
        ),
        (["let mut x = ones(1) * 3;", "x = x * x + x;", "x.item::<i32>()"], "12", False),
        (["let mut x = ones(1);", "x = { x += 1.0; x * 2.0 };", "x.item::<i32>()"], "4", False),
    ],
)
def test_cells_that_only_a_notebook_accepts_still_run(nb, cells, value, is_noted):
    runs = [nb.ok(cell) for cell in cells]
    assert runs[-1].text == value
    assert any("holds copies" in ran.stderr for ran in runs) == is_noted


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("let m = v.iter().max().unwrap();", "borrows another variable"),
        ("let s = v.clone(); let mut m = vec![]; m.push(&s);", "borrows another variable"),
        ("fn pass<T>(t: T) -> T { t } let m = pass(Some(&v)).map(|v| &v[0]);", "borrows another variable"),
        ("let m = (0..3).map(|i| i * 2);", "has no name"),
        ("let m = v.clone(); let n = m.into_iter().count();", "was moved in cell"),
        ("let m: i32; if v.is_empty() { m = 1; }", "may have had no value"),
        ("let first = &v[0]; let m = || *first;", "needs `first`"),
    ],
)
def test_what_cannot_be_kept_runs_and_a_later_use_says_why(nb, code, reason):
    nb.ok("let v = vec![1, 2]; let m = 0;")
    ran = nb.ok(code + ' println!("ran");')
    assert (ran.stdout, ran.stderr) == ("ran\n", "")
    assert reason in nb.error("m") and nb.value("v.len()") == "2"


def test_a_variable_that_is_gone_is_not_mistaken_for_a_function(nb):
    nb.ok("let v = vec![1]; let input = &v; let stack = &v; let f = || v.len();")
    for code in ["input.len()", "stack[0]"]:
        assert "was not kept" in nb.error(code)
    nb.ok("drop(f);")
    assert "was dropped" in nb.error("f()")


def test_the_runtimes_crates_do_not_disturb_inference(nb):
    nb.ok("assert_eq!(ones(2).sum().shape(), vec![]); assert!(ones(2).size() == [1_usize, 1].iter().sum());")


def test_the_users_own_borrow_errors_stay_errors(nb):
    nb.ok("let mut v = vec![1];")
    assert "E0502" in nb.error('let first = &v[0]; v.push(2); println!("{first}");')
    assert "E0373" in nb.error("let n = 1; let t = std::thread::spawn(|| n + 1);")
    assert "E0502" in nb.error('let mut add = || v.push(1); add(); println!("{v:?}"); add();')
    assert nb.value("v") == "[1]"


def test_a_later_cell_settles_a_type(nb):
    nb.ok("let n = 2; let mut total = 0; let half = 0.5;")
    nb.ok("let v = vec![7; n]; total += v.len();")
    assert nb.value("(total, half * 3.0_f32)") == "(2, 1.5)" and "total: usize" in nb.value(":vars")
    for code in ["let mut w = Vec::new();", "let add = |a, b| a + b;", "let (tx, rx) = std::sync::mpsc::channel();"]:
        assert "left for a later cell" in nb.ok(code).stderr
    nb.ok("let unset: u8;")
    nb.ok("unset = 1; w.push(add(unset, 2)); tx.send('x')?;")
    assert nb.value("(&w, rx.recv()?)") == "([3], 'x')"
    nb.ok("let mut changed = 1; changed += 1;")
    assert "E0308" in nb.error("let byte: u8 = changed;")


def test_a_static_starts_again_only_when_it_is_defined_again(nb):
    definition = "static N: std::sync::Mutex<Vec<P>> = std::sync::Mutex::new(Vec::new());"
    nb.ok("struct P(u8); " + definition)
    add = "N.lock()?.push(P(1)); N.lock()?.len()"
    assert [nb.value(add), nb.value(add)] == ["1", "2"]
    nb.error(definition + " panic!();")
    assert nb.value(add) == "3"
    nb.ok(definition)
    assert nb.value(add) == "1"
    assert "`N` starts again" in nb.ok("struct P(u64);").stderr
    assert nb.value(add) == "1"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "use std::collections::HashMap as Map; struct S(Map<u8, u8>); let old = S(Map::new());",
            "use std::collections::BTreeMap as Map;",
        ),
        ("struct S(u8); let old: Box<dyn std::any::Any> = Box::new(S(1));", "struct S(String);"),
        ("struct S(u8); struct Bag(Box<dyn std::any::Any>); let old = Bag(Box::new(S(1)));", "struct S(String);"),
        ("type T = u32; struct S(T); let old = S(1);", "type T = f32;"),
        (
            "trait T { fn a(&self) {} } impl T for u8 {} let old: Box<dyn T> = Box::new(1);",
            "trait T { fn b(&self) {} }",
        ),
        ("macro_rules! s { ($t:ty) => { struct S($t); } } s!(u32); let old = S(1);", "s!(f32);"),
        ("mod m { pub struct S(pub u32); } let old = m::S(1);", "mod m { pub struct S(pub f32); }"),
    ],
)
def test_no_redefinition_reinterprets_a_value(nb, first, second):
    nb.ok(first + " let other = 1;")
    assert "Dropped `old`," in nb.ok(second).stderr
    assert "redefined" in nb.error("&old;") and nb.value("other") == "1"


def test_a_missed_redefinition_is_caught_by_its_layout(nb):
    nb.ok("mod wide { pub type Option<T> = [T; 9]; } struct S(Option<u8>); let old = S(None);")
    nb.ok("use wide::*;")
    ran = nb.run("old.0.len()")
    assert "Dropped `old`" in ran.stderr and "was dropped" in ran.traceback


def test_an_impl_is_replaced_under_any_spelling(nb):
    show = 'impl {0}Display for P {{ fn fmt(&self, f: &mut {0}Formatter) -> {0}Result {{ write!(f, "{1}") }} }}'
    nb.ok("use std::fmt; struct P; impl P { fn a(&self) -> u8 { 1 } fn b(&self) -> u8 { 2 } }")
    for path, text in [("std::fmt::", "long"), ("fmt::", "short"), ("core::fmt::", "core")]:
        nb.ok(show.format(path, text))
        assert nb.value("P.to_string()") == f'"{text}"'
    nb.ok("impl P { fn b(&self) -> u8 { 3 } }")
    assert nb.value("(P.a(), P.b())") == "(1, 3)"
    nb.ok("struct G<T>(T); impl<T> G<T> { fn n(&self) -> u8 { 1 } }")
    assert nb.value("impl<U> G<U> { fn n(&self) -> u8 { 2 } } G(()).n()") == "2"


def test_a_macro_or_a_function_is_replaced(nb):
    nb.ok("macro_rules! value { () => { 1 } } fn get() -> i32 { value!() }")
    nb.ok("macro_rules! value { () => { 2 } }")
    nb.ok("#[cfg(unix)] fn place() -> u8 { 1 }")
    nb.ok("#[cfg(not(unix))] fn place() -> u8 { 2 }")
    assert nb.value("(get(), place())") == "(2, 1)"


def test_odd_cells_are_rust(nb):
    nb.ok("//! About this notebook.\nconst FLAG: bool = true;")
    assert (nb.value("!FLAG"), nb.value("vec! {1}")) == ("false", "[1]")
    assert nb.ok('let n: u8 = "1".parse()?;\nOk(())').displays == []
    nb.ok("macro_rules! leave { () => { return } }")
    assert nb.ok('print!("a"); if true { leave!(); } print!("b");').stdout == "a"
    assert "`main()`" in nb.ok('fn main() { println!("hello"); }').stderr
    assert nb.ok("main()").stdout == "hello\n"


def test_the_users_globs_win_over_the_prelude(nb):
    nb.ok("#[derive(Debug)] enum V { Bool(bool) } use V::*; mod m { pub fn ones() -> u8 { 1 } } use m::*;")
    assert nb.value("(Bool(true), ones(), zeros(2).size())") == "(Bool(true), 1, 2)"


def test_long_cells_run(nb):
    nb.ok("let mut s = String::new(); let mut x = zeros(1);")
    nb.ok("".join(f"let v{i} = {i};\n" for i in range(1000)))
    nb.ok('s = s + "a"; x = x + 1.0;\n' * 250)
    assert nb.value("(v999, s.len(), x.item::<i32>())") == "(999, 250, 250)"


def test_a_type_is_shown_as_text(nb):
    nb.ok("let v = vec![Some(1)];")
    assert nb.ok(":t v").displays == [
        {"text/plain": "v: Vec<Option<i32>>", "text/html": "v: Vec&lt;Option&lt;i32&gt;&gt;"}
    ]
    assert len(nb.error('panic!("{}", "x".repeat(50 << 20));')) < 1 << 20
    nb.error("let n: u8 = 'a';")
    assert "did not match" in nb.value(":explain")


def test_a_killed_idle_worker_leaves_the_next_cell_interruptible(nb):
    os.kill(int(nb.value("let old = ones(1); std::process::id()")), signal.SIGKILL)
    ran = nb.interrupted('println!("go"); loop { ones(1).eval(); }')
    assert "Lost variables: `old`" in ran.stderr and "moved" not in ran.stderr
    assert "was lost" in nb.error("old")


def test_files_are_found_beside_the_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers.rs").write_text("//! Helpers.\npub mod inner;\npub fn two() -> u8 { 2 }")
    (tmp_path / "helpers/inner.rs").write_text('pub const NAME: &str = include_str!("name.txt");')
    (tmp_path / "helpers/name.txt").write_text("inner")
    with Notebook() as nb:
        nb.ok("mod helpers;")
        assert nb.value("(helpers::two(), helpers::inner::NAME)") == '(2, "inner")'
        for text in ["first", "second"]:
            (tmp_path / "data.txt").write_text(text)
            assert nb.value('include_str!("data.txt")') == f'"{text}"'
        (tmp_path / "helpers.rs").write_text("pub fn two() -> u8 { 'x' }")
        assert "pub fn two() -> u8 { 'x' }" in nb.error("mod helpers;")
        assert "cannot read" in nb.error("mod absent;") and nb.value("helpers::two()") == "2"


def test_an_unchanged_cell_compiles_nothing_and_a_deleted_cache_comes_back(tmp_path):
    cell = "let a = ones(2); let first = Some(&a); 1"
    with Notebook(env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)}) as nb:
        nb.ok(cell)
        nb.ok("let kept = 7;")
        compiled = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("lib.rs") if "cells" in path.parts}
        assert len(compiled) >= 2 and nb.value(cell) == "1"
        assert compiled == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("lib.rs") if "cells" in path.parts}
        assert not list(tmp_path.rglob("cell.o")), "the direct link failed, and rustc had to compile again"
        shutil.rmtree(tmp_path / "cuprite")
        assert (nb.value(cell), nb.value("kept + 1")) == ("1", "8")


def test_types_of_other_crates_are_kept(nb, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "local"\nversion = "0.1.0"\nedition = "2024"')
    library = "mod hidden { pub struct A(pub u8); pub struct B(pub u8); } pub use hidden::{A, B as Renamed};"
    (tmp_path / "src/lib.rs").write_text(library)
    assert "statics start again" in nb.ok(f':dep local = {{ path = "{tmp_path}" }}').stderr
    nb.ok("let a = local::A(1); let b = vec![local::Renamed(2)];")
    assert nb.value("a.0 + b[0].0") == "3"
    (tmp_path / "src/lib.rs").write_text(library + " pub fn added() -> u8 { 4 }")
    assert nb.value("local::added()") == "4"
