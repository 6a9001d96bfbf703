package io.busbar.ml.internal.loop;

import io.busbar.collectives.Communicator;
import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.Part;
import io.busbar.ml.internal.device.Accelerator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Program} has on one rank.
 *
 * @param executors a number for the executor of each rank
 * @param inputs this rank's partitions of each input
 * @param resumed where an earlier attempt had got to
 * @param reached takes a state to resume from, which it asks for only now and then, on rank 0
 */
public record Rank(
    Communicator comm,
    int[] executors,
    List<Census> censuses,
    List<List<Part>> inputs,
    Shelf shelf,
    Accelerator gpu,
    @Nullable Progress resumed,
    Consumer<Supplier<? extends Progress>> reached,
    Checkpoints checkpoints) {}
