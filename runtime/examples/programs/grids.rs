//! Stencils, fluid flow, particles and images.

use crate::{Program, unpack};
use cuprite::prelude::*;

pub const PROGRAMS: &[(&str, Program)] = &[
    ("jacobi", jacobi),
    ("heat_3d", heat_3d),
    ("maxwell", maxwell),
    ("cavity", cavity),
    ("reaction", reaction),
    ("orbits", orbits),
    ("edges", edges),
    ("recursive_blur", recursive_blur),
    ("spectral_filter", spectral_filter),
];

/// The points east, west, north and south of each inner one.
fn around(u: &Array) -> [Array; 4] {
    [
        u.slice(s![1..-1, 2..]),
        u.slice(s![1..-1, ..-2]),
        u.slice(s![2.., 1..-1]),
        u.slice(s![..-2, 1..-1]),
    ]
}

fn jacobi(inputs: &[Array]) -> Array {
    let [mut u] = unpack(inputs).clone();
    for _ in 0..100 {
        let [east, west, north, south] = around(&u);
        u.assign(s![1..-1, 1..-1], 0.25 * (east + west + north + south));
    }
    u
}

fn heat_3d(inputs: &[Array]) -> Array {
    let [mut u] = unpack(inputs).clone();
    for _ in 0..20 {
        let sum = u.slice(s![2.., 1..-1, 1..-1])
            + u.slice(s![..-2, 1..-1, 1..-1])
            + u.slice(s![1..-1, 2.., 1..-1])
            + u.slice(s![1..-1, ..-2, 1..-1])
            + u.slice(s![1..-1, 1..-1, 2..])
            + u.slice(s![1..-1, 1..-1, ..-2]);
        let centre = u.slice(s![1..-1, 1..-1, 1..-1]);
        u.assign(s![1..-1, 1..-1, 1..-1], 0.25 * centre + 0.125 * sum);
    }
    u
}

fn maxwell(inputs: &[Array]) -> Array {
    let [mut ex, mut ey, mut hz] = unpack(inputs).clone();
    for step in 0..40 {
        ey.assign(s![0], 0.1 * f64::from(step));
        ey.sub_slice(s![1..], 0.5 * (hz.slice(s![1..]) - hz.slice(s![..-1])));
        let across = hz.slice(s![.., 1..]) - hz.slice(s![.., ..-1]);
        ex.sub_slice(s![.., 1..], 0.5 * across);
        let curl = ex.slice(s![..-1, 1..]) - ex.slice(s![..-1, ..-1]) + ey.slice(s![1.., ..-1])
            - ey.slice(s![..-1, ..-1]);
        hz.sub_slice(s![..-1, ..-1], 0.7 * curl);
    }
    hz
}

fn cavity(inputs: &[Array]) -> Array {
    let [mut u, mut v, mut p] = unpack(inputs).clone();
    let inner = s![1..-1, 1..-1];
    for _ in 0..5 {
        let [ue, uw, un, us] = around(&u);
        let [ve, vw, vn, vs] = around(&v);
        let source = 0.5 * (&ue - &uw + &vn - &vs) - 0.05 * (&un - &us) * (&ve - &vw);
        for _ in 0..10 {
            let [east, west, north, south] = around(&p);
            p.assign(inner, 0.25 * (east + west + north + south - &source));
            p.assign(s![.., -1], p.slice(s![.., -2]));
            p.assign(s![0], p.slice(s![1]));
            p.assign(s![-1], 0);
        }
        let [pe, pw, pn, ps] = around(&p);
        let (uc, vc) = (u.slice(inner), v.slice(inner));
        let du = 0.1 * (ue + &uw + un + &us - 4.0 * &uc) - 0.5 * (pe - pw)
            + (&uc * (uw - &uc) + &vc * (us - &uc));
        let dv = 0.1 * (ve + &vw + vn + &vs - 4.0 * &vc) - 0.5 * (pn - ps)
            + (&uc * (vw - &vc) + &vc * (vs - &vc));
        u.assign(inner, uc + 0.1 * du);
        v.assign(inner, vc + 0.1 * dv);
        u.assign(s![-1], 1);
    }
    u + v
}

fn reaction(inputs: &[Array]) -> Array {
    let laplacian = |a: &Array| a.roll(1, 0) + a.roll(-1, 0) + a.roll(1, 1) + a.roll(-1, 1) - 4 * a;
    let [mut u, mut v] = unpack(inputs).clone();
    for _ in 0..30 {
        let rate = &u * &v * &v;
        let du = 0.16 * laplacian(&u) - &rate + 0.035 * (1.0 - &u);
        let dv = 0.08 * laplacian(&v) + &rate - 0.1 * &v;
        u += 0.5 * du;
        v += 0.5 * dv;
    }
    v
}

fn orbits(inputs: &[Array]) -> Array {
    let [mut position, mut velocity, mass] = unpack(inputs).clone();
    for _ in 0..5 {
        let d = position.expand_dims(0) - position.expand_dims(1);
        let squared = (&d * &d).sum_axis(2) + 0.01;
        let weight = &mass / (&squared * squared.sqrt());
        velocity += 1e-4 * (d * weight.expand_dims(2)).sum_axis(1);
        position += 0.01 * &velocity;
    }
    velocity
}

fn edges(inputs: &[Array]) -> Array {
    let [picture] = unpack(inputs);
    let grey = 0.3 * picture.slice(s![.., .., 0])
        + 0.59 * picture.slice(s![.., .., 1])
        + 0.11 * picture.slice(s![.., .., 2]);
    let down = grey.slice(s![..-2]) + 2 * grey.slice(s![1..-1]) + grey.slice(s![2..]);
    let along = grey.slice(s![.., ..-2]) + 2 * grey.slice(s![.., 1..-1]) + grey.slice(s![.., 2..]);
    let gx = down.slice(s![.., 2..]) - down.slice(s![.., ..-2]);
    let gy = along.slice(s![2..]) - along.slice(s![..-2]);
    let strength = (&gx * &gx + &gy * &gy).sqrt();
    &strength / strength.max()
}

fn recursive_blur(inputs: &[Array]) -> Array {
    let [mut image] = unpack(inputs).clone();
    let n = image.shape()[0];
    for j in 1..n {
        let next = 0.3 * image.slice(s![.., j]) + 0.7 * image.slice(s![.., j - 1]);
        image.assign(s![.., j], next);
    }
    for i in 1..n {
        let next = 0.3 * image.slice(s![i]) + 0.7 * image.slice(s![i - 1]);
        image.assign(s![i], next);
    }
    image
}

fn spectral_filter(inputs: &[Array]) -> Array {
    let [signals, window, gain] = unpack(inputs);
    let centred = signals - signals.mean_axis(1).expand_dims(1);
    let filtered = fft::irfft(fft::rfft(centred * window) * gain);
    (&filtered * &filtered).mean_axis(1).log10()
}
