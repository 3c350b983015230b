"""`#[elementwise]` functions. With no GPU, each also runs the GPU's code in the simulator."""

import pytest

ESCAPE = """#[elementwise]
fn escape(re: f64, im: f64, most: i32) -> i32 {
    let (c, mut z) = (Complex::new(re, im), Complex::new(0.0, 0.0));
    (0..most).take_while(|_| { z = z * z + c; z.norm_sqr() <= 4.0 }).count() as i32
}"""
FLOAT_METHODS = (
    "sqrt() floor() ceil() trunc() round() round_ties_even() fract() abs() signum() recip() exp() exp2() exp_m1() "
    "ln() log2() log10() ln_1p() cbrt() sin() cos() tan() asin() acos() atan() sinh() cosh() tanh() asinh() acosh() "
    "atanh() to_degrees() sin_cos().1 powi(-3) powi(n) powf(y) hypot(y) atan2(y) log(y) mul_add(y,y) min(y) max(y) "
    "clamp(-y,y) copysign(-y) rem_euclid(y) div_euclid(y)"
).split()


@pytest.fixture(params=["{}", "cuprite::notebook::in_simulator(|| with_device(Device::Cpu, || {{ {} }}))"])
def on(request):
    """Puts code on the default device, or in the simulator."""
    return request.param.format


def test_arrays_and_numbers_broadcast(nb, on):
    nb.ok(ESCAPE)
    code = "let counts = escape(linspace(-2, 1, 4), array([[0.0], [1.0]]), 9); (counts.shape().to_vec(), counts.to_vec::<i32>())"
    assert nb.value(on(code)) == "([2, 4], [9, 9, 9, 2, 0, 2, 9, 1])"
    assert nb.value(on("escape(0, 0, 5).item::<i32>()")) == "5"
    assert nb.value(on("escape(zeros((0, 3)), 0.0, 5).shape().to_vec()")) == "[0, 3]"


def test_views_of_any_layout_agree_with_array_code(nb, on):
    nb.ok("#[elementwise] fn mix(a: f32, b: f64, n: usize) -> (f64, bool) { (f64::from(a) - b * n as f64, b > 0.0) }")
    code = """random::seed(1);
        let cases = [
            (random::normal((70, 50), F32).t(), random::normal(70, F64)),
            (random::normal(9000, F32).slice(s![..;-3]), random::normal((2, 1), F64)),
            (random::normal((2, 1, 3, 1, 2, 1), F32), random::normal((3, 1, 2, 1, 4), F64)),
            (random::normal((4, 3, 5, 2), F32).slice(s![1.., .., 1..;2]), random::normal((3, 1, 1), F64)),
        ];
        cases.map(|(a, b)| {
            let (value, sign) = mix(&a, &b, 3);
            allclose(&value, &a - &b * 3) && (sign.eq(b.gt(0))).all().item::<bool>() && value.dtype() == F64
        })"""
    assert nb.value(on(code)) == "[true, true, true, true]"


@pytest.mark.parametrize("number, tolerance", [("f32", 1e-5), ("f64", 1e-13)])
def test_float_methods_agree_with_std(nb, on, number, tolerance):
    arms = "".join(f"{index} => x.{method}," for index, method in enumerate(FLOAT_METHODS))
    nb.ok(f"""fn method(n: i32, x: {number}, y: {number}) -> {number} {{ match n {{ {arms} _ => x % y }} }}
        #[elementwise] fn each(n: i32, x: {number}) -> {number} {{ method(n, x, 1.75) }}""")
    code = f"""let mut wrong = vec![];
        for x in [-2.5, -0.3, 0.0, 0.5, 1.5, 7.25] {{
            for (n, got) in each(arange({len(FLOAT_METHODS) + 1}), x).to_vec::<{number}>().into_iter().enumerate() {{
                let right = method(n as i32, x, 1.75);
                let is_near = got == right || (got - right).abs() <= {tolerance} * right.abs();
                if !is_near && !(got.is_nan() && right.is_nan()) {{ wrong.push((n, x, got, right)); }}
            }}
        }}
        wrong"""
    assert nb.value(on(code)) == "[]"


