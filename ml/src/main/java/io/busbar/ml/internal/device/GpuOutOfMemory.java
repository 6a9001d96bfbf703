package io.busbar.ml.internal.device;

/** The GPU has no memory for a step. */
final class GpuOutOfMemory extends RuntimeException {
  private static final long serialVersionUID = 1;
}
