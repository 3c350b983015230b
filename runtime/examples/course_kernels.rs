//! Times the course's CUDA kernels with no GPU, and prints each one's name and best seconds.
//!
//! It builds against release cffd938 too, where the C++ emulator runs them.
//! `tests/benchmarks/simulator.py` compares the two.

use cuprite::prelude::*;
use std::time::Instant;

const REPEATS: usize = 9;

const SOURCE: &str = "
__global__ void multiply_them(float* dest, float* a, float* b) {
    const int i = threadIdx.x;
    dest[i] = a[i] * b[i];
}

__global__ void axpy(float* y, const float* x, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

__global__ void reverse(float* out, const float* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = x[n - 1 - i];
}

__global__ void table(float* image, int height, int width) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < height && column < width) image[row * width + column] = row * column;
}
";

/// Apart from the rest, as in the notebooks: the emulator is slower for source with a barrier.
const SOURCE_WITH_BARRIERS: &str = "
__global__ void sum_atomic(float* total, const float* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(total, x[i]);
}

__global__ void sum_tree(float* total, const float* x, int n) {
    __shared__ float part[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? x[i] : 0;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) part[t] += part[t + half];
    }
    if (t == 0) atomicAdd(total, part[0]);
}

__global__ void block_max(float* out, const float* x) {
    extern __shared__ float room[];
    int t = threadIdx.x;
    room[t] = x[blockIdx.x * blockDim.x + t];
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) room[t] = fmaxf(room[t], room[t + half]);
    }
    if (t == 0) out[blockIdx.x] = room[0];
}

__global__ void tiled_product(float* c, const float* a, const float* b, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int first = 0; first < n; first += 16) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}
";

fn main() -> Result<(), cuprite::Error> {
    set_device(Device::Cpu);
    random::seed(14);
    time_elementwise_kernels()?;
    time_kernels_with_barriers()
}

// SAFETY, for each launch below: the kernel stays inside arrays of the sizes that it is given.

fn time_elementwise_kernels() -> Result<(), cuprite::Error> {
    let multiply_them = Kernel::compile(SOURCE, "multiply_them")?;
    let x = whole_numbers(400);
    time("multiply_them", &x * &x, |out| unsafe {
        multiply_them.launch(1, 400, (out, &x, &x))
    });

    let axpy = multiply_them.sibling("axpy");
    for (name, n) in [("axpy", 1000), ("axpy_large", 1_000_000)] {
        let x = whole_numbers(n);
        time(name, 2.0 * &x, |out| unsafe {
            axpy.launch(n.div_ceil(256), 256, (out, &x, 2.0, n))
        });
    }

    let reverse = multiply_them.sibling("reverse");
    let x = whole_numbers(1000);
    time("reverse", x.flip(0), |out| unsafe {
        reverse.launch(4, 256, (out, &x, 1000))
    });

    let table = multiply_them.sibling("table");
    time("table", outer(arange(30), arange(50)), |out| unsafe {
        table.launch((4, 2), (16, 16), (out, 30, 50))
    });
    Ok(())
}

fn time_kernels_with_barriers() -> Result<(), cuprite::Error> {
    let tiled_product = Kernel::compile(SOURCE_WITH_BARRIERS, "tiled_product")?;
    let n = 200_000;
    let x = whole_numbers(n);
    for name in ["sum_atomic", "sum_tree"] {
        let sum = tiled_product.sibling(name);
        time(name, x.sum().reshape(1), |out| unsafe {
            sum.launch(n.div_ceil(256), 256, (out, &x, n))
        });
    }

    let block_max = tiled_product.sibling("block_max").shared(64 * 4);
    let rows = random::uniform((16, 64), F32);
    time("block_max", rows.max_axis(1), |out| unsafe {
        block_max.launch(16, 64, (out, &rows))
    });

    let a = whole_numbers(256 * 256).reshape((256, 256));
    time("tiled_product", a.matmul(&a), |out| unsafe {
        tiled_product.launch((16, 16), (16, 16), (out, &a, &a, 256))
    });
    Ok(())
}

/// Small ones, so that their sums are exact in any order.
fn whole_numbers(n: usize) -> Array {
    random::integers(0..4, n).astype(F32).eval().clone()
}

/// Times a launch that turns an array of zeros into `expected`.
fn time(name: &str, expected: Array, launch: impl Fn(&mut Array)) {
    let once = |_| {
        let mut out = zeros_like(&expected).astype(F32).copy();
        out.eval();
        let start = Instant::now();
        launch(&mut out);
        let elapsed = start.elapsed();
        assert!(out.array_equal(&expected), "{name} is wrong");
        elapsed
    };
    let best = (0..REPEATS).map(once).min().unwrap_or_default();
    println!("{name} {}", best.as_secs_f64());
}
