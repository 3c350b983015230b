// Transposes, and dense and sparse products.
#define KERNEL extern "C" __global__ void

KERNEL transpose_plain(float* out, const float* x, int side) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    out[column * side + row] = x[row * side + column];
}

template <int PITCH, class T> __device__ void transpose_by_tile(T* out, const T* x, int side) {
    __shared__ T tile[32][PITCH];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int r = threadIdx.y; r < 32; r += 8)
        tile[r][threadIdx.x] = x[(top + r) * side + left + threadIdx.x];
    __syncthreads();
    for (int r = threadIdx.y; r < 32; r += 8)
        out[(left + r) * side + top + threadIdx.x] = tile[threadIdx.x][r];
}

KERNEL transpose_tiled(float* out, const float* x, int side) { transpose_by_tile<32>(out, x, side); }
KERNEL transpose_padded(float* out, const float* x, int side) { transpose_by_tile<33>(out, x, side); }
KERNEL transpose_doubles(double* out, const double* x, int side) { transpose_by_tile<32>(out, x, side); }

template <class T> __device__ void through_banks(T* out, const T* x, int stride) {
    __shared__ T banks[1024];
    banks[threadIdx.x * stride] = x[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = banks[(threadIdx.x ^ 1) * stride];
}

KERNEL banks_of_bytes(char* out, const char* x, int stride) { through_banks(out, x, stride); }
KERNEL banks_of_words(float* out, const float* x, int stride) { through_banks(out, x, stride); }
KERNEL banks_of_pairs(double* out, const double* x, int stride) { through_banks(out, x, stride); }
KERNEL banks_of_quads(float4* out, const float4* x, int stride) { through_banks(out, x, stride); }

// Lanes that ask for the same entry share one read.
template <class T> __device__ void look_up(T* out, const T* x, const int* keys) {
    __shared__ T table[128];
    table[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = table[keys[threadIdx.x]];
}

KERNEL look_up_words(float* out, const float* x, const int* keys) { look_up(out, x, keys); }
KERNEL look_up_pairs(double* out, const double* x, const int* keys) { look_up(out, x, keys); }
KERNEL look_up_quads(float4* out, const float4* x, const int* keys) { look_up(out, x, keys); }

// Runs of `run` lanes read one entry, and the entries repeat after `period` runs.
template <class T> __device__ void broadcast(T* out, const T* x, int run, int period) {
    __shared__ T table[32];
    table[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = table[threadIdx.x / run % period];
}

KERNEL pairs_in_runs(double* out, const double* x, int run, int period) { broadcast(out, x, run, period); }
KERNEL pairs_repeated(double* out, const double* x, int run, int period) { broadcast(out, x, run, period); }
KERNEL quads_in_runs(float4* out, const float4* x, int run, int period) { broadcast(out, x, run, period); }
KERNEL quads_repeated(float4* out, const float4* x, int run, int period) { broadcast(out, x, run, period); }

KERNEL product_plain(float* c, const float* a, const float* b, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || column >= n) return;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

KERNEL product_tiled(float* c, const float* a, const float* b, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
    float sum = 0;
    for (int first = 0; first < n; first += 16) {
        left[y][x] = row < n && first + x < n ? a[row * n + first + x] : 0;
        right[y][x] = column < n && first + y < n ? b[(first + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

// Each of 8 x 8 threads keeps 4 x 4 sums in registers.
KERNEL product_in_registers(float* c, const float* a, const float* b, int n) {
    __shared__ float left[8][33], right[8][32];
    int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 32, side = blockIdx.x * 32;
    float sums[4][4] = {};
    for (int first = 0; first < n; first += 8) {
        for (int k = 0; k < 32; k += 8) {
            left[x][y + k] = a[(top + y + k) * n + first + x];
            right[y][x + k] = b[(first + y) * n + side + x + k];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += left[k][y + 8 * i] * right[k][x + 8 * j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(top + y + 8 * i) * n + side + x + 8 * j] = sums[i][j];
}

KERNEL sparse_row_a_thread(float* y, const int* starts, const int* columns, const float* values,
                           const float* x, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
#pragma unroll 1
    for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
}

KERNEL sparse_row_a_warp(float* y, const int* starts, const int* columns, const float* values,
                         const float* x) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = starts[row] + lane; k < starts[row + 1]; k += 32) sum += values[k] * x[columns[k]];
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
    if (lane == 0) y[row] = sum;
}

KERNEL sparse_padded(float* y, const int* columns, const float* values, const float* x, int width) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, rows = gridDim.x * blockDim.x;
    float sum = 0;
    for (int k = 0; k < width; k++) sum += values[k * rows + row] * x[columns[k * rows + row]];
    y[row] = sum;
}

KERNEL sparse_coordinates(float* y, const int* rows, const int* columns, const float* values,
                          const float* x) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(y + rows[k], values[k] * x[columns[k]]);
}
