use crate::sample;
use cuprite::prelude::*;

#[test]
fn creation() {
    let a = sample((3, 4), I32, 1);
    let v = sample(3, F32, 2);
    same!(a, v;
        zeros(5) => "np.zeros(5)"; ones([2, 3]) => "np.ones((2, 3))"; empty(()) => "0.0"; full((2usize, 1u8), 7) => "np.full((2, 1), 7.0)"; full(2, true) => "[True, True]";
        full_dtype(2, u64::MAX, U64) => "np.full(2, 2**64 - 1)"; zeros_like(&a) => "np.zeros_like(a)"; ones_like(&v) => "np.ones_like(v)"; full_like(&a, 2.9) => "np.full_like(a, 2.9)";
        empty_like(&a) => "a * 0"; eye(3) => "np.eye(3)"; eye_offset(2, 4, 1) => "np.eye(2, 4, 1)";
        arange(5) => "np.arange(5)"; arange(-2..=2) => "np.arange(-2, 3)"; arange_step(std::ops::Range { start: 9, end: 0 }, -4) => "np.arange(9, 0, -4)"; arange(3..3) => "np.arange(3, 3)";
        arange_step(0.0..1.0, 0.3) => "np.arange(0, 1, 0.3)"; linspace(0, 1, 7) => "np.linspace(0, 1, 7)"; linspace(2, 3, 1) => "[2.0]"; linspace(0, 1, 0) => "[]";
        linspace_endpoint(0, 1, 4, false) => "np.linspace(0, 1, 4, False)"; logspace(0, 3, 5) => "np.logspace(0, 3, 5)";
        array([[1, 2], [3, 4]]) => "np.array([[1, 2], [3, 4]], 'i4')"; array(vec![1usize, 2]) => "[1, 2]"; array(&[-1i8, 2][..]) => "np.array([-1, 2], 'i4')";
        from_fn((2, 3), |i| i[0] as f64 - i[1] as f64) => "np.fromfunction(lambda i, j: i - j, (2, 3))";
        meshgrid(&v, arange(2)).0 => "np.meshgrid(v, np.arange(2))[0]"; meshgrid_ij([&v, &v, &v])[1].clone() => "np.meshgrid(v, v, v, indexing='ij')[1]";
        diag(&v) => "np.diag(v)"; diag(&a) => "np.diag(a)"; diag_offset(&v, 1) => "np.diag(v, 1)"; diag_offset(&v, -2) => "np.diag(v, -2)"; diag_offset(&a, 2) => "np.diag(a, 2)";
        a.tril(0) => "np.tril(a)"; a.triu(-1) => "np.triu(a, -1)";
    );
}

#[test]
fn shapes_of_stored_and_pending_arrays() {
    let stored = sample((2, 3, 4), F32, 1);
    let v = sample(4, I64, 2);
    let makers: [&dyn Fn() -> Array; 3] = [&|| stored.clone(), &|| &stored * 1, &|| {
        stored.t().copy().t()
    }];
    for make in makers {
        let a = stored.clone();
        same!(a, v;
            make().reshape((-1, 6)) => "a.reshape(-1, 6)"; make().flatten() => "a.ravel()"; make().t().ravel() => "a.T.ravel()"; make().matrix_transpose() => "a.mT";
            make().permute_dims([1, -1, 0]) => "a.transpose(1, 2, 0)"; make().swapaxes(0, 1) => "a.swapaxes(0, 1)"; make().moveaxis(0, -1) => "np.moveaxis(a, 0, -1)";
            make().expand_dims([0, -1]) => "a[None, ..., None]"; make().expand_dims(1).squeeze() => "a"; make().expand_dims(2).squeeze_axis(2) => "a";
            make().broadcast_to((2, 2, 3, 4)) => "np.broadcast_to(a, (2, 2, 3, 4))"; broadcast_arrays([&make(), &v])[1].clone() => "np.broadcast_arrays(a, v)[1]";
            make().flip([0, 2]) => "np.flip(a, (0, 2))"; make().roll(-5, 1) => "np.roll(a, -5, 1)"; make().roll(1, 2).roll(1, 0) => "np.roll(a, 1, (0, 2))";
            make().tile([2, 1]) => "np.tile(a, (2, 1))"; v.tile([2, 2]) => "np.tile(v, (2, 2))"; make().repeat(2, 1) => "a.repeat(2, 1)"; make().repeat_counts([2, 0, 1], 1) => "a.repeat([2, 0, 1], 1)";
            make().pad(1, 9) => "np.pad(a, 1, constant_values=9)"; v.pad_widths(&[(0, 2)], 0) => "np.pad(v, (0, 2))"; make().diagonal_offset(1) => "a.diagonal(1, 1, 2)";
            concat(&[&make(), &make().astype(F64)][..], -1) => "np.concatenate([a, a.astype('f8')], -1)"; stack(vec![make(), make()], 1) => "np.stack([a, a], 1)";
            vstack([&v, &v]) => "np.vstack([v, v])"; hstack([make(), make()]) => "np.hstack([a, a])"; make().unstack(1)[2].clone() => "a[:, 2]"; make().split(2, 2)[1].clone() => "a[..., 2:]";
            make().slice(s![1]) => "a[1]"; make().slice(s![.., 1..-1, ..;2]) => "a[:, 1:-1, ::2]"; make().slice(s![Ellipsis, NewAxis, -1]) => "a[..., None, -1]";
            make().slice(s![-9..9, 2..1]) => "a[-9:9, 2:1]"; make().slice(s![0, ..=1, 1..4;-2]) => "a[0, :2, 3:0:-2]"; make().slice(s![NewAxis, .., ..=-1]) => "a[None]";
            array([make().ndim(), make().size(), make().nbytes(), make().is_empty().into()]) => "[a.ndim, a.size, a.nbytes, a.size == 0]";
        );
    }
}

