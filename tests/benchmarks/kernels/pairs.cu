// The kernels of pairs.rs, as a course would write them in CUDA C.
#define PARAMETERS float* __restrict__ out, const float* __restrict__ x, const float* __restrict__ y, int n

__global__ void c_formula(PARAMETERS) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = expf(-x[i] * x[i]) * sinf(y[i]) + 2.0f * x[i];
}

__global__ void c_mandelbrot(PARAMETERS) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n) {
        float c_re = x[column] * 2.8f - 2.1f, c_im = y[row] * 2.4f - 1.2f, re = 0, im = 0;
        int count = 0;
        while (count < 256 && re * re + im * im <= 4.0f) {
            float next = re * re - im * im + c_re;
            im = 2.0f * re * im + c_im;
            re = next;
            count++;
        }
        out[row * n + column] = count;
    }
}

__global__ void c_reduction(PARAMETERS) {
    __shared__ float part[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    part[t] = i < n ? x[i] * y[i] : 0.0f;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) part[t] += part[t + half];
    }
    if (t == 0) atomicAdd(out + blockIdx.x % 1024, part[0]);
}

__global__ void c_transpose(PARAMETERS) {
    __shared__ float tile[32][33];
    int tx = threadIdx.x, ty = threadIdx.y, bx = blockIdx.x, by = blockIdx.y;
    for (int k = 0; k < 32; k += 8) tile[ty + k][tx] = x[(by * 32 + ty + k) * n + bx * 32 + tx];
    __syncthreads();
    for (int k = 0; k < 32; k += 8) out[(bx * 32 + ty + k) * n + by * 32 + tx] = tile[tx][ty + k];
}

__global__ void c_product(PARAMETERS) {
    __shared__ float left[16][16], right[16][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    int column = blockIdx.x * blockDim.x + tx, row = blockIdx.y * blockDim.y + ty;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[ty][tx] = x[row * n + start + tx];
        right[ty][tx] = y[(start + ty) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[ty][k] * right[k][tx];
        __syncthreads();
    }
    out[row * n + column] = sum;
}

__global__ void c_bodies(PARAMETERS) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float along = 0, across = 0;
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i];
            float inverse = 1.0f / sqrtf(dx * dx + dy * dy + 0.01f);
            along += dx * inverse * inverse * inverse;
            across += dy * inverse * inverse * inverse;
        }
        out[i] = sqrtf(along * along + across * across);
    }
}
