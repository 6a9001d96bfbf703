package io.busbar.memory.internal.cuda;

/** JNA bindings for the cuSPARSE functions that Busbar uses. */
final class LibCusparse {
  static final String[] FILES = {"libcusparse.so.12", "libcusparse.so.11"};
  static final int INDEX_32 = 2;
  static final int BASE_ZERO = 0;
  static final int DOUBLE = 1;
  static final int BY_COLUMNS = 1;
  static final int BY_ROWS = 2;
  static final int DEFAULT_ALGORITHM = 0;

  private LibCusparse() {}

  static native int cusparseCreate(long[] handle);

  static native int cusparseDestroy(long handle);

  static native int cusparseSetStream(long handle, long stream);

  static native int cusparseCreateCsr(
      long[] matrix,
      long rows,
      long columns,
      long size,
      long starts,
      long indices,
      long values,
      int startType,
      int indexType,
      int base,
      int valueType);

  static native int cusparseDestroySpMat(long matrix);

  static native int cusparseCreateDnMat(
      long[] matrix, long rows, long columns, long stride, long values, int valueType, int order);

  static native int cusparseDestroyDnMat(long matrix);

  static native int cusparseSpMM_bufferSize(
      long handle,
      int transposeA,
      int transposeB,
      double[] alpha,
      long a,
      long b,
      double[] beta,
      long c,
      int type,
      int algorithm,
      long[] bytes);

  static native int cusparseSpMM(
      long handle,
      int transposeA,
      int transposeB,
      double[] alpha,
      long a,
      long b,
      double[] beta,
      long c,
      int type,
      int algorithm,
      long workspace);
}
