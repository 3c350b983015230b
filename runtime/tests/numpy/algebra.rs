use crate::sample;
use cuprite::prelude::*;

#[test]
fn products() {
    for dtype in [Bool, U8, I32, I64, F32, F64, C64, C128] {
        let exact = |shape: &[usize], seed| {
            if matches!(dtype, C64) { (sample(shape, dtype, seed) * 8).round() } else { sample(shape, dtype, seed) }
        };
        let (a, b, v, t) = (exact(&[37, 45], 1), exact(&[45, 33], 2), exact(&[45], 3), exact(&[2, 3, 4, 45], 4));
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
fn decompositions() {
    for dtype in [I64, F32, F64, C64, C128] {
        let (a, b, tall) = (sample((2, 5, 5), dtype, 1), sample((5, 3), dtype, 2), sample((7, 4), dtype, 3));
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
    same!(; fft::fftfreq(7, 0.1) => "np.fft.fftfreq(7, 0.1)"; fft::fftfreq(8, 1) => "np.fft.fftfreq(8)"; fft::rfftfreq(8, 2) => "np.fft.rfftfreq(8, 2)"; fft::fft(zeros(0)) => "np.fft.fft([])";);
}

#[test]
fn a_very_long_transform() {
    let a = sample(9 << 20, F64, 2);
    same!(a; fft::fft(&a).slice(s![..;100_001]) => "np.fft.fft(a)[::100001]";);
}
