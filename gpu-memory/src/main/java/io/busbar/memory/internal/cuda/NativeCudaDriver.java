package io.busbar.memory.internal.cuda;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.NativeBindings;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntSupplier;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The {@link CudaDriver} of a real GPU. It uses the primary context, as UCX and cuDF do. */
public final class NativeCudaDriver implements CudaDriver {
  private static final int THREADS_PER_BLOCK = 256;
  private static final int BLOCKS_PER_MULTIPROCESSOR = 32;
  private static final int BYTES_PER_LOAD = 16;
  private static final int KERNEL_PARAMETERS = 8 + 2 * MAX_COMBINED;

  /**
   * Pops the context. The status is ignored: after a push this fails only if CUDA has shut down.
   */
  private static final Scope POP = () -> LibCuda.cuCtxPopCurrent_v2(0);

  /** A kernel's parameters, followed by a pointer to each. */
  private static final ThreadLocal<ByteBuffer> PARAMETERS =
      ThreadLocal.withInitial(NativeCudaDriver::newParameters);

  private final int device;
  private final int maxBlocks;
  private final RemoteWrites remoteWrites;
  private final GpuLinearAlgebra algebra = new GpuLinearAlgebra(this);
  private final Map<String, Long> modules = new ConcurrentHashMap<>();
  private final Map<Kernel, Long> kernels = new ConcurrentHashMap<>();

  /**
   * Retained on first use, because a context takes GPU memory and, in exclusive mode, locks other
   * processes out.
   */
  private volatile long context;

  private NativeCudaDriver(int device) {
    this.device = device;
    maxBlocks = attribute(LibCuda.ATTRIBUTE_MULTIPROCESSOR_COUNT) * BLOCKS_PER_MULTIPROCESSOR;
    if (attribute(LibCuda.ATTRIBUTE_WRITES_ORDERING) >= LibCuda.TO_OWNER) {
      remoteWrites = RemoteWrites.ORDERED;
    } else if ((attribute(LibCuda.ATTRIBUTE_FLUSH_WRITES_OPTIONS) & LibCuda.FLUSH_OPTION_HOST)
        != 0) {
      remoteWrites = RemoteWrites.FLUSHED;
    } else {
      remoteWrites = RemoteWrites.UNSAFE;
    }
  }

  private static ByteBuffer newParameters() {
    ByteBuffer parameters =
        ByteBuffer.allocateDirect(2 * KERNEL_PARAMETERS * Long.BYTES)
            .order(ByteOrder.nativeOrder());
    for (int i = 0; i < KERNEL_PARAMETERS; i++) {
      parameters.putLong(
          (KERNEL_PARAMETERS + i) * Long.BYTES,
          RawMemory.addressOf(parameters) + (long) i * Long.BYTES);
    }
    return parameters;
  }

  /**
   * Opens the GPU with that CUDA ordinal, or throws a {@link CudaException} that says why it
   * cannot.
   */
  public static CudaDriver open(int ordinal) {
    int count = count();
    if (ordinal < 0 || ordinal >= count) {
      throw new CudaException("there is no GPU " + ordinal + "; this process sees " + count);
    }
    return at(ordinal);
  }

  /** Returns the GPUs that this process sees, in CUDA's order. It creates no context. */
  public static List<VisibleGpu> visible() {
    return IntStream.range(0, count())
        .mapToObj(NativeCudaDriver::at)
        .map(gpu -> new VisibleGpu(HexFormat.of().formatHex(gpu.uuid()), gpu.pciAddress()))
        .toList();
  }

  private static int count() {
    try {
      LibCuda.load();
    } catch (LinkageError e) {
      throw new CudaException(
          "NVIDIA's driver (libcuda.so.1, for CUDA 11.4 or later) cannot be loaded", e);
    }
    check("cuInit", LibCuda.cuInit(0));
    int[] count = new int[1];
    check("cuDeviceGetCount", LibCuda.cuDeviceGetCount(count));
    return count[0];
  }

  private static NativeCudaDriver at(int ordinal) {
    int[] device = new int[1];
    check("cuDeviceGet", LibCuda.cuDeviceGet(device, ordinal));
    return new NativeCudaDriver(device[0]);
  }

