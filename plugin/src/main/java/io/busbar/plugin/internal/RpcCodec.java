package io.busbar.plugin.internal;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;

/**
 * Serializes {@link DriverRpc}s and their answers. Spark's RPC threads cannot load classes that
 * came by {@code --jars}, so they are given only byte arrays.
 */
final class RpcCodec {
  private static final ObjectInputFilter OWN_CLASSES =
      ObjectInputFilter.Config.createFilter("io.busbar.**;java.lang.*;java.util.*;!*");

  private RpcCodec() {}

  static byte[] encode(Serializable value) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var out = new ObjectOutputStream(bytes)) {
      out.writeObject(value);
    }
    return bytes.toByteArray();
  }

  static Object decode(Object bytes) throws IOException, ClassNotFoundException {
    try (var in = new ObjectInputStream(new ByteArrayInputStream((byte[]) bytes))) {
      in.setObjectInputFilter(OWN_CLASSES);
      return in.readObject();
    }
  }
}
