// The matrix product of `T`, where cuBLAS cannot be used.

struct Factor { const T* data; i64 batch, row, column; };
struct Product { Factor a, b; T* out; i64 m, k, n; };

// A block of 256 threads makes a tile of 32 x 32 results.
extern "C" __global__ void __launch_bounds__(256) matmul(const Product p) {
    __shared__ T a[32][33], b[32][33];
    const i64 across = (p.n + 31) / 32, down = (p.m + 31) / 32, batch = blockIdx.x / (across * down);
    const int x = threadIdx.x % 32, y = threadIdx.x / 32;
    const i64 top = blockIdx.x / across % down * 32, column = blockIdx.x % across * 32 + x;
    T totals[4] = {T(0), T(0), T(0), T(0)};
    for (i64 start = 0; start < p.k; start += 32) {
        for (int i = y; i < 32; i += 8) {
            a[i][x] = top + i < p.m && start + x < p.k ? p.a.data[batch * p.a.batch + (top + i) * p.a.row + (start + x) * p.a.column] : T(0);
            b[i][x] = start + i < p.k && column < p.n ? p.b.data[batch * p.b.batch + (start + i) * p.b.row + column * p.b.column] : T(0);
        }
        __syncthreads();
        for (int j = 0; j < 32; j++)
            for (int i = 0; i < 4; i++) totals[i] = plus(totals[i], times(a[y + 8 * i][j], b[j][x]));
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        if (top + y + 8 * i < p.m && column < p.n) p.out[(batch * p.m + top + y + 8 * i) * p.n + column] = totals[i];
}