#[test]
fn indices_and_masks() {
    for dtype in [U8, F32, C128] {
        let a = sample((5, 4, 3), dtype, 1);
        let i = array([[4, -1], [0, 2]]);
        let m = sample((5, 4), Bool, 2);
        same!(a, i, m;
            a.take(&i, 0) => "a[i]"; a.take([2, 0, 2], -1) => "a[..., [2, 0, 2]]"; a.take(Vec::<usize>::new(), 1) => "a[:, []]";
            a.take_along_axis(a.real().argsort(1), 1) => "np.take_along_axis(a, a.real.argsort(1, stable=True), 1)"; a.take_points([[0, 4], [1, -1]]) => "a[[0, 4], [1, -1]]";
            a.filter(&m) => "a[m]"; a.filter(a.real().gt(99)) => "a[a.real > 99]"; a.nonzero()[1].clone() => "a.nonzero()[1]"; m.argwhere() => "np.argwhere(m)"; a.flatnonzero() => "np.flatnonzero(a)";
        );
    }
    for size in [0, 1, 1024, 1025, 3_000_001] {
        let v = sample(size, F32, 3);
        same!(v;
            v.gt(0).flatnonzero() => "np.flatnonzero(v > 0)"; v.lt(9).flatnonzero() => "np.flatnonzero(v < 9)";
            v.filter(v.lt(-4.9)) => "v[v < -4.9]"; v.lt(0).slice(s![1..]).flatnonzero() => "np.flatnonzero(v[1:] < 0)";
        );
    }
}

