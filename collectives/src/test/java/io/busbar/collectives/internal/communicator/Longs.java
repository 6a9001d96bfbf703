package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.function.Supplier;

/** Longs in each of the forms that a user's data may have. */
record Longs(Data data, Supplier<long[]> reader) {
  enum Form {
    ARRAY,
    HEAP_NIO,
    DIRECT_NIO,
    BIG_ENDIAN_BYTES,
    PARTS,
    HOST,
    PINNED,
    DEVICE
  }

  static Longs of(Communicator comm, Form form, long[] values) {
    int count = values.length;
    switch (form) {
      case ARRAY, PARTS -> {
        long[] padded = new long[count + 2];
        System.arraycopy(values, 0, padded, 1, count);
        Data data = Data.of(padded).slice(1, count);
        return new Longs(
            form == Form.ARRAY
                ? data
                : Data.concat(data.slice(0, count / 3), data.slice(count / 3, count - count / 3)),
            () -> {
              assertThat(padded[0] | padded[count + 1]).as("the neighbours").isZero();
              return Arrays.copyOfRange(padded, 1, count + 1);
            });
      }
      case HOST, PINNED, DEVICE -> {
        Buffer buffer = comm.allocate(MemoryKind.valueOf(form.name()), 8L * count + 8);
        buffer.write(8, values);
        return new Longs(
            Data.of(buffer, DataType.LONG).slice(1, count),
            () -> {
              long[] read = new long[count];
              buffer.read(8, read);
              return read;
            });
      }
      default -> {
        ByteBuffer bytes =
            form == Form.DIRECT_NIO
                ? ByteBuffer.allocateDirect(8 * count + 8).order(ByteOrder.nativeOrder())
                : ByteBuffer.allocate(8 * count + 8);
        LongBuffer longs =
            form == Form.HEAP_NIO
                ? LongBuffer.allocate(count + 2).slice(1, count + 1)
                : bytes.asLongBuffer();
        longs.put(1, values).position(1);
        return new Longs(
            form == Form.BIG_ENDIAN_BYTES
                ? Data.of(bytes.position(8), DataType.LONG)
                : Data.of(longs),
            () -> {
              long[] read = new long[count];
              longs.get(1, read);
              return read;
            });
      }
    }
  }

  void assertAre(long[] expected) {
    assertThat(reader.get()).isEqualTo(expected);
  }
}
