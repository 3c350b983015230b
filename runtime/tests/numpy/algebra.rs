use crate::sample;
use cuprite::prelude::*;

#[test]
fn products() {
    for dtype in [Bool, U8, I32, I64, F32, F64, C64, C128] {
        let exact = |shape: &[usize], seed| {
            if matches!(dtype, C64) {
                (sample(shape, dtype, seed) * 8).round()
            } else {
                sample(shape, dtype, seed)
            }
        };
        let a = exact(&[37, 45], 1);
        let b = exact(&[45, 33], 2);
        let v = exact(&[45], 3);
        let t = exact(&[2, 3, 4, 45], 4);
        same!(a, b, v, t;
            a.matmul(&b) => "a @ b"; a.matmul(&v) => "a @ v"; v.matmul(&b) => "v @ b"; v.matmul(&v) => "v @ v"; b.t().matmul(a.t()) => "b.T @ a.T";
            t.matmul(&b) => "t @ b"; t.matmul(t.slice(s![0]).matrix_transpose()) => "t @ t[0].mT"; a.slice(s![..;-2, ..;5]).matmul(b.slice(s![..9, 3..9])) => "a[::-2, ::5] @ b[:9, 3:9]";
            a.slice(s![..1]).matmul(b.slice(s![.., ..1])) => "a[:1] @ b[:, :1]"; a.slice(s![.., ..0]).matmul(b.slice(s![..0])) => "a[:, :0] @ b[:0]"; a.matmul(&a) => "a @ a";
            a.dot(&b) => "a.dot(b)"; a.dot(t.matrix_transpose()) => "a.dot(t.mT)"; t.vecdot(&v) => "np.vecdot(t, v)"; t.tensordot(&t, [0, 3], [0, 3]) => "np.tensordot(t, t, ([0, 3], [0, 3]))";
            outer(&v, b.slice(s![0])) => "np.outer(v, b[0])"; a.trace() => "a.trace()";
            v.convolve(v.slice(s![..6]), ConvolveMode::Full) => "np.convolve(v, v[:6])"; v.slice(s![..6]).convolve(&v, ConvolveMode::Same) => "np.convolve(v[:6], v, 'same')";
            v.convolve(v.slice(s![..5]), ConvolveMode::Valid) => "np.convolve(v, v[:5], 'valid')"; a.convolve(b.slice(s![..3, ..4]), ConvolveMode::Full) => "convolve2d(a, b[:3, :4])";
            a.convolve(b.slice(s![..3, ..4]), ConvolveMode::Same) => "convolve2d(a, b[:3, :4])[1:-1, 1:-2]"; a.convolve(b.slice(s![..3, ..4]), ConvolveMode::Valid) => "convolve2d(a, b[:3, :4])[2:-2, 3:-3]";
        );
    }
}

#[test]
fn products_of_many_tiny_matrices() {
    for dtype in [Bool, I32, F32, C128] {
        let p = sample((30_000, 3), dtype, 1);
        let r = sample((3, 3), dtype, 2);
        let t = sample((9000, 4, 2), dtype, 3);
        same!(p, r, t; p.matmul(&r) => "p @ r"; r.matmul(p.t()) => "r @ p.T"; t.matmul(t.matrix_transpose()) => "t @ t.mT";);
    }
}

#[test]
fn long_convolutions() {
    for dtype in [Bool, U8, I64, F32, F64, C128] {
        let v = sample(5001, dtype, 1);
        let k = sample(777, dtype, 2);
        let a = sample((5, 2100), dtype, 3);
        same!(v, k, a;
            v.convolve(&k, ConvolveMode::Full) => "np.convolve(v, k)"; v.convolve(k.slice(s![..9]), ConvolveMode::Same) => "np.convolve(v, k[:9], 'same')";
            v.convolve(&k, ConvolveMode::Valid) => "np.convolve(v, k, 'valid')"; v.convolve(&v, ConvolveMode::Full) => "np.convolve(v, v)";
            a.convolve(a.slice(s![..3, ..17]), ConvolveMode::Full) => "convolve2d(a, a[:3, :17])";
        );
    }
    let v = ones(3000);
    let k = array([1.0, 2.0, f64::INFINITY, 3.0]);
    same!(v, k; v.convolve(&k, ConvolveMode::Full) => "np.convolve(v, k)";);
}

