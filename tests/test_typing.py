"""Tab and Shift-Tab. A `‸` marks the cursor, which is otherwise at the end."""

import re

import pytest
from client import Notebook


@pytest.fixture(scope="module")
def typing():
    with Notebook() as nb:
        nb.ok("let y = ones((2, 3)).astype(F32).to(Device::Cpu); let level = 1u8; let v = vec![Some(1)];")
        yield nb


def at_cursor(request, code):
    return request(code.replace("‸", ""), code.find("‸") if "‸" in code else len(code), reply=True)["content"]


def tab(nb, code):
    return at_cursor(nb.client.complete, code)["matches"]


def shift_tab(nb, code):
    return at_cursor(nb.client.inspect, code)["data"].get("text/plain", "")


@pytest.mark.parametrize(("ask", "expected"), [(tab, "push"), (shift_tab, "Appends an element")])
def test_the_first_question_after_an_early_cell_knows_the_standard_library(ask, expected):
    with Notebook() as nb:
        nb.ok("let v = vec![1];")
        assert expected in ask(nb, "v.push")
        assert nb.value("v.len()") == "1"


@pytest.mark.parametrize("module", ["random", "linalg", "fft", "cuprite", "std::collections"])
def test_tab_offers_only_what_can_be_imported(typing, module):
    offered = tab(typing, f"{module}::")
    assert len(offered) == len(set(offered)) > 5
    assert set(tab(typing, f"use {module}::{{self, ")) <= {name.rstrip("!") for name in offered} | {"s!", "self"}
    names = ", ".join({name.rstrip("!") for name in offered})
    typing.ok(f"{{ use {module}::{{{names}}}; }}")


@pytest.mark.parametrize(("value", "owner"), [("y", "Array"), ("plot(&y, &y)", "Plot")])
def test_tab_offers_no_private_member(typing, value, owner):
    offered = tab(typing, f"{value}.")
    assert len(offered) == len(set(offered)) > 20
    # The type parameters of some are missing, which is an error only if there is no other.
    mentions = "".join(f"let _ = {owner}::{name};" for name in offered)
    assert not re.search("private|not found|no function", typing.run(mentions).traceback)


@pytest.mark.parametrize(
    ("code", "first"),
    [
        ("y.me", "mean"),
        ("y.su", "sum"),
        ("le", "level"),
        ("random::u", "uniform"),
        ("y.astype(F3", "F32"),
        ("y.astype(F3‸)", "F32"),
        ("plot(&y, [y.resh", "reshape"),
        ('println!("{}", y.matm', "matmul"),
        ("fn f(a: &Array) {\n    a.argso", "argsort"),
        ("for i in 0..3 {\n    y.argso‸\n}", "argsort"),
        ("y.slice(s![NewA", "NewAxis"),
        ("let z: u8 = 1 + lev", "level"),
        ("fn f(size: usize) -> usize { siz‸ }", "size"),
        ("y.to(Device::C", "Cpu"),
        ("f64::sqr", "sqrt"),
        ("let z = Complex { r", "re"),
        ("v.ite", "iter"),
        ("%ti", "%timeit_gpu"),
        ("%%ti", "%%timeit_gpu"),
        ("%cu", "%%cuda"),
    ],
)
def test_tab_puts_the_likeliest_first(typing, code, first):
    assert tab(typing, code)[0] == first


def test_tab_learns_from_the_notebook_and_leaves_text_alone(typing):
    assert tab(typing, "y.").index("sum") < 5 and tab(typing, "y.cum")[0] == "cumprod"
    typing.ok("y.cumsum(0);")
    assert tab(typing, "y.cum") == ["cumsum", "cumprod", "cumulative_trapezoid"]
    assert not {"buf", "if", "match", "dbg"} & set(tab(typing, "v."))
    assert tab(typing, "// y.su") == tab(typing, 'load("le') == tab(typing, "!ls le") == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("lins‸pace(0, 1, 5)", "fn linspace"),
        ("linspace(0, ", "fn linspace"),
        ("linspace(0, 1‸, 5)", "fn linspace"),
        ("linspace(0, level", "fn linspace"),
        ('linspace(f(")"), (1, [2, ', "fn linspace"),
        ("linspace(0, 1, 5)", "fn linspace"),
        ("let z = y.sum_axis(0);", "fn sum_axis"),
        ("y.clip(0,\n    ", "fn clip"),
        ("y.sum().item::<f64>(", "fn item"),
        ("random::uniform((2, 3), ", "fn uniform"),
        ("fn f(a: &Array) -> Array {\n    a.clip(0, ‸)\n}", "fn clip"),
        ("fn f() {\n    for i in 0..3 { zeros(", "fn zeros"),
        ('println!("{}", y.clip(0, ‸));', "fn clip"),
        ('println!("{}", y.me‸an());', "fn mean"),
        ('println!("{}", ', "macro_rules! println"),
        ("y.slice(s![1, ", "macro_rules! s"),
        ("[&y].map(|a| a.clip(", "fn clip"),
        ("%timeit_gpu -n 3 y.clip(0, ", "fn clip"),
        ("%timeit_gpu -n‸ 3 y", "-n LOOPS"),
        ("level", "u8"),
    ],
)
def test_shift_tab_works_anywhere_in_a_call(typing, code, expected):
    text = shift_tab(typing, code)
    assert expected in text and "{unknown}" not in text


@pytest.mark.parametrize("code", ["y", "‸y.sum()", "let y = &y", 'println!("{:?}", y', "plot(&y‸, &y)"])
def test_shift_tab_on_an_array_shows_shape_dtype_and_device(typing, code):
    assert re.search(r"\[2, 3\].*F32.*cpu", shift_tab(typing, code))


@pytest.mark.parametrize("code", ["let y = ones(9); y", "fn f(y: &Array) { y", "let y‸ = 1;", "[1].map(|y| y"])
def test_shift_tab_gives_no_shape_for_another_variable_of_that_name(typing, code):
    text = shift_tab(typing, code)
    assert "y: " in text and "[2, 3]" not in text


def test_shift_tab_follows_an_array_as_it_changes(nb):
    nb.ok("let mut a = ones(2);")
    nb.ok("a = zeros((4, 5)).astype(I32);")
    assert re.search(r"\[4, 5\].*I32", shift_tab(nb, "a"))


def test_documentation_stays_text(typing):
    typing.ok("/// Uses `Vec<u8>` <script>alert(1)</script> <img src=x onerror=f()>\nfn documented() {}")
    inspected = at_cursor(typing.client.inspect, "documented")["data"]
    for shown in [inspected, typing.ok(":doc documented").displays[0]]:
        assert "<code>Vec&lt;u8&gt;</code>" in shown["text/html"] and "&lt;script" in shown["text/html"]
        assert not re.search("<script|<img", shown["text/html"])


def test_an_example_shows_without_its_hidden_lines(typing):
    for form in at_cursor(typing.client.inspect, "timeit(")["data"].values():
        assert "x.exp()" in form and "use cuprite::prelude" not in form
