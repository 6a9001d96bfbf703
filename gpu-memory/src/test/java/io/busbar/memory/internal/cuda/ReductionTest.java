package io.busbar.memory.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import io.busbar.memory.internal.reduction.HalfFloats;
import io.busbar.memory.internal.reduction.HostReduction;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ReductionTest {
  private static final double[] SPECIAL = {
    Double.NaN,
    0.0,
    -0.0,
    Double.POSITIVE_INFINITY,
    Float.MIN_VALUE,
    6e-8,
    65504,
    Integer.MAX_VALUE,
    Long.MAX_VALUE
  };
  private static final int DIVISOR = 7;

  private final BufferPool host = new BufferPool(SlabSource.HOST, 1 << 20, Long.MAX_VALUE);

  @ParameterizedTest
  @EnumSource(DataType.class)
  void theCpuGivesJavasResults(DataType type) {
    HostReduction reduction = new HostReduction();
    checkAllOperators(
        type,
        host,
        (operator, target, operand) -> {
          if (operator == null) {
            reduction.divide(type, null, target.address(), target.length(), DIVISOR);
          } else {
            reduction.reduce(
                operator, type, null, target.address(), operand.address(), target.length(), 1);
          }
        });
  }

  @ParameterizedTest
  @EnumSource(DataType.class)
  void aDivisionInTheReductionGivesTheBitsOfOneAfterIt(DataType type) {
    HostReduction reduction = new HostReduction();
    Random random = new Random(1);
    byte[] inOnePass = numbers(type, 70_001, random).array();
    byte[] inTwo = inOnePass.clone();
    long start = RawMemory.baseOf(inTwo);
    int bytes = inTwo.length;
    try (var operand = host.allocate(bytes)) {
      operand.copyFrom(0, numbers(type, 70_001, random));
      reduction.reduce(
          ElementwiseOp.SUM, type, inOnePass, start, operand.address(), bytes, DIVISOR);
      reduction.reduce(ElementwiseOp.SUM, type, inTwo, start, operand.address(), bytes, 1);
    }
    reduction.divide(type, inTwo, start, bytes, DIVISOR);

    assertThat(Arrays.mismatch(inOnePass, inTwo)).isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource(DataType.class)
  void theKernelsGiveJavasResults(DataType type) {
    assumeTrue(TestGpus.REAL, "needs a GPU: run bin/busbar test --gpu");
    try (Gpu gpu = TestGpus.open();
        GpuStream stream = gpu.newStream()) {
      checkAllOperators(
          type,
          gpu.devicePool(),
          (operator, target, operand) -> {
            if (operator == null) {
              stream.divide(type, target, DIVISOR);
            } else {
              stream.reduce(operator, type, target, operand);
            }
          });
    }
  }

  @ParameterizedTest
  @EnumSource(DataType.class)
  void theCombineKernelGivesJavasResults(DataType type) {
    try (Gpu gpu = new Gpu(TestGpus.realDriver(), Duration.ofSeconds(30));
        GpuStream stream = gpu.newStream()) {
      checkAllOperators(
          type,
          gpu.devicePool(),
          (operator, target, operand) -> {
            long[] both = {target.address(), operand.address()};
            long count = target.length() / type.bytes();
            if (operator == null) {
              stream.combine(ElementwiseOp.SUM, type, Arrays.copyOf(both, 1), both, count, DIVISOR);
            } else {
              stream.combine(operator, type, both, both, count, 1);
            }
            stream.finish();
          });
    }
  }

  @Test
  void theShippedPtxComesFromTheCurrentSource() throws Exception {
    byte[] source = Files.readAllBytes(Path.of("src/main/cuda/reduce.cu"));
    assertThat(Path.of("src/main/resources/io/busbar/memory/internal/cuda/reduce.ptx"))
        .content()
        .as("run dev/build-ptx")
        .contains("\n.version 6.3\n") // Drivers refuse a version that is newer than they are.
        .contains(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(source)));
  }

  @Test
  void everySixteenBitValueConvertsBackAndTiesGoToEven() {
    assertThat(HalfFloats.fromHalf((short) 0x3c00)).isEqualTo(1f);
    assertThat(HalfFloats.fromHalf((short) 0xfbff)).isEqualTo(-65504f);
    assertThat(HalfFloats.fromHalf((short) 1)).isEqualTo(0x1p-24f);
    assertThat(HalfFloats.toHalf(65520f)).isEqualTo((short) 0x7c00);
    assertThat(HalfFloats.fromBfloat16((short) 0x3f80)).isEqualTo(1f);
    for (DataType type : List.of(DataType.HALF, DataType.BFLOAT16)) {
      for (int bits = 0; Float.isFinite(widen(type, bits + 1)); bits++) {
        float tie = (float) (((double) widen(type, bits) + widen(type, bits + 1)) / 2);
        int[] rounded = {
          narrow(type, widen(type, bits)),
          narrow(type, Math.nextDown(tie)),
          narrow(type, tie),
          narrow(type, Math.nextUp(tie))
        };
        assertThat(rounded).isEqualTo(new int[] {bits, bits, bits + bits % 2, bits + 1});
      }
    }
  }

  /** A null operator stands for the division. */
  private interface Reduction {
    void apply(ElementwiseOp operator, PooledBuffer target, PooledBuffer operand);
  }

  private static void checkAllOperators(DataType type, BufferPool pool, Reduction reduction) {
    Random random = new Random(1);
    List<ElementwiseOp> operators =
        new ArrayList<>(
            Stream.of(ElementwiseOp.values()).filter(op -> op.appliesTo(type)).toList());
    operators.add(null);
    for (ElementwiseOp operator : operators) {
      for (int count : new int[] {0, 1, 3, 2049, 70_001}) {
        for (int skew = 0; skew < 4; skew++) {
          ByteBuffer a = numbers(type, count, random);
          ByteBuffer b = numbers(type, count, random);
          ByteBuffer result = ByteBuffer.allocate(a.capacity()).order(ByteOrder.nativeOrder());
          try (var first = pool.allocate(a.capacity() + 8L);
              var second = pool.allocate(a.capacity() + 8L);
              var target = first.slice((long) (skew & 1) * type.bytes(), a.capacity());
              var operand = second.slice((long) (skew >> 1) * type.bytes(), a.capacity())) {
            target.copyFrom(0, a);
            operand.copyFrom(0, b);
            reduction.apply(operator, target, operand);
            target.read(0, result.array());
          }
          for (int i = 0; i < count; i++) {
            Number expected = expected(operator, type, next(type, a), next(type, b));
            Number actual = next(type, result);
            if (!actual.equals(expected)) {
              assertThat(actual).as("%s of %d at %d", operator, count, i).isEqualTo(expected);
            }
          }
        }
      }
    }
  }

  private static ByteBuffer numbers(DataType type, int count, Random random) {
    ByteBuffer bytes = ByteBuffer.allocate(count * type.bytes()).order(ByteOrder.nativeOrder());
    for (int i = 0; i < count; i++) {
      double value =
          random.nextBoolean()
              ? SPECIAL[random.nextInt(SPECIAL.length)]
              : random.nextGaussian() * (type.bytes() == 2 ? 100 : 1e6);
      switch (type) {
        case BYTE -> bytes.put((byte) value);
        case INT -> bytes.putInt((int) value);
        case LONG -> bytes.putLong((long) value);
        case FLOAT -> bytes.putFloat((float) value);
        case DOUBLE -> bytes.putDouble(value);
        case HALF, BFLOAT16 -> bytes.putShort(narrow(type, (float) value));
      }
    }
    return bytes.flip();
  }

  private static Number next(DataType type, ByteBuffer bytes) {
    return switch (type) {
      case BYTE -> bytes.get();
      case INT -> bytes.getInt();
      case LONG -> bytes.getLong();
      case FLOAT -> bytes.getFloat();
      case DOUBLE -> bytes.getDouble();
      case HALF, BFLOAT16 -> widen(type, bytes.getShort());
    };
  }

  private static Number expected(ElementwiseOp operator, DataType type, Number a, Number b) {
    long x = a.longValue();
    long y = b.longValue();
    long whole =
        operator == null
            ? x / DIVISOR
            : switch (operator) {
              case SUM -> x + y;
              case PRODUCT -> x * y;
              case MIN -> Math.min(x, y);
              case MAX -> Math.max(x, y);
              case AND -> x & y;
              case OR -> x | y;
              case XOR -> x ^ y;
            };
    // An operation on two floats is exact enough in a double to round to the same float.
    double real =
        operator == null
            ? a.doubleValue() / DIVISOR
            : switch (operator) {
              case PRODUCT -> a.doubleValue() * b.doubleValue();
              case MIN -> Math.min(a.doubleValue(), b.doubleValue());
              case MAX -> Math.max(a.doubleValue(), b.doubleValue());
              default -> a.doubleValue() + b.doubleValue();
            };
    return switch (type) {
      case BYTE -> (byte) whole;
      case INT -> (int) whole;
      case LONG -> whole;
      case FLOAT -> (float) real;
      case DOUBLE -> real;
      case HALF, BFLOAT16 -> widen(type, narrow(type, (float) real));
    };
  }

  private static float widen(DataType type, int bits) {
    return type == DataType.HALF
        ? HalfFloats.fromHalf((short) bits)
        : HalfFloats.fromBfloat16((short) bits);
  }

  private static short narrow(DataType type, float value) {
    return type == DataType.HALF ? HalfFloats.toHalf(value) : HalfFloats.toBfloat16(value);
  }
}