#[test]
fn writes_change_only_their_own_array() {
    for dtype in [U8, I32, F32, I64, F64, C64] {
        let a = sample((9, 8), dtype, 1);
        let m = sample((9, 8), Bool, 2);
        let i = sample(4000, I64, 3) % 9;
        type Write<'a> = &'a dyn Fn(&mut Array);
        let cases: &[(Write, &str)] = &[
            (&|u| u.assign(s![0, ..], 7), "u[0] = 7"),
            (
                &|u| u.assign(s![1..], u.slice(s![..-1])),
                "u[1:] = u[:-1].copy()",
            ),
            (
                &|u| u.assign(s![.., 3], u.slice(s![.., 2]) * 2),
                "u[:, 3] = u[:, 2] * 2",
            ),
            (&|u| u.assign(s![..;-1], u.clone()), "u[::-1] = u.copy()"),
            (
                &|u| u.assign(s![..8], u.slice(s![..8]).t()),
                "u[:8] = u[:8].T.copy()",
            ),
            (
                &|u| {
                    u.assign(
                        s![1..-1, 1..-1],
                        u.slice(s![2.., 1..-1]) + u.slice(s![1..-1, ..-2]),
                    )
                },
                "u[1:-1, 1:-1] = u[2:, 1:-1] + u[1:-1, :-2]",
            ),
            (
                &|u| u.assign(s![..;2, NewAxis, 1..;3], array([1.5, 2.5, 3.5])),
                "u[::2, None, 1::3] = [1.5, 2.5, 3.5]",
            ),
            (
                &|u| u.add_slice(s![1..], u.slice(s![..-1])),
                "u[1:] += u[:-1]",
            ),
            (&|u| u.sub_slice(s![2, 3], 1), "u[2, 3:4] -= 1"),
            (
                &|u| u.mul_slice(s![.., 1..3], u.slice(s![.., 5, NewAxis])),
                "u[:, 1:3] *= u[:, 5, None]",
            ),
            (&|u| u.div_slice(s![4], 2), "u[4] /= 2"),
            (&|u| u.assign_where(&m, 3), "u[m] = 3"),
            (&|u| u.assign_where(&m, u.filter(&m) * 2), "u[m] *= 2"),
            (
                &|u| u.assign_at([3, 0], u.take([0, 3], 0)),
                "u[[3, 0]] = u[[0, 3]]",
            ),
            (
                &|u| u.assign_points([[1, 2], [0, -1]], 5),
                "u[[1, 2], [0, -1]] = 5",
            ),
            (&|u| u.scatter_add(&i, 1), "np.add.at(u, i, 1)"),
            (
                &|u| u.scatter_add_points([&i, &(&i % 8)], i.astype(u.dtype())),
                "np.add.at(u, (i, i % 8), i.astype(u.dtype))",
            ),
        ];
        for (change, statement) in cases {
            // Alone, with a small reader, and with a whole clone.
            for others in 0..3 {
                let changed = || {
                    let mut u = a.copy();
                    let other = [a.clone(), u.slice(s![3]), u.clone()]
                        .into_iter()
                        .nth(others)
                        .unwrap();
                    change(&mut u);
                    assert!(other.array_equal(if others == 1 {
                        a.slice(s![3])
                    } else {
                        a.clone()
                    }));
                    u
                };
                same!(a, m, i; changed() => format!("updated(a, '{statement}')"););
            }
        }
    }
}

#[test]
fn a_rust_slice_stays_valid_and_private() {
    let mut whole = arange(6).to(Device::Cpu).copy();
    let part = whole.slice(s![..2]);
    let seen = part.as_slice::<i64>();
    whole.as_slice_mut::<i64>()[0] = 9;
    whole.assign(s![1], 8);
    assert_eq!(
        (seen, whole.slice(s![..3;-1]).as_slice::<i64>()),
        (&[0, 1][..], &[2, 8, 9][..])
    );
}

#[test]
fn a_list_for_a_mask_is_a_list_even_if_it_would_broadcast() {
    let a = array([[1.0, -2.0], [3.0, -4.0]]);
    let cube = sample((3, 2, 4), F64, 1);
    let m = a.lt(0);
    let rows = array([[true, true], [false, false], [false, false]]);
    let written = |source: &Array, mask: &Array, value: Array| {
        let mut u = source.copy();
        u.assign_where(mask, value);
        u
    };
    same! { a, m, cube, rows;
        written(&a, &m, a.filter(&m) * 10.0) => "updated(a, 'u[m] = u[m] * 10')";
        written(&cube, &rows, -cube.filter(&rows).flip(0)) => "updated(cube, 'u[rows] = -u[rows][::-1]')";
        written(&cube, &rows, arange(4)) => "updated(cube, 'u[rows] = np.arange(4)')";
        written(&cube, &rows, array([[7], [8]])) => "updated(cube, 'u[rows] = [[7], [8]]')";
        written(&a, &m, &a * 10.0) => "np.where(m, a * 10, a)";
        written(&a, &a.lt(3.5).logical_and(a.ne(1)), array([7, 8])) => "np.array([[1.0, 8], [7, 8]])";
    }
}

#[test]
fn a_list_of_arrays_stacks() {
    let a = sample((3, 4), F32, 1);
    let i = sample(4, I32, 2);
    same! { a, i;
        array([a.mean(), a.std()]) => "np.array([a.mean(), a.std()])";
        array(vec![&i, &a.slice(s![0])]) => "np.array([i, a[0]])";
        array([[i.min(), i.max()], [i.max(), i.min()]]) => "np.array([[i.min(), i.max()], [i.max(), i.min()]])";
        array(&a) => "a";
        array(Vec::<Array>::new()) => "np.array([])";
    }
    assert!(crate::refusal(|| array([&a, &i])).contains("rows differ in shape: [3, 4] and [4]"));
}