  private long pciAddress() {
    return (long) attribute(LibCuda.ATTRIBUTE_PCI_DOMAIN) << 16
        | attribute(LibCuda.ATTRIBUTE_PCI_BUS) << 8
        | attribute(LibCuda.ATTRIBUTE_PCI_DEVICE);
  }

  @Override
  public String name() {
    byte[] name = new byte[128];
    check("cuDeviceGetName", LibCuda.cuDeviceGetName(name, name.length, device));
    return new String(name, StandardCharsets.UTF_8).split("\0", 2)[0];
  }

  @Override
  public byte[] uuid() {
    byte[] uuid = new byte[LibCuda.UUID_BYTES];
    check("cuDeviceGetUuid", LibCuda.cuDeviceGetUuid_v2(uuid, device));
    return uuid;
  }

  @Override
  public byte[] export(long address) {
    byte[] handle = new byte[LibCuda.IPC_HANDLE_BYTES];
    call("cuIpcGetMemHandle", () -> LibCuda.cuIpcGetMemHandle(handle, address));
    return handle;
  }

  @Override
  public long map(byte[] handle) {
    if (!System.getProperty("os.arch").equals("amd64")) {
      throw new CudaException("Busbar maps another process's device memory only on x86-64");
    }
    long[] h = new long[LibCuda.IPC_HANDLE_BYTES / Long.BYTES];
    ByteBuffer.wrap(handle).order(ByteOrder.nativeOrder()).asLongBuffer().get(h);
    int flags = LibCuda.IPC_ENABLE_PEER_ACCESS;
    return createInContext(
        "cuIpcOpenMemHandle",
        out ->
            LibCuda.cuIpcOpenMemHandle_v2(
                out, flags, 0, 0, 0, 0, h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7]));
  }

  @Override
  public void unmap(long address) {
    call("cuIpcCloseMemHandle", () -> LibCuda.cuIpcCloseMemHandle(address));
  }

  @Override
  public long devicePointerOf(long pinned) {
    return createInContext(
        "cuMemHostGetDevicePointer", out -> LibCuda.cuMemHostGetDevicePointer_v2(out, pinned, 0));
  }

  /**
   * Errors are ignored: either a library has already enabled access, or CUDA will copy through the
   * host.
   */
  @Override
  public void enablePeerAccess(CudaDriver peer) {
    int[] can = new int[1];
    if (peer instanceof NativeCudaDriver other
        && LibCuda.cuDeviceCanAccessPeer(can, device, other.device) == LibCuda.SUCCESS
        && can[0] != 0) {
      long peerContext = other.retainContext();
      inContext(() -> LibCuda.cuCtxEnablePeerAccess(peerContext, 0));
    }
  }

  @Override
  public long freeMemory() {
    return createInContext("cuMemGetInfo", out -> LibCuda.cuMemGetInfo_v2(out, new long[1]));
  }

  @Override
  public long totalMemory() {
    return create("cuDeviceTotalMem", out -> LibCuda.cuDeviceTotalMem_v2(out, device));
  }

  @Override
  public @Nullable DeviceAllocation allocationAt(long address) {
    int[] attributes = LibCuda.POINTER_ATTRIBUTES;
    // Each attribute gets a zeroed long, of which CUDA fills the low bytes.
    ByteBuffer values =
        ByteBuffer.allocateDirect(attributes.length * Long.BYTES).order(ByteOrder.nativeOrder());
    long[] pointers = new long[attributes.length];
    Arrays.setAll(pointers, i -> RawMemory.addressOf(values) + (long) i * Long.BYTES);
    call(
        "cuPointerGetAttributes",
        () -> LibCuda.cuPointerGetAttributes(attributes.length, attributes, pointers, address));
    if (values.getLong() != LibCuda.MEMORY_TYPE_DEVICE || values.getLong() != device) {
      return null;
    }
    long id = values.getLong();
    boolean shareable = values.getLong() != 0;
    return new DeviceAllocation(id, values.getLong(), values.getLong(), shareable);
  }

  @Override
  public boolean pin(long address, long bytes) {
    int flags = LibCuda.HOST_MEMORY_FOR_ALL_GPUS_AND_KERNELS;
    return inContext(() -> LibCuda.cuMemHostRegister_v2(address, bytes, flags)) == LibCuda.SUCCESS;
  }

  @Override
  public void unpin(long address) {
    call("cuMemHostUnregister", () -> LibCuda.cuMemHostUnregister(address));
  }

  @Override
  public Scope enter() {
    long known = context;
    check("cuCtxPushCurrent", LibCuda.cuCtxPushCurrent_v2(known != 0 ? known : retainContext()));
    return POP;
  }

  @Override
  public boolean hasContext() {
    int[] active = new int[1];
    return LibCuda.cuDevicePrimaryCtxGetState(device, new int[1], active) == LibCuda.SUCCESS
        && active[0] != 0;
  }

  private synchronized long retainContext() {
    if (context == 0) {
      context =
          create("cuDevicePrimaryCtxRetain", out -> LibCuda.cuDevicePrimaryCtxRetain(out, device));
    }
    return context;
  }

  @Override
  public long allocate(MemoryKind kind, long bytes) {
    long[] address = new long[1];
    int status =
        inContext(
            () ->
                kind == MemoryKind.DEVICE
                    ? LibCuda.cuMemAlloc_v2(address, bytes)
                    : LibCuda.cuMemHostAlloc(
                        address, bytes, LibCuda.HOST_MEMORY_FOR_ALL_GPUS_AND_KERNELS));
    if (status == LibCuda.ERROR_OUT_OF_MEMORY) {
      return 0;
    }
    check("Allocating " + kind + " memory", status);
    return address[0];
  }

  @Override
  public void free(MemoryKind kind, long address) {
    call(
        "Freeing " + kind + " memory",
        () ->
            kind == MemoryKind.DEVICE
                ? LibCuda.cuMemFree_v2(address)
                : LibCuda.cuMemFreeHost(address));
  }

  @Override
  public long createStream() {
    return createInContext(
        "cuStreamCreate", out -> LibCuda.cuStreamCreate(out, LibCuda.STREAM_NON_BLOCKING));
  }

  @Override
  public void destroyStream(long stream) {
    algebra.forget(stream);
    call("cuStreamDestroy", () -> LibCuda.cuStreamDestroy_v2(stream));
  }

  @Override
  public long createEvent(boolean timed) {
    return createInContext(
        "cuEventCreate",
        out -> LibCuda.cuEventCreate(out, timed ? 0 : LibCuda.EVENT_DISABLE_TIMING));
  }

  @Override
  public void destroyEvent(long event) {
    call("cuEventDestroy", () -> LibCuda.cuEventDestroy_v2(event));
  }

  @Override
  public void record(long event, long stream) {
    call("cuEventRecord", () -> LibCuda.cuEventRecord(event, stream));
  }

  @Override
  public boolean isFinished(long event) {
    int status = inContext(() -> LibCuda.cuEventQuery(event));
    if (status == LibCuda.ERROR_NOT_READY) {
      return false;
    }
    check("Work on the GPU", status);
    return true;
  }

  @Override
  public long elapsedNanos(long start, long end) {
    float[] milliseconds = new float[1];
    call("cuEventElapsedTime", () -> LibCuda.cuEventElapsedTime(milliseconds, start, end));
    return (long) (milliseconds[0] * 1e6);
  }

  @Override
  public void waitFor(long stream, long event) {
    call("cuStreamWaitEvent", () -> LibCuda.cuStreamWaitEvent(stream, event, 0));
  }

  @Override
  public void copy(long from, long to, long bytes, long stream) {
    call("cuMemcpyAsync", () -> LibCuda.cuMemcpyAsync(to, from, bytes, stream));
  }

  @Override
  public void reduce(
      ElementwiseOp operator, DataType type, long target, long operand, long count, long stream) {
    // Bitwise operators do not depend on the element type, so the byte kernel serves all types.
    if (operator.isBitwise()) {
      launch(operator.name(), DataType.BYTE, target, operand, count * type.bytes(), stream);
    } else {
      launch(operator.name(), type, target, operand, count, stream);
    }
  }

  @SuppressWarnings("EnumOrdinal") // reduce.cu declares the operators in the same order.
  @Override
  public void combine(
      ElementwiseOp operator,
      DataType type,
      long[] operands,
      long[] targets,
      long count,
      int divisor,
      long stream) {
    Objects.checkIndex(Math.max(operands.length, targets.length) - 1, MAX_COMBINED);
    long[] arguments =
        Stream.of(
                new long[] {count, operator.ordinal(), divisor, operands.length, targets.length},
                Arrays.copyOf(operands, MAX_COMBINED),
                targets)
            .flatMapToLong(LongStream::of)
            .toArray();
    launch(kernelFor("combine", type), count * type.bytes() / BYTES_PER_LOAD, arguments, stream);
  }

  @Override
  public void divide(DataType type, long target, int divisor, long count, long stream) {
    launch("divide", type, target, divisor, count, stream);
  }

  private void launch(
      String operator, DataType type, long target, long operand, long count, long stream) {
    launch(
        kernelFor(operator, type),
        count * type.bytes() / BYTES_PER_LOAD,
        new long[] {target, operand, count},
        stream);
  }

  private static Kernel kernelFor(String work, DataType type) {
    String name = ("busbar_" + work + "_" + type).toLowerCase(Locale.ROOT);
    return new Kernel(NativeCudaDriver.class, "reduce.ptx", name);
  }

  @Override
  public void launch(Kernel kernel, long threads, long[] arguments, long stream) {
    Objects.checkFromToIndex(0, arguments.length, KERNEL_PARAMETERS);
    long module =
        modules.computeIfAbsent(
            kernel.resource(),
            file ->
                createInContext(
                    "Loading " + file, out -> LibCuda.cuModuleLoadData(out, kernel.ptx())));
    long function =
        kernels.computeIfAbsent(
            kernel,
            same ->
                createInContext(
                    kernel.name(), out -> LibCuda.cuModuleGetFunction(out, module, kernel.name())));
    int blocks = (int) Math.min(maxBlocks, threads / THREADS_PER_BLOCK + 1);
    ByteBuffer parameters = PARAMETERS.get();
    parameters.asLongBuffer().put(arguments);
    long pointers = RawMemory.addressOf(parameters) + KERNEL_PARAMETERS * Long.BYTES;
    call(
        "cuLaunchKernel",
        () ->
            LibCuda.cuLaunchKernel(
                function, blocks, 1, 1, THREADS_PER_BLOCK, 1, 1, 0, stream, pointers, 0));
  }

  @Override
  public GpuLinearAlgebra algebra() {
    return algebra;
  }

  @Override
  public RemoteWrites remoteWrites() {
    return remoteWrites;
  }

  @Override
  public void flushRemoteWrites() {
    call(
        "cuFlushGPUDirectRDMAWrites",
        () ->
            LibCuda.cuFlushGPUDirectRDMAWrites(
                LibCuda.FLUSH_TARGET_CURRENT_CONTEXT, LibCuda.TO_OWNER));
  }

  @Override
  public synchronized void close() {
    algebra.close();
    for (long module : modules.values()) {
      call("cuModuleUnload", () -> LibCuda.cuModuleUnload(module));
    }
    modules.clear();
    kernels.clear();
    if (context != 0) {
      context = 0; // Releasing twice would drop the reference that cuDF or UCX holds.
      check("cuDevicePrimaryCtxRelease", LibCuda.cuDevicePrimaryCtxRelease_v2(device));
    }
  }

  private int attribute(int attribute) {
    int[] value = new int[1];
    check("cuDeviceGetAttribute", LibCuda.cuDeviceGetAttribute(value, attribute, device));
    return value[0];
  }

  /** Runs a driver call with the primary context current, and returns its status. */
  private int inContext(IntSupplier call) {
    try (Scope ignored = enter()) {
      return call.getAsInt();
    }
  }

  private void call(String what, IntSupplier call) {
    check(what, inContext(call));
  }

  private long createInContext(String what, ToIntFunction<long[]> call) {
    return create(what, out -> inContext(() -> call.applyAsInt(out)));
  }

  private static long create(String what, ToIntFunction<long[]> call) {
    long[] handle = new long[1];
    check(what, call.applyAsInt(handle));
    return handle[0];
  }

  private static void check(String what, int status) {
    if (status != LibCuda.SUCCESS) {
      long[] name = new long[1];
      boolean known = LibCuda.cuGetErrorName(status, name) == LibCuda.SUCCESS;
      throw new CudaException(
          what + " failed: " + (known ? NativeBindings.stringAt(name[0]) : "CUDA error " + status));
    }
  }
}