def test_integers_wrap_and_wide_ones_work(nb, on):
    nb.ok("""#[elementwise] fn hash(x: u32, m: u64) -> (u32, u64, bool) {
        let mut digits = [x % 10, 3, x / 10];
        digits.sort_unstable();
        (x * 4_000_000_000, ((u128::from(m) * u128::from(m)) % 1_000_003) as u64, digits[..x as usize % 4] == [2, 3])
    }""")
    code = "let (a, b, c) = hash(42, u64::MAX); (a.item::<u32>(), b.item::<u64>(), c.item::<bool>())"
    assert nb.value(on(code)) == f"({42 * 4_000_000_000 % 2**32}, {(2**64 - 1) ** 2 % 1_000_003}, true)"


def test_a_call_is_one_launch_and_is_not_simulated(nb):
    nb.ok(ESCAPE + "let x = linspace(-2, 1, 500_000); x.eval();")
    code = "let before = counters(); escape(&x, 0.1, 9); let used = counters() - before;"
    assert nb.value(code + "(used.launches, used.emulated_launches)") == "(1, 0)"
    assert "escape" in nb.value("%%profile\nescape(&x, 0.1, 9);")
    assert "per call" in nb.value("%timeit_gpu -n 2 -r 2 escape(&x, 0.1, 9)")


def test_they_call_each_other_and_follow_a_redefinition(nb):
    nb.ok("const GAIN: f32 = 2.0; #[elementwise] fn inner(x: f32) -> f32 { GAIN * x }")
    nb.ok("#[elementwise] fn outer(x: f32) -> f32 { inner(x) + 1.0 }")
    assert nb.value("outer(ones(2)).to_vec::<f32>()") == "[3.0, 3.0]"
    nb.ok("const GAIN: f32 = 5.0;")
    assert nb.value("outer(ones(2)).to_vec::<f32>()") == "[6.0, 6.0]"


def test_a_panic_is_the_cells_error(nb, on):
    nb.ok('let kept = 1; #[elementwise]\nfn root(x: f64) -> f64 {\n    assert!(x < 9e4, "too large");\n    x.sqrt()\n}')
    ran = nb.run(on("root(arange(100_000)).size()"))
    assert "too large" in ran.traceback and "line 3" in ran.traceback and ran.stderr == ""
    assert nb.value("root(4).item::<i32>() + kept") == "3"


def test_an_interrupt_keeps_the_variables(nb):
    nb.ok(ESCAPE + "let x = zeros(1 << 16).to(Device::Cpu);")
    nb.interrupted('println!("go"); escape(&x, 0.0, 100_000);')
    assert nb.value("x.size()") == "65536"


@pytest.mark.parametrize(
    "code, said",
    [
        ("escape(ones(2), ones(3), 1)", "escape: shapes [2] and [3] do not broadcast"),
        ("escape(0, 0, ones(3))", "parameter 3 (most: i32) cannot hold F64 data"),
        ("escape(0, 0, 1.5)", "is an integer, but the argument is 1.5"),
        ("#[elementwise] fn f(x: &[f32]) -> f32 { x[0] }", "is not a number that arrays can hold"),
        ("#[elementwise] fn f(x: f32) -> Option<f32> { None }", "return a number, or a tuple"),
        ("#[elementwise] fn f(x: f32) {}", "write its type"),
        ("#[elementwise] fn f(x: Array) -> Array { x }", "write the function for one number"),
        ("#[elementwise] fn f(x: f32) -> usize { gpu::global_idx().x }", "is for a #[kernel]"),
    ],
)
def test_mistakes_are_explained(nb, code, said):
    nb.ok(ESCAPE)
    assert said in nb.error(code)
