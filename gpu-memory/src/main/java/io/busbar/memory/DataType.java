package io.busbar.memory;

/** The type of a buffer's elements, which are stored in the machine's byte order. */
public enum DataType {
  INT(Integer.BYTES),
  LONG(Long.BYTES),
  FLOAT(Float.BYTES),
  DOUBLE(Double.BYTES),
  /** Signed, as in Java. */
  BYTE(Byte.BYTES),
  /** IEEE 754's 16-bit format. */
  HALF(Short.BYTES),
  /** The upper 16 bits of a float. */
  BFLOAT16(Short.BYTES);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  /** Returns the size of one element. */
  public int bytes() {
    return bytes;
  }
}
