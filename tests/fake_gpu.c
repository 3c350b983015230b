// Stands in for the driver, NVRTC, cuBLAS, cuFFT and cuSOLVER of a slow card with 256 MiB. Copies work,
// and kernels take their time but compute nothing. FAKE_ variables choose the faults.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SUCCEEDS(name) int name() { return 0; }
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_READY = 600, LAUNCH_TIMEOUT = 702 };
static const long long MEMORY = 256 << 20, LIBRARY_MEMORY = 100 << 20;
static long long used;
static double busy_until;
static int lines_held;

static int setting(const char* name) { return getenv(name) ? atoi(getenv(name)) : 0; }
static int has_room() { return used + LIBRARY_MEMORY <= MEMORY; }
static void note(const char* what) {
    FILE* log = fopen(getenv("FAKE_LOG"), "a");
    fprintf(log, "%s\n", what);
    fclose(log);
}
static double now() {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
static int queue(double seconds) {
    busy_until = (busy_until > now() ? busy_until : now()) + seconds;
    return 0;
}

// The driver.
int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDeviceGetName(char* name) { return strcpy(name, "Fake"), 0; }
int cuDeviceTotalMem_v2(size_t* bytes) { return *bytes = MEMORY, 0; }
int cuDeviceGetAttribute(int* value, int which) {
    enum { MULTIPROCESSORS = 16, INTEGRATED = 18, MAJOR = 75, MINOR = 76, F64_SLOWDOWN = 87, MOST_SHARED = 97 };
    switch (which) {
        case MULTIPROCESSORS: return *value = 8, 0;
        case F64_SLOWDOWN: return *value = 64, 0;
        case MOST_SHARED: return *value = 227 << 10, 0;
        case MAJOR: return *value = 9, 0;
        case MINOR: case INTEGRATED: return *value = 0, 0;
        default: return *value = 1024, 0;
    }
}
int cuGetErrorString(int code, const char** text) { return *text = "a fake error", 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *total = MEMORY, *free = used < MEMORY ? MEMORY - used : 0, 0; }
int cuMemAlloc_v2(char** start, size_t bytes) {
    if (used + bytes > MEMORY && !setting("FAKE_SPILL")) return OUT_OF_MEMORY;
    char* block = malloc(bytes + 256);
    *(size_t*)block = bytes;
    used += bytes;
    // What a kernel would have computed reads as true.
    memset(*start = block + 256, 1, 1);
    return 0;
}
int cuMemFree_v2(char* start) { return used -= *(size_t*)(start - 256), free(start - 256), 0; }
int cuMemHostAlloc(void** start, size_t bytes) { return *start = malloc(bytes), 0; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), 0; }
int cuStreamQuery() { return now() < busy_until ? NOT_READY : 0; }
int cuStreamSynchronize() {
    while (cuStreamQuery());
    for (; lines_held; lines_held--) puts("said");
    return 0;
}
int cuEventCreate(double** event) { return *event = malloc(sizeof(double)), 0; }
int cuEventRecord(double* event) { return queue(0), *event = busy_until, 0; }
int cuEventQuery(double* event) { return now() < *event ? NOT_READY : 0; }
int cuEventElapsedTime(float* time, double* start, double* end) { return *time = 1e3 * (*end - *start), 0; }
int cuEventDestroy_v2(double* event) { return free(event), 0; }
int cuModuleLoadData() { return setting("FAKE_LARGE_MODULES") && !has_room() ? OUT_OF_MEMORY : 0; }
int cuModuleGetFunction(char** function, void* module, const char* name) { return *function = strdup(name), 0; }
// The signature of a kernel with no parameters.
int cuModuleGetGlobal_v2(void** start, size_t* bytes) { return *start = calloc(*bytes = 512, 1), 0; }
int cuFuncGetAttribute(int* value, int which) { return *value = which == 0 ? 1024 : setting("FAKE_STATIC_SHARED"), 0; }
static int shared_asked_for;
int cuFuncSetAttribute(void* function, int which, int bytes) { return shared_asked_for = bytes, 0; }
int cuLaunchKernel(const char* name, int gx, int gy, int gz, int bx, int by, int bz, int shared) {
    if (setting("FAKE_STATIC_SHARED") + shared > 48 << 10 && shared > shared_asked_for) return INVALID_VALUE;
    if (!strcmp(name, "slow") && setting("FAKE_WATCHDOG")) return LAUNCH_TIMEOUT;
    lines_held += !strcmp(name, "say");
    return note(name), queue(strcmp(name, "slow") ? 0 : setting("FAKE_SLOW_MS") / 1e3);
}
SUCCEEDS(cuInit) SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuMemsetD8Async)

