package io.busbar.collectives.internal.engine;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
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
 * Runs any {@link Schedule} on any transport and memory kind, for one rank. Not thread-safe.
 *
 * <p>Each step is cut into pieces, of which a few are under way at once. So moving overlaps with
 * reducing, and the extra memory does not grow with the payload. A Busbar buffer goes on the wire
 * as it is; anything else passes through a stage. Where a piece lies in memory that this process
 * can map, it is reduced or copied straight from there.
 */
public final class ScheduleEngine implements AutoCloseable {
  /** How many pieces of a step are under way at once. */
  public static final int DEPTH = 3;

  private final RankMessenger wire;
  private final RankResources resources;
  private final Reducer reducer;
  private final List<Flight> flights = new ArrayList<>();

  /** What all rounds of a run have in common. */
  private record Run(
      CollectiveCall call,
      Elements input,
      Elements output,
      ReduceOp op,
      long pieceBytes,
      @Nullable ShmChannel pipes) {
    boolean pipes(Schedule.Step step) {
      return pipes != null && pipes.takes(call, step, output.type().bytes());
    }
  }

  public ScheduleEngine(RankMessenger wire, RankResources resources, Reducer reducer) {
    this.wire = wire;
    this.resources = resources;
    this.reducer = reducer;
  }

  /**
   * Returns when the output holds the result, on the GPU too. The input may be the output.
   *
   * @param pipes what takes the steps with this rank's local peers, if no rank has device memory
   */
  public void run(
      CollectiveCall call,
      Schedule schedule,
      Elements input,
      Elements output,
      ReduceOp op,
      long pieceBytes,
      @Nullable ShmChannel pipes)
      throws IOException {
    if (pipes != null
        && pipes.reachesEveryone()
        && pipes.suits(call, Math.max(input.bytes(), output.bytes()))) {
      wire.group.checkNotCancelled();
      pipes.run(call, schedule, input, output, op);
      return;
    }
    copyOwnPart(schedule, input, output);
    Run run = new Run(call, input, output, op, pieceBytes, pipes);
    try {
      for (Schedule.Round round : schedule.rounds()) {
        runRound(run, round);
      }
    } catch (IOException | RuntimeException | Error e) {
      close(); // A link may still have the stages, so they must not serve another call.
      throw e;
    }
    if (output.onDevice()) {
      requireNonNull(output.buffer()).awaitReadable();
    }
  }

  static void copyOwnPart(Schedule schedule, Elements input, Elements output) {
    Schedule.Copy copy = schedule.copy();
    if (copy != null) {
      output
          .part(copy.to(), copy.from().count())
          .copyFrom(input.part(copy.from().start(), copy.from().count()));
    }
  }

  private void runRound(Run run, Schedule.Round round) throws IOException {
    wire.group.checkNotCancelled();
    List<Schedule.Step> steps = round.steps();
    while (flights.size() < DEPTH * steps.size()) {
      flights.add(new Flight());
    }
    long pieces = 1;
    for (Schedule.Step step : steps) {
      pieces =
          Math.max(
              pieces, (step.range().count() * run.output.type().bytes() - 1) / run.pieceBytes + 1);
    }
    // A peer reads a buffer where it lies, so it must have done so before the buffer changes.
    boolean sendsFirst = round.inPlace() && run.output.buffer() != null;
    for (long piece = 0, started = 0; piece < pieces; piece++) {
      for (; started < Math.min(pieces, piece + DEPTH); started++) {
        for (int i = 0; i < steps.size(); i++) {
          flightOf(steps, i, started).start(run, steps.get(i), started, !sendsFirst);
        }
      }
      if (sendsFirst) {
        finish(run, steps, piece, true);
      }
      if (run.pipes != null) {
        long from = piece * run.pieceBytes;
        run.pipes.move(run.call, round, run.input, run.output, run.op, from, from + run.pieceBytes);
      }
      finish(run, steps, piece, false);
      if (!sendsFirst) {
        finish(run, steps, piece, true);
      }
    }
  }

  private void finish(Run run, List<Schedule.Step> steps, long piece, boolean sends)
      throws IOException {
    for (int i = 0; i < steps.size(); i++) {
      if (steps.get(i).action().sends() == sends) {
        flightOf(steps, i, piece).finish(run, steps.get(i));
      }
    }
  }

  private Flight flightOf(List<Schedule.Step> steps, int step, long piece) {
    return flights.get((int) (piece % DEPTH) * steps.size() + step);
  }

  /** Gives back the stages on the GPU, which are large. */
  public void trim() {
    for (Flight flight : flights) {
      if (flight.stage != null && flight.forDevice) {
        flight.close();
      }
    }
  }

  @Override
  public void close() {
    flights.forEach(Flight::close);
  }

  /** One piece on its way. */
  private final class Flight {
    private @Nullable Transfer transfer;
    private @Nullable PooledBuffer stage;
    private boolean forDevice;
    private long offset;
    private long bytes;

    /** Starts a piece, if the step has so many. An empty step has one, so that it is checked. */
    void start(Run run, Schedule.Step step, long piece, boolean mayBorrow) throws IOException {
      Elements data = step.action() == Schedule.Action.SEND_INPUT ? run.input : run.output;
      int width = data.type().bytes();
      offset = step.range().start() * width + piece * run.pieceBytes;
      bytes = Math.min(run.pieceBytes, step.range().count() * width - piece * run.pieceBytes);
      if ((bytes <= 0 && piece > 0) || run.pipes(step)) {
        return;
      }
      PooledBuffer buffer = step.action() == Schedule.Action.REDUCE ? null : data.buffer();
      long at = buffer == null ? 0 : data.inBuffer(offset);
      if (buffer == null) {
        buffer = stage(data.onDevice());
        if (step.action().sends()) {
          data.read(offset, buffer.address(), bytes);
        }
      }
      transfer =
          step.action().sends()
              ? wire.send(run.call, step, buffer, at, bytes)
              : wire.receive(
                  run.call, step.peer(), mayBorrow && !data.onDevice(), buffer, at, bytes);
    }

    void finish(Run run, Schedule.Step step) throws IOException {
      Transfer moving = transfer;
      if (moving == null) {
        return;
      }
      if (moving instanceof IncomingMessage piece) {
        wire.awaitPiece(run.call, step, piece, bytes);
        take(run, step, piece.address());
      } else {
        wire.await(run.call, step.peer(), moving);
      }
      transfer = null;
      if (!moving.release()) {
        throw new IOException(
            wire.group.describe(step.peer()) + " gave up while this rank was reading its data.");
      }
    }

    private void take(Run run, Schedule.Step step, long address) {
      boolean reduces = step.action() == Schedule.Action.REDUCE;
      if (run.output.onDevice()) {
        if (reduces) {
          reducer.onDevice(run.op, run.output, offset, requireNonNull(stage), bytes);
        }
      } else if (reduces) {
        reducer.onHost(run.op, run.output, offset, address, bytes);
      } else {
        run.output.write(offset, address, bytes);
      }
    }

    private PooledBuffer stage(boolean onDevice) {
      if (stage == null || forDevice != onDevice || stage.length() < bytes) {
        close();
        forDevice = onDevice;
        stage = resources.scratch(onDevice, bytes);
      }
      return stage;
    }

    void close() {
      if (transfer != null) {
        transfer.release();
        transfer = null;
      }
      if (stage != null) {
        stage.close();
        stage = null;
      }
    }
  }
}
