"""Gradients and optimisers in a notebook. Their values are checked in `runtime/tests`."""


def test_a_cut_path_is_an_error_at_its_line(nb):
    nb.ok("fn loss(x: &Array) -> Array {\n    let total = x.sum().item::<f64>();\n    array(total)\n}")
    ran = nb.run("grad(loss, ones(3))")
    assert "no gradient reaches" in ran.traceback and "x.sum().item::<f64>()" in ran.stderr


def test_a_value_that_is_read_on_the_way_warns_once_at_its_line(nb):
    nb.ok("fn loss(x: &Array) -> Array {\n    let scale = x.max().item::<f64>();\n    (x * scale).sum()\n}")
    ran = nb.ok("for _ in 0..3 { grad(loss, ones(2)); }")
    assert ran.stderr.count("x.max().item::<f64>()") == 1 and "stop_gradient" in ran.stderr


def test_a_kernel_needs_a_rule_and_takes_one(nb):
    nb.ok("#[elementwise]\nfn cube(x: f64) -> f64 { x * x * x }")
    error = nb.error("grad(|x| cube(x).sum(), ones(2))")
    assert "custom_vjp" in error and "cube(x)" in error
    nb.ok("fn ruled(x: &Array) -> Array { custom_vjp(x, |x| cube(x), |x, _, g| 3 * x.square() * g) }")
    assert nb.value("grad(|x| ruled(x).sum(), array([1.0, 2.0])).to_vec::<f64>()") == "[3.0, 12.0]"


def test_optimisers_and_their_results_are_kept_between_cells(nb):
    nb.ok("""let mut adam = optimize::Adam::new(0.5); let mut params = vec![ones(1)];
        let fit = optimize::curve_fit(|t, p| t * p, arange(4), arange(4) * 2, array([1.0]))?;
        let best = optimize::minimize(|x| (x - 3).square().sum(), zeros(1))?;
        let (_, back) = vjp(|x| x.square(), array([4.0]));""")
    nb.ok("adam.step(&mut params, &[ones(1)]);")
    values = 'print!("{:.3}", concat([&params[0], &fit.params, &best.params, &back(&ones(1))], 0));'
    assert nb.ok(values).stdout == "[0.500, 2.000, 3.000, 8.000]"
