package io.busbar.memory.internal.cuda;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * Identifies a CUDA kernel in a PTX resource. Every kernel parameter must be 64 bits wide.
 *
 * @param owner the class relative to which {@code resource} is resolved
 */
public record Kernel(Class<?> owner, String resource, String name) {
  String ptx() {
    try (InputStream in = owner.getResourceAsStream(resource)) {
      return new String(requireNonNull(in, resource).readAllBytes(), StandardCharsets.US_ASCII);
    } catch (IOException e) {
      throw new CudaException("Busbar's kernels cannot be read from its jar", e);
    }
  }
}
