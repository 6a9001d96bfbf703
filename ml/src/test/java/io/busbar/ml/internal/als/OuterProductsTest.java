package io.busbar.ml.internal.als;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OuterProductsTest {
  @ParameterizedTest
  @ValueSource(ints = {4, 8, 12, 32, 36})
  void theVectorKernelGivesTheScalarOnesBits(int stride) {
    var random = new Random(stride);
    double[] vectors = random.doubles(7L * stride, -1, 1).toArray();
    double[] scalar = random.doubles((long) stride * stride).toArray();
    double[] vector = scalar.clone();
    int corner = stride - 1;
    double expected = 0;
    for (int t = 0; t < 5 * stride; t += stride) {
      expected = Math.fma(vectors[t + stride - 1], vectors[t], expected);
    }
    expected += scalar[corner];

    for (int row = 0; row < stride; row += OuterProducts.TILE) {
      double sign = row % 8 == 0 ? 1 : -1;
      new OuterProducts().add(sign, vectors, 5, scalar, stride, row);
      OuterProducts.vector().add(sign, vectors, 5, vector, stride, row);
    }

    assertThat(scalar[corner]).isEqualTo(expected);
    assertThat(vector).isEqualTo(scalar);
  }
}
