// One thread an element: access patterns, number types, parameters, calls and printf.
#define KERNEL extern "C" __global__ void

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL scale_and_add(float* y, const float* x, float a, int n) {
    int i = thread_number();
    if (i < n) y[i] += a * x[i];
}

KERNEL grid_stride(double* out, const double* x, long long n) {
    for (long long i = thread_number(); i < n; i += gridDim.x * blockDim.x)
        out[i] = sqrt(x[i]) / (1.0 + x[i]);
}

KERNEL strided_copy(float* out, const float* x, int stride) {
    int i = thread_number();
    out[i] = x[i * stride];
}

KERNEL shifted_copy(float* out, const float* x, int shift) {
    int i = thread_number();
    out[i + shift] = x[i + shift];
}

KERNEL wide_copy(float4* out, const float4* __restrict__ x) {
    float4 v = x[thread_number()];
    out[thread_number()] = make_float4(v.w, v.z, v.y, v.x);
}

KERNEL gather(int* out, const int* values, const int* from) {
    int i = thread_number();
    out[i] = __ldg(values + from[i]);
}

KERNEL to_grey(unsigned char* grey, const uchar3* picture, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    uchar3 pixel = picture[y * width + x];
    grey[y * width + x] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
}

struct Particle { float place, speed, mass; };
struct Step { float time; int count; double drag; };

KERNEL move_particles(Particle* particles, Step step, float3 field) {
    int i = thread_number();
    if (i >= step.count) return;
    Particle p = particles[i];
    p.speed = fmaf(step.time, (field.x + field.y + field.z) / (1 + p.mass), p.speed) * step.drag;
    p.place = fmaf(step.time, p.speed, p.place);
    particles[i] = p;
}

KERNEL collatz(int* steps) {
    unsigned long long value = thread_number() + 1;
    int count = 0;
    for (; value != 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
    steps[thread_number()] = count;
}

KERNEL escape_time(short* out, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float a = 3.0f * x / side - 2, b = 3.0f * y / side - 1.5f, re = 0, im = 0;
    int count = 0;
    for (; count < 50 && fmaf(re, re, __fmul_rn(im, im)) < 4; count++) {
        float next = fmaf(re, re, fmaf(-im, im, a));
        im = fmaf(2 * re, im, b);
        re = next;
    }
    out[y * side + x] = count;
}

KERNEL bit_tricks(unsigned* out, const unsigned* x) {
    int i = thread_number(), n = gridDim.x * blockDim.x;
    unsigned a = x[i], b = x[n - 1 - i];
    out[i] = __popc(a) | __clz(a) << 8 | __ffs(b) << 16;
    out[i + n] = __brev(a) ^ __byte_perm(a, b, 0x6240);
    out[i + 2 * n] = __umulhi(a, b) + __funnelshift_l(a, b, i);
    out[i + 3 * n] = (int)a / (i - 200) + (int)b % (i + 3);
    out[i + 4 * n] = __sad((int)a >> 4, (int)b >> 4, 1) + __mul24(a, b) + __dp4a(a, b, 7u);
}

KERNEL roundings(int* whole, float* real, const float* x) {
    int i = thread_number(), n = gridDim.x * blockDim.x;
    float v = x[i] * 100;
    whole[i] = __float2int_rn(v) + 1000 * __float2int_rd(v);
    whole[i + n] = (int)(v * 1e8f);
    whole[i + 2 * n] = (unsigned)v;
    real[i] = __fadd_ru(v, 1e-7f);
    real[i + n] = __fmul_rz(v, x[i]);
    real[i + 2 * n] = __fdiv_rd(1, v);
    real[i + 3 * n] = __saturatef(x[i]) + roundf(v) + fmodf(v, 7);
    real[i + 4 * n] = __double2float_ru(v / 3.0);
}

KERNEL activations(float* out, const float* x) {
    int i = threadIdx.x;
    float v = 3 * x[i];
    out[i] = 0.5f * v * (1 + erff(v * 0.70710678f));
    out[i + 32] = tanhf(v) + 1 / (1 + expf(-v));
    out[i + 64] = log1pf(v * v) + powf(fabsf(v), 1.5f);
    out[i + 96] = sinf(v * 1e6f) + atan2f(v, 0.5f);
}

KERNEL fast_functions(float* out, const float* x) {
    int i = threadIdx.x;
    float v = x[i] + 0.5f;
    out[i] = __sinf(v) * __cosf(v);
    out[i + 32] = __expf(v) + __logf(v);
    out[i + 64] = rsqrtf(v) + __fdividef(2, v);
}

KERNEL double_functions(double* out, const double* x) {
    int i = threadIdx.x;
    out[i] = exp(x[i]) * cos(9 * x[i]);
    out[i + 32] = log(2 + x[i]) + cbrt(x[i]) + pow(1.5 + x[i], 2.5);
}

__device__ __noinline__ int ways_to_climb(int stairs) {
    return stairs < 2 ? 1 : ways_to_climb(stairs - 1) + ways_to_climb(stairs - 2);
}

KERNEL recursion(int* out) { out[threadIdx.x] = ways_to_climb(threadIdx.x % 9); }

__device__ __noinline__ int twice(int v) { return 2 * v; }
__device__ __noinline__ int squared(int v) { return v * v; }

KERNEL function_pointers(int* out, const int* x) {
    int v = x[threadIdx.x];
    int (*apply)(int) = v % 3 ? twice : squared;
    out[threadIdx.x] = apply(v);
}

KERNEL commonest_digit(int* out, const unsigned* x) {
    int seen[10] = {};
    for (unsigned v = x[thread_number()]; v; v /= 10) seen[v % 10]++;
    int best = 0;
    for (int digit = 1; digit < 10; digit++)
        if (seen[digit] > seen[best]) best = digit;
    out[thread_number()] = best;
}

KERNEL say_hello(const float* x) {
    float v = x[thread_number()];
    printf("block %d thread %02u: %8.3f %e %g %s %c %#x %lld%%\n", blockIdx.x, threadIdx.x, v, v,
           v, v < 0 ? "below" : "above", 'a' + threadIdx.x, 250 + threadIdx.x, -1LL << 40);
}
