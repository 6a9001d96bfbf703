package io.busbar.transport.internal;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.Map;

/**
 * The identity and addresses of a process that has a transport.
 *
 * @param id random, so a restarted process is a different peer
 * @param name for logs and errors, such as "executor 3 on host-b"
 * @param addresses the address of each of its links, by the link's name
 */
public record Peer(long id, String name, Map<String, String> addresses) implements Serializable {
  private static final int MAX_LINKS = 8;

  public Peer {
    addresses = Map.copyOf(addresses);
  }

  public byte[] encode() {
    var bytes = new ByteArrayOutputStream();
    try (var out = new DataOutputStream(bytes)) {
      out.writeLong(id);
      out.writeUTF(name);
      out.writeByte(addresses.size());
      for (var address : addresses.entrySet()) {
        out.writeUTF(address.getKey());
        out.writeUTF(address.getValue());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public static Peer decode(byte[] bytes) throws IOException {
    var in = new DataInputStream(new ByteArrayInputStream(bytes));
    long id = in.readLong();
    String name = in.readUTF();
    int links = in.readUnsignedByte();
    if (links > MAX_LINKS) {
      throw new IOException("A HELLO message names " + links + " links.");
    }
    Map<String, String> addresses = new HashMap<>();
    for (int i = 0; i < links; i++) {
      addresses.put(in.readUTF(), in.readUTF());
    }
    return new Peer(id, name, addresses);
  }

  @Override
  public String toString() {
    return name;
  }
}
