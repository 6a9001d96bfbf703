// Stands in for NVIDIA's library, so that NativeCudaDriver can be tested without a GPU. It keeps a
// stack of contexts for each thread, as CUDA does, and refuses work outside the primary one. Memory
// is the host's, work ends at once, and kernels do nothing.
//
// It has only functions that CUDA 11.4 has. One that is newer raises the driver that Busbar needs.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, INVALID_CONTEXT = 201, PRIMARY = 1, SECOND = 2, MAX_DEPTH = 16 };

typedef struct { char bytes[56]; int64_t last; } Handle;

static __thread int64_t stack[MAX_DEPTH + 1];
static __thread int depth;
static _Atomic int retained;

#define ANYWHERE(name, parameters, work) int name parameters { work; return SUCCESS; }
#define IN_PRIMARY(name, parameters, work) \
  ANYWHERE(name, parameters, if (stack[depth] != PRIMARY || !retained) return INVALID_CONTEXT; work)

int cuCtxPushCurrent_v2(int64_t context) {
  if (depth == MAX_DEPTH) return INVALID_CONTEXT;
  stack[++depth] = context;
  return SUCCESS;
}

int cuCtxPopCurrent_v2(int64_t* context) {
  if (depth == 0) return INVALID_CONTEXT;
  if (context) *context = stack[depth];
  depth--;
  return SUCCESS;
}

ANYWHERE(cuCtxGetCurrent, (int64_t* context), *context = stack[depth])
ANYWHERE(cuCtxCreate_v2, (int64_t* context), cuCtxPushCurrent_v2(*context = SECOND))
ANYWHERE(cuCtxDestroy_v2, (int64_t context), if (stack[depth] == context) depth--)
ANYWHERE(cuDevicePrimaryCtxRetain, (int64_t* context), *context = PRIMARY; retained++)
ANYWHERE(cuDevicePrimaryCtxRelease_v2, (), retained--)
ANYWHERE(cuDevicePrimaryCtxGetState, (int device, int* flags, int* active), *active = retained > 0)

ANYWHERE(cuInit, (), )
ANYWHERE(cuGetErrorName, (int error, const char** name), *name = "CUDA_ERROR_INVALID_CONTEXT")
ANYWHERE(cuDeviceGetCount, (int* count), *count = 1)
ANYWHERE(cuDeviceGet, (int* device), *device = 0)
ANYWHERE(cuDeviceGetName, (char* name), strcpy(name, "stand-in"))
ANYWHERE(cuDeviceGetUuid_v2, (char* uuid), memset(uuid, 7, 16))
ANYWHERE(cuDeviceGetAttribute, (int* value), *value = 1)
ANYWHERE(cuDeviceCanAccessPeer, (int* can), *can = 0)
ANYWHERE(cuDeviceTotalMem_v2, (int64_t* bytes), *bytes = 1 << 30)

IN_PRIMARY(cuMemAlloc_v2, (void** address, size_t bytes), *address = malloc(bytes))
IN_PRIMARY(cuMemHostAlloc, (void** address, size_t bytes), *address = malloc(bytes))
IN_PRIMARY(cuMemFree_v2, (void* address), free(address))
IN_PRIMARY(cuMemFreeHost, (void* address), free(address))
IN_PRIMARY(cuMemHostRegister_v2, (), )
IN_PRIMARY(cuMemHostUnregister, (), )
IN_PRIMARY(cuPointerGetAttributes, (), )
IN_PRIMARY(cuIpcGetMemHandle, (), )
IN_PRIMARY(cuIpcOpenMemHandle_v2, (int64_t* address, Handle handle, int flags), *address = handle.last + flags)
IN_PRIMARY(cuIpcCloseMemHandle, (), )
IN_PRIMARY(cuCtxEnablePeerAccess, (), )
IN_PRIMARY(cuMemGetInfo_v2, (int64_t* bytes), *bytes = 1 << 30)
IN_PRIMARY(cuMemHostGetDevicePointer_v2, (void** address, void* pinned), *address = pinned)
IN_PRIMARY(cuMemcpyAsync, (void* to, void* from, size_t bytes), memmove(to, from, bytes))
IN_PRIMARY(cuStreamCreate, (int64_t* stream), *stream = 3)
IN_PRIMARY(cuStreamDestroy_v2, (), )
IN_PRIMARY(cuStreamWaitEvent, (), )
IN_PRIMARY(cuEventCreate, (int64_t* event), *event = 4)
IN_PRIMARY(cuEventDestroy_v2, (), )
IN_PRIMARY(cuEventRecord, (), )
IN_PRIMARY(cuEventQuery, (), )
IN_PRIMARY(cuEventElapsedTime, (float* milliseconds), *milliseconds = 1)
IN_PRIMARY(cuModuleLoadData, (int64_t* module), *module = 5)
IN_PRIMARY(cuModuleUnload, (), )
IN_PRIMARY(cuModuleGetFunction, (int64_t* function), *function = 6)
IN_PRIMARY(cuLaunchKernel, (), )
IN_PRIMARY(cuFlushGPUDirectRDMAWrites, (), )
