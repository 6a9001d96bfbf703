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
 * The inputs and resources of a {@link RankProgram} on one rank.
 *
 * @param executors the number of each rank's executor
 * @param inputs this rank's partitions of each input
 * @param resumed the progress of an earlier attempt, or null
 * @param progressSink takes a supplier of the state to resume from. It calls that only on rank 0,
 *     and only when a report is due.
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
