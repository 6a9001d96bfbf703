package io.busbar.shuffle.internal.table;

import static java.util.Objects.requireNonNull;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one cuDF table for one reducer, as a record of the shuffle. It holds cuDF's metadata
 * for the packed rows, and either their bytes or the location where they are stored.
 */
record TableBlock(
    byte[] metadata, long length, byte @Nullable [] bytes, @Nullable Location location) {
  /** Where a block is stored, and which map task Spark must rerun if it is lost. */
  record Location(String executorId, String host, int port, long key, long mapId, int mapIndex) {}

  byte[] encode() throws IOException {
    var record =
        new ByteArrayOutputStream(metadata.length + (bytes == null ? 0 : bytes.length) + 128);
    try (var out = new DataOutputStream(record)) {
      out.writeInt(metadata.length);
      out.write(metadata);
      out.writeLong(length);
      out.writeBoolean(location == null);
      if (location == null) {
        out.write(requireNonNull(bytes));
      } else {
        out.writeUTF(location.executorId);
        out.writeUTF(location.host);
        out.writeInt(location.port);
        out.writeLong(location.key);
        out.writeLong(location.mapId);
        out.writeInt(location.mapIndex);
      }
    }
    return record.toByteArray();
  }

  static TableBlock decode(byte[] record) throws IOException {
    var in = new DataInputStream(new ByteArrayInputStream(record));
    byte[] metadata = in.readNBytes(in.readInt());
    long length = in.readLong();
    if (in.readBoolean()) {
      byte[] bytes = in.readAllBytes();
      if (bytes.length != length) {
        throw new IOException("A table has " + bytes.length + " of its " + length + " bytes.");
      }
      return new TableBlock(metadata, length, bytes, null);
    }
    return new TableBlock(
        metadata,
        length,
        null,
        new Location(
            in.readUTF(), in.readUTF(), in.readInt(), in.readLong(), in.readLong(), in.readInt()));
  }
}