#[test]
fn stacks_of_matrices() {
    let diagonal = |s: Array| s.expand_dims(-2);
    for (dtype, count, n) in [
        (F64, 70_000, 2),
        (F64, 5, 1),
        (C128, 300, 6),
        (F64, 9, 32),
        (F64, 9, 40),
    ] {
        let a = sample((count, n, n), dtype, 1) + eye(n) * 20 * n;
        let b = sample((count, n, 3), dtype, 2);
        let h = &a + a.conj().matrix_transpose();
        let swapped = a.flip(1) / (20 * n);
        same!(a, b, h, swapped;
            linalg::solve(&swapped, &b) => "np.linalg.solve(swapped, b)"; linalg::inv(&a) => "np.linalg.inv(a)"; linalg::det(&swapped) => "np.linalg.det(swapped)";
            linalg::cholesky(h.tril(0)) => "np.linalg.cholesky(h)"; linalg::eigvalsh(h.tril(0)) => "np.linalg.eigvalsh(h)"; linalg::svdvals(&b) => "np.linalg.svdvals(b)";
            { let (w, v) = linalg::eigh(&h / (20 * n)); (&v * diagonal(w)).matmul(v.conj().matrix_transpose()) } => format!("h / {}", 20 * n);
            { let (q, r) = linalg::qr(&b); q.matmul(r) } => "b"; linalg::qr(&swapped).0.abs() => "abs(np.linalg.qr(swapped)[0])";
            { let (u, s, vh) = linalg::svd_reduced(&b); (u * diagonal(s)).matmul(vh) } => "b";
            { let (u, s, vh) = linalg::svd_reduced(b.matrix_transpose()); (u * diagonal(s)).matmul(vh) } => "b.mT";
        );
    }

    // Matrices of low rank and of extreme scales, among ordinary ones.
    let a = sample((4, 4), F64, 3);
    let h = &a + a.t();
    let scales = array([1.0, 1e-200, 1e200, 1e-20]);
    let odd = stack([&h, &zeros((4, 4)), &ones((4, 4))], 0);
    let scaled = &h * scales.reshape((4, 1, 1));
    let gram = |u: Array| u.matrix_transpose().matmul(&u);
    same!(h, odd;
        linalg::det(&odd) => "np.linalg.det(odd)"; linalg::matrix_rank(&odd) => "np.linalg.matrix_rank(odd)"; linalg::pinv(&odd) => "np.linalg.pinv(odd)";
        linalg::inv(&odd) => "np.linalg.inv(odd)"; linalg::cholesky(&odd) => "np.linalg.cholesky(odd)";
        gram(linalg::svd(&odd).0) + gram(linalg::svd(&odd).2) + gram(linalg::eigh(&odd).1) + gram(linalg::qr(&odd).0) => "np.stack([4 * np.eye(4)] * 3)";
        linalg::svdvals(&scaled) / scales.expand_dims(1) => "np.stack([np.linalg.svdvals(h)] * 4)";
        linalg::eigvalsh(&scaled) / scales.expand_dims(1) => "np.stack([np.linalg.eigvalsh(h)] * 4)";
    );
}

#[test]
fn decompositions() {
    for dtype in [I64, F32, F64, C64, C128] {
        let a = sample((2, 5, 5), dtype, 1);
        let b = sample((5, 3), dtype, 2);
        let tall = sample((7, 4), dtype, 3);
        let h = (a.matmul(a.conj().matrix_transpose()) + eye(5).astype(dtype)).copy();
        // Factors are unique only up to signs, so their sizes and their products are compared.
        let rebuilt = |m: &Array| {
            let (u, s, vh) = linalg::svd_reduced(m);
            (u * s).matmul(vh)
        };
        same!(a, b, tall, h;
            linalg::solve(&a, &b) => "np.linalg.solve(a, b)"; linalg::solve(a.slice(s![0]), b.slice(s![.., 0])) => "np.linalg.solve(a[0], b[:, 0])"; linalg::inv(&a) => "np.linalg.inv(a)";
            linalg::det(&a) => "np.linalg.det(a)"; linalg::slogdet(&a).0 => "np.linalg.slogdet(a)[0]"; linalg::slogdet(&a).1 => "np.linalg.slogdet(a)[1]"; linalg::cholesky(&h) => "np.linalg.cholesky(h)";
            linalg::qr(&tall).0.abs() => "abs(np.linalg.qr(tall)[0])"; linalg::qr(tall.t()).1.abs() => "abs(np.linalg.qr(tall.T)[1])";
            { let (q, r) = linalg::qr(&tall); q.matmul(r) } => "tall / 1"; rebuilt(&tall) => "tall / 1"; rebuilt(&tall.t()) => "tall.T / 1";
            linalg::svdvals(&a) => "np.linalg.svdvals(a)"; linalg::svd(tall.t()).0.abs() => "abs(np.linalg.svd(tall.T)[0])";
            { let u = linalg::svd(&tall).0; u.matmul(u.conj().t()).abs() } => "np.eye(7, dtype=abs(tall / 1).dtype)";
            linalg::eigvalsh(h.tril(0)) => "np.linalg.eigvalsh(h)"; linalg::eigh(&h).1.abs() => "abs(np.linalg.eigh(h)[1])";
            linalg::pinv(&tall) => "np.linalg.pinv(tall)"; linalg::lstsq(&b, a.slice(s![0])) => "np.linalg.lstsq(b, a[0])[0]"; linalg::matrix_rank(hstack([&b, &b])) => "3";
            linalg::matrix_power(&h, 3) => "np.linalg.matrix_power(h, 3)"; linalg::matrix_power(&a, -1) => "np.linalg.inv(a)"; linalg::cross(&b, b.flip(0)) => "np.cross(b, b[::-1])";
            linalg::norm(&a) => "np.linalg.norm(a)"; linalg::norm_axis(&a, 1) => "np.linalg.norm(a, axis=1)"; linalg::norm_ord(&b, 1) => "np.linalg.norm(b, 1)";
            linalg::norm_ord(&b, 2) => "np.linalg.norm(b, 2)"; linalg::norm_ord(b.flatten(), 3) => "np.linalg.norm(b.ravel(), 3)"; linalg::norm_ord(&b, f64::INFINITY) => "np.linalg.norm(b, np.inf)";
        );
    }
    same!(;
        linalg::det(ones((3, 3))) => "0.0"; linalg::det(zeros((0, 0))) => "1.0"; linalg::inv(zeros((0, 2, 2))) => "np.zeros((0, 2, 2))";
        linalg::det(array([[0, 1], [1, 0]])) => "-1.0"; linalg::solve(ones((2, 3)), ones(2)) => "np.linalg.solve(np.ones((2, 3)), np.ones(2))";
    );
}

