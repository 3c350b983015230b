//! CUDA as courses write it compiles as it is, and what a card refuses is refused by line.

use crate::{assert_has, refusal, turn};
use cuprite::cuda_source::{Additions, Program};
use cuprite::discovery::nvrtc::{Compiler, Target};
use cuprite::prelude::*;

/// Launches one block of a kernel `k(double* out)`, and returns the start of `out`.
fn results(source: &str, threads: usize, count: usize) -> Vec<f64> {
    let kernel = Kernel::compile(source, "k").unwrap_or_else(|error| panic!("{error}"));
    let mut out = zeros(256);
    // SAFETY: no kernel here writes more than 256 values.
    unsafe { kernel.launch(1, threads, &mut out) };
    out.to_vec()[..count].to_vec()
}

fn error_of(source: &str) -> String {
    Kernel::compile(source, "k").unwrap_err().to_string()
}

#[test]
fn macros_may_have_any_name_and_the_c_library_is_there() {
    let _turn = turn();
    let macros =
        "N T A F M Out Type Code Entry Room Name value count offset size code pointer used";
    let macros: String = macros
        .split(' ')
        .map(|name| format!("#define {name} 2\n"))
        .collect();
    let source = macros
        + r#"
        #include <stdint.h>
        #include <cfloat>
        #include "cuda_runtime.h"
        typedef unsigned long ulong;
        __constant__ float unused[N];
        __global__ void k(double* out) {
            __shared__ uint64_t total;
            total = 0;
            atomicAdd(&total, (uint)N);
            out[0] = total + (uintptr_t)T + (ulong)A;
            out[1] = M_SQRT2 + DBL_EPSILON;
            out[2] = __fmul_rn(1.5f, F) + std::min(1, 2) + std::numeric_limits<uint8_t>::max();
        }"#;
    let root = std::f64::consts::SQRT_2 + f64::EPSILON;
    assert_eq!(results(&source, 1, 3), [6.0, root, 259.0]);
}

#[test]
fn the_spaces_of_a_web_page_are_spaces_outside_literals() {
    let _turn = turn();
    let source = "\u{feff}#define\u{a0}N 2\r\n__global__\u{a0}void k(double* out) {\r\n\
        \u{a0}\u{2003}out[0] =\u{200b} N; out[1] = sizeof \"\u{a0}\";\r\n}";
    assert_eq!(results(source, 1, 2), [2.0, 3.0]);
}

#[test]
fn half_precision_groups_and_tensor_cores_work() {
    let _turn = turn();
    let source = r#"
        #include <cuda_fp16.h>
        #include <cuda_bf16.h>
        #include <cooperative_groups.h>
        #include <cooperative_groups/reduce.h>
        #include <mma.h>
        namespace cg = cooperative_groups;
        using namespace nvcuda;
        __global__ void k(double* out) {
            __shared__ __align__(32) half a[256];
            __shared__ __align__(32) float c[256];
            auto warp = cg::tiled_partition<32>(cg::this_thread_block());
            for (int i = warp.thread_rank(); i < 256; i += 32) a[i] = __float2half(0.5f);
            __syncthreads();
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> right;
            wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
            wmma::fill_fragment(sum, 0.0f);
            wmma::load_matrix_sync(left, a, 16);
            wmma::load_matrix_sync(right, a, 16);
            wmma::mma_sync(sum, left, right, sum);
            wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);
            __syncthreads();
            int ranks = cg::reduce(warp, (int)warp.thread_rank(), cg::plus<int>());
            if (threadIdx.x == 0) {
                out[0] = c[255];
                out[1] = ranks;
                out[2] = __bfloat162float(__float2bfloat16(ranks + 1));
            }
        }"#;
    assert_eq!(results(source, 32, 3), [4.0, 496.0, 496.0]);
}

#[test]
fn cub_and_curand_work() {
    let _turn = turn();
    let source = r#"
        #include <cub/cub.cuh>
        #include <curand_kernel.h>
        __global__ void k(double* out) {
            using Reduce = cub::BlockReduce<float, 256>;
            __shared__ Reduce::TempStorage room;
            __shared__ cub::WarpScan<int>::TempStorage rooms[8];
            curandStatePhilox4_32_10_t state;
            curand_init(7, threadIdx.x, 0, &state);
            float total = Reduce(room).Sum(curand_uniform(&state));
            int place;
            cub::WarpScan<int>(rooms[threadIdx.x / 32]).InclusiveSum(1, place);
            if (threadIdx.x == 0) out[0] = total / 256;
            if (threadIdx.x == 41) out[1] = place;
        }"#;
    let found = results(source, 256, 2);
    assert!(
        (found[0] - 0.5).abs() < 0.1 && found[1] == 10.0,
        "{found:?}"
    );
}

#[test]
fn a_whole_program_gives_its_kernels() {
    let _turn = turn();
    let source = r#"
        #include <iostream>
        #include <vector>
        #include "helper_cuda.h"
        #define CHECK(call) { cudaError_t e = call; if (e != cudaSuccess) exit(1); }
        using namespace std;
        const int THREADS = 4;
        __global__ void k(double* out) { out[threadIdx.x] = THREADS * threadIdx.x; }
        #ifdef FAST
        __global__ void faster(double* out) {}
        #endif
        static void show(const vector<double>& values) { for (double x : values) cout << x << endl; }
        int main(int argc, char** argv) {
            double* out;
            CHECK(cudaMalloc(&out, THREADS * sizeof(double)));
            k<<<1, THREADS>>>(out);
            return 0;
        }"#;
    assert_eq!(results(source, 4, 4), [0.0, 4.0, 8.0, 12.0]);
    let note = Program::new(source).host_note.unwrap();
    let launch = "unsafe { k.launch(1, THREADS, (&mut out,)) };";
    assert_has(&note, &["skipped: show, main", launch]);
}

