package io.busbar.ml.internal.rank;

import io.busbar.collectives.Communicator;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.stage.Checkpoints;
import io.busbar.ml.internal.stage.FitProgress;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link RankProgram} has on one rank.
 *
 * @param executors a number for the executor of each rank
 * @param inputs this rank's partitions of each input
 * @param resumed where an earlier attempt had got to
 * @param progressSink takes a state to resume from, which it asks for only now and then, on rank 0
 */
public record RankContext(
    Communicator comm,
    int[] executors,
    List<InputSummary> inputSummaries,
    List<List<BlockPartition>> inputs,
    SpillableStore store,
    TaskGpu gpu,
    @Nullable FitProgress resumed,
    Consumer<Supplier<? extends FitProgress>> progressSink,
    Checkpoints checkpoints) {}
