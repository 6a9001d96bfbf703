package io.busbar.memory.internal.reduction;

/** Converts the two 16-bit floating-point formats, rounding to nearest and ties to even. */
public final class HalfFloats {
  /** The canonical NaN that every conversion returns, as on a GPU. */
  private static final short NAN = 0x7fff;

  private static final int HALF_INFINITY = 0x7c00;
  private static final int DROPPED_BITS = 13;

  /** The difference between the exponent biases of float and half, in a float's bits. */
  private static final int REBIAS = (127 - 15) << 23;

  private HalfFloats() {}

  public static float fromHalf(short half) {
    int magnitude = half & 0x7fff;
    int bits = magnitude << DROPPED_BITS;
    float value =
        magnitude >= HALF_INFINITY
            ? Float.intBitsToFloat(bits | 0x7f800000)
            : magnitude < 0x400 ? magnitude * 0x1p-24f : Float.intBitsToFloat(bits + REBIAS);
    return half < 0 ? -value : value;
  }

  public static short toHalf(float value) {
    if (Float.isNaN(value)) {
      return NAN;
    }
    int sign = Float.floatToRawIntBits(value) >>> 16 & 0x8000;
    float magnitude = Math.abs(value);
    if (magnitude < 0x1p-14f) {
      return (short) (sign | (int) Math.rint(magnitude * 0x1p24f));
    }
    int bits = Float.floatToRawIntBits(magnitude) - REBIAS;
    return (short) (sign | Math.min(HALF_INFINITY, rounded(bits, DROPPED_BITS)));
  }

  public static float fromBfloat16(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  public static short toBfloat16(float value) {
    return Float.isNaN(value) ? NAN : (short) rounded(Float.floatToRawIntBits(value), 16);
  }

  private static int rounded(int bits, int dropped) {
    return (bits + (1 << (dropped - 1)) - 1 + ((bits >>> dropped) & 1)) >>> dropped;
  }
}