// NVRTC.
int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* list) { return *list = 90, 0; }
int nvrtcGetCUBINSize(void* program, size_t* size) { return *size = 1, 0; }
int nvrtcGetLoweredName(void* program, const char* name, const char** lowered) { return *lowered = name, 0; }
SUCCEEDS(nvrtcCreateProgram) SUCCEEDS(nvrtcAddNameExpression) SUCCEEDS(nvrtcCompileProgram) SUCCEEDS(nvrtcGetCUBIN) SUCCEEDS(nvrtcDestroyProgram)

// cuBLAS, at 20 thousand million multiplications a second.
int cublasCreate_v2() { return !has_room(); }
int cublasGemmEx(void* handle, int a, int b, int m, int n, int k) { return note("gemm"), queue((double)m * n * k / 2e10); }
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSetMathMode)

// cuFFT.
int cufftMakePlanMany64() { return setting("FAKE_FFT_ERROR") ? setting("FAKE_FFT_ERROR") : has_room() ? 0 : OUT_OF_MEMORY; }
int cufftExecZ2Z() { return note("fft"), 0; }
SUCCEEDS(cufftCreate) SUCCEEDS(cufftDestroy) SUCCEEDS(cufftSetAutoAllocation) SUCCEEDS(cufftSetStream) SUCCEEDS(cufftSetWorkArea)

// cuSOLVER, whose batched iterations give up on the second matrix. Integers and pointers take a word each.
static void* argument(int number, va_list arguments) {
    while (--number > 0) va_arg(arguments, void*);
    return va_arg(arguments, void*);
}
#define BATCHED(name, info_place)                                  \
    int name(void* handle, ...) {                                  \
        va_list arguments;                                         \
        va_start(arguments, handle);                               \
        int* infos = argument(info_place, arguments);              \
        const int count = (int)(size_t)argument(2, arguments);     \
        for (int i = 0; i < count; i++) infos[i] = i == 1;         \
        return note("batched"), 0;                                 \
    }
#define SINGLE(name, info_place)                                   \
    int name(void* handle, ...) {                                  \
        va_list arguments;                                         \
        va_start(arguments, handle);                               \
        *(int*)argument(info_place, arguments) = 0;                \
        return note("single"), 0;                                  \
    }
BATCHED(cusolverDnDgesvdjBatched, 13) BATCHED(cusolverDnDsyevjBatched, 9) SINGLE(cusolverDnXgesvd, 22) SINGLE(cusolverDnXsyevd, 15)
SUCCEEDS(cusolverDnCreate) SUCCEEDS(cusolverDnSetStream) SUCCEEDS(cusolverDnCreateParams)
SUCCEEDS(cusolverDnCreateGesvdjInfo) SUCCEEDS(cusolverDnDestroyGesvdjInfo) SUCCEEDS(cusolverDnDgesvdjBatched_bufferSize)
SUCCEEDS(cusolverDnCreateSyevjInfo) SUCCEEDS(cusolverDnDestroySyevjInfo) SUCCEEDS(cusolverDnDsyevjBatched_bufferSize)
SUCCEEDS(cusolverDnXgesvd_bufferSize) SUCCEEDS(cusolverDnXsyevd_bufferSize)
