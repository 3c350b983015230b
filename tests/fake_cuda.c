// Stands in for libcuda or libnvrtc. Its -D options choose the behaviour.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifndef LAUNCH
#define LAUNCH 0
#endif

#ifdef DRIVER
int cuInit(unsigned flags) { INIT; }
int cuDriverGetVersion(int* version) { return *version = CEILING, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int index) { return *device = index, 0; }
int cuDeviceGetName(char* name, int length, int device) { return strcpy(name, "Fake <b>\xb2\xe2</b>"), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = 1 << 30, 0; }
int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = *total = 1 << 30, 0; }
// Attributes 75 and 76 are the compute capability.
int cuDeviceGetAttribute(int* value, int which, int device) { return *value = which == 75 ? CARD / 10 : which == 76 ? CARD % 10 : 32, 0; }
int cuLaunchKernel() { return LAUNCH; }
int cuGetErrorName(int code, const char** name) { return *name = code == 4321 ? "CUDA_ERROR_FUTURE" : 0, !*name; }
int cuGetErrorString(int code, const char** text) { return *text = code == 4321 ? "a fault of the future" : 0, !*text; }
int cuMemcpyDtoH_v2(unsigned* to, size_t from, size_t bytes) {
    for (unsigned i = 0; i < bytes / 4; i++) to[i] = i * SQUARE;
    return 0;
}
#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuDevicePrimaryCtxRetain) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuModuleLoadData) SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuMemAlloc_v2) SUCCEEDS(cuMemFree_v2) SUCCEEDS(cuModuleUnload)
#endif

#ifdef NVRTC
static const int archs[] = {NVRTC == 12 ? 50 : 75, NVRTC == 12 ? 61 : 80, 86, 90};
int nvrtcVersion(int* major, int* minor) { return *major = NVRTC, *minor = 0, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 4, 0; }
int nvrtcGetSupportedArchs(int* list) { return memcpy(list, archs, sizeof archs), 0; }
int nvrtcCompileProgram() { return COMPILE; }
int nvrtcGetCUBINSize(void* program, size_t* size) { return *size = 1, 0; }
int nvrtcGetPTXSize(void* program, size_t* size) { return *size = 1, 0; }
#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(nvrtcCreateProgram) SUCCEEDS(nvrtcDestroyProgram) SUCCEEDS(nvrtcGetCUBIN) SUCCEEDS(nvrtcGetPTX)
#endif
