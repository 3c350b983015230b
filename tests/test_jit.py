"""`jit` in a notebook. What a trace does by itself is in `runtime/tests/behaviour/jit.rs`."""


def test_it_is_kept_with_its_trace(nb):
    nb.ok('let step = jit(|s| { println!("traced"); vec![&s[0] * 2] });')
    assert nb.ok("let state = step.call(&[ones(2)]);").stdout == "traced\n"
    ran = nb.ok("step.repeat(3, &state)[0].to_vec::<f64>()")
    assert (ran.stdout, ran.text) == ("", "[16.0, 16.0]")
    assert "(F64 [2]): 1 launch" in nb.value("step")


def test_it_is_kept_with_copies_of_what_it_captures(nb):
    nb.ok("let mut rate = array([0.5]); let shift = |x: &Array| x + &rate;")
    ran = nb.ok("let n = 2; let step = jit(|s| vec![shift(&s[0]) * n + &rate]);")
    assert "`step` holds copies of" in ran.stderr
    nb.ok("let [twice, thrice] = [2, 3]; let both = jit(|s| step.repeat(twice, s));")
    nb.ok("rate += 1;")
    assert nb.value("step.call(&[ones(1)])[0].item::<f64>()") == "3.5"
    assert nb.value("both.call(&[ones(1)])[0].item::<f64>()") == "8.5"


def test_a_closure_that_has_a_name_or_moves_is_kept_too(nb):
    nb.ok("let rate = array([0.5]); let halve = |s: &[Array]| vec![&s[0] * &rate];")
    nb.ok("let named = jit(halve); let own = rate.clone(); let moving = jit(move |s| vec![&s[0] + &own]);")
    assert nb.value("moving.call(&named.call(&[ones(1)]))[0].item::<f64>()") == "1.0"


def test_in_its_own_cell_it_shares_a_counter(nb):
    code = """let calls = std::cell::Cell::new(0);
        let step = jit(|s| { calls.set(calls.get() + 1); s.to_vec() });
        let _ = step.repeat(5, &[ones(1)]);
        calls.get()"""
    assert nb.value(code) == "1"


def test_reading_a_value_fails_at_that_line(nb):
    nb.ok("let step = jit(|s| {\n    let total = s[0].sum();\n    vec![&s[0] / total.item::<f64>()]\n});")
    error = nb.error("step.call(&[ones(3)])")
    assert "jit: this needs the values" in error and "total.item::<f64>()" in error
    assert nb.value("ones(3).sum().item::<f64>()") == "3.0"


def test_a_long_replay_can_be_interrupted(nb):
    nb.ok("let state = [ones(4096)];")
    for body in ["s[0].sin()", "s[0].roll(1, 0).sin().cumsum(0)"]:
        nb.ok(f"let step = jit(|s| vec![{body}]);")
        ran = nb.interrupted('println!("go"); step.repeat(1u64 << 50, &state)')
        assert "still running" not in ran.stderr
        assert nb.value("step.repeat(2, &state)[0].shape()") == "[4096]"


def test_a_profile_lists_the_replayed_kernels(nb):
    nb.ok("let step = jit(|s| vec![s[0].cumsum(0).sin()]); let state = step.call(&[ones(100)]);")
    rows = nb.value("%%profile\nlet end = step.repeat(700, &state);").splitlines()
    assert any("cumsum" in row and "700" in row for row in rows)


def test_it_may_call_the_notebooks_kernels(nb):
    nb.ok("""#[elementwise] fn halve(x: f32) -> f32 { x / 2.0 }
        #[kernel] fn reverse(out: &mut Global<f32>, x: &[f32]) {
            let i = gpu::global_idx().x;
            if i < x.len() { out[i] = x[x.len() - 1 - i]; }
        }
        let step = jit(|s| {
            let mut out = zeros_like(&s[0]);
            reverse.launch(1, 32, (&mut out, &halve(&s[0] + 1)));
            vec![out]
        });""")
    assert nb.value("step.repeat(3, &[array([1f32, 9.0, 17.0])])[0].to_vec::<f32>()") == "[3.0, 2.0, 1.0]"
    assert nb.value("step.repeat(301, &[array([1f32, 9.0, 17.0])])[0].to_vec::<f32>()") == "[1.0, 1.0, 1.0]"
