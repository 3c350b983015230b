// cuRAND's device functions.
#include <curand_kernel.h>
#define KERNEL extern "C" __global__ void

KERNEL darts(unsigned* hits, unsigned long long seed, int throws) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(seed, i, 0, &state);
    unsigned inside = 0;
    for (int k = 0; k < throws; k++) {
        float x = curand_uniform(&state), y = curand_uniform(&state);
        inside += fmaf(x, x, y * y) < 1;
    }
    hits[i] = inside;
}

KERNEL default_generator(unsigned* out, unsigned long long seed) {
    curandState state;
    curand_init(seed, threadIdx.x, 0, &state);
    for (int k = 0; k < 4; k++) out[k * blockDim.x + threadIdx.x] = curand(&state);
}

KERNEL random_walk(float* out, unsigned long long seed, int steps) {
    curandStatePhilox4_32_10_t state;
    curand_init(seed, threadIdx.x, 0, &state);
    float place = 0;
    for (int k = 0; k < steps; k++) place += curand_normal(&state);
    out[threadIdx.x] = place;
}
