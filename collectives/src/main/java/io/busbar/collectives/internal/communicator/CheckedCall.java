package io.busbar.collectives.internal.communicator;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.data.Operand;
import io.busbar.collectives.internal.data.RetainedOperand;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.operations.NumericCollectives;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.io.IOException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A call whose arguments have been checked, on its way to being run. */
final class CheckedCall<T> {
  /** What a call does. It gets one operand as both its input and its output, if it has only one. */
  interface Work<T> {
    T run(NumericCollectives numeric, CollectiveCall call, Elements input, Elements output)
        throws IOException;
  }

  /** Its number is given when it runs. */
  final CollectiveCall call;

  private final Operand input;
  private final Operand output;
  private final boolean writes;
  private final Work<T> work;
  private @Nullable RetainedOperand retainedInput;
  private @Nullable RetainedOperand retainedOutput;

  /**
   * @param writes whether the call may change this rank's output
   */
  CheckedCall(CollectiveCall call, Operand input, Operand output, boolean writes, Work<T> work) {
    if (writes && !output.isWritable()) {
      throw new IllegalArgumentException(call.operation() + " cannot write to a read-only buffer.");
    }
    this.call = call;
    this.input = input;
    this.output = output;
    this.writes = writes;
    this.work = work;
  }

  /**
   * Takes references to the user's buffers, so that closing one frees nothing before the release.
   */
  void retain(Supplier<Gpu> gpu) {
    retainedInput = input.retain(gpu);
    retainedOutput = output == input ? null : output.retain(gpu);
  }

  T run(NumericCollectives numeric, CollectiveCall numbered, BufferPool host) throws IOException {
    RetainedOperand from = requireNonNull(retainedInput);
    RetainedOperand to = retainedOutput != null ? retainedOutput : from;
    try (PooledBuffer inCopy = from instanceof Elements ? null : host.allocate(input.bytes());
        PooledBuffer outCopy =
            to instanceof Elements || to == from ? null : host.allocate(output.bytes())) {
      Elements in = inCopy == null ? (Elements) from : Elements.ofBuffer(inCopy, input.type());
      Elements out =
          to == from
              ? in
              : outCopy == null ? (Elements) to : Elements.ofBuffer(outCopy, output.type());
      from.copyTo(in);
      in.awaitGpu(false);
      out.awaitGpu(writes);
      T result = work.run(numeric, numbered, in, out);
      if (writes) {
        to.copyFrom(out);
      }
      return result;
    }
  }

  long payloadBytes() {
    return Math.max(input.bytes(), output.bytes());
  }

  void release() {
    if (retainedInput != null) {
      retainedInput.release();
    }
    if (retainedOutput != null) {
      retainedOutput.release();
    }
  }
}
