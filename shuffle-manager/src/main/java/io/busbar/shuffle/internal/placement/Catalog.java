package io.busbar.shuffle.internal.placement;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The table of executors and outputs, and the changes to it that keep both sides consistent. {@link
 * CopyPlanner} guards it.
 */
final class Catalog {
  /** The executors that are not gone, by id. */
  final Map<String, Holder> executors = new LinkedHashMap<>();

  final Map<Integer, TrackedShuffle> shuffles = new HashMap<>();

  /** Whether an output was lost that Spark was told to expect at no executor. */
  boolean hasLostRefuge;

  @Nullable TrackedOutput find(MapOutputId id) {
    TrackedShuffle shuffle = shuffles.get(id.shuffleId());
    return shuffle == null ? null : shuffle.outputs.get(id.mapId());
  }

  TrackedShuffle shuffleOf(TrackedOutput output) {
    return requireNonNull(shuffles.get(output.id().shuffleId()));
  }

  /** Returns the entry of an output, and adds it if its writer has not reported it before. */
  TrackedOutput track(OutputSummary summary, Holder writer, long nowMillis) {
    TrackedShuffle shuffle =
        shuffles.computeIfAbsent(summary.id().shuffleId(), id -> new TrackedShuffle());
    TrackedOutput output = shuffle.outputs.get(summary.id().mapId());
    if (output == null) {
      output = new TrackedOutput(summary, writer);
      shuffle.outputs.put(summary.id().mapId(), output);
      addHolder(output, writer);
    }
    if (writer.state == Holder.State.LEAVING) {
      shuffle.lostHolderMillis = nowMillis;
    }
    return output;
  }

  /** Records an output's final size. Until then, its writer is its only holder. */
  void commit(TrackedOutput output, long bytes) {
    if (!output.isCommitted) {
      output.summary = new OutputSummary(output.id(), output.summary.partitions(), bytes);
      output.isCommitted = true;
      output.holders.forEach(holder -> charge(output, holder, 1));
    }
  }

  void addHolder(TrackedOutput output, Holder holder) {
    if (holder.outputs.add(output)) {
      output.holders.add(holder);
      holder.shuffles.add(output.id().shuffleId());
      charge(output, holder, 1);
    }
  }

  void removeHolder(TrackedOutput output, Holder holder) {
    if (holder.outputs.remove(output)) {
      output.holders.remove(holder);
      charge(output, holder, -1);
    }
    if (output.uploader == holder) {
      output.uploader = null;
    }
    if (output.queuedAt == holder) {
      output.queuedAt = null;
    }
  }

  private static void charge(TrackedOutput output, Holder holder, int sign) {
    long bytes = output.isCommitted ? sign * output.summary.bytes() : 0;
    if (holder == output.origin) {
      holder.ownBytes += bytes;
    } else {
      holder.copyBytes += bytes;
    }
  }
}
