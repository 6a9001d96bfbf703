package io.busbar.collectives.internal.engine;

import io.busbar.collectives.internal.schedule.Schedule;
import java.io.IOException;

/**
 * One way to move the bytes of a schedule's steps between two ranks. The {@link ScheduleEngine}
 * decides what moves when; a channel only moves it. Not thread-safe.
 *
 * <p>Between two ranks, the nth chunk that is sent meets the nth that is received. An empty chunk
 * travels too, and each carries its call's label, so a receiver always learns if its peer is in
 * another call. {@code ChannelContractTest} holds every channel to this.
 */
interface Channel extends AutoCloseable {
  /** The executor's traffic counters are shared, so a polled channel adds bytes in such batches. */
  long COUNT_BYTES = 1 << 20;

  /** Begins to send or receive a chunk. It never waits for the peer. */
  void start(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException;

  /**
   * Moves more of a started chunk, and advances it by those bytes. What it receives, it passes to
   * the run, and that is no more than {@link Chunk#allowed}. A channel whose transfers go on by
   * themselves waits here until the chunk is whole.
   *
   * @return false if nothing could be moved yet
   */
  boolean advance(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException;

  /** Waits a moment because no chunk could advance. Throws if the step's peer will never come. */
  default void idle(ScheduleRun run, Schedule.Step awaited) throws IOException {}

  /** Returns whether a peer may read the run's output for as long as a send is unfinished. */
  default boolean sendsWithoutCopy(ScheduleRun run) {
    return false;
  }

  @Override
  void close();
}
