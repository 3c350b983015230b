//! Users' CUDA kernels, on a GPU or simulated.

use crate::{refusal, turn};
use cuprite::prelude::*;

const SOURCE: &str = r#"#include <stdio.h>
__constant__ float weights[2];
__device__ float weigh(float x) { return weights[0] * x + weights[1]; }
extern "C" __global__ void scale(float* out, const float* __restrict__ in, int n, double factor) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = weigh(in[i]) * factor;
}
template <typename T> __global__ void total(T* sum, const T* in) {
    extern __shared__ char memory[];
    T* part = (T*)memory;
    part[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(sum, part[0]);
}
template <int N> __global__ void reverse(int* x) {
    __shared__ int copy[N];
    copy[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = copy[N - 1 - threadIdx.x];
}
namespace space { __global__ void number(long long* x) {
    int z = blockIdx.z * blockDim.z + threadIdx.z, y = blockIdx.y * blockDim.y + threadIdx.y;
    x[(z * 4 + y) * 2 + threadIdx.x] = 100 * z + 10 * y + threadIdx.x;
} }"#;

// SAFETY, throughout: each launch stays within its arrays, or is refused.
#[test]
fn kernels_use_the_language() {
    let _turn = turn();
    let scale = Kernel::compile(SOURCE, "scale").unwrap();
    scale.set_constant("weights", array([2, 1]));
    let mut out = zeros(5).astype(F32);
    let before = out.clone();
    unsafe {
        scale.launch(
            2,
            4,
            (
                &mut out,
                arange(10).astype(F32).slice(s![..;-2]),
                5usize,
                10,
            ),
        )
    };
    assert_eq!(
        (out.to_vec::<i32>(), before.to_vec::<i32>()),
        (vec![190, 150, 110, 70, 30], vec![0; 5])
    );

    let mut sum = zeros(1).astype(I32);
    unsafe {
        scale.sibling("total").shared(256 * 4).launch(
            1024,
            256,
            (&mut sum, ones(1 << 18).astype(I32)),
        )
    };
    assert_eq!(sum.item::<i32>(), 1 << 18);
    let mut x = arange(64).astype(I32);
    unsafe {
        Kernel::compile(SOURCE, "reverse<64>")
            .unwrap()
            .launch(1, 64, &mut x)
    };
    assert!(x.array_equal(arange(64).flip(0)));
    let mut cube = zeros((6, 4, 2)).astype(I64);
    unsafe {
        scale
            .sibling("space::number")
            .launch((1, 2, 2), [2, 2, 3], (&mut cube,))
    };
    assert!(cube.array_equal(from_fn((6, 4, 2), |i| 100 * i[0] + 10 * i[1] + i[2])));
}

#[test]
fn mistakes_are_refused_before_the_launch() {
    let _turn = turn();
    let scale = Kernel::compile(SOURCE, "scale").unwrap();
    let x = ones(4).astype(F32);
    let cases: [(&dyn Fn(), &str); 10] = unsafe {
        [
            (&|| scale.launch(1, 4, (&x, &x)), "takes 4 arguments"),
            (
                &|| scale.launch(1, 4, (&x, ones(4), 4, 1.0)),
                "parameter 2 (const float* __restrict__ in) needs F32 data, but the array is F64",
            ),
            (&|| scale.launch(1, 4, (&x, 1.0, 4, 1.0)), "is a pointer"),
            (&|| scale.launch(1, 4, (&x, &x, 2.5, 1.0)), "is an integer"),
            (
                &|| scale.launch(1, 4, (&x, &x, 1u64 << 40, 1.0)),
                "cannot hold",
            ),
            (
                &|| scale.launch(1, (64, 64), (&x, &x, 4, 1.0)),
                "4096 threads",
            ),
            (&|| scale.launch(0, 4, (&x, &x, 4, 1.0)), "grid [0]"),
            (
                &|| scale.shared(1 << 20).launch(1, 4, (&x, &x, 4, 1.0)),
                "shared memory",
            ),
            (&|| scale.sibling("reverse").launch(1, 4, &x), "template"),
            (&|| scale.set_constant("weights", &x), "room for 2"),
        ]
    };
    for (work, expected) in cases {
        let message = refusal(work);
        assert!(message.contains(expected), "{message}");
    }
    let error = Kernel::compile("\n__global__ void f() {\n  oops;\n}", "f")
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("line 3: error") && error.contains("oops"),
        "{error}"
    );
    assert!(
        Kernel::compile(SOURCE, "absent")
            .unwrap_err()
            .to_string()
            .contains("no kernel named")
    );
}
