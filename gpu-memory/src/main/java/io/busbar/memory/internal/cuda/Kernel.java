package io.busbar.memory.internal.cuda;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/** A CUDA kernel in a PTX resource that lies beside a class. Its parameters have 64 bits each. */
public record Kernel(Class<?> owner, String resource, String name) {
  String ptx() {
    try (InputStream in = owner.getResourceAsStream(resource)) {
      return new String(requireNonNull(in, resource).readAllBytes(), StandardCharsets.US_ASCII);
    } catch (IOException e) {
      throw new CudaException("Busbar's kernels cannot be read from its jar", e);
    }
  }
}
