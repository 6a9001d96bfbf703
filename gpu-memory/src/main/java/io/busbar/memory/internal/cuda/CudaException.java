package io.busbar.memory.internal.cuda;

/** A CUDA call failed, GPU work did not end in time, or there is no GPU. */
public final class CudaException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public CudaException(String message) {
    super(message);
  }

  public CudaException(String message, Throwable cause) {
    super(message, cause);
  }
}