#[test]
fn host_code_is_skipped_within_a_struct_and_behind_a_shared_name() {
    let _turn = turn();
    let source = "struct Pair {
          public:
            void print() const { std::cout << first; }
            __device__ double sum() const { return first + second; }
            double first, second;
        };
        std::vector<float> data(9);
        void init() { srand(1); }
        __global__ void k(double* out) { double init = 1, data = 2; *out = Pair{init, data}.sum(); }";
    assert_eq!(results(source, 1, 1), [3.0]);
    let needed = "double helper() { return typo; }
        __global__ void k(double* out) { *out = helper(); }";
    assert_has(&error_of(needed), &["line 1: error", "typo"]);
}

#[test]
fn kernels_may_have_the_names_of_library_functions() {
    let _turn = turn();
    let names = [
        "exp", "max", "round", "y1", "norm", "free", "index", "uint", "printf", "sincos",
    ];
    let mut source =
        String::from("template <class T> __global__ void min(T* x) { *x = exp(0.0); }\n");
    for (number, name) in names.iter().enumerate() {
        let linkage = if number == 2 { "extern \"C\"" } else { "" };
        source += &format!(
            "{linkage} __global__ void {name}(double* x) {{ *x = max(*x, {number}.0); }}\n"
        );
    }
    let first = Kernel::compile(&source, "exp").unwrap_or_else(|error| panic!("{error}"));
    let mut x = zeros(1);
    for (number, name) in names.iter().enumerate() {
        // SAFETY: each kernel writes one value.
        unsafe { first.sibling(name).launch(1, 1, &mut x) };
        assert_eq!(x.item::<usize>(), number);
    }
    // SAFETY: likewise.
    unsafe { first.sibling("min").launch(1, 1, &mut x) };
    assert_eq!(x.item::<f64>(), 1.0);
}

#[test]
fn what_release_cffd938_accepted_on_the_cpu_still_runs() {
    let _turn = turn();
    let source = "double twice(double x) { return 2 * x; }
        __global__ void k(double* out) {
            atomicMax(out, twice(threadIdx.x));
            atomicAdd(out + 1, min(threadIdx.x, 1.5));
        }";
    assert_eq!(results(source, 4, 2), [6.0, 4.0]);
}

#[test]
fn errors_name_the_users_line_and_the_fix() {
    let _turn = turn();
    let cases: [(&str, &[&str]); 7] = [
        (
            "__global__ void k(int* x) {\n  *x = 2 \u{2013} 1;\n}",
            &["line 2: error", "dashes"],
        ),
        (
            "#include <thrust/device_vector.h>\n__global__ void k(thrust::device_ptr<int> x) {}",
            &["Thrust is for the host"],
        ),
        (
            "__global__ void k(int* x) {\n  if (*x) {\n    *x = 1;\n}",
            &["line 2: error", "never closed"],
        ),
        (
            "\n__global__ int k() { return 1; }",
            &["line 2: error", "write `__global__ void`"],
        ),
        (
            "\n__global__ void k(float* x) { __shared__ float s[65536];
                s[threadIdx.x] = *x; __syncthreads(); *x = s[blockIdx.x]; }",
            &["line 2: error", "256 KiB", "48.0 KiB"],
        ),
        (
            "__global__ void k(int* x) {}\n__global__ void k(float* x) {}",
            &["give each its own"],
        ),
        (
            "#include <absent.h>\n__global__ void k() { absent(); }",
            &["line 2: error", "absent.h was not found"],
        ),
    ];
    for (source, parts) in cases {
        let error = error_of(source);
        assert_has(&error, parts);
        assert!(!error.contains("cuprite"), "{error}");
    }
    let template = Kernel::compile("template <int N> __global__ void k() {}", "k").unwrap();
    // SAFETY: the launch is refused.
    let error = refusal(|| unsafe { template.template("float").launch(1, 1, ()) });
    assert!(
        error.contains("error") && !error.contains("cuprite"),
        "{error}"
    );
}

#[test]
fn warnings_are_kept_by_line() {
    let program = Program::new("__global__ void k() {\n  int idle;\n}");
    let compiler = Compiler::any().unwrap();
    let compiled = program.compile(compiler, Target::SIMULATED, Additions::default());
    assert_has(&compiled.unwrap().log, &["line 2: warning", "\"idle\""]);
}

#[test]
fn static_and_dynamic_shared_memory_may_pass_48_kib_together() {
    let _turn = turn();
    let source = "__global__ void k(double* out) {
        __shared__ double fixed[5120];
        extern __shared__ double given[];
        fixed[5119 - threadIdx.x] = given[1535 - threadIdx.x] = threadIdx.x;
        __syncthreads();
        if (threadIdx.x == 0) *out = fixed[5118] + given[1533];
    }";
    let kernel = Kernel::compile(source, "k").unwrap();
    let mut out = zeros(1);
    // SAFETY: it writes one value.
    unsafe { kernel.shared(12 << 10).launch(1, 4, &mut out) };
    assert_eq!(out.item::<f64>(), 3.0);
}
