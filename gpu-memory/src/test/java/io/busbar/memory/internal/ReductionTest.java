package io.busbar.memory.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.DataType;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Random;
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
    Integer.MAX_VALUE,
    Long.MAX_VALUE
  };

  private final Pool host = new Pool(SlabSource.HOST, 1 << 20, Long.MAX_VALUE);

  @ParameterizedTest
  @EnumSource(DataType.class)
  void theCpuGivesJavasResults(DataType type) {
    checkAllOperators(type, host, new HostReduction()::reduce);
  }

  @ParameterizedTest
  @EnumSource(DataType.class)
  void theKernelsGiveJavasResults(DataType type) {
    assumeTrue(Files.exists(Path.of("/dev/nvidiactl")), "needs a GPU");
    try (Gpu gpu = new Gpu(NativeCudaDriver.open(0), Duration.ofSeconds(30));
        GpuStream stream = gpu.newStream()) {
      checkAllOperators(type, gpu.devicePool(), stream::reduce);
    }
  }

  @Test
  void theShippedPtxComesFromTheCurrentSource() throws Exception {
    byte[] source = Files.readAllBytes(Path.of("src/main/cuda/reduce.cu"));
    assertThat(Path.of("src/main/resources/io/busbar/memory/internal/reduce.ptx"))
        .content()
        .as("run src/main/cuda/build-ptx")
        .contains(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(source)));
  }

  private interface Reduction {
    void apply(Operator operator, DataType type, PooledBuffer target, PooledBuffer operand);
  }

  private static void checkAllOperators(DataType type, Pool pool, Reduction reduction) {
    Random random = new Random(1);
    for (Operator operator : Operator.values()) {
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
            reduction.apply(operator, type, target, operand);
            target.read(0, result.array());
          }
          for (int i = 0; i < count; i++) {
            Object expected = expected(operator, type, a, b);
            Object actual = next(type, result);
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
              : random.nextGaussian() * 1e6;
      switch (type) {
        case INT -> bytes.putInt((int) value);
        case LONG -> bytes.putLong((long) value);
        case FLOAT -> bytes.putFloat((float) value);
        case DOUBLE -> bytes.putDouble(value);
      }
    }
    return bytes.flip();
  }

  private static Number next(DataType type, ByteBuffer bytes) {
    return switch (type) {
      case INT -> bytes.getInt();
      case LONG -> bytes.getLong();
      case FLOAT -> bytes.getFloat();
      case DOUBLE -> bytes.getDouble();
    };
  }

  private static Number expected(
      Operator operator, DataType type, ByteBuffer left, ByteBuffer right) {
    Number a = next(type, left);
    Number b = next(type, right);
    long whole =
        switch (operator) {
          case SUM -> a.longValue() + b.longValue();
          case MIN -> Math.min(a.longValue(), b.longValue());
          case MAX -> Math.max(a.longValue(), b.longValue());
        };
    // A sum of two floats is exact enough in a double to round to the same float.
    double real =
        switch (operator) {
          case SUM -> a.doubleValue() + b.doubleValue();
          case MIN -> Math.min(a.doubleValue(), b.doubleValue());
          case MAX -> Math.max(a.doubleValue(), b.doubleValue());
        };
    return switch (type) {
      case INT -> (int) whole;
      case LONG -> whole;
      case FLOAT -> (float) real;
      case DOUBLE -> real;
    };
  }
}
