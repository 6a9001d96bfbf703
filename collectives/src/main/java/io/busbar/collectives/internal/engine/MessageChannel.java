package io.busbar.collectives.internal.engine;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.Transfer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Moves each chunk as one message of the transport. It reaches every rank, and takes every kind of
 * memory.
 *
 * <p>A Busbar buffer is sent from, and received into, where it lies. Other memory, and whatever is
 * to be reduced, passes through a staging buffer. If the sender's memory is mapped in this process,
 * the chunk is copied or reduced straight from there.
 */
final class MessageChannel implements Channel {
  private final RankMessenger messenger;
  private final RankResources resources;
  private final List<InFlight> inFlight = new ArrayList<>();

  MessageChannel(RankMessenger messenger, RankResources resources) {
    this.messenger = messenger;
    this.resources = resources;
  }

  @Override
  public void start(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException {
    while (inFlight.size() <= chunk.index) {
      inFlight.add(new InFlight());
    }
    InFlight message = inFlight.get(chunk.index);
    Elements data = run.dataOf(step);
    long bytes = chunk.remaining();
    PooledBuffer buffer = step.action() == Schedule.Action.REDUCE ? null : data.buffer();
    long at = buffer == null ? 0 : data.inBuffer(run.offsetOf(step, chunk));
    if (buffer == null) {
      buffer = message.staging(data.onDevice(), bytes);
      if (step.action().sends()) {
        run.read(step, chunk, buffer.address(), bytes);
      }
    }
    message.transfer =
        step.action().sends()
            ? messenger.send(run.call(), step, buffer, at, bytes)
            : messenger.receive(
                run.call(), step.peer(), chunk.mayBorrow && !data.onDevice(), buffer, at, bytes);
  }

  @Override
  public boolean advance(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException {
    InFlight message = inFlight.get(chunk.index);
    Transfer transfer = requireNonNull(message.transfer);
    if (transfer instanceof IncomingMessage received) {
      messenger.awaitChunk(run.call(), step, received, chunk.remaining());
      if (!run.output().onDevice()) {
        run.deliver(step, chunk, received.address(), chunk.remaining());
      } else if (step.action() == Schedule.Action.REDUCE) {
        run.reduceOnDevice(step, chunk, requireNonNull(message.staging));
      }
    } else {
      messenger.await(run.call(), step.peer(), transfer);
    }
    message.transfer = null;
    if (!transfer.release()) {
      throw new IOException(
          messenger.group.describe(step.peer()) + " gave up while this rank was reading its data.");
    }
    chunk.advance(chunk.remaining());
    return true;
  }

  @Override
  public boolean sendsWithoutCopy(ScheduleRun run) {
    return run.output().buffer() != null;
  }

  /** Frees the staging buffers on the GPU, which are large. */
  void releaseDeviceStaging() {
    for (InFlight message : inFlight) {
      if (message.staging != null && message.stagesForDevice) {
        message.close();
      }
    }
  }

  /** Frees all staging buffers. The channel can still be used afterwards. */
  @Override
  public void close() {
    inFlight.forEach(InFlight::close);
  }

  /** A chunk's transfer, and the staging buffer that the next chunk with its index reuses. */
  private final class InFlight {
    private @Nullable Transfer transfer;
    private @Nullable PooledBuffer staging;
    private boolean stagesForDevice;

    PooledBuffer staging(boolean onDevice, long bytes) {
      if (staging == null || stagesForDevice != onDevice || staging.length() < bytes) {
        close();
        stagesForDevice = onDevice;
        staging = resources.scratch(onDevice, bytes);
      }
      return staging;
    }

    void close() {
      if (transfer != null) {
        transfer.release();
        transfer = null;
      }
      if (staging != null) {
        staging.close();
        staging = null;
      }
    }
  }
}
