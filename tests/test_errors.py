"""Errors teach."""

import pytest


def test_errors_show_the_cells_own_line(nb):
    assert 'line 3\n    let b: u8 = "é";\n                ^^^ expected `u8`' in nb.error(
        '// one\nlet a = 1;\nlet b: u8 = "é";'
    )
    first = nb.ok("fn fail(n: usize) -> i32 {\n    vec![1].remove(n)\n}").reply["execution_count"]
    message = nb.error("let a = 1;\nlet b = fail(std::hint::black_box(4));")
    assert f"cell [{first}], line 2\n        vec![1].remove(n)" in message and "let b = fail" in message
    nb.ok("let k = 1;\nlet at = |i: usize| {\n    vec![k][i]\n};")
    message = nb.error("let a = 1;\nat(3);")
    assert "line 3\n        vec![k][i]" in message and "line 2\n    at(3);" in message
    message = nb.error("let a = ones((3, 4));\nlet b = ones((5, 2));\na.matmul(&b)")
    assert "inner sizes differ: [3, 4] and [5, 2]" in message and "line 3\n    a.matmul(&b)" in message
    assert "line 2" in nb.error('let a = 1;\nlet b = load("absent.npy")?;')
    assert "line 1\n    %timeit_gpu -n 2 nothing.exp()\n                     ^^^^^^^" in nb.error(
        "%timeit_gpu -n 2 nothing.exp()"
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("a[0]", "a.slice(s![0])"),
        ("a < a", "a.lt(&b)"),
        ("&a ** 2", "a.pow(2)"),
        ("ones(1e8)", "1e8 as usize"),
        ("2.0f32 * &a", "on the right"),
        ("let i = 1usize; a.slice(s![i..-1])", "as i64"),
        ("let eye = eye(3);", "named `eye` hides the function"),
        ("a * a", "borrow it"),
        ("a += 1;", "let mut a = a;"),
        ("struct Plain; Plain", "does not implement `Debug`"),
        ("let x = (1, 2;", "never closed"),
        ("let x = 1 }", "no partner"),
        ("let x = 1\nlet y = 2;", "expected `;`"),
        ("let r = &a;\n%who\nr", "cannot borrow"),
        ("%timeit a", "Did you mean %timeit_gpu?"),
        ("%cuda", "Did you mean %%cuda?"),
        ("%timeit_gpu --gpu a.exp()", "Did you mean --cpu?"),
        ("%timeit_gpu -n 0 a.exp()", "whole number"),
        ("%%cuda\nint x;", "no `__global__`"),
        ("%%cuda\n\n__global__ void f() { oops; }", "line 3: error"),
        (":nonsense", "Unrecognised command"),
        ("!exit 3", "failed"),
        pytest.param("(" * 5000, "200 deep", id="deep"),
        pytest.param("1;" * 600_000, "1 MiB", id="long"),
    ],
)
def test_slips_get_a_hint(running, code, expected):
    running.ok("let a = ones(3); let eye = cuprite::eye(3);")
    assert expected in running.error(code)
    assert running.value("a.size()") == "3"


def test_an_endless_chain_is_refused_and_loses_nothing(nb):
    nb.ok("let kept = 1;")
    assert "split it with `let`" in nb.error("kept" + " + 1" * 50_000)
    assert nb.value("kept" + " + 1" * 300) == "301"
