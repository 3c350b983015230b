"""A NumPy habit gets its Cuprite form, and that form gives NumPy's answer."""

import json
import re

import numpy as np
import pytest
from client import Notebook

RUST = """
let y = array([[3.0, -1.0, 2.0], [0.5, 4.0, -6.0]]); let v = array([4.0, f64::NAN, 1.0, 2.5]);
let w = array([[1.0, 0.0, 5.0], [0.5, 7.0, -9.0]]); let m = array([[1.0, 2.0], [3.0, 5.0]]);
let at = array([1, 0, 1]); let i = 1usize; let k = 3.0f32; let x = 1.5f64;
"""
PYTHON = {
    "y": np.array([[3.0, -1.0, 2.0], [0.5, 4.0, -6.0]]),
    "v": np.array([4.0, np.nan, 1.0, 2.5]),
    "w": np.array([[1.0, 0.0, 5.0], [0.5, 7.0, -9.0]]),
    "m": np.array([[1.0, 2.0], [3.0, 5.0]]),
    "at": np.array([1, 0, 1]),
    "i": 1,
    "k": 3.0,
    "x": 1.5,
    "np": np,
}

# Each is typed into a cell. NumPy's answer is that of the same text, or of what follows the `#`.
HABITS = """
y.sum(0)
y.max(1)
y.max(0.0)                      # maximum(y, 0.0)
y.std(1)
y.mean(axis=1, keepdims=True)
y.var(axis=0, ddof=1)
y.cumsum()
y.argsort()
y.reshape(3, 2)
y.transpose()
y.T
y.round(1)
y.roll(1)                       # roll(y, 1)
nanstd(v)
np.nanstd(v, axis=0)
np.sum(y, axis=-1)
np.arctan2(y, w)
np.diff(y)
exp(y)
np.linalg.norm(y, axis=1)
concatenate([&y, &w])           # concatenate([y, w])
zeros(3, 4)                     # zeros((3, 4))
np.ones((2, 2), dtype=np.float32)
arange(2, 7)
arange(0, 1, 0.25)
linspace(0, 1)
eye(2, 3)
PI                              # pi
np.pi
y[i]
y[1][2]
y[1, 2]
y[:, 1:]
y[::-1, ::2]
y[..., None]
y[at]
y[y > 0]
y < w
y == w
1 < y
y ** 2
2 ** y
x ** 2
10 ** 6
m @ m
k - &y                          # k - y
i / &m                          # i / m
i * &y                          # i * y
""".strip().splitlines()


@pytest.fixture(scope="module")
def arrays():
    with Notebook() as nb:
        nb.ok(RUST)
        yield nb


def test_the_offered_form_gives_numpys_answer(arrays):
    offered, expected = {}, {}
    for line in HABITS:
        typed, _, meaning = (part.strip() for part in line.partition("#"))
        expected[typed] = np.asarray(eval(meaning or typed, vars(np) | PYTHON), dtype=float)
        traceback = arrays.error(typed)
        found = re.search(r"hint: .*?write `([^`]+)`", traceback)
        assert found and "help: " not in traceback, traceback
        offered[typed] = found[1]
    listed = "".join(f"array(0.0) + ({code}), " for code in offered.values())
    code = f'for a in [{listed}] {{ println!("[{{:?}}, {{:?}}]", a.shape(), a.to_vec::<f64>()); }}'
    for typed, line in zip(offered, arrays.ok(code).stdout.splitlines(), strict=True):
        shape, values = json.loads(line)
        np.testing.assert_allclose(np.reshape(values, shape), expected[typed], rtol=1e-14, strict=True, err_msg=typed)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('println!("{:?}", y.sum(0));', "`y.sum_axis(0)`"),
        ("fn f(a: &Array) -> Array { a.mean(1) }", "`a.mean_axis(1)`"),
        ("%timeit_gpu -n 2 (&y + 1).sum(0)", "`(&y + 1).sum_axis(0)`"),
        ("y.max(0)", "or `y.maximum(0)`"),
        ("y.cot()", "may compute something else"),
        ("y.histogram(4, 0, 1)", "second names"),
        ("random::uniform(2, 3, F32)", "`random::uniform((2, 3), F32)`"),
        ("random::normal(5, 2, 100)", "`random::normal(100, F64) * 2 + 5`"),
        ("y.astype(f32)", "`F32`"),
        ("let mut a = ones(3); a[0] += 2.0;", "`a.add_slice(s![0], 2.0)`"),
        ("let mut a = ones(3); a[a < 0] = 0;", "`a.assign_where(a.lt(0), 0)`"),
        ("v[3:0:-1]", "reverses its range"),
        ("y.slice(s![:, 1])", "`s![.., 1]`"),
        ("2.0 * &y ** 2", "`y.pow(2)` in place of `y ** 2`"),
        ("y.gt(0) && y.lt(1)", "`&` and `|`"),
        ("if y.any() {}", "`.item::<bool>()`"),
        ("for row in y {}", "`a.unstack(0)`"),
        ('y.astype("float32")', "`F32`"),
        ("y.sort();", "sorted copy"),
        ("random::normal(3, F64).roll(1)", "in a variable"),
        ("print(y)", '`println!("{:?}", &y)`'),
        ("import numpy as np", "no import"),
        ("__global__ void f(float* x) { x[0] = 1; }", "`%%cuda`"),
        ("#include <math.h>\n__global__ void f() {}", "`%%cuda`"),
        ("let t = %timeit_gpu y.sum();", "its own line"),
        ("for _ in 0..2 {\n    %timeit_gpu y.sum()\n}", "within brackets"),
    ],
)
def test_neighbouring_habits(arrays, code, expected):
    traceback = arrays.error(code)
    assert any(expected in hint for hint in re.findall("hint: .*", traceback)), traceback


@pytest.mark.parametrize(
    "code",
    [
        "[1, 2].iter().sum::<i32>(0)",
        "struct S; impl S { fn sum(&self) {} } S.sum(0)",
        "fn zeros(n: usize) {} zeros(3, 4)",
        "vec![1.0].nanstd()",
        "exp(x)",
        "x[0]",
        "y.summ()",
    ],
)
def test_other_mistakes_keep_the_compilers_advice(arrays, code):
    assert "hint: " not in arrays.error(code)
