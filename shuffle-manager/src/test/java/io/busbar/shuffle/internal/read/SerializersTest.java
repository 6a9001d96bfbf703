package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.read.QuirkySerializer.Reading;
import io.busbar.shuffle.internal.read.QuirkySerializer.Writing;
import io.busbar.shuffle.internal.read.TestExecutors.Input;
import io.busbar.shuffle.internal.read.TestExecutors.Output;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.write.MapOutputWriter;
import io.busbar.shuffle.internal.write.OpenStreams;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext$;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Shuffles objects through serializers that use their streams in every way that stock allows. */
class SerializersTest {
  private static final long GRANT_BYTES = 8 << 20;

  private final AtomicLong granted = new AtomicLong();
  private final MapOutputWriter.TaskMemory memory =
      new MapOutputWriter.TaskMemory() {
        @Override
        public boolean acquire(long bytes) {
          return granted.getAndUpdate(held -> held + bytes <= GRANT_BYTES ? held + bytes : held)
                  + bytes
              <= GRANT_BYTES;
        }

        @Override
        public void release(long bytes) {
          granted.addAndGet(-bytes);
        }
      };

  /** Another operator forces a spill after every this many records; 0 for never. */
  private int recordsPerSpill;

  @Property(seed = "7", tries = 60)
  @SuppressWarnings("EnumOrdinal") // It draws among the constants.
  void recordsReadAreTheRecordsWritten(@ForAll long seed) throws Exception {
    Random draw = new Random(seed);
    Serializer serializer =
        switch (draw.nextInt(12)) {
          case 0 -> new JavaSerializer(new SparkConf(false));
          case 1 -> new KryoSerializer(new SparkConf(false));
          default ->
              new QuirkySerializer(
                  Writing.values()[draw.nextInt(Writing.values().length)],
                  Reading.values()[draw.nextInt(Reading.LOSING_RECORDS.ordinal())],
                  1 << draw.nextInt(17));
        };
    int partitions = 1 + draw.nextInt(1 << draw.nextInt(8));
    int maxBytes = 1 << draw.nextInt(19);
    recordsPerSpill = draw.nextBoolean() ? 0 : 200 + draw.nextInt(2000);
    try (var cluster = new TestExecutors(1 << 22, TestExecutors.CODECS.get(draw.nextInt(3)))) {
      cluster.maxRunBytes = 1L << (20 + draw.nextInt(5));
      List<Output> outputs = new ArrayList<>();
      for (int map = draw.nextInt(3); map >= 0; map--) {
        int count = draw.nextInt(Math.min(4000, (6 << 20) / maxBytes));
        List<Input> rows = TestExecutors.randomRows(draw, count, partitions, maxBytes);
        outputs.add(write(cluster, serializer, map, partitions, rows));
      }
      int split = draw.nextInt(partitions);
      assertReads(cluster, serializer, outputs, 0, split);
      assertReads(cluster, serializer, outputs, split, partitions);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"LOSING_RECORDS", "INVENTING_RECORDS"})
  void aSerializerThatLosesOrInventsRecordsFailsTheTask(Reading reading) throws Exception {
    var serializer = new QuirkySerializer(Writing.DIRECT, reading, 0);
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE)) {
      List<Input> rows = Collections.nCopies(3000, new Input(0, new byte[100]));
      List<Output> outputs = List.of(write(cluster, serializer, 1, 1, rows));
      assertThatThrownBy(() -> assertReads(cluster, serializer, outputs, 0, 1))
          .hasMessageContainingAll("blocks of 3000 records", "serializer");
    }
  }

  /** Left open, the streams would hold 50 MB of objects, or 200 MiB of buffers. */
  @ParameterizedTest
  @EnumSource(names = {"ON_CLOSE", "ON_FLUSH"})
  void openStreamsHoldNoMoreThanTheTaskWasGranted(Writing writing) throws Exception {
    var serializer = new QuirkySerializer(writing, Reading.UNTIL_EOF, 1 << 20);
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE)) {
      List<Input> rows =
          IntStream.range(0, 1000).mapToObj(i -> new Input(i % 200, new byte[50_000])).toList();
      List<Output> outputs = List.of(write(cluster, serializer, 1, 200, rows));
      assertThat(serializer.mostHeldBytes.get()).isBetween(1L << 20, GRANT_BYTES + (4 << 20));
      assertReads(cluster, serializer, outputs, 0, 200);
    }
  }

  @Test
  void streamsThatFitAreOpenedOnce() throws Exception {
    var serializer = new QuirkySerializer(Writing.DIRECT, Reading.UNTIL_EOF, 0);
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE)) {
      write(cluster, serializer, 1, 200, TestExecutors.randomRows(new Random(1), 9000, 200, 64));
      assertThat(serializer.streams).hasValue(200);
    }
  }

  @Test
  void aStreamTableMaySpanSeveralFrames() throws Exception {
    var serializer = new QuirkySerializer(Writing.DIRECT, Reading.ALL_AT_ONCE, 0);
    var id = new MapOutputId(0, 1);
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.NONE);
        var writer = cluster.newWriter(1, id, 1)) {
      List<Input> rows = TestExecutors.randomRows(new Random(1), 20_000, 1, 16);
      var streams = new OpenStreams(serializer.newInstance(), 1, writer, memory);
      for (Input row : rows) {
        streams.write(0, new byte[0], row.bytes());
        streams.close();
      }
      var output =
          new Output(
              cluster.nodes.get(1), id, writer.commit(MapOutputWriter.Observer.NONE), rows, false);
      assertReads(cluster, serializer, List.of(output), 0, 1);
    }
  }

  private Output write(
      TestExecutors cluster, Serializer serializer, int map, int partitions, List<Input> rows)
      throws IOException {
    var id = new MapOutputId(0, map);
    try (var writer = cluster.newWriter(map % 2, id, partitions)) {
      writer.chargeTo(memory);
      var streams = new OpenStreams(serializer.newInstance(), partitions, writer, memory);
      int count = 0;
      for (Input row : rows) {
        streams.write(row.partition(), new byte[] {(byte) row.bytes().length}, row.bytes());
        if (recordsPerSpill > 0 && ++count % recordsPerSpill == 0) {
          streams.spill();
        }
      }
      streams.close();
      return new Output(
          cluster.nodes.get(map % 2),
          id,
          writer.commit(MapOutputWriter.Observer.NONE),
          rows,
          false);
    } finally {
      assertThat(granted).hasValue(0);
    }
  }

  private static void assertReads(
      TestExecutors cluster, Serializer serializer, List<Output> outputs, int first, int end) {
    var reader =
        new DeserializingIterator(
            serializer,
            cluster.frames(outputs, first, end),
            TaskContext$.MODULE$.empty(),
            cluster.metrics);
    List<ByteBuffer> values = new ArrayList<>();
    try {
      while (reader.hasNext()) {
        values.add(ByteBuffer.wrap((byte[]) reader.next()._2()));
      }
    } finally {
      reader.finish();
    }
    TestExecutors.assertAreTheRowsOf(values, outputs, first, end);
  }
}
