package io.busbar.memory.internal.cuda;

import io.busbar.memory.internal.NativeBindings;

/**
 * JNA bindings for the CUDA driver API. Handles and pointers are passed as longs. The driver must
 * have all these functions; the newest of them came with CUDA 11.4.
 */
final class LibCuda {
  static final int SUCCESS = 0;
  static final int ERROR_OUT_OF_MEMORY = 2;
  static final int ERROR_NOT_READY = 600;

  static final int HOST_MEMORY_FOR_ALL_GPUS_AND_KERNELS = 1 | 2;
  static final int IPC_ENABLE_PEER_ACCESS = 1;
  static final int STREAM_NON_BLOCKING = 1;
  static final int EVENT_DISABLE_TIMING = 2;
  static final int MEMORY_TYPE_DEVICE = 2;
  static final int UUID_BYTES = 16;
  static final int IPC_HANDLE_BYTES = 64;

  /**
   * CUpointer_attribute values: memory type, device ordinal, buffer id, whether CUDA IPC can share
   * it, range start and range size.
   */
  static final int[] POINTER_ATTRIBUTES = {2, 9, 7, 10, 11, 12};

  static final int ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
  static final int ATTRIBUTE_PCI_BUS = 33;
  static final int ATTRIBUTE_PCI_DEVICE = 34;
  static final int ATTRIBUTE_PCI_DOMAIN = 50;
  static final int ATTRIBUTE_FLUSH_WRITES_OPTIONS = 117;
  static final int ATTRIBUTE_WRITES_ORDERING = 118;
  static final int FLUSH_OPTION_HOST = 1;
  static final int FLUSH_TARGET_CURRENT_CONTEXT = 0;

  /**
   * Means "visible to the owning device's kernels", both as a write ordering and as a flush scope.
   */
  static final int TO_OWNER = 100;

  private static boolean loaded;

  private LibCuda() {}

  static synchronized void load() {
    if (!loaded) {
      NativeBindings.bind(LibCuda.class, "libcuda.so.1");
      loaded = true;
    }
  }

  static native int cuInit(int flags);

  static native int cuGetErrorName(int error, long[] name);

  static native int cuDeviceGetCount(int[] count);

  static native int cuDeviceGet(int[] device, int ordinal);

  static native int cuDeviceGetName(byte[] name, int length, int device);

  /** Unlike version 1, this returns a MIG instance's UUID rather than its parent GPU's. */
  static native int cuDeviceGetUuid_v2(byte[] uuid, int device);

  static native int cuIpcGetMemHandle(byte[] handle, long address);

  /**
   * The C function takes the 64-byte handle by value, which the x86-64 ABI passes on the stack.
   * Four dummy arguments fill the remaining registers, so that the handle's eight words land there.
   */
  static native int cuIpcOpenMemHandle_v2(
      long[] address,
      int flags,
      long third,
      long fourth,
      long fifth,
      long sixth,
      long handle0,
      long handle1,
      long handle2,
      long handle3,
      long handle4,
      long handle5,
      long handle6,
      long handle7);

  static native int cuIpcCloseMemHandle(long address);

  static native int cuDeviceCanAccessPeer(int[] can, int device, int peer);

  static native int cuCtxEnablePeerAccess(long peerContext, int flags);

  static native int cuMemGetInfo_v2(long[] free, long[] total);

  static native int cuMemHostGetDevicePointer_v2(long[] address, long pinned, int flags);

  static native int cuDeviceGetAttribute(int[] value, int attribute, int device);

  static native int cuDevicePrimaryCtxRetain(long[] context, int device);

  static native int cuDevicePrimaryCtxRelease_v2(int device);

  static native int cuDevicePrimaryCtxGetState(int device, int[] flags, int[] active);

  static native int cuCtxPushCurrent_v2(long context);

  static native int cuCtxPopCurrent_v2(long popped);

  static native int cuMemAlloc_v2(long[] address, long bytes);

  static native int cuMemFree_v2(long address);

  static native int cuMemHostAlloc(long[] address, long bytes, int flags);

  static native int cuMemFreeHost(long address);

  static native int cuMemHostRegister_v2(long address, long bytes, int flags);

  static native int cuMemHostUnregister(long address);

  static native int cuDeviceTotalMem_v2(long[] bytes, int device);

  static native int cuPointerGetAttributes(
      int count, int[] attributes, long[] values, long address);

  static native int cuMemcpyAsync(long to, long from, long bytes, long stream);

  static native int cuStreamCreate(long[] stream, int flags);

  static native int cuStreamDestroy_v2(long stream);

  static native int cuStreamWaitEvent(long stream, long event, int flags);

  static native int cuEventCreate(long[] event, int flags);

  static native int cuEventDestroy_v2(long event);

  static native int cuEventRecord(long event, long stream);

  static native int cuEventQuery(long event);

  static native int cuEventElapsedTime(float[] milliseconds, long start, long end);

  static native int cuModuleLoadData(long[] module, String ptx);

  static native int cuModuleUnload(long module);

  static native int cuModuleGetFunction(long[] function, long module, String name);

  static native int cuLaunchKernel(
      long function,
      int gridX,
      int gridY,
      int gridZ,
      int blockX,
      int blockY,
      int blockZ,
      int sharedBytes,
      long stream,
      long parameters,
      long extra);

  static native int cuFlushGPUDirectRDMAWrites(int target, int scope);
}