#[test]
fn fourier_transforms() {
    for dtype in [I32, F32, F64, C64, C128] {
        let a = sample((3, 6, 7), dtype, 1) / if dtype == I32 { 1 } else { 16 };
        let a = a.astype(dtype);
        same!(a;
            fft::fft(&a) => "np.fft.fft(a)"; fft::ifft(&a) => "np.fft.ifft(a)"; fft::fft_n(&a, 10) => "np.fft.fft(a, 10)"; fft::fft_axis(&a, 0) => "np.fft.fft(a, axis=0)";
            fft::fft2(&a) => "np.fft.fft2(a)"; fft::ifft2(&a) => "np.fft.ifft2(a)"; fft::fftn(&a) => "np.fft.fftn(a)"; fft::ifftn(&a) => "np.fft.ifftn(a)";
            fft::rfft(&a) => "np.fft.rfft(a)"; fft::rfft_axis(&a, 1) => "np.fft.rfft(a, axis=1)"; fft::rfft2(&a) => "np.fft.rfft2(a)"; fft::rfftn(&a) => "np.fft.rfftn(a)";
            fft::irfft(&a) => "np.fft.irfft(a)"; fft::irfft_n(&a, 9) => "np.fft.irfft(a, 9)"; fft::irfft2(&a) => "np.fft.irfft2(a)"; fft::irfftn(&a) => "np.fft.irfftn(a)";
            fft::irfftn_n(&a, 13) => "np.fft.irfftn(a, (3, 6, 13), (0, 1, 2))"; fft::fftshift(&a) => "np.fft.fftshift(a)"; fft::ifftshift(&a) => "np.fft.ifftshift(a)";
            fft::ifft_axis(&a, [0, 2]) => "np.fft.ifftn(a, axes=(0, 2))"; fft::irfft_axis(&a, 8, 1) => "np.fft.irfft(a, 8, 1)";
        );
    }
    let v = sample(1001, F64, 2);
    let z = sample(513, C128, 3);
    same!(v, z;
        fft::rfft(v.slice(s![1..])) => "np.fft.rfft(v[1:])"; fft::rfft(v.slice(s![..1])) => "np.fft.rfft(v[:1])"; fft::rfft(zeros((0, 4))) => "np.fft.rfft(np.zeros((0, 4)))";
        fft::irfft(&z) => "np.fft.irfft(z)"; fft::irfft_n(&z, 1) => "np.fft.irfft(z, 1)"; { drop([fft::irfft(&z), fft::fft(&z)]); z.clone() } => "z";
    );
    same!(; fft::fftfreq(7, 0.1) => "np.fft.fftfreq(7, 0.1)"; fft::fftfreq(8, 1) => "np.fft.fftfreq(8)"; fft::rfftfreq(8, 2) => "np.fft.rfftfreq(8, 2)"; fft::fft(zeros(0)) => "np.fft.fft([])";);
}

#[test]
fn a_very_long_transform() {
    let a = sample(9 << 20, F64, 2);
    same!(a; fft::fft(&a).slice(s![..;100_001]) => "np.fft.fft(a)[::100001]";);
}
