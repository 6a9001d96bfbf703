package io.busbar.memory.internal.cuda;

/** JNA bindings for the cuBLAS functions that Busbar uses. Its matrices are column-major. */
final class LibCublas {
  static final String[] FILES = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
  static final int FILL_UPPER = 1;

  private LibCublas() {}

  static native int cublasCreate_v2(long[] handle);

  static native int cublasDestroy_v2(long handle);

  static native int cublasSetStream_v2(long handle, long stream);

  static native int cublasDgemm_v2(
      long handle,
      int transposeA,
      int transposeB,
      int m,
      int n,
      int k,
      double[] alpha,
      long a,
      int strideA,
      long b,
      int strideB,
      double[] beta,
      long c,
      int strideC);

  static native int cublasDsyrk_v2(
      long handle,
      int fill,
      int transpose,
      int n,
      int k,
      double[] alpha,
      long a,
      int strideA,
      double[] beta,
      long c,
      int strideC);
}
