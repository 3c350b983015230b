// Half precision and tensor cores.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#define KERNEL extern "C" __global__ void
using namespace nvcuda::wmma;

KERNEL half_arithmetic(__half* out, const __half* a, const float* b) {
    int i = threadIdx.x;
    __half v = __float2half(b[i]);
    out[i] = __hgt(a[i], v) ? __hfma(a[i], v, v) : __hmax(__hneg(v), __hadd(a[i], v));
}

KERNEL half_pairs(float* out, const __half2* a, const __half2* b) {
    int i = threadIdx.x;
    __half2 v = __hfma2(a[i], b[i], __lowhigh2highlow(a[i]));
    v = __hadd2(v, __shfl_xor_sync(0xffffffff, v, 1));
    out[i] = __low2float(v) - __high2float(v);
}

KERNEL brain_floats(__nv_bfloat16* out, const float* a, const float* b) {
    int i = threadIdx.x;
    __nv_bfloat16 x = __float2bfloat16(a[i]), y = __float2bfloat16(b[i]);
    out[i] = __hfma(x, y, __float2bfloat16(__bfloat162float(x) / 3));
}

KERNEL tensor_product(float* c, const __half* a, const __half* b, int n) {
    fragment<matrix_a, 16, 16, 16, __half, row_major> left;
    fragment<matrix_b, 16, 16, 16, __half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0.0f);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(left, a + blockIdx.y * 16 * n + k, n);
        load_matrix_sync(right, b + k * n + blockIdx.x * 16, n);
        mma_sync(sums, left, right, sums);
    }
    store_matrix_sync(c + blockIdx.y * 16 * n + blockIdx.x * 16, sums, n, mem_row_major);
}

// Stages both factors in shared memory, adds to `c`, and clips the sums in their fragments.
KERNEL tensor_layer(float* c, const __half* a, const __half* b) {
    __shared__ __align__(32) __half staged[2][256];
    for (int i = threadIdx.x; i < 256; i += 32) staged[0][i] = a[i], staged[1][i] = b[i];
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, __half, row_major> left;
    fragment<matrix_b, 16, 16, 16, __half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sums;
    load_matrix_sync(left, staged[0], 16);
    load_matrix_sync(right, staged[1], 16);
    load_matrix_sync(sums, c, 16, mem_row_major);
    mma_sync(sums, left, right, sums);
    for (int i = 0; i < sums.num_elements; i++) sums.x[i] = fmaxf(sums.x[i], 0);
    store_matrix_sync(c, sums, 16, mem_row_major);
}

// Which lane holds which element is the card's choice, and some kernels rely on it.
KERNEL tensor_fragments(float* out, const __half* a, const float* c) {
    fragment<matrix_a, 16, 16, 16, __half, row_major> left;
    fragment<matrix_b, 16, 16, 16, __half, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sums;
    load_matrix_sync(left, a, 16);
    load_matrix_sync(right, a, 16);
    load_matrix_sync(sums, c, 16, mem_row_major);
    for (int i = 0; i < 8; i++) {
        out[i * 32 + threadIdx.x] = left.x[i];
        out[256 + i * 32 + threadIdx.x] = right.x[i];
        out[512 + i * 32 + threadIdx.x] = sums.x[i];
    }
}
