package io.busbar.collectives.internal.engine;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MessageLabel;

/** One run of a schedule: the data that its steps send, and where received bytes go. */
record ScheduleRun(
    CollectiveCall call, Elements input, Elements output, ReduceOp op, Reducer reducer) {
  /** Returns the data that a step's range refers to. */
  Elements dataOf(Schedule.Step step) {
    return step.action() == Schedule.Action.SEND_INPUT ? input : output;
  }

  long bytesOf(Schedule.Step step) {
    return step.range().count() * dataOf(step).type().bytes();
  }

  /** Returns the offset of a chunk's next byte in the step's data. */
  long offsetOf(Schedule.Step step, Chunk chunk) {
    return step.range().start() * dataOf(step).type().bytes() + chunk.position();
  }

  /** Returns the address of a chunk's next byte, or 0 if that is on the heap. */
  long addressOf(Schedule.Step step, Chunk chunk) {
    return dataOf(step).addressOf(offsetOf(step, chunk), chunk.remaining());
  }

  MessageLabel labelOf(Schedule.Step step) {
    return call.label(step.range().count());
  }

  /** Copies a chunk's next bytes from host memory to an address. */
  void read(Schedule.Step step, Chunk chunk, long address, long bytes) {
    dataOf(step).read(offsetOf(step, chunk), address, bytes);
  }

  /** Copies or reduces received bytes into an output in host memory, as the step says. */
  void deliver(Schedule.Step step, Chunk chunk, long address, long bytes) {
    if (step.action() == Schedule.Action.REDUCE) {
      reducer.onHost(op, output, offsetOf(step, chunk), address, bytes, chunk.divisor);
    } else {
      output.write(offsetOf(step, chunk), address, bytes);
    }
  }

  /** Queues the reduction of a whole received chunk into an output in device memory. */
  void reduceOnDevice(Schedule.Step step, Chunk chunk, PooledBuffer received) {
    reducer.onDevice(op, output, offsetOf(step, chunk), received, chunk.remaining());
  }
}
