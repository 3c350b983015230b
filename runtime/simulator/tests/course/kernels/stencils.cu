// Each output depends on its neighbours.
#define KERNEL extern "C" __global__ void

KERNEL smooth_line(float* out, const float* x, int n) {
    __shared__ float window[128 + 6];
    int i = blockIdx.x * 128 + threadIdx.x, t = threadIdx.x + 3;
    window[t] = x[i];
    if (threadIdx.x < 3) {
        window[t - 3] = i >= 3 ? x[i - 3] : 0;
        window[t + 128] = i + 128 < n ? x[i + 128] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int d = -3; d <= 3; d++) sum += window[t + d];
    out[i] = sum / 7;
}

KERNEL heat_step(float* next, const float* __restrict__ u, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    int i = y * width + x;
    float around = u[i - 1] + u[i + 1] + u[i - width] + u[i + width];
    next[i] = fmaf(0.2f, fmaf(-4, u[i], around), u[i]);
}

__constant__ float weights[3][3] = {{1, 2, 1}, {0, 0.5f, 0}, {-1, -2, -1}};

KERNEL filter_tiled(float* out, const float* picture, int side) {
    __shared__ float tile[18][18];
    for (int k = threadIdx.y * 16 + threadIdx.x; k < 18 * 18; k += 256) {
        int y = min(max((int)blockIdx.y * 16 + k / 18 - 1, 0), side - 1);
        int x = min(max((int)blockIdx.x * 16 + k % 18 - 1, 0), side - 1);
        tile[k / 18][k % 18] = picture[y * side + x];
    }
    __syncthreads();
    float sum = 0;
    for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++)
            sum = fmaf(weights[dy][dx], tile[threadIdx.y + dy][threadIdx.x + dx], sum);
    out[(blockIdx.y * 16 + threadIdx.y) * side + blockIdx.x * 16 + threadIdx.x] = sum;
}

KERNEL seven_points(double* out, const double* u, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (min(x, min(y, z)) == 0 || max(x, max(y, z)) >= side - 1) return;
    int plane = side * side, i = z * plane + y * side + x;
    out[i] = (u[i - 1] + u[i + 1] + u[i - side] + u[i + side] + u[i - plane] + u[i + plane]) / 6;
}

KERNEL life(unsigned char* board, int generations) {
    __shared__ unsigned char cells[2][16][16];
    int x = threadIdx.x, y = threadIdx.y;
    cells[0][y][x] = board[y * 16 + x];
    for (int g = 0; g < generations; g++) {
        __syncthreads();
        int alive = 0;
        for (int k = 0; k < 9; k++) alive += cells[g & 1][(y + k / 3 + 15) % 16][(x + k % 3 + 15) % 16];
        cells[~g & 1][y][x] = alive == 3 || (alive == 4 && cells[g & 1][y][x]);
    }
    board[y * 16 + x] = cells[generations & 1][y][x];
}

KERNEL attraction(float* pull, const float4* bodies, int n) {
    extern __shared__ float4 batch[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 me = bodies[i];
    float sum = 0;
    for (int first = 0; first < n; first += blockDim.x) {
        batch[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < blockDim.x; k++) {
            float4 other = batch[k];
            float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.1f);
            sum += other.w * dx * inverse * inverse * inverse;
        }
        __syncthreads();
    }
    pull[i] = sum;
}
