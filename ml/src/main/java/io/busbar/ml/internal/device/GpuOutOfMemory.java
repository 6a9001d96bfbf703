package io.busbar.ml.internal.device;

/** Thrown when a step cannot get the device memory or the pinned memory that it needs. */
final class GpuOutOfMemory extends RuntimeException {
  private static final long serialVersionUID = 1;
}
